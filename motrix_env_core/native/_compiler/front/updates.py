"""Recognises the statements that add something to a total, such as `total += x` or `if x < best: best = x`."""

import ast
import collections
import functools
from typing import NamedTuple

from .syntax import source_of

_OPERATORS = {ast.Add: "add", ast.Sub: "add", ast.Mult: "multiply", ast.BitOr: "greater", ast.BitAnd: "less"}
_OPERATORS_OF_TRUTH = {ast.Or: "greater", ast.And: "less"}
# With the total as the first operand, and as the second. Python's own keep the first unless the second is beyond it.
_FUNCTIONS = {
    "min": ("less", "not_greater"),
    "max": ("greater", "not_less"),
    "minimum": ("less_or_nan", "less_equal_or_nan"),
    "maximum": ("greater_or_nan", "greater_equal_or_nan"),
}
# With the total on the left, and on the right.
_COMPARISONS = {
    ast.Gt: ("less", "greater"),
    ast.GtE: ("less_equal", "greater_equal"),
    ast.Lt: ("greater", "less"),
    ast.LtE: ("greater_equal", "less_equal"),
}
_WITHOUT_EFFECTS = "int", "abs", "len", "get_thread_id"


class Update(NamedTuple):
    """`fold` says how the total takes in each operand. `how` is the operator, the function or the comparison.

    In an `if`, the `guards` must hold too, the operand is `compared`, and the `companions` are set with the total.
    """

    target: ast.expr
    fold: str
    operands: tuple[tuple[ast.AST, ast.expr], ...]
    guards: tuple[ast.expr, ...] = ()
    compared: ast.expr | None = None
    companions: tuple[tuple[str, ast.expr], ...] = ()


@functools.lru_cache(maxsize=8192)
def update_in(statement: ast.stmt) -> Update | None:
    if isinstance(statement, ast.AugAssign) and (fold := _OPERATORS.get(type(statement.op))):
        return Update(statement.target, fold, ((statement.op, statement.value),))
    if isinstance(statement, ast.If) and not statement.orelse:
        return _by_comparison(statement)
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1 and _is_target(statement.targets[0]):
        return _by_assignment(statement.targets[0], statement.value)
    return None


def _is_target(node: ast.expr) -> bool:
    """It must mean the same on both sides of the statement."""
    return isinstance(node, ast.Name | ast.Subscript) and not any(
        isinstance(each, ast.NamedExpr) or (isinstance(each, ast.Call) and _name_of(each) not in _WITHOUT_EFFECTS)
        for each in ast.walk(node)
    )


def _name_of(call: ast.Call) -> str:
    return source_of(call.func).rpartition(".")[2]


def _side_of(target: ast.expr, sides: list[ast.expr]) -> int | None:
    places = [
        place for place, side in enumerate(sides) if type(side) is type(target) and source_of(side) == source_of(target)
    ]
    return places[0] if len(sides) == 2 and len(places) == 1 else None


def _by_assignment(target: ast.expr, value: ast.expr) -> Update | None:
    if isinstance(value, ast.Constant) and isinstance(value.value, bool):
        return Update(target, "greater" if value.value else "less", ((ast.BitOr(), value),))
    if isinstance(value, ast.BoolOp) and (side := _side_of(target, value.values)) is not None:
        return Update(target, _OPERATORS_OF_TRUTH[type(value.op)], ((ast.BitOr(), value.values[1 - side]),))
    if isinstance(value, ast.Call) and _name_of(value) in _FUNCTIONS and not value.keywords:
        side = _side_of(target, value.args)
        return (
            None
            if side is None
            else Update(target, _FUNCTIONS[_name_of(value)][side], ((value, value.args[1 - side]),))
        )
    if not isinstance(value, ast.BinOp) or (fold := _OPERATORS.get(type(value.op))) is None:
        return None
    side = _side_of(target, [value.left, value.right])
    if side == 0 or (side == 1 and not isinstance(value.op, ast.Sub)):
        return Update(target, fold, ((value.op, value.left if side else value.right),))
    inner = _by_assignment(target, value.left) if isinstance(value.left, ast.BinOp) else None
    return inner._replace(operands=(*inner.operands, (value.op, value.right))) if inner and inner.fold == fold else None


def _by_comparison(statement: ast.If) -> Update | None:
    if not all(map(_assignments, statement.body)):
        return None
    pairs = [pair for each in statement.body for pair in _assignments(each)]
    test = statement.test
    tests = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    for test in tests:
        if not isinstance(test, ast.Compare) or (folds := _COMPARISONS.get(type(test.ops[0]))) is None:
            continue
        sides = [test.left, *test.comparators]
        for target, value in pairs:
            companions = tuple(
                (other.id, new) for other, new in pairs if other is not target and isinstance(other, ast.Name)
            )
            if (
                (side := _side_of(target, sides)) is not None
                and len(companions) == len(pairs) - 1
                and _is_target(target)
            ):
                guards = tuple(each for each in tests if each is not test)
                return Update(target, folds[side], ((test, value),), guards, sides[1 - side], companions)
    return None


def _assignments(statement: ast.stmt) -> list[tuple[ast.expr, ast.expr]]:
    if not isinstance(statement, ast.Assign) or len(statement.targets) != 1:
        return []
    target, value = statement.targets[0], statement.value
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        return list(zip(target.elts, value.elts, strict=True))
    return [(target, value)]


@functools.lru_cache(maxsize=8192)
def totals_in(loop: ast.For) -> frozenset[str]:
    """The variables that a loop sets only by updates of one kind, and does not read in any other way."""
    kinds: dict[str, set[object]] = collections.defaultdict(set)
    pending: list[ast.AST] = [loop.target, *loop.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            kinds[node.id].add(None)
        elif isinstance(node, ast.stmt) and (update := update_in(node)):
            if isinstance(update.target, ast.Name):
                kinds[update.target.id].add((update.fold, *[name for name, _ in update.companions]))
            else:
                pending.append(update.target)
            for name, _ in update.companions:
                kinds[name].add(source_of(update.target))
            pending += [*update.guards, *[value for _, value in (*update.operands, *update.companions)]]
            pending += [update.compared] if update.compared else []
        else:
            pending += ast.iter_child_nodes(node)
    return frozenset(name for name, each in kinds.items() if len(each) == 1 and None not in each)


@functools.lru_cache(maxsize=8192)
def only_augmented_in(loop: ast.For) -> frozenset[str]:
    """These variables go on standing for the same array, if they stand for one."""
    targets = {node.target for node in ast.walk(loop) if isinstance(node, ast.AugAssign)}
    stores = [node for node in ast.walk(loop) if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)]
    return frozenset(node.id for node in stores) - {node.id for node in stores if node not in targets}
