"""MuJoCo, as an optional dependency."""

from typing import Any

from ._types import Array

try:
    import mujoco
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this needs MuJoCo: install motrix-native with its [mujoco] extra", name="mujoco"
    ) from error

__all__ = ["expanded", "mujoco"]


def expanded(batch: Any, name: str) -> Array | None:
    """A `mujoco.batch.Batch`'s (envs, ...) values of a model field, or None while all envs share the model's."""
    values: Array | None
    if hasattr(batch, "expanded"):
        values = batch.expanded(name)
    else:  # 3.17, the last release for Python 3.10, answers this only in its compiled part
        values = None if batch._b.expanded(name) is None else batch.expand(name)  # noqa: SLF001
    return values
