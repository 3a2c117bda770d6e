"""A branch on data runs both sides, each for its own envs, and then joins their variables.

A branch that is settled while tracing runs one side. Numba compiles the other too, unless it prunes it, so that side
is traced for its types.
"""

import ast
import functools

from ..nodes import Edge, Keep, Load, Node, Number
from ..ops import Op
from .kinds import Value, as_number, is_none
from .state import UNREACHED, UNTAKEN, Mask
from .syntax import parameters_of, sole_definitions, source_of
from .tracer import Action, NeverReturns, Tracer
from .values import Exits, Maybe, Path, Paths, UnknownType, merged_variables, with_items

_WORTH_SKIPPING = 16  # operations
_COSTS = {Op.DIVIDE: 4, Op.SQRT: 8, Op.LOCATE: 4}
_COSTS |= dict.fromkeys(map(Op, "exp log pow tanh sin cos tan asin acos atan atan2".split()), _WORTH_SKIPPING)
_CHOSEN = "<chosen>"
_UNKNOWN = UnknownType("has a type that depends on code which does not run and cannot be traced")


def nothing() -> None:
    pass


def decided(tracer: Tracer, condition: Number) -> Number:
    """A condition on the arrays' lengths, or outside the loop over envs on any argument, is settled while tracing."""
    state = tracer.state
    if not isinstance(condition, Node) or not condition.uniform or state.mask is UNTAKEN:
        return condition
    is_on_lengths = state.assumptions.arguments_behind(condition) <= state.lengths
    return state.assumptions.fix(condition) if is_on_lengths or not state.in_env_loop else condition


def is_pruned(tracer: Tracer, test: ast.expr, outcome: Number) -> bool:
    """Whether Numba knows the outcome before it infers types: from constants, a None, or a count of axes or items."""
    if isinstance(outcome, Node):
        return False
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return is_pruned(tracer, test.operand, not outcome)
    if isinstance(test, ast.BoolOp):
        if bool(outcome) == isinstance(test.op, ast.And):
            return all(is_pruned(tracer, each, outcome) for each in test.values)
        # a later part may be unfit to evaluate, where the first has the outcome
        first, *others = test.values
        parts = [first, *[each for each in others if _is_fixed(tracer, each, or_none=False)]]
        return any(_is_fixed(tracer, each) and tracer.truth_of(each) is outcome for each in parts)
    return _is_fixed(tracer, test)


def _is_fixed(tracer: Tracer, test: ast.expr, *, or_none: bool = True) -> bool:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _is_fixed(tracer, test.operand, or_none=or_none)
    if isinstance(test, ast.BoolOp):
        return all(_is_fixed(tracer, each, or_none=False) for each in test.values)
    if isinstance(test, ast.Compare):
        sides = [test.left, *test.comparators]
    else:
        sides = [test.left, test.right] if isinstance(test, ast.BinOp) else [test]
    return all(_is_constant(tracer, side) or (or_none and _is_none(tracer, side)) for side in sides)


def _is_path(node: ast.expr) -> bool:
    """Evaluating it again has no effect."""
    return _is_path(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)


def _is_none(tracer: Tracer, node: ast.expr) -> bool:
    return _is_path(node) and is_none(tracer.evaluate(node))


def _is_constant(tracer: Tracer, node: ast.expr) -> bool:
    frame = tracer.frame
    if isinstance(node, ast.Name):
        if node.id not in frame.variables and node.id not in frame.local_names:
            return True
        value = sole_definitions(frame.definition).get(node.id)
        return value is not None and node.id in frame.variables and _is_constant(tracer, value)
    if isinstance(node, ast.Call) and source_of(node.func) == "len" and len(node.args) == 1:
        name = source_of(node.args[0])
        return name in parameters_of(frame.definition) and isinstance(frame.variables.get(name), tuple)
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.operand, ast.Constant)
    return isinstance(node, ast.Constant) or (isinstance(node, ast.Attribute) and node.attr == "ndim")


