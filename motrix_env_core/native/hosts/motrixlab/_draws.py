"""MotrixLab's random draws, which are SplitMix64 written out in Python. This pass gives them to our C code for it.

It changes no bit.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..._compiler.graph import Graph
from ..._compiler.nodes import Access, AddNoise, Convert, Edge, Load, Memory, Node, Store
from ..._compiler.ops import Op
from ..._compiler.passes.matching import SHORTEST_RUN, Pattern, match
from ..._compiler.passes.pipeline import Pass

# The three rounds from the last to the first, each on the "value" that the round before it gives.
_ROUNDS: tuple[Pattern, ...] = (
    (Op.SHIFT_RIGHT, (Op.XOR, "value", (Op.SHIFT_RIGHT, "value", 31)), 40),
    (Op.MULTIPLY, (Op.XOR, "value", (Op.SHIFT_RIGHT, "value", 27)), 0x94D049BB133111EB),
    (Op.MULTIPLY, (Op.XOR, "value", (Op.SHIFT_RIGHT, "value", 30)), 0xBF58476D1CE4E5B9),
)
_NEXT_STATE: Pattern = (Op.ADD, "previous", 0x9E3779B97F4A7C15)
_DRAW: Pattern = (Op.SUBTRACT, (Op.MULTIPLY, (Op.MULTIPLY, "top bits", 2.0**-24), 2), 1)
_NOISE_ADDED: Pattern = (Op.ADD, "before", (Op.MULTIPLY, _DRAW, "amplitude"))


class _Noise(NamedTuple):
    """A store of its column plus `amplitude` times the draw for `state`, which follows the state `previous`."""

    store: Store
    amplitude: Node
    state: Node
    previous: Node

    def follows(self, earlier: "_Noise") -> bool:
        is_same_stream = self.previous is earlier.state and self.amplitude is earlier.amplitude
        return is_same_stream and self.store.access == _after(earlier) and self.store.args[0] is earlier.store.args[0]


def _use_splitmix(graph: Graph) -> None:
    states = {
        node: state for node in graph.nodes if isinstance(node, Convert) and (state := _state_of(node)) is not None
    }
    if not states:
        return
    runs = {run[-1].store: run for run in list(_runs(graph.effects, states)) if len(run) >= SHORTEST_RUN}
    graph.remove({noise.store for run in runs.values() for noise in run[:-1]})

    def rule(node: Node) -> Node:
        if node in states:
            top_bits = graph.formula(Op.SPLITMIX_TOP_BITS, "float32", graph.rewritten(states[node]))
            return graph.node(graph.convert(top_bits, node.dtype))
        if not isinstance(node, Store) or node not in runs:
            return node
        first, (mask, _, *windows) = runs[node][0], node.args
        operands = graph.rewritten(first.previous), graph.rewritten(first.amplitude), mask, *windows
        return graph.effect(AddNoise(first.store.access._replace(length=len(runs[node])), operands))

    graph.rewrite(rule, {*states, *runs})


SPLITMIX = Pass("draws", lambda graph, _: _use_splitmix(graph))


def _state_of(conversion: Convert) -> Node | None:
    """If the conversion makes a float of the top 24 bits of the output for a state."""
    (node,) = conversion.args
    for pattern in _ROUNDS:
        names = match(pattern, node) if node.dtype == "uint64" and "float" in conversion.dtype else None
        if names is None:
            return None
        node = names["value"]
    return node


def _after(noise: _Noise) -> Access:
    return noise.store.access._replace(offset=noise.store.access.offset + 1)


def _noise_in(store: Store, loads: set[Node], states: dict[Convert, Node]) -> _Noise | None:
    names = match(_NOISE_ADDED, store.args[1]) if loads and store.args[1].dtype == "float32" else None
    if names is None:
        return None
    before, top_bits = names["before"], names["top bits"]
    if not (isinstance(before, Load) and before in loads and before.access == store.access):
        return None
    state = states.get(top_bits) if isinstance(top_bits, Convert) else None
    advance = None if state is None else match(_NEXT_STATE, state)
    return None if state is None or advance is None else _Noise(store, names["amplitude"], state, advance["previous"])


def _runs(effects: list[Node], states: dict[Convert, Node]) -> Iterator[list[_Noise]]:
    """Each list still grows. Between its stores, nothing else writes its memory or reads what it has stored."""
    open_runs: dict[Memory, list[_Noise]] = {}
    # The loads whose numbers are still in memory.
    current: dict[Memory, set[Node]] = {}
    for node in effects:
        if isinstance(node, Edge):
            open_runs.clear()
            current.clear()
        if not isinstance(node, Load | Store):
            continue
        memory = node.access.place.memory
        run = open_runs.pop(memory, None)
        if isinstance(node, Load):
            current.setdefault(memory, set()).add(node)
            if run and node.access == _after(run[-1]):
                open_runs[memory] = run
        elif noise := _noise_in(node, current.pop(memory, set()), states):
            if not (run and noise.follows(run[-1])):
                run = []
                yield run
            run.append(noise)
            open_runs[memory] = run
