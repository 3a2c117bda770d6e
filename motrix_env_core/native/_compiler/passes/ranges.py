"""Bounds on the value of a node, which hold unless it is NaN."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from ..dtypes import FLOATS
from ..graph import with_operands_first
from ..nodes import Argument, Constant, Convert, Load, Node, Read
from ..ops import Op


class Range(NamedTuple):
    low: float
    high: float

    @property
    def largest(self) -> float:
        """Of its magnitudes."""
        return max(-self.low, self.high)

    @property
    def smallest(self) -> float:
        return max(self.low, -self.high, 0.0)

    def __neg__(self) -> "Range":
        return Range(-self.high, -self.low)


ANYTHING = Range(-math.inf, math.inf)
_SMALLEST_FLOAT32, _LARGEST_FLOAT32 = 2.0**-126, 2.0**127


class Scalars(Protocol):
    """The scalar arguments of the call that is being traced."""

    def range_of(self, argument: Argument) -> Range:
        """What a trace may assume about it."""

    def rely_on(self, argument: Argument) -> None:
        """The program then serves only calls in which the argument has that range."""


class _Facts(NamedTuple):
    """`data` is the range that holds whatever the scalar arguments are."""

    assumed: Range
    data: Range
    has_float64_data: bool


class Ranges:
    """Works out only the ranges that it is asked for."""

    def __init__(self, scalars: Scalars) -> None:
        self._scalars = scalars
        self._facts: dict[Node, _Facts] = {}
        self._relied_on: set[Node] = set()

    def of(self, node: Node) -> Range:
        """The trace from now on assumes what this needs of its scalar arguments."""
        facts = self._facts_of(node)
        if facts.assumed != facts.data or node.uniform:
            for behind in with_operands_first(node, self._relied_on):
                self._relied_on.add(behind)
                if isinstance(behind, Argument):
                    self._scalars.rely_on(behind)
        return facts.assumed

    def may_have_either_sign(self, node: Node) -> bool:
        """This assumes nothing, so asking it first saves traces."""
        low, high = self._facts_of(node).assumed
        return low < 0 < high

    def has_float64_data(self, node: Node) -> bool:
        return self._facts_of(node).has_float64_data

    def _facts_of(self, root: Node) -> _Facts:
        known = self._facts
        for node in with_operands_first(root, known):
            operands = [known[arg] for arg in node.args]
            if isinstance(node, Argument):
                known[node] = _Facts(self._scalars.range_of(node), ANYTHING, False)
                continue
            assumed, data = [each.assumed for each in operands], [each.data for each in operands]
            own = _range_of(node, assumed)
            is_wide = node.dtype == "float64" and (
                isinstance(node, Load | Read) or any(each.has_float64_data for each in operands)
            )
            known[node] = _Facts(own, own if data == assumed else _range_of(node, data), is_wide)
        return known[root]


def _range_of(node: Node, operands: list[Range]) -> Range:
    if isinstance(node, Constant):
        value = float(node.value)
        return ANYTHING if math.isnan(value) else Range(value, value)
    if node.dtype not in FLOATS:  # integers may wrap
        return ANYTHING
    if node.op is Op.MULTIPLY and node.args[0] is node.args[1]:
        found = _product(_size(operands[0]), _size(operands[0]))
    elif isinstance(node, Convert) or node.op in (Op.KEEP, Op.RELOAD):
        found = operands[0]
    else:
        found = _RULES.get(node.op, _anything)(*operands)
    return _in_float32(found) if node.dtype == "float32" else found


def _anything(*operands: Range) -> Range:
    return ANYTHING


def _in_float32(exact: Range) -> Range:
    """It may underflow and overflow. Its other roundings are far within the margins of those who ask."""

    def lower(bound: float) -> float:
        if abs(bound) < _SMALLEST_FLOAT32:
            return 0.0 if bound >= 0 else -_SMALLEST_FLOAT32
        return -math.inf if bound < -_LARGEST_FLOAT32 else min(bound, _LARGEST_FLOAT32)

    return Range(lower(exact.low), -lower(-exact.high))


def _around(values: Iterable[float]) -> Range:
    bounds = list(values)
    return ANYTHING if any(map(math.isnan, bounds)) else Range(min(bounds), max(bounds))


def _size(a: Range) -> Range:
    return Range(a.smallest, a.largest)


def _sum(a: Range, b: Range) -> Range:
    return _around((a.low + b.low, a.high + b.high))


def _product(a: Range, b: Range) -> Range:
    # 0 times infinity is NaN, which no range need hold
    return _around(x * y if x and y else 0.0 for x in a for y in b)


def _quotient(a: Range, b: Range) -> Range:
    # a divisor of 0 may have either sign
    return _product(a, Range(1 / b.high, 1 / b.low)) if b.smallest else ANYTHING


def _exponential(a: Range) -> Range:
    return Range(math.exp(min(a.low, 700)), math.exp(a.high) if a.high < 700 else math.inf)


_RULES: dict[Op, Callable[..., Range]] = {
    Op.NEGATE: Range.__neg__,
    Op.ABS: _size,
    Op.ADD: _sum,
    Op.SUBTRACT: lambda a, b: _sum(a, -b),
    Op.MULTIPLY: _product,
    Op.DIVIDE: _quotient,
    Op.SQRT: lambda a: Range(math.sqrt(max(a.low, 0)), math.sqrt(max(a.high, 0))),
    Op.EXP: _exponential,
    Op.FAST_EXP: _exponential,
    # where b is NaN, these give a
    Op.MIN: lambda a, b: Range(min(a.low, b.low), a.high),
    Op.MAX: lambda a, b: Range(a.low, max(a.high, b.high)),
    Op.SELECT: lambda _, yes, no: _around((*yes, *no)),
    **dict.fromkeys((Op.SQUARED_DIFFERENCE, Op.SQUARED_ANGLES, Op.SQUARED_ASIN_ANGLES), lambda *_: Range(0, math.inf)),
}
