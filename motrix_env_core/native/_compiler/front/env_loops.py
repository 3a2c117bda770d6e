"""A loop over envs: a `prange` loop, or any other long one whose turns prove to be independent."""

import ast
import collections
import functools
from typing import NoReturn, cast

from ..errors import TraceError
from ..nodes import Convert, Node, Number
from . import shares
from .arrays import View, new_array
from .elements import is_array
from .indices import along_envs
from .inputs import Conflict, Input
from .kinds import Value, Variables, is_number
from .lifting import FEWEST_ENVS, is_long
from .lists import Growing, appended_by, appended_in
from .plan import LoopPlan, Retrace
from .rows import Rows
from .searches import first_to_leave, set_by_stayers
from .stages import EnvLoop
from .state import State
from .syntax import assigned_in, has_prange, may_be_left
from .totals import Total, as_total
from .tracer import Tracer
from .turns import run_turn
from .typing_key import typing_key
from .updates import only_augmented_in, totals_in
from .values import PRIVATE, UNSET, Exits, Items, Path, Paths, merged, unified

LONGEST_PLAIN_LOOP = 64
"""Outside the loops over envs, a longer one is slower than in Numba by so much that it is refused."""
_FEWEST_INNER_ENVS = 512
_LARGEST_SCRATCH = 1024
_MOST_EFFECTS_OUTSIDE = 2000


def goes_over_envs(state: State, statement: ast.For, items: Items, plan: LoopPlan) -> bool:
    """For a loop that is in no other over envs."""
    length = items.length
    if items.parallel:  # one of a single turn goes over the threads, and has the envs inside
        return isinstance(length, Node) or length != 1 or not any(isinstance(each, ast.For) for each in statement.body)
    if plan.refusal or plan.yields_envs or items.unlike:
        return False
    if isinstance(length, Node) and not length.uniform:
        reason = "the length of this loop comes from data, so it cannot go over envs: pass it as an argument"
        plan.refusal = TraceError(reason, state.graph.site)
        return False
    if any(map(appended_by, statement.body)):  # only the envs can fill a list, however few they are
        return True
    is_short = state.assumptions.example(length) <= LONGEST_PLAIN_LOOP
    return is_long(state, length) and not (is_short and (has_prange(statement) or state.loops_on_data))


def offer_the_envs(state: State, length: Number) -> None:
    """At an inner loop. If it is long, and the plain loop over envs around it would fill few lanes, they swap roles."""
    loop, assumptions = state.stage, state.assumptions
    if not isinstance(loop, EnvLoop) or loop.plan.yields_envs is not None or state.loops_on_data:
        return
    is_long_inside = not isinstance(length, Node) and length >= _FEWEST_INNER_ENVS
    if (
        loop.may_yield
        and assumptions.specialise
        and is_long_inside
        and 0 < assumptions.example(loop.count) < FEWEST_ENVS
    ):
        loop.plan.yields_envs = True
        raise Retrace


def loop_over_envs(tracer: Tracer, statement: ast.For, items: Items, plan: LoopPlan) -> None:
    loop = EnvLoop(count=items.length, is_prange=items.parallel, may_yield=not items.parallel, plan=plan)
    if totals_in(statement):
        loop.types = plan.types.setdefault(typing_key(tracer.frame), {})
    try:
        _trace(tracer, statement, items, loop)
    except TraceError as error:
        error.site = error.site or tracer.state.graph.site
        if isinstance(error, Conflict):
            root, error = error.root, plan.conflicts.setdefault(error.root.origin, error)
            if _has_remedy(loop, root):
                raise Retrace from None
        _give_up(loop, error)


def _give_up(loop: EnvLoop, error: TraceError) -> NoReturn:
    if loop.is_prange:
        raise error from error.__cause__
    loop.plan.refusal = error
    raise Retrace from None


def _has_remedy(loop: EnvLoop, root: Input) -> bool:
    """Changes the plan, if there is another way to treat the array."""
    plan, origin = loop.plan, root.origin
    if origin in loop.totalled and origin not in plan.totalled:
        plan.totalled[origin] = not loop.totalled[origin]
    elif root.fresh and root.example.size <= _LARGEST_SCRATCH and origin not in plan.scratch:
        plan.scratch.add(origin)
    else:
        return False
    return True


