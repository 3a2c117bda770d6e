"""A loop that the program runs: it goes round until no env of the tile is left in it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ..dtypes import as_type
from ..memory import Memory, Variable
from ..nodes import Edge, Number, Read, Write
from ..ops import Op
from .carried_arrays import CarriedArray, Changing
from .elements import is_array
from .kinds import PLAIN_CONSTANTS, NoResult, Value, Variables, as_number, is_number, type_of
from .state import UNREACHED, UNTAKEN, Mask, State
from .storage import Storage
from .tracer import Action, Tracer
from .turns import checkpoint, run_turn, untaken_loop
from .values import (
    RESULT,
    UNSET,
    Exits,
    Maybe,
    Path,
    Paths,
    Unusable,
    is_like,
    merged,
    same_kind_of_tuple,
    unified,
    with_items,
)

_CHANGES_IN_LOOP = Changing()
_AT_BREAK = " at a break"


@dataclass
class DataLoop:
    """`names` are the variables that a turn may set. An `endless` loop's test always holds.

    `counter` counts the turns, from its first value on. A loop is `in_step` if all its envs take the same turns.
    """

    tracer: Tracer
    names: tuple[str, ...]
    turn: Action
    test: Callable[[], Number]
    endless: bool = False
    counter: Number = 0
    in_step: bool = False
    _arrays: dict[str, CarriedArray] = field(default_factory=dict)

    def run(self) -> None:
        """Runs a turn for the envs on the present path, and again for those whose test then holds.

        A variable has one type in all turns, so the turn is traced again until no type has to grow.
        """
        state, frame = self.tracer.state, self.tracer.frame
        if state.mask is UNTAKEN:
            untaken_loop(self.tracer, self.names, self.turn, endless=self.endless)
            return
        start = {name: frame.variables.get(name, UNSET) for name in self.names}
        by_value, site = state.inputs.plan.by_value, state.graph.site
        self._arrays = {
            name: CarriedArray(state, (site, name), start[name]) for name in start if by_value.get((site, name))
        }
        changing = {name: Changing(key=(site, name), by_value=by_value) for name in start if is_array(start[name])}
        start = self._with_numbers(start, state.mask)
        restore = checkpoint(self.tracer)
        start |= dict.fromkeys([RESULT, *[name + _AT_BREAK for name in self.names]], UNSET)
        truncated, memories = _truncated(state, start), _lasting(state, state.truncated)
        first = self.counter
        while True:
            carried = {name: _variables_for(name, value) for name, value in start.items()}
            state.truncated.update(
                each for name in truncated for each in _parts(carried[name]) if isinstance(each, Variable)
            )
            running, turn = Variable("running", "bool"), Variable("turn", "int64")
            _write(state, (running, turn, *carried.values()), (state.mask.value, first, *start.values()))
            lenders = self._lasting_lenders()
            again, end, exits = self._trace_turn(running, turn, carried)
            widened = {name: _widened(state, value, end[name]) for name, value in start.items()}
            widened |= {name: each for name, each in changing.items() if widened[name] is _CHANGES_IN_LOOP}
            is_settled = _truncated(state, end) <= truncated and _lasting(state, state.truncated) <= memories
            is_settled &= self._lasting_lenders() <= lenders
            if is_settled and all(widened[name] is value for name, value in start.items()):
                break
            truncated, memories = truncated | _truncated(state, end), _lasting(state, state.truncated)
            restore()
            start = widened
        _write(state, (running, *carried.values(), turn), (again, *end.values(), state.numbers.add(self.counter, 1)))
        state.graph.effect(Edge(Op.END_LOOP, state.graph.node(again)))
        state.forget()
        self._go_on({name: _read(state, each) for name, each in carried.items()}, exits)

    def _with_numbers(self, variables: Variables, mask: Mask) -> Variables:
        """In the place of each array that the loop carries."""
        return variables | {name: each.numbers_of(variables.get(name), mask) for name, each in self._arrays.items()}

    def _lasting_lenders(self) -> set[Memory]:
        return _lasting(self.tracer.state, {lender for each in self._arrays.values() for lender in each.lenders})

    def _trace_turn(self, running: Variable, turn: Variable, carried: Variables) -> tuple[Number, Variables, Exits]:
        """Which envs go round again, and each carried variable's value at the end of the turn."""
        tracer, state, frame = self.tracer, self.tracer.state, self.tracer.frame
        entry, outer, outer_returns = state.mask, frame.variables, frame.returns
        state.graph.effect(Edge(Op.LOOP))
        state.forget()
        end = {name: _read(state, each) for name, each in carried.items()}
        self.counter = state.graph.effect(Read(turn))
        state.mask = entry if self.in_step else Mask(state.graph.effect(Read(running)), entry)
        frame.variables, frame.returns = {**outer, **{name: end[name] for name in self.names}}, Paths()
        exits = Exits()
        state.loops_on_data += 1
        try:
            frame.variables |= {name: each.array_of(end[name]) for name, each in self._arrays.items()}
            run_turn(tracer, exits, self.turn)
            goes_on = state.mask is not UNREACHED and state.mask is not UNTAKEN
            again = state.graph.conjunction(state.mask.value, self.test()) if goes_on else False
        finally:
            state.loops_on_data -= 1
        broken = [Path(mask, self._at_break(self._with_numbers(each, mask), end)) for mask, each in exits.breaks.taken]
        paths = Paths(broken + frame.returns.taken)
        paths.add(state.mask, self._with_numbers(frame.variables, state.mask) if goes_on else frame.variables)
        state.mask = entry
        for mask, variables in paths.taken:
            where = self.in_step or mask.value
            end = {name: merged(state, where, variables.get(name, value), value) for name, value in end.items()}
        for variables in paths.untaken:
            end = {name: unified(state, value, variables.get(name, value)) for name, value in end.items()}
        outer_returns.untaken += frame.returns.untaken
        frame.variables, frame.returns = outer, outer_returns
        return again, end, exits

    def _at_break(self, variables: Variables, start: Variables) -> Variables:
        """A value that leaves the loop with another type must not widen the type that its variable has in the loop."""
        return {
            name + _AT_BREAK * (self.endless or _types(variables[name]) != _types(start[name])): variables[name]
            for name in self.names
            if variables.get(name, UNSET) is not UNSET
        }

    def _go_on(self, end: Variables, exits: Exits) -> None:
        state, frame = self.tracer.state, self.tracer.frame
        for name in self.names:
            value, left = end[name], end[name + _AT_BREAK]
            if isinstance(left, Maybe) and left is not UNSET:
                value = left if self.endless else merged(state, left.is_set, left.value, value)
            for variables in exits.breaks.untaken:
                value = unified(state, value, variables.get(name, UNSET))
            frame.variables[name] = self._arrays[name].array_of(value) if name in self._arrays else value
        if isinstance(result := end[RESULT], Maybe) and result is not UNSET:
            frame.returns.add(state.narrowed(result.is_set), {RESULT: result.value})
            state.mask = state.narrowed(state.graph.negation(result.is_set))
        if self.endless and not exits.breaks.taken:
            state.mask = UNTAKEN if exits.breaks.untaken else UNREACHED


