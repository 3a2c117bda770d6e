"""MuJoCo, as an optional dependency."""

import os
from typing import Any

from .._types import Array

NO_GL = "MuJoCo cannot draw here: install OSMesa (libosmesa6 on Debian and Ubuntu) and set MUJOCO_GL=osmesa"

try:
    import mujoco
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this needs MuJoCo: install motrix-native with its [mujoco] extra", name="mujoco"
    ) from error
except Exception as error:  # it loads the GL library that the variable names, and each fails in its own way
    if not os.environ.get("MUJOCO_GL"):
        raise
    raise ImportError(f"with MUJOCO_GL={os.environ['MUJOCO_GL']}, {NO_GL}", name="mujoco") from error

__all__ = ["NO_GL", "expanded", "mujoco"]


def expanded(batch: Any, name: str) -> Array | None:
    """A `mujoco.batch.Batch`'s (envs, ...) values of a model field, or None while all envs share the model's."""
    values: Array | None
    if hasattr(batch, "expanded"):
        values = batch.expanded(name)
    else:  # 3.17, the last release for Python 3.10, answers this only in its compiled part
        values = None if batch._b.expanded(name) is None else batch.expand(name)  # noqa: SLF001
    return values
