"""Joins stores to neighbouring columns: into an array operation where a long run has one formula, or else in fours."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from ..dtypes import FLOATS
from ..graph import Graph
from ..memory import Access, Memory, Place
from ..nodes import Edge, Load, MemoryNode, Node, RowFormula, RowTerm, Store, is_everywhere
from ..ops import Op
from .matching import SHORTEST_RUN
from .prune import without_overwritten_stores

_WIDEST_STORE = 4
_DEEPEST_FORMULA = 3


class _Column(NamedTuple):
    """A number in a place, at some distance from the column that is stored."""

    place: Place
    distance: int
    windows: tuple[Node, ...]


class _Term(NamedTuple):
    operation: str
    operands: tuple["_Formula", ...]


_Formula: TypeAlias = _Term | _Column | Node


def join_stores(graph: Graph) -> None:
    graph.remove({*graph.effects} - {*without_overwritten_stores(graph.effects)})  # which `prune` cannot do once joined
    times = {node: time for time, node in enumerate(graph.effects)}
    often_used = {node for node, count in graph.uses().items() if count >= SHORTEST_RUN}
    groups: dict[Node, tuple[list[Store], _Term | None]] = {}  # each at the last of its stores
    for batch in _reorderable_stores(graph.effects):
        for stores in _neighbours(batch) if batch and not batch[0].access.place.memory.spaced else ():
            for group, formula in _groups(stores, often_used):
                if len(group) > 1:
                    groups[max(group, key=times.__getitem__)] = group, formula
    graph.remove({store for last, (group, _) in groups.items() for store in group if store is not last})

    def rule(node: Node) -> Node:
        stores, formula = groups[node]
        access, (mask, _, *windows) = stores[0].access._replace(length=len(stores)), node.args
        if formula is None:
            values = [graph.rewritten(store.args[1]) for store in stores]
            return graph.effect(Store(access, (mask, *values, *windows)))
        numbers: list[Node] = []
        term = _row_term(formula, access, numbers, windows)
        return graph.effect(RowFormula(access, term, tuple(map(graph.rewritten, [*numbers, *dict.fromkeys(windows)]))))

    graph.rewrite(rule, groups)


def _reorderable_stores(effects: list[Node]) -> Iterator[list[Store]]:
    """Stores to distinct columns of one place, with nothing between them that could tell their order."""
    batches: dict[Memory, dict[Access, Store]] = {}
    for node in effects:
        if isinstance(node, Store):
            place = node.access.place
            batch = batches.setdefault(place.memory, {})
            if batch and (node.access in batch or next(iter(batch)).place is not place):
                yield list(batch.values())
                batch.clear()
            batch[node.access] = node
        elif isinstance(node, Edge | MemoryNode) and not _loads_another_column(node, batches):
            touched = [access.place.memory for access in node.accesses()] if isinstance(node, MemoryNode) else batches
            for memory in list(touched):
                yield list(batches.pop(memory, {}).values())
    for batch in batches.values():
        yield list(batch.values())


def _loads_another_column(node: Node, batches: dict[Memory, dict[Access, Store]]) -> bool:
    if not isinstance(node, Load) or not (batch := batches.get(node.access.place.memory)):
        return False
    return next(iter(batch)).place is node.access.place and node.access not in batch


def _neighbours(batch: list[Store]) -> Iterator[list[Store]]:
    """Stores to consecutive columns under one mask."""
    batch.sort(key=lambda store: store.access.offset)
    runs = itertools.groupby(enumerate(batch), lambda pair: (pair[1].access.offset - pair[0], pair[1].args[0]))
    for _, run in runs:
        yield [store for _, store in run]


def _groups(stores: list[Store], often_used: set[Node]) -> Iterator[tuple[list[Store], _Term | None]]:
    """Long runs that have one formula, and the other stores in groups that one lane instruction can take."""
    as_rows = len(stores) >= SHORTEST_RUN and is_everywhere(stores[0].args[0])

    def formula_of(store: Store) -> _Term | _Column | None:
        return _formula(store.args[1], store.access.offset, often_used) if as_rows else None

    others: list[Store] = []
    for formula, run in itertools.groupby(stores, formula_of):
        group = list(run)
        if formula is None or len(group) < SHORTEST_RUN:
            others += group
        else:
            yield group, formula if isinstance(formula, _Term) else _Term("copy", (formula,))
    for neighbours in _neighbours(others):
        width = _WIDEST_STORE if neighbours[0].args[1].dtype in FLOATS else 1
        for first in range(0, len(neighbours), width):
            yield neighbours[first : first + width], None


def _formula(value: Node, column: int, often_used: set[Node], depth: int = 0) -> _Term | _Column | None:
    """If array operations can compute the value from memory that never changes.

    A load that is often used is taken for a factor that all the columns share.
    """
    if value.dtype != "float32" or value.ordered or depth > _DEEPEST_FORMULA:
        return None
    if isinstance(value, Load):
        place, offset, _ = value.access
        return None if place.memory.spaced else _Column(place, offset - column, value.args)
    if value.op not in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY):
        return None
    shared = often_used if value.op is Op.MULTIPLY else ()
    a, b = (None if arg in shared else _formula(arg, column, often_used, depth + 1) for arg in value.args)
    if a and b:
        return _Term(value.op.value, (a, b))
    run, factor = (a, value.args[1]) if a else (b, value.args[0])
    return _Term("scale", (run, factor)) if run and value.op is Op.MULTIPLY else None


def _row_term(term: _Term, written: Access, numbers: list[Node], windows: list[Node]) -> RowTerm:
    """Adds the nodes that it needs to `numbers` and `windows`."""
    operands: list[RowTerm | Access | int] = []
    for operand in term.operands:
        if isinstance(operand, _Term):
            operands.append(_row_term(operand, written, numbers, windows))
        elif isinstance(operand, _Column):
            operands.append(Access(operand.place, written.offset + operand.distance, written.length))
            windows += operand.windows
        else:
            operands.append(len(numbers))
            numbers.append(operand)
    return RowTerm(term.operation, tuple(operands))
