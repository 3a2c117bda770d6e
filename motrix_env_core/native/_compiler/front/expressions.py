"""One function for each kind of expression."""

import ast
import dis
import enum
import functools
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType

import numpy as np

from ..errors import TraceError
from ..nodes import Number
from .arrays import Keys
from .branches import choose, is_pruned
from .elements import SIZE_ESCAPES, Deferred, Selected, is_array
from .functions import ARRAY_METHODS
from .iteration import array_item, items_of, tuple_item, unpacked
from .kinds import Value, as_known, as_number, is_number, kind_of, type_of, unexpected
from .lifting import AnyArray, finished, long_axis
from .lists import gathered
from .long_functions import dot
from .long_reductions import shape_of
from .operators import compare, operate, truth
from .overloads import unified_type
from .stages import EnvLoop
from .syntax import has_branch
from .tracer import Tracer
from .ufuncs import OPERATORS, fused
from .values import ListValue, LongList, Method, Unusable

_WITH_CONSTANTS = ModuleType, np.finfo, np.iinfo, enum.EnumMeta, enum.Enum


def _is_literal(node: ast.expr) -> bool:
    if type(node) is ast.BinOp:
        return _is_literal(node.right) and _is_literal(node.left)
    return _is_literal(node.operand) if type(node) is ast.UnaryOp else type(node) is ast.Constant


def _before(tracer: Tracer, operand: Value, later: ast.expr) -> Value:
    """Numba does not fuse an expression on arrays across a branch."""
    return finished(tracer.state, operand) if type(operand) is Deferred and has_branch(later) else operand


def _operands(tracer: Tracer, nodes: list[ast.expr]) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        values = [*[_before(tracer, value, node) for value in values], tracer.evaluate_operand(node)]
    return values


@functools.lru_cache(maxsize=8192)
def _literal(node: ast.BinOp) -> Value:
    """Python computes most sums of literals before Numba sees them, by its own rules: 10**-3 is a float."""
    if not _is_literal(node):
        return None
    code = compile(ast.Expression(node), "<literal>", "eval")
    return (
        None if any(each.opname.startswith("BINARY") for each in dis.get_instructions(code)) else as_known(eval(code))
    )


def _binary(tracer: Tracer, node: ast.BinOp) -> Value:
    if (literal := _literal(node)) is not None:
        return literal
    if type(node.op) is ast.MatMult:
        return dot(tracer.state, tracer.evaluate(node.left), tracer.evaluate(node.right))
    left = tracer.evaluate_operand(node.left)
    if type(left) is Deferred:
        left = _before(tracer, left, node.right)
    return operate(tracer.state, node.op, left, tracer.evaluate_operand(node.right))


def _unary(tracer: Tracer, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return condition(tracer, node)
    if isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant) and type(node.operand.value) is int:
        return as_known(-node.operand.value)  # the lowest int64 has no positive twin
    return fused(tracer.state, *OPERATORS[type(node.op)], [tracer.evaluate_operand(node.operand)])


