"""UniLab's arrays are NumPy's up to 1.3.3, and torch's after that."""

import sys
from typing import Any, NamedTuple

import numpy as np

from ..._core import Refusal
from ..._types import Array
from ._host import Batch, Env


class Bodies(NamedTuple):
    """Each has the shape (envs, bodies, 3), or 4 for `quat`. UniLab's kernels take them in this order."""

    pos: Any
    quat: Any
    lin_vel: Any
    ang_vel: Any


def view(values: Batch) -> Array:
    """An array or a CPU tensor as an array, with no copy."""
    if isinstance(values, np.ndarray):
        return values
    try:
        return values.numpy()
    except (AttributeError, RuntimeError, TypeError):
        raise Refusal("expected an array, or a tensor on the CPU without a gradient") from None


def like(model: Batch, array: Array) -> Any:
    """The array as a tensor if `model` is one, with no copy."""
    return array if isinstance(model, np.ndarray) else sys.modules["torch"].from_numpy(array)


def is_on_cpu(values: object) -> bool:
    """True too for what has no device."""
    return str(getattr(values, "device", "cpu")) == "cpu"


def read_plan(env: Env) -> Any:
    """The torch releases' packet of simulator state, or None."""
    return getattr(env.scene, "read_plan", None) or getattr(env.scene, "_tensor_read_plan", None)
