"""Turns a graph into a list of instructions over values, each computed just before its first use."""

import collections
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from ..._program import LANE_INSTRUCTIONS, Builder, Run, Target
from ..graph import REGION_EDGES, Access, Node, Place, Variable, access_written, accesses_read
from .effects import RowFormula


@dataclass(eq=False)
class Value:
    """What one register holds for a while. A `lasting` one has its register to itself."""

    dtype: str
    lasting: bool = False


class Step(NamedTuple):
    """An instruction whose registers are not chosen yet."""

    name: str
    operands: list[Any]
    node: Node


@dataclass
class Schedule:
    """`setup` computes what is the same for all envs."""

    setup: list[Step] = field(default_factory=list)
    body: list[Step] = field(default_factory=list)


class Scheduler:
    """`row_of` gives the run in which a place's columns are counted, and `scalars` has the call's by dtype."""

    def __init__(
        self, builder: Builder, row_of: Callable[[Place], Run], scalars: Callable[[str], Run], live: set[Node]
    ) -> None:
        self._builder = builder
        self._row_of = row_of
        self._scalars = scalars
        self._live = live
        self._schedule = Schedule()
        self._ready: dict[Node, Any] = {}
        # For each region that is open: its target, and the pure nodes that are only ready inside it.
        self._regions: list[tuple[Target, list[Node]]] = []
        self._variables: dict[Variable, Value] = {}
        self._reach = _reach_of_places(live)
        self._loaded_with: dict[Node, tuple[Access, list[Node]]] = {}

    def schedule(self, effects: list[Node]) -> Schedule:
        effects = [node for node in effects if node in self._live]
        for loads in _simultaneous_loads(effects, self._live):
            self._group(loads)
        for node in effects:
            if node not in self._ready:
                self._compute_operands(node)
                self._emit(node)
        return self._schedule

    def _group(self, loads: list[Node]) -> None:
        """Four neighbouring columns cost little more to load than one."""
        place = loads[0].detail.place
        width = self._reach[place] if place.shift is not None else self._row_of(place).size
        loads.sort(key=lambda load: load.detail.offset)
        count = min(width, 4)
        while loads and count >= 3 and not place.uniform:
            first = min(loads[0].detail.offset, width - count)
            group = list({load.detail: load for load in loads[:4] if load.detail.offset < first + count}.values())
            if len(group) > 1:
                self._loaded_with.update(dict.fromkeys(group, (Access(place, first, count), group)))
            loads = [load for load in loads[:4] if load not in group] + loads[4:]

    def _compute_operands(self, root: Node) -> None:
        ready = self._ready
        pending = [(arg, False) for arg in reversed(root.args)]
        while pending:
            node, has_operands = pending.pop()
            if node in ready:
                continue
            if has_operands:
                emitted = self._emit(node)
                if self._regions and not node.uniform:
                    self._regions[-1][1].extend(emitted)
            else:
                pending.append((node, True))
                pending += [(arg, False) for arg in reversed(node.args) if arg not in ready]

    def _add(self, name: str, node: Node, *operands: Any) -> None:
        (self._schedule.setup if node.uniform else self._schedule.body).append(Step(name, list(operands), node))

    def _result(self, node: Node) -> Value:
        value = self._ready[node] = Value(node.dtype, node.uniform)
        return value

    def _emit(self, node: Node) -> list[Node]:
        """Returns the nodes that are ready as a result."""
        if node in self._loaded_with:
            return self._load_together(node)
        args = [self._ready[arg] for arg in node.args]
        emitter = self._EMITTERS.get(node.op)
        if emitter:
            emitter(self, node, args)
        else:
            dtype = node.args[-1].dtype
            self._add(_typed(node.op, dtype), node, self._result(node), *args)
        return [node]

    def _run(self, access: Access, windows: list[Run]) -> Run:
        """Takes the place's window from the start of `windows`, if it has one."""
        place, offset, count = access
        row = self._row_of(place)
        if place.entry is None and place.shift is None:
            return Run(row.builder, row.slot, row.offset + offset, (count,))
        return Run(row.builder, windows.pop(0).slot, row.offset + offset, (count,))

    def _constant(self, node: Node, args: list[Any]) -> None:
        self._add(f"load_{node.dtype}", node, self._result(node), self._builder.constant(node.detail, node.dtype))

    def _argument(self, node: Node, args: list[Any]) -> None:
        self._add(f"load_{node.dtype}", node, self._result(node), self._scalars(node.dtype)[node.detail])

    def _row_number(self, node: Node, args: list[Any]) -> None:
        self._add("row_number", node, self._result(node))

    def _convert(self, node: Node, args: list[Any]) -> None:
        name = f"{node.dtype}_from_{node.args[0].dtype}"
        self._add(name if name in LANE_INSTRUCTIONS else "move_int64", node, self._result(node), *args)

    def _splitmix(self, node: Node, args: list[Any]) -> None:
        self._add(node.op, node, self._result(node), *args)

    def _locate(self, node: Node, args: list[Any]) -> None:
        place = node.detail
        row = self._row_of(place)
        width = row.offset + (row.size if place.shift is None else self._reach[place])
        self._ready[node] = self._builder.window(row, width)
        self._add("locate", node, self._ready[node], *args)

    def _load(self, node: Node, args: list[Any]) -> None:
        self._add(f"load_{node.detail.place.memory.dtype}", node, self._result(node), self._run(node.detail, args))

    def _load_together(self, node: Node) -> list[Node]:
        access, group = self._loaded_with[node]
        missing = [load for load in group if load not in self._ready]
        results = [Value("float32") for _ in range(access.length)]
        for load in missing:
            self._ready[load] = results[load.detail.offset - access.offset]
        windows = [self._ready[arg] for arg in node.args]
        self._add(f"load{access.length}_float32", node, *results, self._run(access, windows))
        return missing

    def _store(self, node: Node, args: list[Any]) -> None:
        place, _, count = node.detail
        name = f"store{count if count > 1 else ''}_{place.memory.dtype}"
        self._add(name, node, self._run(node.detail, args[count + 1 :]), *args[: count + 1])

    def _row_formula(self, node: Node, args: list[Any]) -> None:
        written, read, formula = node.detail
        numbers = [arg for arg in args if type(arg) is Value]
        windows = args[len(numbers) :]
        target = self._run(written, windows)
        runs = [self._run(access, windows) for access in read]

        def computed(part: RowFormula, into: Run | None = None) -> Any:
            if part[0] in ("run", "number"):
                return (runs if part[0] == "run" else numbers).pop(0)
            operands = list(map(computed, part[1:]))
            result = self._builder.scratch(written.length) if into is None else into
            self._add(part[0], node, result, *operands)
            return result

        if formula[0] == "run":
            self._add("copy", node, target, *runs)
        else:
            computed(formula, target)

    def _noise(self, node: Node, args: list[Any]) -> None:
        self._add(node.op, node, self._run(node.detail.written, args[3:]), *args[:3])

    def _squared_difference(self, node: Node, args: list[Any]) -> None:
        self._add(node.op, node, self._result(node), *[self._run(access, args) for access in node.detail.read])

    def _squared_angles(self, node: Node, args: list[Any]) -> None:
        count = node.detail.read[0].length // 4
        angles = self._builder.scratch(count)
        self._add(node.op, node, angles, *[self._run(access, args) for access in node.detail.read])
        self._add("weighted_sum", node, self._result(node), angles, self._builder.constant([1] * count))

    def _fail(self, node: Node, args: list[Any]) -> None:
        self._add("fail_where", node, *args)

    def _keep(self, node: Node, args: list[Any]) -> None:
        self._add(_typed("move", node.dtype), node, self._result(node), *args)

    def _variable(self, variable: Variable) -> Value:
        return self._variables.setdefault(variable, Value(variable.dtype, lasting=True))

    def _read(self, node: Node, args: list[Any]) -> None:
        self._keep(node, [self._variable(node.detail)])

    def _write(self, node: Node, args: list[Any]) -> None:
        self._add(_typed("move", node.detail.dtype), node, self._variable(node.detail), *args)

    def _begin_region(self, node: Node, args: list[Any]) -> None:
        target = Target()
        self._regions.append((target, []))
        if node.op == "skip":
            self._add("skip_unless_any", node, *args, target)
        else:
            self._add("label", node, target)

    def _end_region(self, node: Node, args: list[Any]) -> None:
        target, computed_inside = self._regions.pop()
        for pure in computed_inside:
            del self._ready[pure]
        self._add("label" if node.op == "end_skip" else "repeat_while_any", node, *args, target)

    _EMITTERS: ClassVar[dict[str, Callable[["Scheduler", Node, list[Any]], None]]] = {
        "constant": _constant,
        "argument": _argument,
        "row_number": _row_number,
        "convert": _convert,
        "splitmix_top_bits": _splitmix,
        "locate": _locate,
        "load": _load,
        "store": _store,
        "row_formula": _row_formula,
        "add_splitmix_noise": _noise,
        "squared_difference": _squared_difference,
        "squared_angles": _squared_angles,
        "squared_asin_angles": _squared_angles,
        "fail": _fail,
        "keep": _keep,
        "read": _read,
        "write": _write,
        "skip": _begin_region,
        "loop": _begin_region,
        "end_skip": _end_region,
        "end_loop": _end_region,
    }


