"""A branch on data runs both sides, each for its own envs, and then joins their variables."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..graph import Node, Number
from .assumptions import arguments_behind
from .state import NO_ENVS, Mask
from .values import RESULT, Maybe, Path, merged_variables, same_kind_of_tuple

if TYPE_CHECKING:
    from .interpreter import Interpreter

Action = Callable[[], object]
_WORTH_SKIPPING = 24  # operations


class NeverReturns(Exception):
    """Every path through a call raises, so the statement around the call goes no further."""


def decided(tracer: "Interpreter", condition: Number) -> Number:
    """A condition on the arrays' lengths, or outside the loop over envs on any argument, is settled while tracing."""
    state = tracer.state
    behind = arguments_behind(condition) if isinstance(condition, Node) else None
    if behind is not None and (not state.in_env_loop or state.lengths.issuperset(behind)):
        return state.assumptions.fix(condition)
    return condition


def branch(tracer: "Interpreter", condition: Number, on_true: Action, on_false: Action) -> None:
    condition = decided(tracer, condition)
    if not isinstance(condition, Node):
        (on_true if condition else on_false)()
        return
    state, frame = tracer.state, tracer.frame
    entry, before, escapes = state.mask, frame.variables, _escapes(tracer)
    paths = []
    for side, action in ((condition, on_true), (state.graph.negation(condition), on_false)):
        state.mask = entry
        state.mask, frame.variables = state.narrowed(side), dict(before)
        try:
            skippable(tracer, action)
        except NeverReturns:
            continue
        paths += present_path(tracer)
    none_left = _escapes(tracer) == escapes
    if none_left and len(paths) == 2:  # the condition alone tells the two apart
        paths[0] = Path(Mask(condition), paths[0].variables)
    join(tracer, paths, entry, none_left=none_left)


def choose(tracer: "Interpreter", condition: Number, on_true: Action, on_false: Action) -> Any:
    """The same for an expression: the value of one side for each env."""
    frame = tracer.frame
    branch(
        tracer,
        condition,
        lambda: tracer.bind("<chosen>", on_true()),
        lambda: tracer.bind("<chosen>", on_false()),
    )
    if tracer.state.mask is NO_ENVS:
        raise NeverReturns
    return frame.variables.pop("<chosen>")


def present_path(tracer: "Interpreter") -> list[Path]:
    """Empty if no env can be here."""
    mask = tracer.state.mask
    return [] if mask is NO_ENVS else [Path(mask, tracer.frame.variables)]


def join(tracer: "Interpreter", paths: list[Path], entry: Mask, *, none_left: bool) -> None:
    """Goes on with the envs of these paths. With `none_left`, they are all the envs of `entry`."""
    state = tracer.state
    if not paths:
        state.mask = NO_ENVS
        return
    tracer.frame.variables = merged_variables(state, paths)
    if none_left:
        state.mask = entry
    elif len(paths) == 1:
        state.mask = paths[0].mask
    else:
        any_path: Number = False
        for path in paths:
            any_path = state.graph.disjunction(any_path, path.mask.value)
        state.mask = Mask(any_path, entry)


def skippable(tracer: "Interpreter", action: Action) -> None:
    """Traces some code. If it is costly, the program jumps over it for a tile with no env on this path."""
    state, frame = tracer.state, tracer.frame
    graph, mask = state.graph, state.mask.value
    first_effect, first_node, first_return = len(graph.effects), len(graph.nodes), len(frame.returns)
    action()
    inside = graph.effects[first_effect:]
    is_costly = len(graph.nodes) - first_node >= _WORTH_SKIPPING or any(node.op == "loop" for node in inside)
    if not is_costly or not isinstance(mask, Node) or any(node.op == "cut" for node in inside):
        return

    def kept(value: Any) -> Any:
        if isinstance(value, Node) and value.index >= first_node and not value.uniform and value.op != "load":
            return graph.effect("keep", value.dtype, (value,))
        if type(value) in (tuple, Maybe):
            items = list(map(kept, value))
            return value if all(a is b for a, b in zip(items, value, strict=True)) else same_kind_of_tuple(value, items)
        return value

    if state.mask is not NO_ENVS:
        frame.variables = {name: kept(value) for name, value in frame.variables.items()}
    for path in frame.returns[first_return:]:
        path.variables[RESULT] = kept(path.variables[RESULT])
    graph.effect("skip", "", (mask,))
    graph.effects.insert(first_effect, graph.effects.pop())
    graph.effect("end_skip")


def _escapes(tracer: "Interpreter") -> int:
    """How many paths have gone to the end of the function or of the innermost loop."""
    frame = tracer.frame
    return len(frame.returns) + sum(len(paths) for exits in frame.loops[-1:] for paths in exits)
