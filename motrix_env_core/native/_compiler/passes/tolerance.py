"""The rule for floats: which values may be off by a float32's rounding without harm.

Such a value leads only to stores of float32 that the function does not read back, by way of a few products, quotients,
roots and sums of one sign, and at most one `exp`. No comparison, integer or kept state depends on it. If it overflows a
float32, the stored result would be the same anyway. If it underflows, the result is off by less than the smallest
normal float32.
"""

import collections
import math
from typing import NamedTuple

from ..dtypes import FLOATS
from ..graph import Graph
from ..memory import Memory
from ..nodes import MemoryNode, Node, Store
from ..ops import Op
from .ranges import Ranges

_SMALLEST_NORMAL, _SMALLEST, _LARGEST, _LAST_PLACE = 2.0**-126, 2.0**-149, 2.0**128, 2.0**-24
_MOST_STEPS, _MOST_WEIGHT = 12, 4
# These pass on an operand, or one of two, with its error.
_PASSING = frozenset({Op.CONVERT, Op.KEEP, Op.RELOAD, Op.NEGATE, Op.ABS, Op.SELECT, Op.MIN, Op.MAX})
_SUMS = frozenset({Op.ADD, Op.SUBTRACT})
_LINKS = _PASSING | {Op.MULTIPLY, Op.DIVIDE, Op.SQRT, Op.EXP}


class _Allowance(NamedTuple):
    """Besides its last bits, a value may be off by `slack`. From the size `ceiling` on, it may be infinite.

    Up to `steps` roundings follow it, and its relative error counts `weight` times, as a square's counts twice.
    An `exp` multiplies a relative error by the size of its argument, so a chain may have only one.
    """

    slack: float
    ceiling: float
    leads_to_exp: bool = False
    steps: int = 0
    weight: int = 1


class Tolerance:
    """For a graph as it is now. It works out only what it is asked about."""

    def __init__(self, graph: Graph, ranges: Ranges) -> None:
        self._ranges = ranges
        # A column of None stands for any.
        self._read: dict[Memory, set[int | None]] = collections.defaultdict(set)
        for node in graph.nodes:
            if isinstance(node, MemoryNode) and node.op is not Op.RELOAD:
                for place, offset, length in node.read:
                    self._read[place.memory].update([None] if place.shifted else range(offset, offset + length))
        # Most nodes are plainly exact, whatever the scalars are. Only the others need their users.
        self._exact: set[Node] = set()
        self._users: dict[Node, list[Node]] = collections.defaultdict(list)
        self._allowances: dict[Node, _Allowance | None] = {}
        for node in reversed(graph.nodes):
            if node in self._exact or not self._may_be_harmless(node):
                self._exact.update(node.args)
            else:
                for arg in node.args:
                    self._users[arg].append(node)

    def is_harmless(self, node: Node) -> bool:
        """Whether the node's last bits may change."""
        return self._allowance(node) is not None

    def allows_float32(self, node: Node) -> bool:
        """Whether it may also overflow and underflow as a float32 does."""
        allowance = self._allowance(node)
        if allowance is None:
            return False
        may_underflow, may_overflow = allowance.slack < _SMALLEST, allowance.ceiling > _LARGEST
        if not may_underflow and not may_overflow:
            return True
        size = self._ranges.of(node)
        is_never_tiny = size.smallest >= _SMALLEST_NORMAL or size.largest == 0
        return (is_never_tiny or not may_underflow) and (size.largest < _LARGEST / 2 or not may_overflow)

    def _allowance(self, root: Node) -> _Allowance | None:
        if root in self._exact:
            return None
        known, pending = self._allowances, [root]
        while root not in known:
            users = self._users[pending[-1]]
            if waiting := [user for user in users if user not in known and not isinstance(user, Store)]:
                pending.append(waiting[0])
            else:
                node = pending.pop()
                known[node] = self._least_allowance(node)
        return known[root]

    def _may_be_harmless(self, user: Node) -> bool:
        """As a use of its operands."""
        if user.op in _SUMS:
            return user.dtype in FLOATS and not any(map(self._ranges.is_unbounded, user.args))
        if not isinstance(user, Store):
            return user.op in _LINKS and user.dtype in FLOATS
        place, offset, _ = user.access
        read = self._read[place.memory]
        is_read_back = bool(read) if place.shifted else offset in read or None in read
        return place.memory.dtype == "float32" and not is_read_back and not place.memory.read_later

    def _least_allowance(self, node: Node) -> _Allowance | None:
        by_use = [self._allowance_for(user, node) for user in self._users[node]]
        allowances = [allowance for allowance in by_use if allowance is not None]
        if not allowances or len(allowances) < len(by_use):
            return None
        slacks, ceilings, lead_to_exp, steps, weights = zip(*allowances, strict=True)
        ceiling = min(max(ceilings), _LARGEST) if node.dtype == "float32" else max(ceilings)
        is_short = max(steps) <= _MOST_STEPS and sum(weights) <= _MOST_WEIGHT
        return _Allowance(min(slacks), ceiling, any(lead_to_exp), max(steps), sum(weights)) if is_short else None

    def _allowance_for(self, user: Node, operand: Node) -> _Allowance | None:
        if isinstance(user, Store):
            return _Allowance(_SMALLEST_NORMAL, _LARGEST)
        allowance = self._allowances[user]
        if allowance is None or user.op in _PASSING:
            return allowance
        if user.op is Op.EXP and (allowance.leads_to_exp or not allowance.slack or not self._is_tame(user)):
            return None
        if user.op in _SUMS and not self.cannot_cancel(user):
            return None
        slack, ceiling = self._limits(user, operand, allowance.slack, allowance.ceiling)
        return _Allowance(
            slack, ceiling, allowance.leads_to_exp or user.op is Op.EXP, allowance.steps + 1, allowance.weight
        )

    def _limits(self, user: Node, operand: Node, slack: float, ceiling: float) -> tuple[float, float]:
        """An operand's slack and ceiling, if its user has these."""
        first, last = user.args[0], user.args[-1]
        if user.op in _SUMS:
            return max(slack, self._ranges.of(user).smallest * _LAST_PLACE), ceiling
        if user.op is Op.SQRT:  # a negative operand that underflows would lose its NaN
            return slack * slack if self._ranges.of(operand).low >= 0 else 0, ceiling * ceiling
        if user.op is Op.EXP:
            return _LAST_PLACE, max(-math.log(slack), math.log(_LARGEST))
        if user.op is Op.DIVIDE and operand is last:
            return 0, math.inf
        if first is last:
            return math.sqrt(slack) * _LAST_PLACE, math.sqrt(ceiling)
        other = self._ranges.of(last if operand is first else first)
        if user.op is Op.DIVIDE:
            return slack * other.smallest if other.smallest else 0, ceiling * other.largest or math.inf
        return _over(slack, other.largest), _over(ceiling, other.smallest)

    def cannot_cancel(self, total: Node) -> bool:
        if not self._may_be_harmless(total):
            return False
        a, b = map(self._ranges.of, total.args)
        b = -b if total.op is Op.SUBTRACT else b
        return min(a.low, b.low) >= 0 or max(a.high, b.high) <= 0

    def _is_tame(self, exp: Node) -> bool:
        """Whether its result is rounded at once, or cannot be large."""
        is_rounded = exp.dtype == "float32" or all(user.op is Op.CONVERT for user in self._users[exp])
        return is_rounded or self._ranges.of(exp.args[0]).high <= 0


def _over(bound: float, factor: float) -> float:
    """A bound on a product, as one on its other factor."""
    return 0.0 if math.isinf(factor) else bound / factor if factor else math.inf