def branch(tracer: Tracer, condition: Number, on_true: Action, on_false: Action, *, pruned: bool = False) -> None:
    """With `pruned`, a side that is settled as untaken is left out."""
    condition = decided(tracer, condition)
    state, frame = tracer.state, tracer.frame
    if pruned and not isinstance(condition, Node):
        (on_true if condition else on_false)()
        return
    entry, before, escapes = state.mask, frame.variables, _escapes(tracer)
    paths = Paths()
    for side, action in ((condition, on_true), (state.graph.negation(condition), on_false)):
        state.mask, frame.variables = entry, dict(before)
        try:
            if isinstance(side, Node):
                state.mask = state.narrowed(side)
                skippable(tracer, action)
            else:
                state.mask = entry if side else UNTAKEN
                action()
        except NeverReturns:
            continue
        paths.add(state.mask, frame.variables)
    none_left = _escapes(tracer) == escapes
    if none_left and len(paths.taken) == 2:  # the condition alone tells the two apart
        paths.taken[0] = Path(Mask(condition), paths.taken[0].variables)
    join(tracer, paths, entry, none_left=none_left)


def choose(tracer: Tracer, condition: Number, on_true: Action, on_false: Action, *, pruned: bool) -> Value:
    """The same for an expression: the value of one side for each env."""
    sides = [lambda side=side: tracer.bind(_CHOSEN, tracer.value_or_unknown(side)) for side in (on_true, on_false)]
    entry = tracer.state.mask
    branch(tracer, condition, sides[0], sides[1], pruned=pruned)
    if tracer.state.mask is UNREACHED or (tracer.state.mask is UNTAKEN and entry is not UNTAKEN):
        raise NeverReturns
    return tracer.frame.variables.pop(_CHOSEN, _UNKNOWN)


def join(tracer: Tracer, paths: Paths, entry: Mask, *, none_left: bool) -> None:
    """Goes on with the envs of these paths. With `none_left`, they are all the envs of `entry`."""
    state, taken = tracer.state, paths.taken
    state.mask = entry
    if taken or paths.untaken:
        tracer.frame.variables = merged_variables(state, paths)
    if not taken:
        state.mask = UNTAKEN if paths.untaken else UNREACHED
    elif not none_left:
        state.mask = (
            taken[0].mask if len(taken) == 1 else Mask(state.graph.any_of(path.mask.value for path in taken), entry)
        )


def skippable(tracer: Tracer, action: Action, loop: Exits | None = None) -> None:
    """Traces some code. If it is costly, the program jumps over it for a tile with no env on this path.

    The code may be a whole turn of a `loop`.
    """
    state, frame = tracer.state, tracer.frame
    graph, mask = state.graph, state.mask.value
    entry, first_effect, first_node = state.mask, len(graph.effects), graph.made
    earlier_paths = [len(paths.taken) for paths in _exits(tracer, loop)]
    action()
    if not isinstance(mask, Node):
        return
    inside = {node.op for node in graph.effects[first_effect:]}
    latest = graph.nodes[len(graph.nodes) - min(graph.made - first_node, _WORTH_SKIPPING) :]
    if Op.CUT in inside or (Op.LOOP not in inside and sum(_COSTS.get(node.op, 1) for node in latest) < _WORTH_SKIPPING):
        return

    keep = functools.cache(lambda node: graph.effect(Keep(node)))

    def kept(value: Value) -> Value:
        if isinstance(value, Node):
            is_new = value.index >= first_node and not value.uniform and not isinstance(value, Load)
            return keep(value) if is_new else value
        if isinstance(value, Maybe):
            inner = kept(value.value)
            return value if inner is value.value else Maybe(inner, value.is_set)
        return with_items(value, list(map(kept, value))) if type(value) is tuple else value

    def leaving(path: Path) -> Path:
        inner, variables = path
        copy = inner.value if inner is entry else as_number(kept(inner.value))
        inner = inner if copy is inner.value else Mask(graph.conjunction(mask, copy), inner)
        return Path(inner, {name: kept(value) for name, value in variables.items()})

    if state.mask is not UNREACHED and state.mask is not UNTAKEN:
        state.mask, frame.variables = leaving(Path(state.mask, frame.variables))
    for paths, earlier in zip(_exits(tracer, loop), earlier_paths, strict=True):
        paths.taken[earlier:] = map(leaving, paths.taken[earlier:])
    graph.effect(Edge(Op.SKIP, mask))
    graph.effects.insert(first_effect, graph.effects.pop())
    graph.effect(Edge(Op.END_SKIP))


def _exits(tracer: Tracer, loop: Exits | None = None) -> list[Paths]:
    """The paths that have taken envs to the end of the function or of the innermost loop."""
    frame = tracer.frame
    return [
        frame.returns,
        *[paths for each in ([loop] if loop else frame.loops[-1:]) for paths in (each.breaks, each.continues)],
    ]


def _escapes(tracer: Tracer) -> int:
    return sum(len(paths.taken) for paths in _exits(tracer))
