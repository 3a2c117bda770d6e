"""Finds the loops that add a random draw to each number of a run, which one array operation can do."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..graph import REGION_EDGES, Access, Memory, Node
from .patterns import SHORTEST_RUN, AddedNoise, added_noise


@dataclass
class NoiseRun:
    """Stores to consecutive columns under one mask, with consecutive draws and one amplitude."""

    stores: list[Node]
    first: AddedNoise
    last: AddedNoise

    @property
    def access(self) -> Access:
        return self.stores[0].detail._replace(length=len(self.stores))  # type: ignore[no-any-return]

    def ends_before(self, node: Node) -> bool:
        place, offset, count = self.access
        return bool(node.detail == (place, offset + count, 1))

    def goes_on_with(self, store: Node, noise: AddedNoise) -> bool:
        same_mask = store.args[0] is self.stores[0].args[0]
        same_stream = noise.previous is self.last.state and noise.amplitude is self.last.amplitude
        return self.ends_before(store) and same_mask and same_stream


def noise_runs(effects: list[Node]) -> list[NoiseRun]:
    return [run for run in list(_runs(effects)) if len(run.stores) >= SHORTEST_RUN]


def _runs(effects: list[Node]) -> Iterator[NoiseRun]:
    """Between the stores of a run, nothing else writes its memory, or reads a number that it has stored."""
    open_runs: dict[Memory, NoiseRun] = {}
    # The loads whose numbers are still in memory.
    current: dict[Memory, set[Node]] = {}
    for node in effects:
        if node.op in REGION_EDGES:
            open_runs.clear()
            current.clear()
        if node.op not in ("load", "store"):
            continue
        memory = node.detail.place.memory
        run = open_runs.pop(memory, None)
        if node.op == "load":
            current.setdefault(memory, set()).add(node)
            if run and run.ends_before(node):
                open_runs[memory] = run
            continue
        loads = current.pop(memory, ())
        noise = added_noise(node.args[1]) if loads else None
        if noise is None or noise.before not in loads or noise.before.detail != node.detail:
            continue
        if run and run.goes_on_with(node, noise):
            run.stores.append(node)
            run.last = noise
        else:
            run = NoiseRun([node], noise, noise)
            yield run
        open_runs[memory] = run