def _trace(tracer: Tracer, statement: ast.For, items: Items, loop: EnvLoop) -> None:
    state, frame, assigned = tracer.state, tracer.frame, assigned_in(statement)
    entry, exits, outer, outer_returns = state.mask, Exits(), frame.variables, frame.returns
    before = {name: _inside(tracer, statement, name, loop) if name in assigned else outer[name] for name in outer}
    before |= {name: Growing() for name in appended_in(frame.definition, statement) if name in outer}
    with state.over_envs(loop) as row:
        frame.variables, frame.returns, start = dict(before), Paths(), len(state.graph.effects)
        _give_each_env_scratch(state, loop, before)
        tracer.assign(statement.target, _item(state, items, row))
        run_turn(tracer, exits, functools.partial(tracer.run_block, statement.body))
        tracer.at(statement)
        returns, frame.returns, state.mask = frame.returns, outer_returns, entry
        outer_returns.untaken += returns.untaken
        # Only where an env leaves does it set these, so they keep their values if none does.
        unchanged = [name for name in assigned if before.get(name) is PRIVATE and name not in set_by_stayers(statement)]
        paths = [Path(mask, {name: each.get(name, UNSET) for name in assigned}) for mask, each in exits.breaks.taken]
        if paths and returns.taken:
            raise TraceError("a loop over envs can be left by break or by return, but not by both")
        search = (
            first_to_leave(state, paths or returns.taken, state.graph.effects[start:])
            if paths or returns.taken
            else None
        )
        folds = shares.written_down(state)
    state.stand_ins.clear()
    for fold in folds:
        fold()
    frame.variables = dict.fromkeys(assigned, PRIVATE) | {name: _after(value) for name, value in before.items()}
    for name in unchanged if paths or exits.breaks.untaken else ():
        frame.variables[name] = outer[name]
        for untaken in exits.breaks.untaken:
            frame.variables[name] = unified(state, frame.variables[name], untaken.get(name, UNSET))
    if search and paths:
        has_left, found = search()
        for name in unchanged:
            frame.variables[name] = merged(state, has_left, found[name], frame.variables[name])
    elif search:
        has_left, found = search()
        outer_returns.add(state.narrowed(has_left), found)
        state.mask = state.narrowed(state.graph.negation(has_left))


def _inside(tracer: Tracer, statement: ast.For, name: str, loop: EnvLoop) -> Value:
    """What a variable that the loop sets holds when a turn starts. Each env starts afresh."""
    value = tracer.frame.variables.get(name)
    if is_number(value) and tracer.dialect.has_totals and name in totals_in(statement) and not may_be_left(statement):
        return as_total(tracer.state, name, value, loop.types.get(name))
    return value if is_array(value) and name in only_augmented_in(statement) else PRIVATE


def _after(value: Value) -> Value:
    if isinstance(value, Growing):
        return value.finished()
    if not isinstance(value, Total):
        return value
    return value.unknown[0] if value.unknown else value.cell.load()[0]


def _item(state: State, items: Items, row: Node) -> Value:
    """The variable of a range of int32 is still the env's place in an array."""
    item = items.at(row)
    if isinstance(item, Convert) and (line := along_envs(state, item.args[0])):
        cast(EnvLoop, state.stage).linear[item] = line
    return item


def _give_each_env_scratch(state: State, loop: EnvLoop, variables: Variables) -> None:
    """Each env must set a number of such an array before it reads it. Afterwards it can only be scratch again."""
    plan = loop.plan
    named = {value.storage for value in variables.values() if isinstance(value, Rows | View)}
    scratch = [
        each
        for each in state.inputs.arrays
        if (each in named if each.spoilt else each.fresh and each.origin in plan.scratch)
    ]
    for storage in scratch:
        size = state.integer(storage.length) * storage.width
        numbers, flags = (new_array(state, (size,), dtype, [False] * size) for dtype in (storage.dtype, "bool"))
        state.stand_ins[storage] = numbers.storage, flags.storage
        if storage.spoilt:
            state.spoilt_scratch[storage] = storage.spoilt
        else:
            storage.spoilt = functools.partial(_give_up, loop, plan.conflicts[storage.origin])


def require_speed(state: State) -> None:
    """At the end of a trace: refuses a function that would mostly run one number at a time."""
    loops = state.env_loops()
    if any(loop.is_prange for loop in loops):
        return
    for plan in state.inputs.plan.loops.values():
        if plan.refusal and (plan.is_slow or not (loops or state.inputs.plan.has_idle_loop)):
            raise plan.refusal
    outside: list[Node] = []
    stage = state.first_stage
    for node in state.graph.effects:
        stage = state.stages.get(node, stage)
        outside += () if isinstance(stage, EnvLoop) else (node,)
    if len(outside) > _MOST_EFFECTS_OUTSIDE:
        ((site, _),) = collections.Counter(node.site for node in outside).most_common(1)
        raise TraceError(
            "this line would take a long array one number at a time: put it in a loop over `range` or `prange` "
            "in which each turn writes only the row of its own index, or leave this function to Numba",
            site,
        )
