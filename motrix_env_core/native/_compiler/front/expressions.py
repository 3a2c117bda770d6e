"""One function for each kind of expression."""

import ast
import dis
import enum
import functools
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import TraceError
from ..graph import Node
from . import array_math
from .array_math import as_array, elementwise, is_array
from .branches import choose
from .functions import ARRAY_METHODS, BINARY_UFUNCS, UNARY_UFUNCS, check_divisor
from .iteration import array_item, items_of, tuple_item, unpacked
from .numbers import NUMBER_TYPES, as_known, is_number
from .values import PLAIN_CONSTANTS, ListValue, Method, Unusable

if TYPE_CHECKING:
    from .interpreter import Interpreter

_OPERATORS = {
    kind: BINARY_UFUNCS[name]
    for kind, name in {
        ast.Add: "add",
        ast.Sub: "subtract",
        ast.Mult: "multiply",
        ast.Div: "divide",
        ast.FloorDiv: "floor_divide",
        ast.Mod: "remainder",
        ast.Pow: "power",
        ast.BitAnd: "bitwise_and",
        ast.BitOr: "bitwise_or",
        ast.BitXor: "bitwise_xor",
        ast.LShift: "left_shift",
        ast.RShift: "right_shift",
        ast.Lt: "less",
        ast.LtE: "less_equal",
        ast.Gt: "greater",
        ast.GtE: "greater_equal",
        ast.Eq: "equal",
        ast.NotEq: "not_equal",
    }.items()
}
_UNARY_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.USub: UNARY_UFUNCS["negative"],
    ast.Invert: UNARY_UFUNCS["invert"],
    ast.UAdd: lambda numbers, value: value,
}


def operate(tracer: "Interpreter", operator: ast.AST, a: Any, b: Any, out: Any = None) -> Any:
    """A binary operator. `out` is the array that an augmented assignment changes."""
    state, kind = tracer.state, type(operator)
    if kind in (ast.FloorDiv, ast.Mod):
        check_divisor(state, a, b)
    if kind is ast.MatMult and out is None:
        return array_math.dot(state, a, b)
    if kind not in _OPERATORS:
        raise TraceError(f"the operator {kind.__name__} is not supported here")
    if type(a) in NUMBER_TYPES and type(b) in NUMBER_TYPES:
        return _OPERATORS[kind](state.numbers, a, b)
    if is_array(a) or is_array(b):
        return elementwise(state, functools.partial(_OPERATORS[kind], state.numbers), (a, b), out)
    if kind is ast.Add and type(a) is type(b) is tuple:
        return a + b
    raise TraceError(f"{kind.__name__} is not supported between {_kind_of(a)} and {_kind_of(b)}")


def _kind_of(value: Any) -> str:
    if isinstance(value, tuple):
        return "a list" if isinstance(value, ListValue) else "a tuple"
    return "a number" if is_number(value) else getattr(value, "kind", f"a {type(value).__name__}")


def usable(value: Any, node: ast.expr) -> Any:
    if type(value) is Unusable:
        raise TraceError(f"{ast.unparse(node)} {value.reason}")
    return value


def _constant(tracer: "Interpreter", node: ast.Constant) -> Any:
    return as_known(node.value)


def _name(tracer: "Interpreter", node: ast.Name) -> Any:
    return usable(tracer.look_up(node.id), node)


def _is_literal(node: ast.expr) -> bool:
    if type(node) is ast.BinOp:
        return _is_literal(node.right) and _is_literal(node.left)
    return _is_literal(node.operand) if type(node) is ast.UnaryOp else type(node) is ast.Constant


def _binary(tracer: "Interpreter", node: ast.BinOp) -> Any:
    if _is_literal(node):
        # Python computes most of these before Numba sees them, by its own rules: 10**-3 is a float
        code = compile(ast.Expression(node), "<literal>", "eval")
        if not any(each.opname.startswith("BINARY") for each in dis.get_instructions(code)):
            return as_known(eval(code))
    return operate(tracer, node.op, tracer.evaluate(node.left), tracer.evaluate(node.right))


def _unary(tracer: "Interpreter", node: ast.UnaryOp) -> Any:
    state = tracer.state
    if isinstance(node.op, ast.Not):
        return state.graph.negation(tracer.truth_of(node.operand))
    if isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant) and type(node.operand.value) is int:
        return as_known(-node.operand.value)  # the lowest int64 has no positive twin
    formula = functools.partial(_UNARY_OPERATORS[type(node.op)], state.numbers)
    return elementwise(state, formula, [tracer.evaluate(node.operand)])


def _short_circuit(tracer: "Interpreter", is_and: bool, first: Any, rest: Callable[[], Any]) -> Any:
    sides = (rest, lambda: first) if is_and else (lambda: first, rest)
    return choose(tracer, tracer.truth(first), *sides)


def _boolean(tracer: "Interpreter", node: ast.BoolOp, start: int = 0) -> Any:
    first = tracer.evaluate(node.values[start])
    if start == len(node.values) - 1:
        return first
    return _short_circuit(tracer, isinstance(node.op, ast.And), first, lambda: _boolean(tracer, node, start + 1))


def _comparison(tracer: "Interpreter", node: ast.Compare) -> Any:
    def from_place(place: int, left: Any) -> Any:
        right = tracer.evaluate(node.comparators[place])
        holds = _compare(tracer, node.ops[place], left, right)
        if place == len(node.ops) - 1:
            return holds
        return _short_circuit(tracer, True, holds, lambda: from_place(place + 1, right))

    return from_place(0, tracer.evaluate(node.left))


