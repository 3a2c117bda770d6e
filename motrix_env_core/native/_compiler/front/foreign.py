"""A call that cannot be traced is left to the host. It cuts the graph in two, and runs between the parts."""

import copy
import math

import numpy as np

from ..errors import TraceError
from ..graph import Graph
from ..memory import Access, Place
from ..nodes import Argument, Edge, Load, Node, Number, Store, dtype_of
from ..ops import Op
from .arrays import Rows, View
from .boundary import Boundary, ForeignCall
from .inputs import OWN_ROW, Input, ListedRow
from .kinds import Value, Variables, is_number
from .state import UNTAKEN


def call_elsewhere(boundary: Boundary, name: str, arguments: list[Value], keywords: Variables) -> Number:
    """Returns what the call gives, as a float64."""
    state = boundary.state
    if state.mask is UNTAKEN:
        return 0.0
    if state.loops_on_data or keywords or not state.in_env_loop:
        raise TraceError(f"{name} cannot be left to the host from here")
    call = ForeignCall(name, [], [])
    writer = _SourceWriter(boundary, call)
    result = _new_column(boundary, "float64")
    call.body.extend(
        [
            f"if {writer.expression(state.mask.value)}:",
            f"    result = {name}({', '.join(map(writer.expression, arguments))})",
            f"    {writer.expression(result)} = result",
        ]
    )
    cut = state.graph.effect(Edge(Op.CUT))
    state.forget()
    state.cuts += 1
    (value,) = result.load()
    boundary.foreign_calls[cut] = call, value
    return value


def _new_column(boundary: Boundary, dtype: str) -> View:
    """A number for each env, which lasts for one call."""
    assert boundary.state.row_count is not None
    rows = boundary.new_output(boundary.state.numbers.extreme(Op.MAX, boundary.state.row_count, 0), (), dtype, False)
    column = rows.part((boundary.state.row_number,))
    assert isinstance(column, View)
    return column


class _SourceWriter:
    def __init__(self, boundary: Boundary, call: ForeignCall) -> None:
        self._boundary, self._call = boundary, call

    def expression(self, value: Value) -> str:
        if isinstance(value, tuple):
            items = "".join(f"{self.expression(item)}, " for item in value)
            return f"{type(value).__name__}({items})" if hasattr(value, "_fields") else f"({items})"
        if isinstance(value, Rows) and value.is_whole:
            return self._parameter(value.storage.position)
        if isinstance(value, View) and isinstance(value.storage, Input) and value.keys is not None:
            indices = "".join(f"[{', '.join(map(_key_source, keys))}]" for keys in value.keys if keys)
            return self._parameter(value.storage.position) + self._row(value) + indices
        if is_number(value):
            return self._number(value)
        if value is None or isinstance(value, str):
            return repr(value)
        raise TraceError(f"an argument of {self._call.name} cannot be passed to the host")

    def _parameter(self, position: int) -> str:
        positions = self._call.positions
        if position not in positions:
            positions.append(position)
        return self._call.parameters[positions.index(position)]

    def _row(self, view: View) -> str:
        if isinstance(view.row, ListedRow):
            return f"[{self._parameter(view.row.ids.position)}[row]]"
        if isinstance(view.row, Node):
            return f"[{self._number(view.row)}]"
        return "[row]" if view.row == OWN_ROW else ""

    def _number(self, value: Number) -> str:
        if not isinstance(value, Node):
            if math.isfinite(value):
                return f"np.{dtype_of(value)}({value.item()!r})" if isinstance(value, np.generic) else repr(value)
        else:
            passed = value.args[0] if value.op is Op.CONVERT else value
            if isinstance(passed, Argument) and passed not in self._boundary.state.lengths:
                return f"np.{value.dtype}({self._parameter(passed.leaf)})"
        column = _new_column(self._boundary, dtype_of(value))
        column.store([value])
        return self.expression(column)


def _key_source(key: Value) -> str:
    if isinstance(key, slice):
        return ":".join(
            "" if bound is None else _key_source(bound) for bound in (key.start, key.stop, key.step)
        ).removesuffix(":")
    if isinstance(key, Node):
        raise TraceError("a view at a computed index cannot be passed to the host")
    return "..." if key is ... else repr(key)


def split_at_cuts(boundary: Boundary) -> list[Graph | ForeignCall]:
    """The graph's parts, and the calls between them. A number that a later part needs goes through an array."""
    whole = boundary.state.graph
    cuts = [node for node in whole.effects if node.op is Op.CUT]
    if not cuts:
        return [whole]
    nodes, effects = list(whole.nodes), list(whole.effects)
    uses, calls = whole.uses(), []
    for call, result in map(boundary.foreign_calls.__getitem__, cuts):
        # A call may give nothing if nothing uses its result. Otherwise the host refuses it, as in its own kernel.
        calls.append(call if result in uses else call._replace(body=call.body[:-1]))
    edges = [-1, *[cut.index for cut in cuts], whole.made]
    stages: list[Graph | ForeignCall] = []
    handed_on: dict[Node, Place] = {}
    for number in reversed(range(len(cuts) + 1)):
        part = _Part(boundary, range(edges[number] + 1, edges[number + 1]), handed_on)
        part.copy(nodes, effects)
        stages[:0] = [*calls[:number][-1:], part.graph]
    return stages


class _Part:
    """Copies the nodes with indices in `own` to a graph of their own."""

    def __init__(self, boundary: Boundary, own: range, handed_on: dict[Node, Place]) -> None:
        self._boundary, self._own, self._handed_on = boundary, own, handed_on
        self.graph = Graph()
        self._copies: dict[Node, Node] = {}

    def copy(self, nodes: list[Node], effects: list[Node]) -> None:
        graph = self.graph
        handed_in = []
        for node in nodes:
            if node.index in self._own:
                first = len(graph.effects)
                self._copy(node)
                handed_in += graph.effects[first : len(graph.effects) - node.ordered]
        graph.effects = handed_in + [self._copies[node] for node in effects if node.index in self._own]
        for node, place in self._handed_on.items():
            if node.index in self._own:
                graph.effect(Store(Access(place, 0), (graph.node(True), self._copies[node])))

    def _copy(self, node: Node) -> Node:
        if node not in self._copies:
            if node.index in self._own or node.uniform or node.op in (Op.ROW_NUMBER, Op.LOCATE):
                twin = copy.copy(node)
                twin.args, self.graph.site = tuple(map(self._copy, node.args)), node.site
                self._copies[node] = self.graph.effect(twin) if node.ordered else self.graph.pure(twin)
            else:
                if node not in self._handed_on:
                    self._handed_on[node] = _new_column(self._boundary, node.dtype).position().place
                self._copies[node] = self.graph.effect(Load(Access(self._handed_on[node], 0), ()))
        return self._copies[node]
