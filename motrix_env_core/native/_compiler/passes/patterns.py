"""Gives a long sum of squared differences, or of squared quaternion angles, to a tuned array operation.

That adds in float32 and in another order, so the sum must be one that tolerance.py allows. Under `fastmath`, a float32
sum of squared differences needs no more than that.
"""

import bisect
import collections
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ..dtypes import FLOATS
from ..graph import Graph
from ..memory import Access, Memory, Place
from ..nodes import Constant, Load, MemoryNode, Node, Number, RowSum, known_if_constant
from ..ops import Op
from .angles import Pair, squared_angle
from .matching import SHORTEST_RUN, base_of_square, without_rounding
from .ranges import Ranges, Scalars
from .tolerance import Tolerance

_MOST_TERMS = 256  # each may round differently
_FREE_ORDER = frozenset({"reassoc", "contract"})


class _Run(NamedTuple):
    """Some `terms` of a sum, which `op` gives from two runs. Unless those never change, it happens at `last_load`."""

    op: Op
    a: Load
    b: Load
    length: int
    terms: list[Node]
    last_load: Node | None


def use_row_sums(graph: Graph, scalars: Scalars) -> None:
    if not any(node.op is Op.MULTIPLY and node.args[0] is node.args[1] for node in graph.nodes):
        return
    sums = dict(_Finder(graph, scalars).sums())
    due = collections.defaultdict(list)
    for runs, _ in sums.values():
        for run in runs:
            due[run.last_load].append(run)
    made: dict[int, Node] = {}

    def row_sum(run: _Run) -> RowSum:
        windows = tuple(dict.fromkeys(map(graph.rewritten, run.a.windows() + run.b.windows())))
        return RowSum(
            run.op, run.a.access._replace(length=run.length), run.b.access._replace(length=run.length), windows
        )

    def rule(node: Node) -> Node:
        for run in due.get(node, ()):
            made[id(run)] = graph.effect(row_sum(run))
        if node not in sums:
            return node
        runs, others = sums[node]
        parts: list[Number] = [graph.pure(row_sum(run)) if run.last_load is None else made[id(run)] for run in runs]
        parts += [known_if_constant(graph.rewritten(term)) for term in others]
        total, *rest = (graph.convert(part, node.dtype) for part in parts)
        for part in rest:
            total = graph.apply(Op.ADD, node.dtype, total, part)
        return graph.node(total)

    graph.rewrite(rule, {*sums, *[load for load in due if load is not None]})


class _Finder:
    def __init__(self, graph: Graph, scalars: Scalars) -> None:
        self._graph = graph
        self._ranges = Ranges(scalars)
        self._tolerance = Tolerance(graph, self._ranges)

    @functools.cached_property
    def _uses(self) -> dict[Node, int]:
        return self._graph.uses()

    @functools.cached_property
    def _times(self) -> dict[Node, int]:
        return {node: time for time, node in enumerate(self._graph.effects)}

    @functools.cached_property
    def _changes(self) -> dict[Memory | None, list[int]]:
        """The times at which each memory is written. Under None are those at which loops begin and end."""
        changes: dict[Memory | None, list[int]] = {None: []}
        for node, time in self._times.items():
            if isinstance(node, MemoryNode):
                for access in node.written:
                    changes.setdefault(access.place.memory, []).append(time)
            elif node.op in (Op.LOOP, Op.END_LOOP):
                changes[None].append(time)
        return changes

    def sums(self) -> Iterator[tuple[Node, tuple[list[_Run], list[Node]]]]:
        """Each sum that has runs, with those and with its other terms."""
        opened: set[Node] = set()
        for root in reversed(self._graph.nodes):
            if root.dtype not in FLOATS or root.op is not Op.ADD or root in opened:
                continue
            is_free = _has_free_order(root)
            if not is_free and not self._tolerance.is_harmless(root):
                continue
            terms = self._terms(root, opened, only_if_free=is_free)
            runs = list(self._runs(terms))
            if runs and ((is_free and all(map(_needs_only_free_order, runs))) or self._may_be_float32(root, terms)):
                others = collections.Counter(terms)
                others.subtract(term for run in runs for term in run.terms)
                yield root, (runs, [term for term in others.elements() if not _is_zero(term)])

    def _may_be_float32(self, root: Node, terms: list[Node]) -> bool:
        is_allowed = len(terms) <= _MOST_TERMS and self._tolerance.allows_float32(root)
        return is_allowed and all(self._ranges.of(term).low >= 0 for term in terms)

    def _terms(self, root: Node, opened: set[Node], *, only_if_free: bool) -> list[Node]:
        """From left to right. It opens only an addition that nothing else uses, so each is opened once."""
        terms, pending, uses = [], list(root.args[::-1]), self._uses
        while pending:
            term = pending.pop()
            inside = without_rounding(term)
            if inside.op is Op.ADD and uses[term] == uses[inside] == 1 and (not only_if_free or _has_free_order(term)):
                opened.add(inside)
                pending += inside.args[::-1]
            else:
                terms.append(term)
        return terms

    def _runs(self, terms: list[Node]) -> Iterator[_Run]:
        groups: dict[tuple[Op, Place, Place, int], list[tuple[Node, Pair]]] = collections.defaultdict(list)
        for term in terms:
            if pair := _squared_difference(term) or squared_angle(term):
                a, b = pair.a[0].access, pair.b[0].access
                groups[pair.op, a.place, b.place, a.offset - b.offset].append((term, pair))
        for items in groups.values():
            items.sort(key=lambda item: _start(item[1]).offset)
            # pairs that follow each other in memory are as far from their place in the list
            starts = [_start(pair).offset - number * len(pair.a) for number, (_, pair) in enumerate(items)]
            for _, neighbours in itertools.groupby(zip(starts, items, strict=True), lambda each: each[0]):
                if run := self._run([item for _, item in neighbours]):
                    yield run

    def _run(self, items: list[tuple[Node, Pair]]) -> _Run | None:
        """None if it is short, or if memory does not hold the loaded numbers at any one time."""
        first = items[0][1]
        length = len(first.a) * len(items)
        loads = [load for _, pair in items for load in pair.a + pair.b]
        changing = [load for load in loads if load.access.place.memory in self._changes]
        last = max(loads, key=self._times.__getitem__) if changing else None
        if length < SHORTEST_RUN or (last is not None and not all(self._lasts(load, last) for load in changing)):
            return None
        return _Run(first.op, first.a[0], first.b[0], length, [term for term, _ in items], last)

    def _lasts(self, load: Load, until: Node) -> bool:
        return all(
            bisect.bisect(changes, self._times[load]) == bisect.bisect(changes, self._times[until])
            for changes in (self._changes[load.access.place.memory], self._changes[None])
        )


def _start(pair: Pair) -> Access:
    return pair.a[0].access


def _squared_difference(term: Node) -> Pair | None:
    difference = base_of_square(term)
    if difference is None or (difference.op, difference.dtype) != (Op.SUBTRACT, "float32"):
        return None
    a, b = difference.args
    return Pair(Op.SQUARED_DIFFERENCE, [a], [b]) if isinstance(a, Load) and isinstance(b, Load) else None


def _has_free_order(node: Node) -> bool:
    return node.op is not Op.CONVERT and node.dtype == "float32" and node.site.fastmath >= _FREE_ORDER


def _needs_only_free_order(run: _Run) -> bool:
    return run.op is Op.SQUARED_DIFFERENCE and all(map(_has_free_order, run.terms))


def _is_zero(node: Node) -> bool:
    return isinstance(node, Constant) and not node.value
