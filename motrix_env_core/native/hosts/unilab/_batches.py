"""Which of a model's fields a batch of MuJoCo simulations keeps for each env. The batch has no way to ask."""

import functools
from types import ModuleType
from typing import Any

_RECORD = "_motrix_native_expanded"


def watch(mjbatch: ModuleType) -> None:
    """Has every later batch record the fields that it expands. This is never undone, as envs outlive `uninstall`."""
    batch = mjbatch.Batch
    if hasattr(batch, _RECORD):
        return
    build, expand = batch.__init__, batch.expand

    @functools.wraps(build)
    def build_with_record(self: Any, *arguments: Any, **keywords: Any) -> None:
        setattr(self, _RECORD, set())
        build(self, *arguments, **keywords)

    @functools.wraps(expand)
    def expand_and_record(self: Any, name: str, *arguments: Any, **keywords: Any) -> Any:
        if (record := expanded_fields(self)) is not None:
            record.add(name)
        return expand(self, name, *arguments, **keywords)

    setattr(batch, _RECORD, None)
    batch.__init__, batch.expand = build_with_record, expand_and_record


def expanded_fields(batch: Any) -> set[str] | None:
    """None for a batch that was made before `watch`."""
    return getattr(batch, _RECORD, None)
