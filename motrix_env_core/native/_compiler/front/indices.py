"""Checks a computed index, and counts it from the start of its axis.

One that is out of range stops the run, unless its env has diverged: a NaN, an infinity or a huge float has become a
huge integer. Such an index is `lost`. A float that is read there is NaN, and a write there is dropped.
"""

import functools
from typing import NamedTuple, cast

from ..._program import Failure
from ..dtypes import INTEGERS
from ..errors import TraceError
from ..graph import with_operands_first
from ..nodes import Constant, Fail, Node, Number, known_if_constant
from ..ops import Op
from .bounds import is_in_range
from .kinds import Value, as_number, type_of
from .stages import EnvLoop
from .state import UNTAKEN, State

_LONGEST_STEP = 2**24


class Index(NamedTuple):
    """`place` is always in range. `check` is the node that stops the run, if it needs a new one."""

    place: Number
    lost: Number = False
    check: Fail | None = None


def checked_index(state: State, index: Value, length: Number, *, in_any_case: bool = False) -> Index:
    """Unless `in_any_case`, there is no check where none can fail."""
    graph, index = state.graph, _as_index(state, index)
    has_choice = isinstance(length, Node) or length > 1
    # in a loop over envs, an index that all of them share is checked once, at no cost
    is_worth_proving = isinstance(index, Node) and not (index.uniform and state.in_env_loop) and not in_any_case
    if is_worth_proving and state.mask is not UNTAKEN and is_in_range(state, cast(Node, index), length):
        return Index(index if has_choice else 0)
    limit = "" if isinstance(length, Node) else f" for an axis of length {length}"
    outside = graph.apply(Op.BAD_INDEX, "bool", index, length)
    lost, check = _fail_unless_lost(state, outside, index, f"index {{}} is out of range{limit}")
    return Index(graph.apply(Op.WRAP_INDEX, "int64", index, length) if has_choice else 0, lost, check)


def checked_start(state: State, key: slice, count: int, length: int) -> Index:
    """Of a slice of `count` whose start is computed. Python would shorten one that does not fit, and we cannot."""
    graph, numbers, starts = state.graph, state.numbers, max(length - count + 1, 0)
    given = _as_index(state, key.start)
    start = numbers.select(numbers.less(key.stop, 0), numbers.add(given, length), given)
    outside = graph.disjunction(numbers.less(start, 0), graph.apply(Op.BAD_INDEX, "bool", start, starts))
    message = f"a slice of {count} from the computed start {{}} does not fit in an axis of length {length}"
    lost, _ = _fail_unless_lost(state, outside, given, message)
    return Index(graph.apply(Op.WRAP_INDEX, "int64", start, starts) if starts else 0, lost)


def _as_index(state: State, index: Value) -> Number:
    if type_of(index) not in INTEGERS:
        raise TraceError(f"expected an integer as an index, got a {type_of(index)}")
    return state.graph.convert(as_number(index), "int64")


def _fail_unless_lost(state: State, outside: Number, index: Number, message: str) -> tuple[Number, Fail | None]:
    may_diverge = state.is_truncated_float(index)
    check = state.fail_where(outside, Failure(IndexError, message), index, spares_huge=may_diverge)
    return outside if may_diverge else False, check


def sliced(state: State, key: slice, length: Number) -> tuple[Number, int, Number]:
    """The start, the step and the length of a slice. The program serves calls in which it is cut short as it is now."""
    n, fix = state.numbers, state.assumptions.fix
    step = 1 if key.step is None else state.integer(key.step)
    if step == 0:
        raise TraceError("a slice's step must not be 0")
    lowest, highest = (0, length) if step > 0 else (-1, n.add(length, -1))

    def bound(given: Value, default: Number) -> Number:
        if given is None:
            return default
        index = _as_index(state, given)
        if fix(n.less(index, 0)):
            return lowest if fix(n.less(index := n.add(length, index), lowest)) else index
        return highest if (type(index) is not int or index or step < 0) and fix(n.less(highest, index)) else index

    start, stop = (
        bound(*pair) for pair in zip((key.start, key.stop), (lowest, highest)[:: 1 if step > 0 else -1], strict=True)
    )
    first, last = (start, stop) if step > 0 else (stop, start)
    gap = n.subtract(last, first) if isinstance(first, Node) else n.add(last, -first)
    if fix(n.less(gap, 1)):
        return 0, 1, 0
    return start, step, gap if abs(step) == 1 else n.floor_divide(n.add(gap, abs(step) - 1), abs(step))


def along_envs(state: State, index: Node) -> tuple[Number, int] | None:
    """The start and the step of an index that follows the number of the env's row."""
    n, linear = state.numbers, cast(EnvLoop, state.stage).linear
    if index not in linear:
        for node in with_operands_first(index, linear) if _linear_terms(index) else ():
            terms = _linear_terms(node) if node.dtype in INTEGERS else None
            lines = [(line, factor) for operand, factor in terms or () if (line := linear[operand])]
            if node.uniform and node.dtype in INTEGERS:
                linear[node] = n.cast(known_if_constant(node), "int64"), 0
            elif terms and len(lines) == len(terms):
                start = functools.reduce(n.add, [n.multiply(first, factor) for (first, _), factor in lines])
                linear[node] = start, sum(step * factor for (_, step), factor in lines)
            else:
                linear[node] = None
    line = linear.get(index)
    return line if line and 0 < abs(line[1]) < _LONGEST_STEP else None


def count_of_moving_slice(key: slice) -> int | None:
    """The length of a slice such as `3 * i : 3 * i + 3`, whose start is computed. None for any other slice."""
    bounds = key.start, key.stop
    if key.step not in (None, 1) or not all(isinstance(bound, Node) and bound.dtype in INTEGERS for bound in bounds):
        return None
    # stop - start as a sum of multiples: each node passes its multiple on to its operands, the latest node first
    multiples: dict[Node, int] = {}
    for bound in bounds:
        for node in with_operands_first(bound, multiples):
            multiples[node] = 0
    multiples[key.stop] += 1
    multiples[key.start] -= 1
    count = 0
    for node in reversed(multiples):
        if not (multiple := multiples[node]):
            continue
        if isinstance(node, Constant):
            count += multiple * int(node.value)
        elif (terms := _linear_terms(node)) is None:
            return None
        else:
            for operand, factor in terms:
                multiples[operand] += multiple * factor
    return count if count >= 0 else None


def _linear_terms(node: Node) -> list[tuple[Node, int]] | None:
    if node.op in (Op.ADD, Op.SUBTRACT):
        return [(node.args[0], 1), (node.args[1], 1 if node.op is Op.ADD else -1)]
    if node.op is Op.CONVERT and node.dtype in ("int64", "uint64") and node.args[0].dtype in INTEGERS:
        return [(node.args[0], 1)]
    for factor, other in (node.args, node.args[::-1]) if node.op is Op.MULTIPLY else ():
        if isinstance(factor, Constant):
            return [(other, int(factor.value))]
    return None
