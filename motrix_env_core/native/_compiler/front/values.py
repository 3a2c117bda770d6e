"""The values of a traced function that are neither numbers nor arrays, and how values join where paths do."""

import ast
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import NamedTuple, TypeGuard, TypeVar, cast

from ..nodes import Number
from ..sites import Site
from .arrays import Choice
from .elements import as_array, is_array
from .kinds import PLAIN_CONSTANTS, NoResult, Value, Variables, is_none, is_number, type_of
from .overloads import unified_type
from .rows import Rows
from .state import UNREACHED, UNTAKEN, Mask, State

RESULT = "<result>"
SomeTuple = TypeVar("SomeTuple", bound=tuple[Value, ...])


class Path(NamedTuple):
    """Some envs, and their variables, on the way to a later point in the code."""

    mask: Mask
    variables: Variables


@dataclass
class Paths:
    """Those that lead to one point. Of an untaken path, only the variables' types count."""

    taken: list[Path] = field(default_factory=list)
    untaken: list[Variables] = field(default_factory=list)

    def add(self, mask: Mask, variables: Variables) -> None:
        if mask is UNTAKEN:
            self.untaken.append(variables)
        elif mask is not UNREACHED:
            self.taken.append(Path(mask, variables))

    def copy(self) -> "Paths":
        return Paths(list(self.taken), list(self.untaken))


@dataclass
class Exits:
    """The paths that have left one loop's turn."""

    breaks: Paths = field(default_factory=Paths)
    continues: Paths = field(default_factory=Paths)


@dataclass(eq=False)
class Frame:
    """One call. `function` has the globals, and `parent` is the call that a nested function was defined in.

    Each path in `returns` has one variable, `RESULT`. Code from our own `library` reports its caller's lines.
    """

    function: FunctionType
    definition: ast.FunctionDef | ast.Lambda
    variables: Variables
    local_names: tuple[str, ...]
    site: Site
    parent: "Frame | None" = None
    library: bool = False
    returns: Paths = field(default_factory=Paths)
    loops: list[Exits] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Closure:
    """A function that traced code has defined. `defaults` are by parameter."""

    kind = "a function"
    definition: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: Variables


@dataclass(frozen=True, eq=False)
class Method:
    """An array's method has its name as its `function`."""

    kind = "a method"
    function: Value
    receiver: Value


class ListValue(tuple[Value, ...]):
    """A list that is never changed. Unlike a tuple, it is no index into several axes."""

    __slots__ = ()
    kind = "a list"


@dataclass(eq=False)
class Items:
    """What a `for` goes over: a length, and the item at each place. Either may be computed.

    The items of a tuple may be `unlike`. An iterator, which a loop uses up, has the `depth` of the program's
    loops in which it was made.
    """

    kind = "an iterator"
    length: Number
    at: Callable[[Number], Value]
    parallel: bool = False
    unlike: bool = False
    depth: int | None = None
    is_used: bool = False


@dataclass(frozen=True)
class Unusable:
    """In the place of a value that we cannot follow. A variable may hold it, but no expression may give it."""

    kind = "a value that cannot be traced"
    reason: str
    site: Site | None = None

    def on_use(self) -> None:
        """Before the error. It may start the trace again, with a plan that avoids this."""


@dataclass(frozen=True, eq=False)
class Maybe:
    """A variable that only some paths have set. Reading it for another env stops the run, as in Python."""

    value: Value
    is_set: Number


UNSET = Maybe(None, False)
PRIVATE = Unusable(
    "would pass from one env to another, or out of the loop over envs. Only a sum, a minimum or a maximum can do that. "
    "If each env has its own, keep it in an array with a row for each env. If an env needs the one before, "
    "leave this function to Numba"
)


@dataclass(frozen=True, eq=False)
class LongList:
    """A list with a number from each env of a loop."""

    kind = "a long list"
    numbers: Rows


def same_kind_of_tuple(like: SomeTuple, items: Iterable[Value]) -> SomeTuple:
    return tuple.__new__(type(like), items)