def _compare(tracer: "Interpreter", operator: ast.cmpop, a: Any, b: Any) -> Any:
    graph = tracer.state.graph
    if isinstance(operator, ast.Is | ast.IsNot):
        if a is not None and b is not None:
            raise TraceError("`is` can only compare with None")
        return (a is b) == isinstance(operator, ast.Is)
    if isinstance(operator, ast.In | ast.NotIn):
        equals = [_compare(tracer, ast.Eq(), a, item) for item in unpacked(tracer.state, b)]
        found = graph.any_of(map(tracer.truth, equals))
        return found if isinstance(operator, ast.In) else graph.negation(found)
    if isinstance(operator, ast.Eq | ast.NotEq) and not (is_array(a) or is_array(b)):
        same = _equality(tracer, a, b)
        return same if isinstance(operator, ast.Eq) else graph.negation(same)
    return operate(tracer, operator, a, b)


def _equality(tracer: "Interpreter", a: Any, b: Any) -> Any:
    if isinstance(a, tuple) and isinstance(b, tuple) and isinstance(a, ListValue) == isinstance(b, ListValue):
        equals = [_equality(tracer, *pair) for pair in zip(a, b, strict=False)]
        return tracer.state.graph.all_of([len(a) == len(b), *equals])
    if isinstance(a, PLAIN_CONSTANTS) or isinstance(b, PLAIN_CONSTANTS):
        return not (isinstance(a, Node) or isinstance(b, Node)) and bool(a == b)
    return tracer.state.numbers.equal(a, b)


def _conditional(tracer: "Interpreter", node: ast.IfExp) -> Any:
    sides = [functools.partial(tracer.evaluate, side) for side in (node.body, node.orelse)]
    return usable(choose(tracer, tracer.truth_of(node.test), *sides), node)


def _named(tracer: "Interpreter", node: ast.NamedExpr) -> Any:
    value = tracer.evaluate(node.value)
    tracer.assign(node.target, value)
    return value


def _all_of(tracer: "Interpreter", nodes: list[ast.expr]) -> list[Any]:
    values: list[Any] = []
    for node in nodes:
        if type(node) is ast.Starred:
            values += unpacked(tracer.state, tracer.evaluate(node.value))
        else:
            values.append(tracer.evaluate(node))
    return values


def _comprehension(tracer: "Interpreter", node: ast.ListComp) -> ListValue:
    loop, *more = node.generators
    if more or loop.ifs:
        raise TraceError("a list comprehension may have one `for`, and no `if`")
    items = unpacked(tracer.state, items_of(tracer.state, tracer.evaluate(loop.iter)))
    frame = tracer.frame
    outer = frame.variables
    frame.variables = dict(outer)
    results = []
    for item in items:
        tracer.assign(loop.target, item)
        results.append(tracer.evaluate(node.elt))
    frame.variables = outer
    return ListValue(results)


def _slice(tracer: "Interpreter", node: ast.Slice) -> slice:
    return slice(*[None if part is None else tracer.evaluate(part) for part in (node.lower, node.upper, node.step)])


def index_keys(key: Any) -> tuple[Any, ...]:
    """One key for each axis that an index names."""
    return key if type(key) is tuple else (key,)


def _subscript(tracer: "Interpreter", node: ast.Subscript) -> Any:
    container, key = tracer.evaluate(node.value), tracer.evaluate(node.slice)
    if is_array(container):
        return array_item(tracer.state, container, index_keys(key))
    if not isinstance(container, tuple):
        raise TraceError(f"{_kind_of(container)} cannot be indexed")
    if isinstance(key, str):
        return usable(tracer.dialect.item(container, key), node)
    return usable(tuple_item(tracer.state, container, key), node)


def _attribute(tracer: "Interpreter", node: ast.Attribute) -> Any:
    owner, name = tracer.evaluate(node.value), node.attr
    if isinstance(owner, tuple):
        fields = getattr(type(owner), "_fields", ())
        if name in fields:
            return usable(tuple.__getitem__(owner, fields.index(name)), node)
        if method := tracer.dialect.method(owner, name):
            return Method(method, owner)
    elif is_array(owner):
        return _array_attribute(tracer, owner, name)
    elif isinstance(owner, ModuleType | np.finfo | np.iinfo | enum.EnumMeta | enum.Enum) and hasattr(owner, name):
        return usable(tracer.global_value(owner, name, getattr(owner, name)), node)
    raise TraceError(f"the attribute {name!r} of {_kind_of(owner)} is not supported")


def _array_attribute(tracer: "Interpreter", array: Any, name: str) -> Any:
    if name in ARRAY_METHODS:
        return Method(name, array)
    if name == "shape":
        return array.shape
    if name == "ndim":
        return len(array.shape)
    if name == "size":
        return functools.reduce(tracer.state.numbers.multiply, array.shape or (1,))
    if name == "dtype":
        return np.dtype(array.dtype)
    if name == "T":
        return as_array(tracer.state, array).transposed()
    raise TraceError(f"the attribute {name!r} of an array is not supported")


def _call(tracer: "Interpreter", node: ast.Call) -> Any:
    callee, arguments = tracer.evaluate(node.func), _all_of(tracer, node.args)
    keywords = {}
    for keyword in node.keywords:
        if keyword.arg is None:
            raise TraceError("** is not supported in a call")
        keywords[keyword.arg] = tracer.evaluate(keyword.value)
    tracer.at(node)
    return tracer.call(callee, arguments, keywords, node.func)


EXPRESSIONS: dict[type, Callable[["Interpreter", Any], Any]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _comparison,
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.Tuple: lambda tracer, node: tuple(_all_of(tracer, node.elts)),
    ast.List: lambda tracer, node: ListValue(_all_of(tracer, node.elts)),
    ast.ListComp: _comprehension,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.Lambda: lambda tracer, node: tracer.closure(node),
}
