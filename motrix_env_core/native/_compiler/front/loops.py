"""Loops. A short one with a known length is unrolled; any other runs until no env of the tile is left in it."""

import ast
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..errors import LimitError, TraceError
from ..graph import Node, Number, Variable, dtype_of
from .assumptions import arguments_behind
from .branches import Action, branch, join, present_path, skippable
from .numbers import common_type, is_number
from .state import NO_ENVS, Mask, State
from .values import (
    PLAIN_CONSTANTS,
    RESULT,
    UNSET,
    Closure,
    Exits,
    Items,
    Maybe,
    Method,
    Path,
    Unusable,
    Variables,
    merged,
    same_kind_of_tuple,
)

if TYPE_CHECKING:
    from .interpreter import Interpreter

# Unrolled code runs faster, and takes longer to trace. A loop over a robot's bodies gets the larger allowance.
_FEW_TURNS = 32
_UNROLLED_WORK, _UNROLLED_WORK_OF_FEW_TURNS = 2000, 8000
_CHANGES_IN_LOOP = Unusable("is an array, or changes its kind, from turn to turn of a loop on data")


def run_for(tracer: "Interpreter", statement: ast.For, items: Items) -> None:
    state = tracer.state
    if items.parallel and not state.in_env_loop:
        _loop_over_envs(tracer, statement, items)
        return
    length = items.length
    if isinstance(length, Node) and state.specialise and arguments_behind(length) is not None:
        length = state.integer(length)

    def turn(place: Number) -> None:
        tracer.assign(statement.target, items.at(place))
        tracer.run_block(statement.body)

    with _Unrolled(tracer) as unrolled:
        if isinstance(length, Node):
            _counted_loop(tracer, statement, turn, 0, length)
            return
        allowance = _UNROLLED_WORK_OF_FEW_TURNS if length <= _FEW_TURNS else _UNROLLED_WORK
        may_loop = True
        for place in range(int(length)):
            if may_loop and place and unrolled.work * int(length) > allowance * place and length - place > 2:
                if _succeeds(tracer, functools.partial(_counted_loop, tracer, statement, turn, place, length)):
                    return
                may_loop = False  # it may index a tuple of unlike things, say
            unrolled.run(functools.partial(turn, place))
            if state.mask is NO_ENVS:
                return


def run_while(tracer: "Interpreter", statement: ast.While) -> None:
    state = tracer.state
    entry = state.mask
    test = functools.partial(tracer.truth_of, statement.test)
    turn = functools.partial(tracer.run_block, statement.body)
    with _Unrolled(tracer) as unrolled:
        while state.mask is not NO_ENVS and (condition := test()) is not False:
            if isinstance(condition, Node) or state.mask is not entry or unrolled.work > _UNROLLED_WORK:
                loop = functools.partial(_loop_on_data, tracer, _assigned_in(statement), turn, test)
                branch(tracer, condition, loop, lambda: None)
                return
            unrolled.run(turn)


class _Unrolled:
    """Around the turns of a loop that are traced one after another. At the end, envs that broke out come back."""

    def __init__(self, tracer: "Interpreter") -> None:
        self._tracer = tracer
        self._entry = tracer.state.mask
        self._exits = Exits([], [])
        self._returns = len(tracer.frame.returns)
        self._work_before = tracer.state.work

    @property
    def work(self) -> int:
        return self._tracer.state.work - self._work_before

    def run(self, turn: Action) -> None:
        tracer = self._tracer
        if tracer.state.mask is self._entry:
            _run_turn(tracer, self._exits, turn)
        else:
            skippable(tracer, functools.partial(_run_turn, tracer, self._exits, turn))

    def __enter__(self) -> "_Unrolled":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        tracer = self._tracer
        if error is None:
            paths = self._exits.breaks + present_path(tracer)
            join(tracer, paths, self._entry, none_left=len(tracer.frame.returns) == self._returns)


