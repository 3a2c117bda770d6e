"""What a batch of MuJoCo simulations knows of its geometry. The batch has no way to ask, so we record it."""

import functools
from types import ModuleType
from typing import Any, NamedTuple

_RECORD = "_motrix_native_record"


class Record(NamedTuple):
    """The model's geometry when the batch copied it, and the fields that the batch now keeps for each env."""

    geometry: list[bytes]
    expanded_fields: set[str]


def geometry_of(model: Any) -> list[bytes]:
    from ..._program.kinematics import GEOMETRY_FIELDS  # which imports MuJoCo

    return [getattr(model, name).tobytes() for name in GEOMETRY_FIELDS]


def watch(mjbatch: ModuleType) -> None:
    """Has every later batch keep a record. This is never undone, since envs outlive `uninstall`."""
    batch = mjbatch.Batch
    if hasattr(batch, _RECORD):
        return
    build, expand = batch.__init__, batch.expand

    @functools.wraps(build)
    def build_with_record(self: Any, model: Any, *arguments: Any, **keywords: Any) -> None:
        if hasattr(model, "body_pos"):
            setattr(self, _RECORD, Record(geometry_of(model), set()))
        build(self, model, *arguments, **keywords)

    @functools.wraps(expand)
    def expand_and_record(self: Any, name: str, *arguments: Any, **keywords: Any) -> Any:
        if record := record_of(self):
            record.expanded_fields.add(name)
        return expand(self, name, *arguments, **keywords)

    setattr(batch, _RECORD, None)
    batch.__init__, batch.expand = build_with_record, expand_and_record


def record_of(batch: Any) -> Record | None:
    """None for a batch that was made before `watch`."""
    return getattr(batch, _RECORD, None)