def _typed(op: str, dtype: str) -> str:
    """Unsigned integers use the signed instruction, unless they have their own."""
    name = f"{op}_{dtype}"
    return name if name in LANE_INSTRUCTIONS else f"{op}_int64"


def _reach_of_places(live: set[Node]) -> dict[Place, int]:
    """How many columns after each place are used."""
    reach: dict[Place, int] = collections.defaultdict(int)
    for node in live:
        for place, offset, count in filter(None, (access_written(node), *accesses_read(node))):
            reach[place] = max(reach[place], offset + count)
    return reach


def _simultaneous_loads(effects: list[Node], live: set[Node]) -> Iterator[list[Node]]:
    """Lists of float32 loads from one place, between which its memory does not change."""
    in_order: dict[Place, list[Node]] = collections.defaultdict(list)
    for node in effects:
        if node.op == "load" and node.dtype == "float32":
            in_order[node.detail.place].append(node)
        elif (written := access_written(node)) or node.op in REGION_EDGES:
            for place in [place for place in in_order if written is None or place.memory is written.place.memory]:
                yield in_order.pop(place)
    yield from in_order.values()

    pure: dict[Place, list[Node]] = collections.defaultdict(list)
    for node in live.difference(effects):
        if node.op == "load" and node.dtype == "float32":
            pure[node.detail.place].append(node)
    yield from pure.values()
