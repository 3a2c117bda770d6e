"""What a function returns: how each call finds that among its arrays and numbers."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import numpy as np

from .._types import Array
from .dtypes import Known
from .errors import TraceError
from .front.arrays import Choice, View
from .front.elements import SIZE_ESCAPES, Selected
from .front.inputs import Input
from .front.kinds import PLAIN_CONSTANTS, NoResult, Value, is_number, kind_of
from .front.lifting import copied
from .front.rows import Rows, as_rows, rows_of
from .front.state import State
from .front.values import ListValue, LongList, Unusable
from .nodes import Load, Node, Number
from .ops import Op

Getter: TypeAlias = Callable[[Sequence[Array], Sequence[Known]], Value]


class Results:
    """`arrays` are those that the result needs, and `number_at` gives a number a place among those of a call."""

    def __init__(self, state: State, number_at: Callable[[Number], int]) -> None:
        self.arrays: list[Input] = []
        self._state, self._number_at = state, number_at

    def getter(self, value: Value) -> Getter:
        if isinstance(value, tuple):
            kind, items = type(value), list(map(self.getter, value))
            if isinstance(value, ListValue):
                return lambda arrays, numbers: [item(arrays, numbers) for item in items]
            return lambda arrays, numbers: tuple.__new__(kind, [item(arrays, numbers) for item in items])
        if isinstance(value, LongList):
            column = self.getter(value.numbers)
            return lambda arrays, numbers: cast(Array, column(arrays, numbers)).tolist()
        if isinstance(value, Choice):
            condition, yes, no = map(self.getter, (value.condition, value.yes, value.no))
            return lambda arrays, numbers: (yes if condition(arrays, numbers) else no)(arrays, numbers)
        if isinstance(value, View | Rows):
            return self._array(as_rows(value))
        if is_number(value):
            return self._number(value)
        if isinstance(value, (NoResult, *PLAIN_CONSTANTS)):
            constant = None if isinstance(value, NoResult) else value
            return lambda arrays, numbers: constant
        if isinstance(value, Unusable):
            raise TraceError(f"the result {value.reason}", value.site)
        reason = SIZE_ESCAPES if isinstance(value, Selected) else f"{kind_of(value)} cannot be returned"
        raise TraceError(reason, self._state.last_return)

    def _position(self, storage: Input) -> int:
        if storage.root.spoilt:
            storage.root.spoilt()
        self.arrays.append(storage)
        return storage.position

    def _array(self, array: Value) -> Getter:
        if isinstance(array, Rows) and not array.storage.root.constant:
            position = self._position(array.as_input())
            return lambda arrays, numbers: arrays[position]
        assert isinstance(array, View | Rows) and isinstance(array.storage, Input)
        if isinstance(array, Rows) or array.storage.root.constant:
            return self.getter(copied(self._state, array))
        position, shape, strides = self._position(array.storage), array.shape, array.strides
        start = self._number(self._state.numbers.add(array.shift, array.offset))

        def view(arrays: Sequence[Array], numbers: Sequence[Known]) -> Array:
            flat = arrays[position].reshape(-1)[start(arrays, numbers) :]
            return np.lib.stride_tricks.as_strided(flat, shape, [stride * flat.strides[0] for stride in strides])

        array.storage.root.raveled = True
        return view

    def _number(self, number: Number) -> Getter:
        """Numba gives Python's own bool, int or float."""
        state = self._state
        if not isinstance(number, Node) or number.uniform:
            place = self._number_at(number)
            return lambda arrays, numbers: value.item() if isinstance(value := numbers[place], np.generic) else value
        if isinstance(number, Load) and self._is_still_there(number):
            cell, offset = number.access.place.memory, number.access.offset
        else:
            cell, offset = state.fresh((1,), number.dtype), 0
            with state.on_path():
                rows_of(state, cell).whole().store([number])
        assert isinstance(cell, Input)
        position = self._position(cell)
        return lambda arrays, numbers: arrays[position].item(offset)

    def _is_still_there(self, load: Load) -> bool:
        last_cut = max([cut.index for cut in self._state.stages], default=-1)
        is_plain = load.op is Op.LOAD and not load.args and load.index > last_cut
        return is_plain and not self._state.stage.writes
