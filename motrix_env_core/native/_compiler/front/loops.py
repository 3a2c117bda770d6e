"""Chooses how a loop runs. A short one with a known length is unrolled, and a long one may go over the envs."""

import ast
import contextlib
import functools
from collections.abc import Callable, Iterator

from ..dtypes import as_type
from ..errors import LimitError, TraceError
from ..nodes import Node, Number
from .branches import branch, is_pruned, join, nothing, skippable
from .data_loops import DataLoop
from .env_loops import LONGEST_PLAIN_LOOP, goes_over_envs, loop_over_envs, offer_the_envs
from .kinds import Variables, is_number, type_of
from .plan import LoopPlan, Retrace
from .state import UNREACHED, UNTAKEN, State
from .syntax import assigned_in, may_be_left, set_in_some_turns
from .tracer import Action, Tracer
from .turns import checkpoint, run_turn, succeeds, untaken_loop, widened_start
from .values import UNSET, Exits, Items, Maybe, unified

# Unrolled code runs faster, and takes longer to trace. A loop over a robot's bodies gets the larger allowance.
_FEW_TURNS = 32
_UNROLLED_WORK, _UNROLLED_WORK_OF_FEW_TURNS = 2000, 8000


def run_for(tracer: Tracer, statement: ast.For, items: Items) -> None:
    state, length = tracer.state, items.length

    def turn(place: Number) -> None:
        tracer.assign(statement.target, items.at(place))
        tracer.run_block(statement.body)

    def turns(unrolled: _Unrolled) -> None:
        if isinstance(length, Node) or length <= 0:
            _counted_loop(tracer, statement, turn, 0, length)
            return
        allowance = _UNROLLED_WORK_OF_FEW_TURNS if length <= _FEW_TURNS else _UNROLLED_WORK
        may_loop, cuts = not tracer.dialect.unrolls, state.cuts
        for place in range(int(length)):
            may_loop &= state.cuts == cuts
            if may_loop and place and unrolled.work * int(length) > allowance * place and length - place > 2:
                if succeeds(tracer, functools.partial(_counted_loop, tracer, statement, turn, place, length)):
                    return
                may_loop = False  # it may index a tuple of unlike things, say
            if not unrolled.run(functools.partial(turn, place)):
                return

    if items.unlike and not length:
        return
    if state.mask is UNTAKEN:
        state.inputs.plan.has_idle_loop |= state.plain_loops > 0 and not state.in_env_loop
        for place in range(state.integer(length) if items.unlike else 1):
            untaken_loop(tracer, assigned_in(statement), functools.partial(turn, place), endless=False)
        return
    tracer.at(statement)
    plan = None if state.in_env_loop else state.inputs.plan.loops[state.graph.site]
    if plan and goes_over_envs(state, statement, items, plan):
        loop_over_envs(tracer, statement, items, plan)
        return
    if isinstance(length, Node) and length.uniform and (plan or state.assumptions.specialise):
        length = state.integer(length)
    offer_the_envs(state, length)
    with _plain_loop(state, plan, length) if plan else contextlib.nullcontext():
        _Unrolled(tracer, statement, endless=False).trace(turns)


@contextlib.contextmanager
def _plain_loop(state: State, plan: LoopPlan, length: Number) -> Iterator[None]:
    """Around a loop that neither goes over envs nor is inside one that does."""
    cuts, plans = state.cuts, state.inputs.plan.loops.values()
    slow_before = sum(each.is_slow for each in plans)
    state.inputs.plan.has_idle_loop |= not isinstance(length, Node) and int(length) <= 0
    state.plain_loops += 1
    try:
        yield
        if plan.yields_envs and (state.cuts == cuts or sum(each.is_slow for each in plans) > slow_before):
            raise TraceError("the loop inside does not go over envs")
    except TraceError as error:
        if plan.yields_envs:
            plan.yields_envs = False
            raise Retrace from None
        if isinstance(error, LimitError):
            raise plan.refusal or error from None
        raise
    finally:
        state.plain_loops -= 1
    plan.is_slow = state.cuts == cuts and not isinstance(length, Node) and int(length) > LONGEST_PLAIN_LOOP


