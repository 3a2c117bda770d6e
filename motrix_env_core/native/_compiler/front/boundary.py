"""What goes into a traced function from outside: its arguments and its constants."""

from collections.abc import Hashable, Iterator, Sequence
from types import ModuleType

import numpy as np

from ..._types import Array
from ..dtypes import ALL_DTYPES, FLOATS
from ..nodes import Argument
from .assumptions import Assumptions
from .dialect import Name
from .frozen_globals import is_read_in_place
from .inputs import Inputs
from .kinds import PLAIN_CONSTANTS, Value, as_known, is_number
from .plan import Plan
from .rows import Rows, rows_of
from .state import State
from .values import Unusable, same_kind_of_tuple

_USED_AS_THEY_ARE = ModuleType, *PLAIN_CONSTANTS


class Boundary:
    """`leaves` are a call's arrays, with its other arguments between them."""

    def __init__(
        self, leaves: Sequence[Value], floats: Array, integers: Array, *, specialise: bool, plan: Plan
    ) -> None:
        assumptions = Assumptions(floats, integers, specialise=specialise)
        self.inputs = Inputs(len(leaves), assumptions, plan)
        self.state = State(assumptions, self.inputs)
        self.leaves = leaves
        self._constants: dict[int, tuple[Array, Value]] = {}
        self._rows_by_memory: dict[Hashable, Rows] = {}

    def arguments(self, values: tuple[Value, ...], names: Sequence[Name]) -> list[Value]:
        """The symbols for a call's arguments. A tuple's items are named after it."""
        leaves = iter(range(len(self.leaves)))
        return [self._argument(value, name, leaves) for value, name in zip(values, names, strict=True)]

    def _argument(self, value: Value, name: Name, leaves: Iterator[int]) -> Value:
        if isinstance(value, tuple):
            parts = [f".{field}" for field in getattr(value, "_fields", ())] or [f"[{i}]" for i in range(len(value))]
            names = [name + part for part in parts] if isinstance(name, str) else name
            items = [self._argument(*pair, leaves) for pair in zip(value, names, strict=True)]
            return same_kind_of_tuple(value, items)
        leaf, name = next(leaves), str(name)
        value = self.leaves[leaf]
        if isinstance(value, np.ndarray):
            return self._array_argument(value, name, leaf)
        if isinstance(value, bool | np.bool_):
            return bool(value)
        dtype = _scalar_dtype(value)
        if dtype is None:
            return self.constant(value, name)
        passed = self._scalar(leaf, "float64" if dtype in FLOATS else "int64")
        return self.state.graph.convert(passed, dtype)

    def _scalar(self, leaf: int, dtype: str) -> Argument:
        return self.state.graph.pure(Argument(dtype, leaf))

    def _array_argument(self, array: Array, name: str, leaf: int) -> Value:
        if unusable := _why_unusable(array):
            return unusable
        # as in flatten_arguments, whose key says which arrays are the same memory
        strides = tuple(stride for stride, length in zip(array.strides, array.shape, strict=True) if length > 1)
        memory = array.ctypes.data if array.size else (leaf,), array.dtype.num, array.shape, strides
        if memory not in self._rows_by_memory:
            length = self._scalar(leaf, "int64")
            self.state.lengths.add(length)
            self._rows_by_memory[memory] = rows_of(self.state, self.inputs.argument(name, array, leaf, length))
        return self._rows_by_memory[memory]

    def constant(self, value: Value, name: str) -> Value:
        """A global, a default or the like, with the value that it has now."""
        value = as_known(value)
        if is_number(value) or callable(value) or isinstance(value, _USED_AS_THEY_ARE):
            return value
        if isinstance(value, tuple):
            return same_kind_of_tuple(value, [self.constant(item, name) for item in value])
        if not isinstance(value, np.ndarray):
            return Unusable(f"is a {type(value).__name__}, which is not supported")
        if id(value) not in self._constants:
            self._constants[id(value)] = value, _why_unusable(value) or self.constant_array(value, name)
        return self._constants[id(value)][1]

    def constant_array(self, array: Array, name: str) -> Value:
        storage = self.inputs.constant(name, array)
        storage.contents = None if is_read_in_place(array) else array.ravel()
        return rows_of(self.state, storage)

    def release(self) -> None:
        """Lets go of the call's arrays. The trace's objects refer to each other, so they may be freed much later."""
        self.leaves = ()
        for storage in self.inputs.arrays:
            storage.example = np.empty(0)


def _scalar_dtype(value: Value) -> str | None:
    if isinstance(value, np.generic):
        return value.dtype.name if value.dtype.name in ALL_DTYPES else None
    return "float64" if isinstance(value, float) else "int64" if isinstance(value, int) else None


def _why_unusable(array: Array) -> Unusable | None:
    if array.dtype.name not in ALL_DTYPES or not array.dtype.isnative:
        return Unusable(f"has the dtype {array.dtype}, which is not supported")
    if isinstance(array, np.matrix) or hasattr(array, "mask"):
        return Unusable(f"is a {type(array).__name__}, which computes in its own way")
    return None if array.ndim else Unusable("is an array without axes: pass it as a number")