def _run_turn(tracer: "Interpreter", exits: Exits, turn: Action) -> None:
    """Afterwards the envs that said `continue` are back on the present path."""
    frame, entry = tracer.frame, tracer.state.mask
    gone = len(exits.breaks) + len(frame.returns)
    tracer.state.count_statement()
    frame.loops.append(exits)
    try:
        turn()
    finally:
        frame.loops.pop()
    paths = exits.continues + present_path(tracer)
    exits.continues.clear()
    join(tracer, paths, entry, none_left=len(exits.breaks) + len(frame.returns) == gone)


def _loop_over_envs(tracer: "Interpreter", statement: ast.For, items: Items) -> None:
    state, frame = tracer.state, tracer.frame
    if state.row_number is not None or tracer.loops_on_data:
        raise TraceError("expected one prange loop, which runs once")
    state.row_number = state.graph.pure("row_number", "int64", uniform=False)
    if items.at(state.row_number) is not state.row_number:
        raise TraceError("the loop over envs must go from 0 in steps of 1")
    tracer.boundary.set_row_count(items.length)

    # Each env starts afresh, so a variable cannot go from one to the next, or out of the loop.
    private = Unusable("would pass from one env to another, or out of the loop over envs")
    assigned = _assigned_in(statement)
    frame.variables = {name: private if name in assigned else value for name, value in frame.variables.items()}
    exits, returns = Exits([], []), len(frame.returns)
    entry, before = state.mask, dict(frame.variables)
    state.in_env_loop = True
    tracer.assign(statement.target, state.row_number)
    _run_turn(tracer, exits, functools.partial(tracer.run_block, statement.body))
    state.in_env_loop = False
    if exits.breaks or len(frame.returns) > returns:
        tracer.at(statement)
        raise TraceError("the loop over envs cannot be left by break or return; continue goes on with the next env")
    state.mask, frame.variables = entry, {**before, **dict.fromkeys(assigned, private)}


def _counted_loop(
    tracer: "Interpreter", statement: ast.For, turn: Callable[[Number], None], first: int, length: Number
) -> None:
    numbers, counter = tracer.state.numbers, f"<turn of {id(statement)}>"

    def counted_turn() -> None:
        place = tracer.frame.variables[counter]
        tracer.bind(counter, numbers.add(place, 1))
        turn(place)

    def test() -> Number:
        return numbers.less(tracer.frame.variables[counter], length)

    tracer.bind(counter, first)
    loop = functools.partial(_loop_on_data, tracer, (*_assigned_in(statement), counter), counted_turn, test)
    branch(tracer, test(), loop, lambda: None)


def _checkpoint(tracer: "Interpreter") -> Action:
    """A function that undoes what has been traced since. Pure nodes stay, and are never used."""
    state, frame = tracer.state, tracer.frame
    effects, mask, variables, returns = len(state.graph.effects), state.mask, dict(frame.variables), list(frame.returns)

    def restore() -> None:
        del state.graph.effects[effects:]
        state.forget()
        state.mask, frame.variables, frame.returns = mask, dict(variables), list(returns)

    return restore


def _succeeds(tracer: "Interpreter", action: Action) -> bool:
    restore = _checkpoint(tracer)
    try:
        action()
    except LimitError:
        raise
    except TraceError:
        restore()
        return False
    return True


def _loop_on_data(tracer: "Interpreter", names: tuple[str, ...], turn: Action, test: Callable[[], Number]) -> None:
    """Runs a turn for the envs on the present path, and again for those whose test then holds.

    A variable has one type in all turns, so the turn is traced again until no type has to grow.
    """
    state, frame = tracer.state, tracer.frame
    restore = _checkpoint(tracer)
    initial = {name: frame.variables.get(name, UNSET) for name in (*names, RESULT)}
    while True:
        carried = {name: _variables_for(value) for name, value in initial.items()}
        running = Variable("bool")
        _write(state, (running, *carried.values()), (state.mask.value, *initial.values()))
        again, final = _trace_turn(tracer, running, carried, turn, test)
        widened = {name: _widened(state, value, final[name]) for name, value in initial.items()}
        if all(widened[name] is value for name, value in initial.items()):
            break
        restore()
        initial = widened
    _write(state, (running, *carried.values()), (again, *final.values()))
    state.graph.effect("end_loop", "", (again,))
    state.forget()

    frame.variables.update({name: _read(state, each) for name, each in carried.items()})
    result = frame.variables.pop(RESULT)
    if result is not UNSET:
        frame.returns.append(Path(state.narrowed(result.is_set), {RESULT: result.value}))
        state.mask = state.narrowed(state.graph.negation(result.is_set))


