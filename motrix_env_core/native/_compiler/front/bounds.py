"""Shows that a computed index is in range, so that the program need not check it.

It follows loop counters, clamps, remainders and the tests that lead to the present path.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..nodes import Constant, Node, Number
from ..ops import Op
from .stages import EnvLoop
from .state import State

_SMALL = 2**31  # a trace may assume that a scalar or a length is below this size
_NO_OVERFLOW = 2**62
_MOST_STEPS = 64  # of one search


class _Bound(NamedTuple):
    """The same for all envs. Its absolute value is at most `size`, and it holds in calls where `conditions` do."""

    value: Number
    size: int
    conditions: tuple[Number, ...] = ()


class _Less(NamedTuple):
    """Whether `a < b` holds."""

    a: Node
    b: Node
    holds: bool


_Bounds = tuple[_Bound | None, _Bound | None]
"""The lowest and the highest value, where they are known."""
_UNKNOWN: _Bounds = None, None


def is_in_range(state: State, index: Node, length: Number) -> bool:
    """For the envs on the present path. If so, the program serves only the calls in which that stays true."""
    if isinstance(length, Node) and not length.uniform:
        return False
    mask, n, assumptions = state.mask.value, state.numbers, state.assumptions
    low, high = _Search(state).bounds(index, tuple(_tests(mask, holds=True)) if isinstance(mask, Node) else ())
    if low is None or high is None:
        return False
    conditions = [*low.conditions, *high.conditions, n.less(-1, low.value), n.less(high.value, length)]
    may_assume = assumptions.specialise or not any(isinstance(each, Node) for each in conditions)
    return may_assume and all(map(assumptions.example, conditions)) and all(map(assumptions.fix, conditions))


def _tests(condition: Node, *, holds: bool) -> Iterator[_Less]:
    """The latest comparisons of integers whose outcome follows from that of the condition."""
    pending = [(condition, holds)]
    for _ in range(_MOST_STEPS):
        if not pending:
            return
        node, holds = pending.pop()
        if node.op in (Op.NOT, Op.KEEP):
            pending.append((node.args[0], holds == (node.op is Op.KEEP)))
        elif node.op is (Op.AND if holds else Op.OR):
            pending += [(arg, holds) for arg in node.args]
        elif node.op is Op.LESS and node.args[0].dtype == "int64":
            yield _Less(node.args[0], node.args[1], holds)


class _Search:
    def __init__(self, state: State) -> None:
        self._state, self._steps = state, 0

    def bounds(self, node: Node, tests: tuple[_Less, ...]) -> _Bounds:
        if node.uniform:
            return (bound := self._exactly(node)), bound
        self._steps += 1
        low, high = self._by_operation(node, tests) if self._steps < _MOST_STEPS else _UNKNOWN
        for a, b, holds in tests:
            other = b if a is node else a
            if (a is node or b is node) and other.uniform:
                is_upper = holds == (a is node)
                limit = self._combined(Op.ADD, self._exactly(other), self._exactly(holds * (-1 if is_upper else 1)))
                if is_upper:
                    high = self._combined(Op.MIN, high, limit) or limit
                else:
                    low = self._combined(Op.MAX, low, limit) or limit
        return low, high

    def _exactly(self, value: Number) -> _Bound | None:
        value = value.value if isinstance(value, Constant) else value
        if not isinstance(value, Node):
            return _Bound(int(value), abs(int(value)))
        n = self._state.numbers
        return _Bound(value, _SMALL, (n.less(-_SMALL, value), n.less(value, _SMALL))) if value.uniform else None

    def _combined(self, op: Op, a: _Bound | None, b: _Bound | None) -> _Bound | None:
        if a is None or b is None:
            return None
        is_extreme, n = op in (Op.MIN, Op.MAX), self._state.numbers
        size = max(a.size, b.size) if is_extreme else a.size * b.size if op is Op.MULTIPLY else a.size + b.size
        value = n.extreme(op, a.value, b.value) if is_extreme else n.graph.apply(op, "int64", a.value, b.value)
        return _Bound(value, size, _all_of(a, b)) if size <= _NO_OVERFLOW else None

    def _by_operation(self, node: Node, tests: tuple[_Less, ...]) -> _Bounds:
        state, op = self._state, node.op
        if node is state.row_number and isinstance(state.stage, EnvLoop):
            return self._below(0, state.stage.count)
        if node in state.counters:
            return self._below(*state.counters[node])
        if node.dtype != "int64":
            return _UNKNOWN
        if op is Op.SELECT:
            return self._of_choice(node, tests)
        if op is Op.AND and isinstance(bits := node.args[1], Constant) and bits.value >= 0:
            return self._exactly(0), self._exactly(bits)
        if op is Op.SUBTRACT and (divisor := _divisor_of_remainder(node)) is not None:
            return self._given(state.numbers.less(0, divisor), self._below(0, divisor))
        if op not in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY):
            return _UNKNOWN
        (a_low, a_high), (b_low, b_high) = (self.bounds(arg, tests) for arg in node.args)
        b_low, b_high = (b_high, b_low) if op is Op.SUBTRACT else (b_low, b_high)
        low, high = self._combined(op, a_low, b_low), self._combined(op, a_high, b_high)
        if low is None or high is None:  # it may have wrapped round
            return _UNKNOWN
        if op is Op.MULTIPLY:
            other_ends = self._combined(op, a_low, b_high), self._combined(op, a_high, b_low)
            ends = low, high, *other_ends
            low, high = (self._extreme(which, ends) for which in (Op.MIN, Op.MAX))
        if low is None or high is None:
            return _UNKNOWN
        conditions = _all_of(low, high)
        return low._replace(conditions=conditions), high._replace(conditions=conditions)

    def _extreme(self, op: Op, bounds: tuple[_Bound | None, ...]) -> _Bound | None:
        result = bounds[0]
        for bound in bounds[1:]:
            result = self._combined(op, result, bound)
        return result

    def _of_choice(self, node: Node, tests: tuple[_Less, ...]) -> _Bounds:
        condition, yes, no = node.args
        if condition.uniform:
            holds = self._state.assumptions.example(condition)
            stays = condition if holds else self._state.graph.negation(condition)
            return self._given(stays, self.bounds(yes if holds else no, tests))
        sides = [
            self.bounds(side, (*tests, *_tests(condition, holds=holds))) for side, holds in ((yes, True), (no, False))
        ]
        lows, highs = zip(*sides, strict=True)
        return self._extreme(Op.MIN, lows), self._extreme(Op.MAX, highs)

    def _below(self, first: Number, end: Number) -> _Bounds:
        return self._exactly(first), self._combined(Op.ADD, self._exactly(end), self._exactly(-1))

    @staticmethod
    def _given(condition: Number, bounds: _Bounds) -> _Bounds:
        low, high = (bound and bound._replace(conditions=(*bound.conditions, condition)) for bound in bounds)
        return low, high


def _all_of(a: _Bound, b: _Bound) -> tuple[Number, ...]:
    return tuple(dict.fromkeys(a.conditions + b.conditions))


def _divisor_of_remainder(difference: Node) -> Node | None:
    """`b`, if it is `a - a // b * b` and all envs share that."""
    dividend, multiple = difference.args
    if multiple.op is not Op.MULTIPLY:
        return None
    quotient, divisor = multiple.args
    is_remainder = quotient.op is Op.FLOOR_DIVIDE and quotient.args == (dividend, divisor)
    return divisor if is_remainder and divisor.uniform else None
