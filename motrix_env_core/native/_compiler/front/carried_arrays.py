"""An array variable that changes from turn to turn of a loop on data, as in `state = step(state)`.

The loop carries the array's numbers, and each turn gets a copy of them. That is right for as long as nothing writes the
copy, and nothing reads it after a write to an array that it may stand for. Otherwise the trace gives this up.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NoReturn

from ..memory import Memory
from .arrays import new_array
from .elements import as_array, is_array
from .kinds import Value
from .plan import Retrace
from .state import Mask, State, root_of
from .storage import Loan
from .values import Maybe, Unusable

_LARGEST = 64  # numbers


@dataclass(frozen=True)
class Changing(Unusable):
    """Such a variable, before the plan says to carry it. Most are never read again."""

    reason: str = (
        "changes its kind or shape from turn to turn of a loop on data, or is an array that is both replaced and "
        "written there: write into one array with `[:] =`"
    )
    key: Hashable = None
    by_value: dict[Hashable, bool] = field(default_factory=dict, compare=False)

    def on_use(self) -> None:
        if self.key is not None and self.key not in self.by_value:
            self.by_value[self.key] = True
            raise Retrace


class CarriedArray:
    """One variable of one loop. `key` is the same in the next trace."""

    def __init__(self, state: State, key: Hashable, first: Value) -> None:
        self._state, self._key = state, key
        self._loan = Loan(state.loops_on_data, self._give_up)
        if isinstance(first, Unusable):  # an outer loop may have to carry it too
            first.on_use()
        if not state.in_env_loop or not is_array(first) or (array := as_array(state, first)).size > _LARGEST:
            self._give_up()
        self._shape, self._dtype = array.shape, array.dtype

    def _give_up(self) -> NoReturn:
        self._state.inputs.plan.by_value[self._key] = False
        raise Retrace

    @property
    def lenders(self) -> set[Memory]:
        return self._loan.lenders

    def numbers_of(self, value: Value, mask: Mask) -> Value:
        state = self._state
        array = as_array(state, value) if is_array(value) else self._give_up()
        if (array.shape, array.dtype) != (self._shape, self._dtype) or array.layout == "F":
            self._give_up()
        for view in array.views():
            storage = view.storage
            for lender in {root_of(storage), *(storage.loan.lenders if storage.loan else ())} - self.lenders:
                self.lenders.add(lender)
                state.loans.setdefault(lender, []).append(self._loan)
        with state.on_path(mask):
            return tuple(array.load())

    def array_of(self, numbers: Value) -> Value:
        if isinstance(numbers, Maybe):
            return Maybe(self.array_of(numbers.value), numbers.is_set)
        if not isinstance(numbers, tuple):
            self._give_up()
        copy = new_array(self._state, self._shape, self._dtype, numbers)
        copy.storage.loan = self._loan
        return copy
