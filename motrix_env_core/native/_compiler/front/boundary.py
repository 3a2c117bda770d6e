"""What goes into a traced function from outside, and what it leaves for its caller."""

import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..._types import Array
from ..errors import TraceError
from ..graph import Node, Number, register_dtype
from .arrays import Rows, rows_of
from .assumptions import Assumptions, arguments_behind
from .inputs import ARRAY_DTYPES, Input, Inputs
from .numbers import as_known, is_number
from .state import State
from .values import PLAIN_CONSTANTS, Unusable, same_kind_of_tuple

_USED_AS_THEY_ARE = ModuleType, *PLAIN_CONSTANTS


class NewArray(NamedTuple):
    """An array that each call makes."""

    length: Number
    row_shape: tuple[int, ...]
    dtype: str
    fill: Number


class Boundary:
    """A call's arrays are its leaves, its floats, its integers, and then the `extras`: constants and new arrays.

    `fills` has the whole arrays that are set to one number before the envs run, by position.
    """

    def __init__(self, leaves: Sequence[Any], floats: Array, integers: Array, *, specialise: bool) -> None:
        self.state = State(Assumptions(floats, integers), specialise=specialise)
        self.leaves = leaves
        self.inputs = Inputs()
        self.extras: list[Array | NewArray] = []
        self.fills: dict[int, Number] = {}
        self._constants: dict[int, tuple[Array, Any]] = {}
        self._rows_by_memory: dict[tuple[Any, ...], Rows] = {}

    def arguments(self, values: tuple[Any, ...], names: Sequence[Any]) -> list[Any]:
        """The symbols for a call's arguments. A tuple's items are named after it."""
        leaves = iter(range(len(self.leaves)))
        return [self._argument(value, name, leaves) for value, name in zip(values, names, strict=True)]

    def _argument(self, value: Any, name: Any, leaves: Iterator[int]) -> Any:
        if isinstance(value, tuple):
            parts = [f".{field}" for field in getattr(value, "_fields", ())] or [f"[{i}]" for i in range(len(value))]
            names = [name + part for part in parts] if isinstance(name, str) else name
            items = [self._argument(*pair, leaves) for pair in zip(value, names, strict=True)]
            return same_kind_of_tuple(value, items)
        leaf = next(leaves)
        value = self.leaves[leaf]
        if isinstance(value, np.ndarray):
            return self._array_argument(value, name, leaf)
        if isinstance(value, bool | np.bool_):
            return bool(value)
        dtype = _scalar_dtype(value)
        if dtype is None:
            return self.constant(value, name)
        passed = self._scalar(leaf, "float64" if "float" in dtype else "int64")
        return self.state.graph.convert(passed, dtype)

    def _scalar(self, leaf: int, dtype: str) -> Node:
        return self.state.graph.pure("argument", dtype, (), leaf, uniform=True)

    def _array_argument(self, array: Array, name: str, leaf: int) -> Any:
        if unusable := _why_unusable(array):
            return unusable
        # as in flatten_arguments, whose key says which arrays are the same memory
        strides = tuple(stride for stride, length in zip(array.strides, array.shape, strict=True) if length > 1)
        memory = array.ctypes.data if array.size else (leaf,), array.dtype.num, array.shape, strides
        if memory not in self._rows_by_memory:
            length = self._scalar(leaf, "int64")
            self.state.lengths.add(length)
            self._rows_by_memory[memory] = self._rows(name, array, leaf, length, leaf=leaf)
        return self._rows_by_memory[memory]

    def _rows(self, name: str, example: Array, position: int, length: Number, **more: Any) -> Rows:
        width = math.prod(example.shape[1:])
        storage = Input(
            name,
            example.dtype.name,
            width,
            example=example,
            position=position,
            length=length,
            inputs=self.inputs,
            **more,
        )
        self.inputs.arrays.append(storage)
        return rows_of(self.state, storage)

    def _add_extra(self, extra: Array | NewArray) -> int:
        self.extras.append(extra)
        return len(self.leaves) + 1 + len(self.extras)

    def constant(self, value: Any, name: str) -> Any:
        """A global, a default or the like, with the value that it has now."""
        value = as_known(value)
        if is_number(value) or callable(value) or isinstance(value, _USED_AS_THEY_ARE):
            return value
        if isinstance(value, tuple):
            return same_kind_of_tuple(value, [self.constant(item, name) for item in value])
        if not isinstance(value, np.ndarray):
            return Unusable(f"is a {type(value).__name__}, which is not supported")
        if id(value) not in self._constants:
            self._constants[id(value)] = value, _why_unusable(value) or self.constant_array(value.copy(), name)
        return self._constants[id(value)][1]

    def constant_array(self, array: Array, name: str) -> Any:
        return self._rows(name, array, self._add_extra(array), len(array), constant=True, contents=array.ravel())

    def new_output(self, length: Number, row_shape: tuple[int, ...], dtype: str, fill: Number) -> Rows:
        fill = self.state.numbers.cast(fill, dtype)
        self._require_known_to_python(length, fill)
        position = self._add_extra(NewArray(length, row_shape, dtype, fill))
        example = np.empty((0, *row_shape), dtype)
        return self._rows(f"new array {len(self.extras)}", example, position, length)

    def fill(self, target: Rows, value: Any) -> None:
        storage = target.storage
        is_whole = target.inner.offsets() == list(range(storage.width)) and target.inner.shift == 0
        is_first = self.state.row_count is None and not storage.rows and not storage.constant
        if not (is_whole and is_first and is_number(value) and self.state.mask.value is True):
            raise TraceError(f"outside the loop over envs, {storage.name} can only be filled with one number, first")
        value = self.state.numbers.cast(value, storage.dtype)
        self._require_known_to_python(value)
        storage.filled = True
        self.fills[storage.position] = value

    def set_row_count(self, count: Number) -> None:
        self._require_known_to_python(count)
        self.state.row_count = count

    @staticmethod
    def _require_known_to_python(*values: Number) -> None:
        if any(isinstance(value, Node) and arguments_behind(value) is None for value in values):
            raise TraceError("this number must come from scalar arguments and the arrays' shapes alone")


def _scalar_dtype(value: Any) -> str | None:
    if isinstance(value, np.generic):
        return register_dtype(value.dtype.name) if value.dtype.name in ARRAY_DTYPES else None
    return "float64" if isinstance(value, float) else "int64" if isinstance(value, int) else None


def _why_unusable(array: Array) -> Unusable | None:
    if array.dtype.name not in ARRAY_DTYPES or not array.dtype.isnative:
        return Unusable(f"has the dtype {array.dtype}, which is not supported")
    if isinstance(array, np.matrix) or hasattr(array, "mask"):
        return Unusable(f"is a {type(array).__name__}, which computes in its own way")
    return None if array.ndim else Unusable("is an array without axes: pass it as a number")
