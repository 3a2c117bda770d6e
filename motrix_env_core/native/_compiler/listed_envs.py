"""A loop over a list of env ids. The runner picks the rows of the arrays that are written through them.

It wants ids that are all valid, and arrays of one length. Where a function needs less, each call gives it stand-ins.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from .._types import Array
from .front.inputs import TOTAL, Input, ListedRow
from .front.stages import EnvLoop
from .front.state import State
from .memory import Place
from .nodes import Fail, Locate, MemoryNode, Node
from .ops import Op


class ListedEnvs(NamedTuple):
    """`position` and `name` are those of the ids.

    With `checked_late`, the program checks each id where it is used, so the list may be padded with others.
    """

    position: int
    name: str
    checked_late: bool

    def ids(self, arrays: Sequence[Array], count: int) -> Array:
        ids = arrays[self.position]
        if len(ids) < count:
            raise IndexError(f"{self.name}: expected at least {count} env ids, got {len(ids)}")
        return ids if len(ids) == count else ids[:count]

    def run(
        self, run: Callable[[Sequence[Array], Array], None], arrays: Sequence[Array], by_ids: list[int], ids: Array
    ) -> None:
        """Lengthens the short ones among the arrays whose rows the ids pick, and makes the ids fit them."""
        if not self.checked_late:
            run(arrays, ids)
            return
        envs = max(1, *[len(arrays[place]) for place in by_ids])
        ids = ids.astype(np.int64)
        longer = list(arrays)
        for place in by_ids:
            if missing := envs - len(array := arrays[place]):
                longer[place] = np.concatenate([array, np.zeros((missing, *array.shape[1:]), array.dtype)])
        try:
            run(longer, np.where((ids >= -envs) & (ids < envs), ids, 0))
        finally:
            for array, stand_in in zip(arrays, longer, strict=True):
                if stand_in is not array and array.flags.writeable:
                    array[...] = stand_in[: len(array)]


def index_by_listed_envs(state: State, loop: EnvLoop) -> ListedEnvs:
    """Gives the runner the rows that the ids pick, of the written arrays and of those that are as long."""
    listed, assumptions = cast(ListedRow, loop.listed), state.assumptions
    written = [cast(Input, storage) for storage, row in loop.writes if row == listed]
    lengths = {assumptions.example(storage.length) for storage in written}
    places = {
        place: storage
        for place, row in state.row_of_place.items()
        if isinstance(row, ListedRow) and row == listed and isinstance(storage := place.memory, Input)
        if assumptions.example(storage.length) in lengths and (storage, TOTAL) not in loop.writes
    }
    checks = [check for check, place in state.row_checks.items() if place in places]
    # the condition of a check that all envs meet has no mask in it
    checked_late = len(lengths) > 1 or all(check.args[0].op is not Op.BAD_INDEX for check in checks)
    if len(lengths) == 1:
        for storage in places.values():
            assumptions.are_equal(storage.length, written[0].length)
    else:
        for storage in written:
            assumptions.fix(state.numbers.equal(storage.length, written[0].length))
        _refuse_negative_ids(state, checks)
    if not checked_late:
        state.graph.remove(set(checks))
    _drop_rows(state, set(places))
    return ListedEnvs(listed.ids.position, listed.ids.name, checked_late)


def _refuse_negative_ids(state: State, checks: list[Fail]) -> None:
    """In arrays of different lengths, one would stand for different envs."""
    graph, ids = state.graph, {check.args[1] for check in checks}
    for check in checks:
        message = f"{check.failure.message}, or is negative while the arrays differ in length"
        check.failure = check.failure._replace(message=message)

    def rule(node: Node) -> Node:
        return graph.node(
            graph.negation(
                graph.formula(Op.LESS, "bool", *[graph.node(graph.convert(arg, "uint64")) for arg in node.args])
            )
        )

    graph.rewrite(rule, {node for node in graph.nodes if node.op is Op.BAD_INDEX and node.args[0] in ids})


def _drop_rows(state: State, places: set[Place]) -> None:
    graph = state.graph
    for place in places:
        place.indexed = place.shared = False

    def rule(node: Node) -> Node:
        if isinstance(node, Locate) and node.place in places:
            return graph.pure(Locate(node.place, graph.node(0), node.args[1]))
        if isinstance(node, MemoryNode) and node.args:
            node.args = tuple(arg for arg in node.args if not isinstance(arg, Locate) or arg.place.located)
        return node

    graph.rewrite(rule, {node for node in graph.nodes if isinstance(node, (Locate, MemoryNode))})
