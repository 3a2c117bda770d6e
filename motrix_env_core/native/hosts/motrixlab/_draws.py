"""MotrixLab's random draws, which are SplitMix64 written out in Python. We have C code that gives the same bits.

A call of the host's `next_uniform` is traced as one instruction, and a loop that adds noise to a run as one array
operation.
"""

from collections.abc import Iterator
from types import FunctionType
from typing import NamedTuple

import numpy as np

from ..._compiler.front.arrays import Array
from ..._compiler.front.kinds import Value
from ..._compiler.front.state import State
from ..._compiler.graph import Graph
from ..._compiler.memory import Access, Memory
from ..._compiler.nodes import AddNoise, Edge, Load, Node, Number, Store, known_if_constant
from ..._compiler.ops import Op
from ..._compiler.passes.matching import SHORTEST_RUN, Pattern, match
from ..._compiler.passes.pipeline import Pass
from .._sources import digest_of_function

_SOURCE = "ffaba9c536c5"  # of next_uniform in motrix-env-core 0.4.0
_STEP = np.uint64(0x9E3779B97F4A7C15)
_CONSTANTS = {
    "_GOLDEN_RATIO_64": _STEP,
    "_MIX_MULTIPLIER_1": np.uint64(0xBF58476D1CE4E5B9),
    "_MIX_MULTIPLIER_2": np.uint64(0x94D049BB133111EB),
}
_SPACING = np.float32(2.0**-23)  # of the draws, from -1 on
_NEXT_STATE: Pattern = (Op.ADD, "previous", int(_STEP))
_DRAW: Pattern = (Op.SUBTRACT, (Op.MULTIPLY, (Op.SPLITMIX_TOP_BITS, "state"), float(_SPACING)), 1)
_NOISE_ADDED: Pattern = (Op.ADD, "before", (Op.MULTIPLY, _DRAW, "amplitude"))


def is_next_uniform(function: FunctionType) -> bool:
    names = function.__globals__
    if function.__name__ != "next_uniform" or function.__closure__ or names.get("np") is not np:
        return False
    has_constants = all(
        type(names.get(name)) is np.uint64 and names[name] == value for name, value in _CONSTANTS.items()
    )
    return has_constants and digest_of_function(function) == _SOURCE


def next_uniform(state: State, arguments: list[Value]) -> Number | None:
    """None unless the argument is a row of uint64."""
    words = arguments[0] if len(arguments) == 1 else None
    if not isinstance(words, Array) or (words.dtype, len(words.shape)) != ("uint64", 1):
        return None
    graph, numbers, word = state.graph, state.numbers, words.part((0,))
    advanced = numbers.add(word.load()[0], _STEP)
    word.store([advanced])
    top_bits = graph.formula(Op.SPLITMIX_TOP_BITS, "float32", graph.node(advanced))
    return numbers.subtract(numbers.multiply(top_bits, _SPACING), np.float32(1))


class _Noise(NamedTuple):
    """A store of its column plus `amplitude` times the draw for `state`, which follows the state `previous`."""

    store: Store
    amplitude: Node
    state: Node
    previous: Node

    def follows(self, earlier: "_Noise") -> bool:
        is_same_stream = self.previous is earlier.state and self.amplitude is earlier.amplitude
        return is_same_stream and self.store.access == _after(earlier) and self.store.args[0] is earlier.store.args[0]


def _use_noise_runs(graph: Graph) -> None:
    runs: dict[Node, list[_Noise]] = {
        run[-1].store: run for run in list(_runs(graph.effects)) if len(run) >= SHORTEST_RUN
    }
    graph.remove({noise.store for run in runs.values() for noise in run[:-1]})

    def rule(node: Node) -> Node:
        first, (mask, _, *windows) = runs[node][0], node.args
        when = graph.node(graph.convert(known_if_constant(mask), "float32"))
        operands = graph.rewritten(first.previous), graph.rewritten(first.amplitude), when, *windows
        return graph.effect(AddNoise(first.store.access._replace(length=len(runs[node])), operands))

    graph.rewrite(rule, runs)


NOISE = Pass("noise", lambda graph, _: _use_noise_runs(graph))


def _after(noise: _Noise) -> Access:
    return noise.store.access._replace(offset=noise.store.access.offset + 1)


def _noise_in(store: Store, loads: set[Node]) -> _Noise | None:
    names = match(_NOISE_ADDED, store.args[1]) if loads else None
    if names is None:
        return None
    before, advance = names["before"], match(_NEXT_STATE, names["state"])
    if advance is None or not (isinstance(before, Load) and before in loads and before.access == store.access):
        return None
    return _Noise(store, names["amplitude"], names["state"], advance["previous"])


def _runs(effects: list[Node]) -> Iterator[list[_Noise]]:
    """Each list still grows. Between its stores, nothing else writes its memory or reads what it has stored."""
    open_runs: dict[Memory, list[_Noise]] = {}
    # The loads whose numbers are still in memory.
    current: dict[Memory, set[Node]] = {}
    for node in effects:
        if isinstance(node, Edge):
            open_runs.clear()
            current.clear()
        if not isinstance(node, (Load, Store)):
            continue
        memory = node.access.place.memory
        run = open_runs.pop(memory, None)
        if isinstance(node, Load):
            current.setdefault(memory, set()).add(node)
            if run and node.access == _after(run[-1]):
                open_runs[memory] = run
        elif noise := _noise_in(node, current.pop(memory, set())):
            if not (run and noise.follows(run[-1])):
                run = []
                yield run
            run.append(noise)
            open_runs[memory] = run