def _trace_turn(
    tracer: "Interpreter", running: Variable, carried: Variables, turn: Action, test: Callable[[], Number]
) -> tuple[Number, Variables]:
    """Which envs go round again, and each carried variable's value at the end of the turn."""
    state, frame = tracer.state, tracer.frame
    entry, outer, outer_returns = state.mask, frame.variables, frame.returns
    state.graph.effect("loop")
    state.forget()
    final = {name: _read(state, each) for name, each in carried.items()}
    state.mask = Mask(_read(state, running), entry)
    frame.variables, frame.returns = {**outer, **final}, []
    frame.variables.pop(RESULT)
    exits = Exits([], [])
    tracer.loops_on_data += 1
    try:
        _run_turn(tracer, exits, turn)
        again = False if state.mask is NO_ENVS else state.graph.conjunction(state.mask.value, test())
    finally:
        tracer.loops_on_data -= 1
    for mask, variables in (*exits.breaks, *frame.returns, *present_path(tracer)):
        for name, value in final.items():
            final[name] = merged(state, mask.value, variables.get(name, value), value)
    state.mask, frame.variables, frame.returns = entry, outer, outer_returns
    return again, final


def _is_group(value: Any) -> bool:
    return isinstance(value, tuple) and value is not UNSET and not isinstance(value, Closure | Method)


def _variables_for(value: Any) -> Any:
    """The value, with a Variable in the place of each of its numbers."""
    if is_number(value):
        return Variable(dtype_of(value))
    return same_kind_of_tuple(value, map(_variables_for, value)) if _is_group(value) else value


def _read(state: State, carried: Any) -> Any:
    if isinstance(carried, Variable):
        return state.graph.effect("read", carried.dtype, (), carried)
    return same_kind_of_tuple(carried, [_read(state, each) for each in carried]) if _is_group(carried) else carried


def _write(state: State, carried: Any, value: Any) -> None:
    if isinstance(carried, Variable):
        state.graph.effect("write", "", (state.graph.convert(value, carried.dtype),), carried)
    elif _is_group(carried):
        for pair in zip(carried, value, strict=True):
            _write(state, *pair)


def _widened(state: State, initial: Any, final: Any) -> Any:
    """The value before the loop, in a form that can also hold the value after a turn. Unchanged if it already can."""
    if initial is final or isinstance(initial, Unusable):
        return initial
    if initial is UNSET:
        return Maybe(_blank_like(state, final.value), False)
    if is_number(initial) and is_number(final):
        return state.graph.convert(initial, common_type(dtype_of(initial), dtype_of(final)))
    if _is_group(initial) and type(initial) is type(final) and len(initial) == len(final):
        items = [_widened(state, *pair) for pair in zip(initial, final, strict=True)]
        return (
            initial if all(a is b for a, b in zip(items, initial, strict=True)) else same_kind_of_tuple(initial, items)
        )
    return initial if isinstance(initial, PLAIN_CONSTANTS) and initial == final else _CHANGES_IN_LOOP


def _blank_like(state: State, value: Any) -> Any:
    if is_number(value):
        return state.graph.convert(False, dtype_of(value))
    if _is_group(value):
        return same_kind_of_tuple(value, [_blank_like(state, each) for each in value])
    return value if isinstance(value, PLAIN_CONSTANTS) else _CHANGES_IN_LOOP


@functools.lru_cache(maxsize=256)
def _assigned_in(node: ast.AST) -> tuple[str, ...]:
    """A nested function or a comprehension has variables of its own."""
    if isinstance(node, ast.Name):
        return () if isinstance(node.ctx, ast.Load) else (node.id,)
    if isinstance(node, ast.FunctionDef):
        return (node.name,)
    if isinstance(node, ast.Lambda):
        return ()
    children = [node.iter, *node.ifs] if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
    return tuple(dict.fromkeys(name for child in children for name in _assigned_in(child)))
