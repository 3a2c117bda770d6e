"""The values of a traced function that are neither numbers nor arrays, and how values join after a branch."""

import ast
import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ..graph import Number
from .array_math import as_array, is_array
from .arrays import Choice
from .numbers import is_number
from .state import Mask, State

Variables = dict[str, Any]
PLAIN_CONSTANTS = str, type(None), np.dtype, enum.Enum


class Path(NamedTuple):
    """Some envs, and their variables, on the way to a later point in the code."""

    mask: Mask
    variables: Variables


class Exits(NamedTuple):
    """The paths that have left one loop's turn."""

    breaks: list[Path]
    continues: list[Path]


@dataclass(eq=False)
class Frame:
    """One call. `function` has the globals, and `parent` is the call that a nested function was defined in.

    Each path in `returns` has one variable, `RESULT`. Code from our own `library` reports its caller's lines.
    """

    function: FunctionType
    definition: ast.FunctionDef | ast.Lambda
    variables: Variables
    local_names: tuple[str, ...]
    parent: "Frame | None" = None
    library: bool = False
    returns: list[Path] = field(default_factory=list)
    loops: list[Exits] = field(default_factory=list)


RESULT = "<result>"


class Closure(NamedTuple):
    """A function that traced code has defined. `defaults` are by parameter."""

    definition: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: Variables


class Method(NamedTuple):
    function: Any
    receiver: Any


class ListValue(tuple[Any, ...]):
    """A list that is never changed. Unlike a tuple, it is no index into several axes."""

    __slots__ = ()


@dataclass(frozen=True)
class Items:
    """What a `for` goes over: a length, and the item at each place. Either may be computed."""

    kind = "an iterator"
    length: Number
    at: Callable[[Number], Any]
    parallel: bool = False


@dataclass(frozen=True)
class Unusable:
    """In the place of a variable whose value we cannot follow. Reading it is refused."""

    reason: str


class Maybe(NamedTuple):
    """A variable that only some paths have set. Reading it for another env stops the run, as in Python."""

    value: Any
    is_set: Number


UNSET = Maybe(None, False)


def same_kind_of_tuple(like: tuple[Any, ...], items: Any) -> tuple[Any, ...]:
    return tuple.__new__(type(like), items)


def merged(state: State, condition: Number, yes: Any, no: Any) -> Any:
    """The value that is `yes` for the envs where the condition holds, and `no` for the others."""
    if yes is no:
        return yes
    if is_number(yes) and is_number(no):
        return state.numbers.select(condition, yes, no)
    if isinstance(yes, Maybe) or isinstance(no, Maybe):
        return _merged_maybe(
            state, condition, *[each if isinstance(each, Maybe) else Maybe(each, True) for each in (yes, no)]
        )
    if isinstance(yes, Unusable) or isinstance(no, Unusable):
        return yes if isinstance(yes, Unusable) else no
    if is_array(yes) and is_array(no):
        first, second = as_array(state, yes), as_array(state, no)
        if first.shape == second.shape:
            return Choice(state, condition, first, second)
        return Unusable("is an array whose shape depends on the data")
    if type(yes) is type(no):
        if isinstance(yes, PLAIN_CONSTANTS) and yes == no:
            return yes
        if isinstance(yes, tuple) and not isinstance(yes, Closure | Method) and len(yes) == len(no):
            items = [merged(state, condition, *pair) for pair in zip(yes, no, strict=True)]
            unusable = [item for item in items if isinstance(item, Unusable)]
            return unusable[0] if unusable else same_kind_of_tuple(yes, items)
    return Unusable("is a different kind of value on each side of a branch on data")


def _merged_maybe(state: State, condition: Number, yes: Maybe, no: Maybe) -> Maybe:
    if yes is UNSET or no is UNSET:
        value = no.value if yes is UNSET else yes.value
    else:
        value = merged(state, condition, yes.value, no.value)
    return Maybe(value, state.graph.select(condition, yes.is_set, no.is_set))


def merged_variables(state: State, paths: list[Path]) -> Variables:
    """For the envs of all the paths."""
    variables = paths[-1].variables
    for mask, others in paths[-2::-1]:
        variables = {
            name: merged(state, mask.value, others.get(name, UNSET), variables.get(name, UNSET))
            for name in {**variables, **others}
        }
    return variables
