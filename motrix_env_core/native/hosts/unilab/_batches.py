"""What a batch of MuJoCo simulations knows of its geometry. The batch has no way to ask, so we record it."""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from .._support import Installation

_RECORD = "_motrix_native_record"


class Record(NamedTuple):
    """The model's geometry when the batch copied it, and the fields that the batch now keeps for each env.

    Those are complete only while `recorder` is the class's `expand`.
    """

    geometry: list[bytes]
    expanded_fields: set[str]
    recorder: object


@functools.cache
def _geometry_fields() -> Sequence[str]:
    from ..._model.kinematics import GEOMETRY_FIELDS  # which imports MuJoCo

    return GEOMETRY_FIELDS


def geometry_of(model: object) -> list[bytes]:
    return [getattr(model, name).tobytes() for name in _geometry_fields()]


def record_batches(installation: Installation, mjbatch: ModuleType) -> None:
    """Has every later batch keep a record."""
    batch = mjbatch.Batch
    build, expand = batch.__init__, batch.expand

    @functools.wraps(build)
    def build_with_record(self: Any, model: Any, *arguments: Any, **keywords: Any) -> None:
        if hasattr(model, "body_pos"):
            setattr(self, _RECORD, Record(geometry_of(model), set(), expand_and_record))
        build(self, model, *arguments, **keywords)

    @functools.wraps(expand)
    def expand_and_record(self: Any, name: str, *arguments: Any, **keywords: Any) -> Any:
        if record := getattr(self, _RECORD, None):
            record.expanded_fields.add(name)
        return expand(self, name, *arguments, **keywords)

    installation.replace(batch, "__init__", build_with_record)
    installation.replace(batch, "expand", expand_and_record)


def obstacle(batch: object, geometry: list[bytes]) -> str:
    """Why not every env of the batch is sure to have this geometry, or ""."""
    record: Record | None = getattr(batch, _RECORD, None)
    if record is None:
        return "its batch of simulations was made before we were installed"
    if getattr(type(batch), "expand", None) is not record.recorder:
        return "we no longer see changes to its batch of simulations, as after uninstall()"
    if not record.expanded_fields.isdisjoint(_geometry_fields()):
        return "the envs' geometry differs"
    return "" if record.geometry == geometry else "the model's geometry has changed since its simulations were made"