def condition(tracer: Tracer, node: ast.expr) -> Number:
    """The truth of an expression. Its parts may have any types, since only their truth is kept."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return tracer.state.graph.negation(condition(tracer, node.operand))
    if not isinstance(node, ast.BoolOp):
        return truth(tracer.state, tracer.evaluate(node))

    def from_place(place: int) -> Number:
        first = condition(tracer, node.values[place])
        if place == len(node.values) - 1:
            return first
        sides = (lambda: from_place(place + 1), lambda: first)[:: 1 if isinstance(node.op, ast.And) else -1]
        return as_number(choose(tracer, first, *sides, pruned=True))

    return from_place(0)


def _boolean(tracer: Tracer, node: ast.BoolOp, place: int = 0) -> Value:
    first = tracer.evaluate(node.values[place])
    if place == len(node.values) - 1:
        return first
    holds = truth(tracer.state, first)
    sides = (lambda: _boolean(tracer, node, place + 1), lambda: first)[:: 1 if isinstance(node.op, ast.And) else -1]
    return choose(tracer, holds, *sides, pruned=is_pruned(tracer, node.values[place], holds))


def _comparison(tracer: Tracer, node: ast.Compare) -> Value:
    state = tracer.state
    if len(node.ops) == 1 and not isinstance(node.ops[0], ast.In | ast.NotIn):
        return compare(state, node.ops[0], *_operands(tracer, [node.left, *node.comparators]))

    def from_place(place: int, left: Value) -> Value:
        right = tracer.evaluate(node.comparators[place])
        holds = compare(state, node.ops[place], left, right)
        if place == len(node.ops) - 1:
            return holds
        return choose(tracer, as_number(holds), lambda: from_place(place + 1, right), lambda: holds, pruned=True)

    return from_place(0, tracer.evaluate(node.left))


def _conditional(tracer: Tracer, node: ast.IfExp) -> Value:
    on_true, on_false = (functools.partial(tracer.evaluate, side) for side in (node.body, node.orelse))
    holds = condition(tracer, node.test)
    return choose(tracer, holds, on_true, on_false, pruned=is_pruned(tracer, node.test, holds))


def _named(tracer: Tracer, node: ast.NamedExpr) -> Value:
    value = tracer.evaluate(node.value)
    tracer.assign(node.target, value)
    return value


def _all_of(tracer: Tracer, nodes: list[ast.expr]) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        if type(node) is ast.Starred:
            values += [usable(item, node) for item in unpacked(tracer.state, tracer.evaluate(node.value))]
        else:
            values.append(tracer.evaluate(node))
    return values


def _as_list(tracer: Tracer, items: list[Value]) -> ListValue:
    """The numbers of a list have one type."""
    if not items or not all(map(is_number, items)):
        return ListValue(items)
    dtype = functools.reduce(unified_type, map(type_of, items))
    return ListValue(tracer.state.numbers.cast(as_number(item), dtype) for item in items)


def _comprehension(tracer: Tracer, node: ast.ListComp) -> Value:
    loop, *more = node.generators
    if more or loop.ifs:
        raise TraceError("a list comprehension may have one `for`, and no `if`")
    state, frame, source = tracer.state, tracer.frame, tracer.evaluate(loop.iter)
    outer = frame.variables

    def result_for(item: Value) -> Value:
        tracer.assign(loop.target, item)
        return tracer.evaluate(node.elt)

    frame.variables = dict(outer)
    items = items_of(state, source)
    if items.unlike or not getattr(items.length, "uniform", True) or long_axis(state, (items.length,)) is None:
        values: Value = _as_list(
            tracer, list(map(result_for, unpacked(state, source if is_array(source) else replace(items, depth=None))))
        )
    else:
        with state.over_envs(EnvLoop(count=items.length)) as row:
            values = gathered(state, result_for(items.at(row)))
    frame.variables = outer
    return values


def _slice(tracer: Tracer, node: ast.Slice) -> slice:
    return slice(*[None if part is None else tracer.evaluate(part) for part in (node.lower, node.upper, node.step)])


def index_keys(key: Value) -> Keys:
    """One key for each axis that an index names."""
    return key if type(key) is tuple else (key,)


def _subscript(tracer: Tracer, node: ast.Subscript) -> Value:
    container, key = tracer.evaluate(node.value), tracer.evaluate(node.slice)
    if isinstance(container, LongList) and is_number(key):
        container = container.numbers
    if is_array(container):
        return array_item(tracer.state, container, index_keys(key))
    if isinstance(container, Selected):
        raise TraceError(SIZE_ESCAPES)
    if not isinstance(container, tuple):
        raise unexpected("an array or a tuple to index", container)
    return tracer.dialect.item(container, key) if isinstance(key, str) else tuple_item(tracer.state, container, key)


def _attribute(tracer: Tracer, node: ast.Attribute) -> Value:
    owner, name = tracer.evaluate(node.value), node.attr
    if isinstance(owner, tuple):
        fields = getattr(type(owner), "_fields", ())
        if name in fields:
            return tuple.__getitem__(owner, fields.index(name))
        if method := tracer.dialect.method(owner, name):
            return Method(method, owner)
        if isinstance(owner, ListValue) and name == "append":
            raise TraceError(
                "a list can grow only by one `append` in every turn of a loop over envs, so that the data cannot "
                "change its length: fill an array with a row for each env, or leave this function to Numba"
            )
    elif is_array(owner) or isinstance(owner, Selected):
        return _array_attribute(tracer, owner, name)
    elif isinstance(owner, _WITH_CONSTANTS) and hasattr(owner, name):
        return tracer.global_value(owner, name, getattr(owner, name))
    raise TraceError(f"the attribute {name!r} of {kind_of(owner)} is not supported")


def _array_attribute(tracer: Tracer, array: AnyArray | Selected, name: str) -> Value:
    if name in ARRAY_METHODS:
        return Method(name, array)
    if name == "dtype":
        return np.dtype((array.values if isinstance(array, Selected) else array).dtype)
    if name == "T" and not isinstance(array, Selected):
        return array.transposed()
    if name in ("shape", "ndim", "size"):
        shape = shape_of(tracer.state, array)
        return shape if name == "shape" else len(shape) if name == "ndim" else tracer.state.numbers.product(shape)
    raise TraceError(f"the attribute {name!r} of an array is not supported")


def _call(tracer: Tracer, node: ast.Call) -> Value:
    callee = tracer.evaluate(node.func)
    is_fused = isinstance(callee, np.ufunc) and len(node.args) == callee.nin and not node.keywords
    if is_fused and not any(isinstance(each, ast.Starred) for each in node.args):
        arguments = _operands(tracer, node.args)
    else:
        arguments = _all_of(tracer, node.args)
    keywords = {}
    for keyword in node.keywords:
        if keyword.arg is None:
            raise TraceError("** is not supported in a call")
        keywords[keyword.arg] = tracer.evaluate(keyword.value)
    tracer.at(node)
    return tracer.call(callee, arguments, keywords, node.func)


def usable(value: Value, node: ast.expr) -> Value:
    if isinstance(value, Unusable):
        value.on_use()
        raise TraceError(f"{ast.unparse(node)} {value.reason}", value.site)
    return value


EXPRESSIONS: dict[type[ast.expr], Callable[..., Value]] = {
    ast.Constant: lambda tracer, node: as_known(node.value),
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _comparison,
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.Tuple: lambda tracer, node: tuple(_all_of(tracer, node.elts)),
    ast.List: lambda tracer, node: _as_list(tracer, _all_of(tracer, node.elts)),
    ast.ListComp: _comprehension,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.Lambda: lambda tracer, node: tracer.closure(node),
}
