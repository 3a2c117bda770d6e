"""A call of a formula for all envs, and the running of several such calls as one program."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._compiler.front.iteration import prange
from ..._compiler.kernel import Kernel
from ..._types import Array
from ._arrays import view
from ._host import Batch


class Call(NamedTuple):
    """The formula gets one env's row of each of `rows`, and then `shared` whole.

    `commit` stores the term's new state, if it has one. It is called when the host asks for the term's value.
    """

    formula: Callable[..., Any]
    rows: tuple[Batch, ...]
    shared: tuple[object, ...] = ()
    commit: Callable[[], None] | None = None


Binder = Callable[..., Call]
"""Takes the host's term, the env and the term's parameters, and reads what the term would read.

It raises for anything unusual, such as a parameter of another type. The host then runs the term, and words any error.
"""


def number(value: Any) -> np.float32:
    """The host's arithmetic rounds a Python number to float32 too."""
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"expected a finite number, got {value!r}")
    return np.float32(value)


def positive(value: Any) -> np.float32:
    if not number(value) > 0:
        raise ValueError(f"expected a positive number, got {value!r}")
    return number(value)


def require_finite(*arrays: Batch) -> None:
    if not all(np.isfinite(view(array)).all() for array in arrays):
        raise ValueError("expected finite numbers")


def indices(selector: Any, count: int) -> Array:
    """Those that a slice, a list or a tensor selects."""
    chosen = np.arange(count)[view(selector) if hasattr(selector, "numpy") else selector]
    if chosen.ndim != 1 or not len(chosen):
        raise ValueError(f"expected some indices, got {selector!r}")
    return chosen


def with_arrays(call: Call, envs: int) -> Call:
    """The same call with its tensors as arrays. Other types would make the host compute in another precision."""
    rows = tuple(map(view, call.rows))
    for array in rows:
        if array.dtype not in (np.float32, bool) or len(array) != envs:
            raise TypeError(f"expected {envs} rows of float32, got {array.dtype} of the shape {array.shape}")
    return Call(call.formula, rows, call.shared, call.commit)


@functools.lru_cache(maxsize=64)
def kernel_for(formulas: tuple[Callable[..., Any], ...]) -> Kernel:
    def neighbouring_terms(envs: int, rows: Any, shared: Any, results: Any) -> None:
        for env in prange(envs):
            for term, formula in enumerate(formulas):
                results[term][env] = formula(*[array[env] for array in rows[term]], *shared[term])

    return Kernel(neighbouring_terms)


def run(calls: Sequence[Call], envs: int, dtype: Any) -> tuple[Array, ...]:
    """Each call's values."""
    formulas, rows, shared, _ = zip(*calls, strict=True)
    results: tuple[Array, ...] = tuple(np.empty(envs, dtype) for _ in calls)
    kernel_for(formulas)(envs, rows, shared, results)
    return results
