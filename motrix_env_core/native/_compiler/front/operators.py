"""Python's operators and comparisons, on values of any kind."""

import ast
import enum

import numpy as np

from ..errors import TraceError
from ..nodes import Node, Number
from .elements import Deferred, Selected, elements_of, is_array
from .functions import check_divisor
from .iteration import unpacked
from .kinds import NoResult, Value, is_none, is_number, kind_of, unexpected
from .lifting import each_element
from .state import State
from .ufuncs import OPERATORS, call_ufunc, fused
from .values import ListValue, Unusable

_DIVIDING = ast.FloorDiv, ast.Mod


def _has_elements(value: Value) -> bool:
    return is_array(value) or isinstance(value, Deferred | Selected)


def operate(state: State, operator: ast.AST, a: Value, b: Value) -> Value:
    """A binary operator. On arrays it may give a Deferred."""
    kind = type(operator)
    if kind not in OPERATORS:
        raise TraceError(f"the operator {kind.__name__} is not supported here")
    ufunc, on_numbers = OPERATORS[kind]
    if is_number(a) and is_number(b):
        if kind in _DIVIDING:
            check_divisor(state, a, b)
        if state.catching and _may_divide_by_zero(kind, b):
            state.refuse_if_caught()
        return on_numbers(state.numbers, a, b)
    if _has_elements(a) or _has_elements(b):
        return fused(state, ufunc, on_numbers, (a, b))
    if kind is ast.Add and type(a) is tuple and type(b) is tuple:
        return a + b
    raise _unsupported(kind.__name__, a, b)


def _may_divide_by_zero(kind: type[ast.AST], b: Number) -> bool:
    if kind is ast.Pow:
        return isinstance(b, Node) or float(b) < 0
    return kind in (ast.Div, *_DIVIDING) and (isinstance(b, Node) or b == 0)


def operate_in_place(state: State, operator: ast.AST, array: Value, value: Value) -> Value:
    if type(operator) not in OPERATORS:
        raise TraceError(f"the operator {type(operator).__name__} is not supported in place")
    ufunc = OPERATORS[type(operator)].ufunc
    return each_element(state, lambda target, other: call_ufunc(state, ufunc, (target, other), target), array, value)


def _unsupported(operator: str, a: Value, b: Value) -> TraceError:
    for operand in (a, b):
        if isinstance(operand, NoResult):
            return unexpected("a number", operand)
    return TraceError(f"{operator} is not supported between {kind_of(a)} and {kind_of(b)}")


def truth(state: State, value: Value) -> Number:
    if is_number(value):
        return state.numbers.truth(value)
    if is_array(value):
        numbers = elements_of(state, value).numbers
        if len(numbers) != 1:
            raise TraceError("an array has no truth value: use any() or all()")
        return state.numbers.truth(numbers[0])
    if value is None or isinstance(value, str | tuple):
        return bool(value)
    raise unexpected("a truth value", value)


def compare(state: State, operator: ast.cmpop, a: Value, b: Value) -> Value:
    graph = state.graph
    if isinstance(operator, ast.Is | ast.IsNot):
        if not is_none(a) and not is_none(b):
            raise TraceError("`is` can only compare with None")
        return (is_none(a) and is_none(b)) == isinstance(operator, ast.Is)
    if isinstance(operator, ast.In | ast.NotIn):
        found = graph.any_of(truth(state, _equal(state, a, item)) for item in unpacked(state, b))
        return found if isinstance(operator, ast.In) else graph.negation(found)
    if isinstance(operator, ast.Eq | ast.NotEq) and not (_has_elements(a) or _has_elements(b)):
        same = _equal(state, a, b)
        return same if isinstance(operator, ast.Eq) else graph.negation(same)
    return operate(state, operator, a, b)


def _equal(state: State, a: Value, b: Value) -> Number:
    """Only between kinds of value for which we know the answer."""
    if is_number(a) and is_number(b):
        return state.numbers.equal(a, b)
    if isinstance(a, Unusable) or isinstance(b, Unusable):
        raise _unsupported("==", a, b)
    if is_none(a) or is_none(b):
        return is_none(a) and is_none(b)
    if isinstance(a, tuple) and isinstance(b, tuple) and isinstance(a, ListValue) == isinstance(b, ListValue):
        return len(a) == len(b) and state.graph.all_of(_equal(state, *pair) for pair in zip(a, b, strict=True))
    for kind in (str, enum.Enum, np.dtype | type):
        if isinstance(a, kind) and isinstance(b, kind):
            return bool(a == b)
    raise _unsupported("==", a, b)
