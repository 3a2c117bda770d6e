"""Bounds on the value of a node, which hold unless it is NaN."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from ..dtypes import FLOATS
from ..nodes import Argument, Constant, Node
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


class Ranges:
    """Works out only the ranges that it is asked for. Where no scalar could bound a node, it has ANYTHING itself."""

    def __init__(self, scalars: Scalars) -> None:
        self._scalars = scalars
        self._known: dict[Node, Range] = {}
        self._relied_on: set[Node] = set()

    def of(self, root: Node) -> Range:
        """The trace from now on assumes what this needs of its scalar arguments."""
        found, pending = self._range(root), [root]
        while pending:
            node = pending.pop()
            if node not in self._relied_on and self._known.get(node, ANYTHING) is not ANYTHING:
                self._relied_on.add(node)
                pending += node.args
                if isinstance(node, Argument):
                    self._scalars.rely_on(node)
        return found

    def is_unbounded(self, node: Node) -> bool:
        """This assumes nothing, so asking it first saves traces."""
        return self._range(node) is ANYTHING

    def _range(self, root: Node) -> Range:
        known, pending = self._known, [root]
        while root not in known:
            node = pending[-1]
            rule = _RULES.get(node.op) if node.dtype in FLOATS else None  # integers may wrap
            if rule is None:
                known[pending.pop()] = self._given(node)
            elif node.op in _UNBOUNDED_BY_ANY and any(known.get(arg) is ANYTHING for arg in node.args):
                known[pending.pop()] = ANYTHING
            elif waiting := [arg for arg in node.args if arg not in known]:
                pending.append(waiting[0])
            else:
                is_square = node.op is Op.MULTIPLY and node.args[0] is node.args[1]
                found = _square(known[node.args[0]]) if is_square else rule(*[known[arg] for arg in node.args])
                known[pending.pop()] = (
                    _in_float32(found) if node.dtype == "float32" and found is not ANYTHING else found
                )
        return known[root]

    def _given(self, node: Node) -> Range:
        if isinstance(node, Constant) and not math.isnan(value := float(node.value)):
            return Range(value, value)
        return Range(*self._scalars.range_of(node)) if isinstance(node, Argument) else ANYTHING


def _square(a: Range) -> Range:
    return Range(a.smallest * a.smallest, a.largest * a.largest)


def _in_float32(exact: Range) -> Range:
    """It may underflow and overflow. Its other roundings are far within the margins of those who ask."""

    def lower(bound: float) -> float:
        if abs(bound) < _SMALLEST_FLOAT32:
            return 0.0 if bound >= 0 else -_SMALLEST_FLOAT32
        return -math.inf if bound < -_LARGEST_FLOAT32 else min(bound, _LARGEST_FLOAT32)

    return Range(lower(exact.low), -lower(-exact.high))


def _around(values: Iterable[float]) -> Range:
    bounds = list(values)
    return Range(*ANYTHING) if any(map(math.isnan, bounds)) else Range(min(bounds), max(bounds))


def _size(a: Range) -> Range:
    return Range(a.smallest, a.largest)


def _sum(a: Range, b: Range) -> Range:
    return _around((a.low + b.low, a.high + b.high))


def _product(a: Range, b: Range) -> Range:
    if (a is ANYTHING and b.largest) or (b is ANYTHING and a.largest):
        return ANYTHING
    # 0 times infinity is NaN, which no range need hold
    return _around(x * y if x and y else 0.0 for x in a for y in b)


def _quotient(a: Range, b: Range) -> Range:
    # a divisor of 0 may have either sign
    return _product(a, Range(1 / b.high, 1 / b.low)) if b.smallest else Range(*ANYTHING)


def _exponential(a: Range) -> Range:
    return Range(math.exp(min(a.low, 700)), math.exp(a.high) if a.high < 700 else math.inf)


_UNBOUNDED_BY_ANY = frozenset({Op.CONVERT, Op.KEEP, Op.NEGATE, Op.ADD, Op.SUBTRACT, Op.DIVIDE})
_RULES: dict[Op, Callable[..., Range]] = {
    **dict.fromkeys((Op.CONVERT, Op.KEEP, Op.RELOAD), lambda value, *_: value),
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
