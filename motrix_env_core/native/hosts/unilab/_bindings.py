"""A host's term bound to one of our formulas, and the running of several such terms as one program."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._compiler.front.iteration import prange
from ..._compiler.kernel import Kernel
from ..._core import Refusal, all_finite
from ..._types import Array
from ._arrays import like, view
from ._host import Batch


class Binding(NamedTuple):
    """The formula gets one env's row of each of `rows()`, and then `tables()` and `settings` whole.

    The two functions read the state, at each step. `commit` gets the rows, and stores the term's new state.
    """

    formula: Callable[..., object]
    rows: Callable[[], Sequence[Batch]]
    settings: tuple[object, ...] = ()
    tables: Callable[[], tuple[Array, ...]] = tuple
    commit: Callable[[Sequence[Array]], None] | None = None


Binder = Callable[..., Binding]
"""Takes a Watch, the host's term, the env and the term's parameters.

It reads the term's settings through the watch, and the binding is kept for as long as that holds. It raises a Refusal
for anything unusual, such as a parameter of another type. The host then runs the term, and words any error.
"""


def number(value: Any) -> np.float32:
    """The host's arithmetic rounds a Python number to float32 too."""
    if type(value) not in (int, float) or not math.isfinite(value):
        raise Refusal(f"expected a finite Python number, got {value!r}")
    return np.float32(value)


def positive(value: object) -> np.float32:
    if not number(value) > 0:
        raise Refusal(f"expected a positive number, got {value!r}")
    return number(value)


def finite(values: Batch) -> Array:
    if not all_finite(array := view(values)):
        raise Refusal("expected finite numbers")
    return array


def indices(selector: Any, count: int) -> Array:
    """Those that a slice, a list or a tensor selects."""
    chosen: Array = np.arange(count)[view(selector) if hasattr(selector, "numpy") else selector]
    if chosen.ndim != 1 or not len(chosen):
        raise Refusal(f"expected some indices, got {selector!r}")
    return chosen


def shapes_of(binding: Binding, envs: int) -> list[tuple[object, object]]:
    """With the types. Others than float32 would make the host compute in another precision."""
    rows = list(map(view, binding.rows()))
    for array in rows:
        if array.dtype not in (np.float32, bool) or array.shape[:1] != (envs,):
            raise Refusal(f"expected {envs} rows of float32, got {array.dtype} of the shape {array.shape}")
    return [(array.shape, array.dtype) for array in rows]


@functools.lru_cache(maxsize=64)
def kernel_for(formulas: tuple[Callable[..., Any], ...]) -> Kernel:
    def neighbouring_terms(envs: int, rows: Any, shared: Any, results: Any) -> None:
        for env in prange(envs):
            for term, formula in enumerate(formulas):
                results[term][env] = formula(*[array[env] for array in rows[term]], *shared[term])

    return Kernel(neighbouring_terms)


class Result(NamedTuple):
    """A term's values, which the next step overwrites. Its state changes only when the host asks for them."""

    values: Batch
    commit: Callable[[], None] | None


class Neighbours:
    """Terms that follow each other, by their positions. `shapes` has what `shapes_of` gave for each."""

    def __init__(self, bindings: Mapping[int, Binding], shapes: Mapping[int, object], example: Batch) -> None:
        self._bindings, self._shapes = bindings, shapes
        self._formulas = tuple(binding.formula for binding in bindings.values())
        self._arrays = tuple(np.empty_like(view(example)) for _ in bindings)
        self._results = {
            position: Result(like(example, array), None) for position, array in zip(bindings, self._arrays, strict=True)
        }
        self.is_stale = False

    def run(self) -> dict[int, Result]:
        """Stops before a later term whose state cannot be read. That term's own turn then meets the same error."""
        rows: list[tuple[Array, ...]] = []
        shared, results = [], {}
        for position, binding in self._bindings.items():
            try:
                arrays, tables = self._read(position), binding.tables()
            except Exception:
                if not rows:
                    raise
                break
            rows.append(arrays)
            shared.append(tables + binding.settings)
            result, commit = self._results[position], binding.commit
            results[position] = result._replace(commit=functools.partial(commit, arrays)) if commit else result
        count = len(rows)
        kernel_for(self._formulas[:count])(len(self._arrays[0]), tuple(rows), tuple(shared), self._arrays[:count])
        return results

    def _read(self, position: int) -> tuple[Array, ...]:
        arrays = tuple(map(view, self._bindings[position].rows()))
        if [(array.shape, array.dtype) for array in arrays] != self._shapes[position]:
            self.is_stale = True
            raise Refusal("its arrays changed their shape or type")
        return arrays