def _parts(value: Value) -> Iterator[Value]:
    """Everything in it but the tuples and the flags that hold it together."""
    if isinstance(value, tuple):
        for item in value:
            yield from _parts(item)
    else:
        yield from _parts(value.value) if isinstance(value, Maybe) else (value,)


def _types(value: Value) -> list[str]:
    return [type_of(part) for part in _parts(value) if is_number(part)]


def _truncated(state: State, variables: Variables) -> set[str]:
    return {name for name, value in variables.items() if any(map(state.is_truncated_float, _parts(value)))}


def _lasting(state: State, memories: Iterable[Memory | Variable]) -> set[Memory]:
    """Without the local arrays that each trace of a turn makes afresh."""
    return {each for each in memories if isinstance(each, Storage) and each.loops_before <= state.loops_on_data}


def _mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    if isinstance(value, tuple):
        return same_kind_of_tuple(value, [_mapped(item, change) for item in value])
    if isinstance(value, Maybe) and value is not UNSET:
        return Maybe(_mapped(value.value, change), change(value.is_set))  # type: ignore[arg-type]
    return change(value)


def _variables_for(name: str, value: Value) -> Value:
    """The value, with a Variable in the place of each of its numbers."""
    return _mapped(value, lambda part: Variable(name, type_of(part)) if is_number(part) else part)


def _read(state: State, carried: Value) -> Value:
    return _mapped(carried, lambda part: state.graph.effect(Read(part)) if isinstance(part, Variable) else part)


def _write(state: State, carried: Value, value: Value) -> None:
    graph = state.graph
    if isinstance(carried, Variable):
        graph.effect(Write(carried, graph.node(graph.convert(as_number(value), carried.dtype))))
    elif isinstance(carried, Maybe) and isinstance(value, Maybe) and carried is not UNSET:
        _write(state, (carried.value, carried.is_set), (value.value, value.is_set))
    elif isinstance(carried, tuple) and isinstance(value, tuple):
        for pair in zip(carried, value, strict=True):
            _write(state, *pair)


def _widened(state: State, start: Value, end: Value) -> Value:
    """The value before the loop, in a form that can also hold the value after a turn. Unchanged if it already can."""
    if start is end or isinstance(start, Unusable):
        return start
    if isinstance(end, Maybe):
        if start is UNSET:
            return Maybe(_mapped(end.value, _blank), False)
        if not isinstance(start, Maybe):
            return Maybe(start, True)
        inner = _widened(state, start.value, end.value)
        return start if inner is start.value else Maybe(inner, start.is_set)
    if is_number(start) and is_number(end):
        return unified(state, start, end)
    if isinstance(start, tuple) and is_like(end, start):
        return with_items(start, [_widened(state, *pair) for pair in zip(start, end, strict=True)])
    if isinstance(start, (*PLAIN_CONSTANTS, NoResult)) and type(start) is type(end) and start == end:
        return start
    return end if isinstance(end, Unusable) else _CHANGES_IN_LOOP


def _blank(value: Value) -> Value:
    if is_number(value):
        return as_type(0, type_of(value))
    return value if isinstance(value, (*PLAIN_CONSTANTS, NoResult, Unusable)) else _CHANGES_IN_LOOP
