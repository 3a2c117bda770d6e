"""The arguments of the host's three kernels: copies of them, and the results in them by name."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._types import Array
from ..comparison import DRAWS
from ._host import Env


def copied(arguments: tuple[Any, ...], *, inputs_too: bool = False) -> tuple[Any, ...]:
    """With copies of the arrays that a kernel may write, or of all. Numba sees the same types in them."""
    copies: dict[tuple[object, ...], Array] = {}  # an array may be passed twice, as state and as a metric

    def copy_of(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple.__new__(type(value), map(copy_of, value))
        if not isinstance(value, np.ndarray) or not (value.flags.writeable or inputs_too):
            return value
        key = value.ctypes.data, value.shape, value.strides, value.dtype
        if key not in copies:
            copies[key] = _with_same_strides(value)
        view = copies[key].view()
        view.flags.writeable = value.flags.writeable
        return view

    return tuple(map(copy_of, arguments))


def _with_same_strides(array: Array) -> Array:
    reaches = [stride * max(length - 1, 0) for stride, length in zip(array.strides, array.shape, strict=True)]
    memory = np.empty(sum(map(abs, reaches)) + array.itemsize, np.uint8)
    result: Array = np.ndarray(array.shape, array.dtype, memory, -sum(min(each, 0) for each in reaches), array.strides)
    result[...] = array
    return result


def state_names(env: Env) -> list[str]:
    """Of each of the kernels' inputs."""
    names = (slot.source.removeprefix("manager_context.") for slot in env.manager_layout.inputs)
    return [DRAWS if name == "rand.state" else f"state.{name}" for name in names]


def results(kind: str, env: Env, arguments: Sequence[Any]) -> Iterator[tuple[str, Array]]:
    """All that a kernel may have written, under the names of the terms where it has one."""
    layout = env.manager_layout
    for name, value in zip(state_names(env), arguments[0], strict=True):
        if isinstance(value, np.ndarray) and value.flags.writeable:
            yield name, value
    if kind == "evaluate":
        _, _, (raw, weighted, fired), outputs = arguments
        yield from (
            (f"rewards.{term.name}", each[:, term.index]) for term in layout.rewards for each in (raw, weighted)
        )
        yield from ((f"terminations.{term.name}", fired[:, term.index]) for term in layout.terminations)
        yield from (("total reward", outputs.reward), ("terminated", outputs.terminated))
    elif kind == "observe":
        for group, terms in layout.observations.items():
            values = getattr(arguments[1], f"{group}_obs")
            yield from ((f"observations.{group}.{term.name}", values[:, term.output_slice]) for term in terms.terms)
    else:
        _, ids, buffers = arguments
        names = [f"sim_reset.{term}" for term, writes in env.sim_reset_writes.items() for _ in writes]
        yield from ((name, buffer[: len(ids)]) for name, buffer in zip(names, buffers, strict=True))