def with_items(like: SomeTuple, items: list[Value]) -> SomeTuple:
    """The tuple itself, if these are its items."""
    return like if all(a is b for a, b in zip(items, like, strict=True)) else same_kind_of_tuple(like, items)


def is_like(value: Value, like: tuple[Value, ...]) -> TypeGuard[tuple[Value, ...]]:
    return isinstance(value, tuple) and type(value) is type(like) and len(value) == len(like)


def types_in(value: Value) -> Hashable:
    """Untaken code does the same for values that agree in this. A known integer may pick from a tuple."""
    if isinstance(value, tuple):
        return type(value), *map(types_in, value)
    if is_array(value):
        return value.dtype, len(value.shape)
    if is_number(value):
        return (int, value) if type(value) is int else (type_of(value),)
    return value if isinstance(value, Hashable) else object()


def merged(state: State, condition: Number, yes: Value, no: Value) -> Value:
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
        return replace(yes if isinstance(yes, Unusable) else cast(Unusable, no))  # it is no longer the same value
    if is_array(yes) and is_array(no):
        first, second = as_array(state, yes), as_array(state, no)
        if first.shape == second.shape:
            return Choice(state, condition, first, second)
        return Unusable("is an array whose shape depends on the data")
    if (is_none(yes) and is_none(no)) or (type(yes) is type(no) and isinstance(yes, PLAIN_CONSTANTS) and yes == no):
        return yes
    if isinstance(yes, tuple) and is_like(no, yes):
        items = [merged(state, condition, *pair) for pair in zip(yes, no, strict=True)]
        unusable = [item for item in items if isinstance(item, Unusable)]
        return unusable[0] if unusable else same_kind_of_tuple(yes, items)
    for side in (yes, no):
        if isinstance(side, NoResult):
            return Unusable("comes from a function that returns a value on some paths only", side.site)
    return Unusable("is a different kind of value on each side of a branch on data")


def _merged_maybe(state: State, condition: Number, yes: Maybe, no: Maybe) -> Maybe:
    if yes is UNSET or no is UNSET:
        value = no.value if yes is UNSET else yes.value
    else:
        value = merged(state, condition, yes.value, no.value)
    return Maybe(value, state.graph.select(condition, yes.is_set, no.is_set))


@dataclass(frozen=True)
class UnknownType(Unusable):
    """What untaken code gives that cannot be traced."""


def unified(state: State, value: Value, other: Value) -> Value:
    """The value, in the type that it has in a variable that could also hold `other`. Itself, if that is its type."""
    if value is other or value is UNSET or other is UNSET:
        return value
    other = other.value if isinstance(other, Maybe) else other
    if is_number(value):
        if is_number(other):
            return state.numbers.cast(value, unified_type(type_of(value), type_of(other)))
        return other if isinstance(other, UnknownType) and type_of(value) != "float64" else value
    if isinstance(value, Maybe):
        inner = unified(state, value.value, other)
        return value if inner is value.value else Maybe(inner, value.is_set)
    if isinstance(value, tuple) and (is_like(other, value) or isinstance(other, UnknownType)):
        others = other if isinstance(other, tuple) else [other] * len(value)
        return with_items(value, [unified(state, *pair) for pair in zip(value, others, strict=True)])
    return value


def merged_variables(state: State, paths: Paths) -> Variables:
    """For the envs of all the paths, of which there is at least one."""
    if not paths.taken:
        variables = {name: value for each in paths.untaken for name, value in each.items() if value is not UNSET}
    else:
        variables = paths.taken[-1].variables
    for mask, others in paths.taken[-2::-1]:
        variables = {
            name: merged(state, mask.value, others.get(name, UNSET), variables.get(name, UNSET))
            for name in {**variables, **others}
        }
    for others in paths.untaken:
        variables = {name: unified(state, value, others.get(name, UNSET)) for name, value in variables.items()}
    return variables
