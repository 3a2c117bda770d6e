"""What a host adds to the language of traced functions."""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TypeAlias

from ..errors import TraceError
from ..passes.pipeline import Pass
from .kinds import Value
from .state import State

Name: TypeAlias = str | Sequence["Name"]
"""Of an argument, or for a tuple one for each item."""
Intrinsic: TypeAlias = Callable[[State, list[Value]], Value]
"""Traces a call with these arguments. It returns None to have the function's source traced after all."""


class Dialect:
    """This one adds nothing. `foreign` names the globals whose calls are left to the host.

    `idioms` are passes that recognise what the host's own code does. With `has_totals`, the envs may add to what they
    share. `np.random` is refused if there is a reason `against_draws`. A dialect that `unrolls` does so to every
    loop of known length.
    """

    idioms: Sequence[Pass] = ()
    has_totals = True
    against_draws = ""
    unrolls = False

    def __init__(self) -> None:
        self.foreign: set[str] = set()

    def argument_names(self, arguments: tuple[Value, ...]) -> Sequence[Name]:
        """Empty to use the parameters' names."""
        return ()

    def method(self, record: tuple[Value, ...], name: str) -> Value:
        """The function behind a method of a named tuple, or None."""
        return None

    def item(self, record: tuple[Value, ...], key: str) -> Value:
        raise TraceError("a tuple cannot be indexed by a string")

    def intrinsic(self, function: FunctionType) -> Intrinsic | None:
        """For a function of the host's that the dialect recognises."""
        return None

    def foreign_kernel(self, name: str, parameters: Sequence[str], body: Sequence[str]) -> Callable[..., object]:
        """A kernel that takes `rows` and the parameters, and runs `body`, which calls `name`, for each `row`."""
        raise NotImplementedError
