"""UniLab's arrays are NumPy's up to 1.3.3, and torch's after that."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._program import Builder, Program
from ..._types import Array
from ._host import Batch, Env

REFUSALS = (IndexError, RuntimeError, TypeError, ValueError)
"""What our kernels raise, with nothing written, and torch for a tensor that NumPy cannot view. The host goes on."""


class Bodies(NamedTuple):
    """Each has the shape (envs, bodies, 3), or 4 for `quat`. UniLab's kernels take them in this order."""

    pos: Any
    quat: Any
    lin_vel: Any
    ang_vel: Any


def view(values: Batch) -> Array:
    """An array or a CPU tensor as an array, with no copy."""
    return values if isinstance(values, np.ndarray) else values.numpy()


def like(model: Batch, array: Array) -> Any:
    """The array as a tensor if `model` is one, with no copy."""
    return array if isinstance(model, np.ndarray) else sys.modules["torch"].from_numpy(array)


def is_on_cpu(values: object) -> bool:
    """True too for what has no device."""
    return str(getattr(values, "device", "cpu")) == "cpu"


def read_plan(env: Env) -> Any:
    """The torch releases' packet of simulator state, or None."""
    return getattr(env.scene, "read_plan", None) or getattr(env.scene, "_tensor_read_plan", None)


def declare(program: Builder, arrays: Mapping[str, Any], scope: str = "env") -> dict[str, Any]:
    """A run for each float array, by its name."""
    return {name: program.array(name, tuple(array.shape[1:]), scope=scope) for name, array in arrays.items()}


def column_copy(sources: Mapping[str, int], targets: Mapping[str, list[tuple[str, int]]]) -> Program:
    """`sources` has each array's width, and `targets` the source and column of each of an array's numbers."""
    program = Builder("UniLab's state")
    rows = {name: program.array(name, (width,)) for name, width in sources.items()}
    for name, origins in targets.items():
        target, start = program.array(name, (len(origins),)), 0
        for end, (source, column) in enumerate(origins, 1):
            if origins[end : end + 1] != [(source, column + 1)]:
                program.apply("copy", rows[source][origins[start][1] : column + 1], into=target[start:end])
                start = end
    return program.build()