def run_while(tracer: Tracer, statement: ast.While) -> None:
    state, entry, names = tracer.state, tracer.state.mask, assigned_in(statement)
    test = functools.partial(tracer.truth_of, statement.test)
    turn = functools.partial(tracer.run_block, statement.body)
    first = test()
    pruned = is_pruned(tracer, statement.test, first)
    if pruned and not first:
        return
    loop = DataLoop(tracer, names, turn, test, endless=pruned)

    def turns(unrolled: _Unrolled) -> None:
        condition = test() if unrolled.is_retried else first
        if condition is False:
            branch(tracer, False, loop.run, nothing)
        while condition is not False:
            if isinstance(condition, Node) or state.mask is not entry or unrolled.work > _UNROLLED_WORK:
                branch(tracer, condition, loop.run, nothing, pruned=pruned)
                return
            condition = unrolled.run(turn) and test()

    if entry is UNTAKEN:
        loop.run()
    else:
        _Unrolled(tracer, statement, endless=pruned).trace(turns)


class _Widened(Exception):
    """A turn has given some variables wider types than they had at the loop's start."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables


class _Unrolled:
    """A loop whose turns are traced one after another. An `endless` one ends only by `break`."""

    def __init__(self, tracer: Tracer, statement: ast.For | ast.While, *, endless: bool) -> None:
        names = assigned_in(statement)
        self._tracer, self._names, self._endless = tracer, names, endless
        self._set_in_some_turns = set_in_some_turns(statement)
        self._entry = tracer.state.mask
        self._start = {name: value for name in names if (value := tracer.frame.variables.get(name, UNSET)) is not UNSET}
        self._exits = Exits()
        self._work_before = 0
        self.is_retried = False

    @property
    def work(self) -> int:
        return self._tracer.state.work - self._work_before

    def trace(self, turns: Callable[["_Unrolled"], None]) -> None:
        """At the end, envs that broke out come back."""
        tracer, frame = self._tracer, self._tracer.frame
        restore, returns = checkpoint(tracer), len(frame.returns.taken)
        while True:
            self._exits, self._work_before = Exits(), tracer.state.work
            try:
                turns(self)
                break
            except _Widened as widened:
                restore()
                self._start |= widened.variables
                frame.variables.update(self._start)
                self.is_retried = True
        paths = self._exits.breaks
        if not self._endless:
            paths.add(UNTAKEN, {**frame.variables, **self._start} if tracer.state.mask is UNREACHED else self._start)
        if not self._endless or tracer.state.mask is not UNTAKEN:
            paths.add(tracer.state.mask, frame.variables)
        join(tracer, paths, self._entry, none_left=len(frame.returns.taken) == returns)

    def run(self, turn: Action) -> bool:
        """Returns whether any env may take another turn."""
        tracer, state = self._tracer, self._tracer.state
        if state.mask is self._entry:
            run_turn(tracer, self._exits, turn)
        else:
            skippable(tracer, functools.partial(run_turn, tracer, self._exits, turn), self._exits)
        widened = widened_start(tracer, self._names, self._start)
        for name in sorted(self._set_in_some_turns - self._start.keys()):
            # unset at first, it still has the type with which later turns start
            if is_number(value := tracer.frame.variables.get(name)):
                widened[name] = Maybe(as_type(0, type_of(value)), False)
        if widened:
            raise _Widened(widened)
        if state.mask is UNREACHED:
            return False
        variables = tracer.frame.variables
        variables.update(
            {name: unified(state, variables.get(name, UNSET), value) for name, value in self._start.items()}
        )
        return state.mask is not UNTAKEN


def _counted_loop(
    tracer: Tracer, statement: ast.For, turn: Callable[[Number], None], first: int, length: Number
) -> None:
    numbers = tracer.state.numbers

    def counted_turn() -> None:
        if isinstance(loop.counter, Node):
            tracer.state.counters[loop.counter] = first, length
        turn(loop.counter)

    loop: DataLoop = DataLoop(
        tracer,
        assigned_in(statement),
        counted_turn,
        lambda: numbers.less(numbers.add(loop.counter, 1), length),
        counter=first,
        in_step=(not isinstance(length, Node) or length.uniform) and not may_be_left(statement),
    )
    branch(tracer, numbers.less(first, length), loop.run, nothing)
