"""The work of one env as a graph of operations on single numbers.

A pure node has no place in the program: it is computed where something needs it. The effects, such as loads and
stores, are also listed in the order in which they happen.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from .._program import Failure as Failure
from .folding import DTYPES, Known, as_type, fold

FLOATS = ("float32", "float64")
REGION_EDGES = {"skip", "end_skip", "loop", "end_loop"}
SourceLine = tuple[str, int]
"""A file's name, and the number of a line in it."""


class Node:
    """`detail` is what the operation needs besides its operands. A `uniform` node is the same for all envs.

    Most operations have the name of a lane instruction, without its type. The others are:

    constant    `detail` is the number.
    argument    A number that each call passes. `detail` is its place among the call's scalars.
    load        `detail` is an Access. It has an operand if the number is known to be what was stored there.
    store       `detail` is an Access. Its operands are the mask and the value.
    fail        Stops the run where its first operand is set. `detail` is a Failure, which gets the second.
    skip        Goes on after the matching `end_skip` if its operand is set for no env.
    keep        A copy of its operand, made here, so that skipping also saves the work behind it.
    loop        `end_loop` goes back here while its operand is set for any env.
    read, write `detail` is a Variable.
    """

    __slots__ = ("args", "detail", "dtype", "index", "op", "source", "uniform")

    def __init__(
        self, op: str, dtype: str, args: tuple["Node", ...], detail: Any, uniform: bool, graph: "Graph"
    ) -> None:
        self.op = op
        self.dtype = dtype
        self.args = args
        self.detail = detail
        self.uniform = uniform
        self.index = len(graph.nodes)
        self.source = graph.source
        graph.nodes.append(self)

    def __bool__(self) -> bool:
        raise TypeError("a traced value is not known yet, so it has no truth value")

    def __repr__(self) -> str:
        return f"<{self.op} {self.dtype}>"


Number: TypeAlias = Node | Known


@dataclass(eq=False)
class Memory:
    """An array, or a `local` one that each env has for itself. `width` is the count of numbers in a row."""

    name: str
    dtype: str
    width: int
    local: bool = False


@dataclass(eq=False)
class Place:
    """Where an env's accesses to a memory start.

    `entry` chooses the row of a table, and `shift` is a computed number of columns. Either may be None. A `shared`
    place starts from the same row for every env, unless `entry` says otherwise.
    """

    memory: Memory
    entry: Node | None
    shift: Node | None
    shared: bool

    @property
    def uniform(self) -> bool:
        return self.shared and all(part is None or part.uniform for part in (self.entry, self.shift))


class Access(NamedTuple):
    """`length` numbers, from `offset` columns after a place on."""

    place: Place
    offset: int
    length: int = 1


class RowWork(NamedTuple):
    """The runs that an array operation writes and reads. Its node's operands are its numbers, and then its windows."""

    written: Access | None
    read: tuple[Access, ...]
    formula: Any = None


def access_written(node: Node) -> Access | None:
    return node.detail.written if type(node.detail) is RowWork else node.detail if node.op == "store" else None


def accesses_read(node: Node) -> tuple[Access, ...]:
    return node.detail.read if type(node.detail) is RowWork else (node.detail,) if node.op == "load" else ()


@dataclass(eq=False)
class Variable:
    """A number that goes from one turn of a loop to the next."""

    dtype: str


def dtype_of(value: Number) -> str:
    return value.dtype if isinstance(value, Node) else DTYPES[type(value)]


def register_dtype(dtype: str) -> str:
    """The type that numbers of an array's dtype are computed in."""
    if dtype.startswith("int"):
        return "int64"
    return "uint64" if dtype.startswith("uint") else dtype


class Graph:
    """`nodes` has each node after its operands. New nodes get `source` as their line."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.effects: list[Node] = []
        self.source: SourceLine = ("", 0)
        self._existing: dict[tuple[Any, ...], Node] = {}

    def node(self, value: Number) -> Node:
        if isinstance(value, Node):
            return value
        # -0.0 equals 0.0, and NaN equals nothing
        key = (type(value), value) if value and value == value else (type(value), math.copysign(1, value), not value)
        found = self._existing.get(key)
        if found is None:
            found = self._existing[key] = Node("constant", DTYPES[type(value)], (), value, True, self)
        return found

    def pure(self, op: str, dtype: str, args: tuple[Node, ...] = (), detail: Any = None, *, uniform: bool) -> Node:
        """The one node of the graph with these parts."""
        key = (op, dtype, args, detail)
        found = self._existing.get(key)
        if found is None:
            found = self._existing[key] = Node(op, dtype, args, detail, uniform, self)
        return found

    def apply(self, op: str, dtype: str, *operands: Number) -> Number:
        """`dtype` is the result's. If all the operands are known, so is the result."""
        known = uniform = True
        for operand in operands:
            if isinstance(operand, Node):
                known = False
                uniform = uniform and operand.uniform
        if known:
            return fold(op, dtype, operands)
        return self.pure(op, dtype, tuple(map(self.node, operands)), uniform=uniform)

    def effect(self, op: str, dtype: str = "", operands: tuple[Number, ...] = (), detail: Any = None) -> Node:
        node = Node(op, dtype, tuple(map(self.node, operands)), detail, False, self)
        self.effects.append(node)
        return node

    def convert(self, value: Number, dtype: str) -> Number:
        source = dtype_of(value)
        if source == dtype:
            return value
        if not isinstance(value, Node):
            return as_type(value, dtype)
        if source == "bool":
            return self.select(value, as_type(1, dtype), as_type(0, dtype))
        if dtype == "bool":
            return self.negation(self.apply("equal", "bool", value, as_type(0, source)))
        if source == "float32" and dtype not in FLOATS:
            value = self.convert(value, "float64")
        elif (source, dtype) == ("float64", "float32") and value.op == "convert" and value.args[0].dtype == dtype:
            return value.args[0]
        return self.apply("convert", dtype, value)

    def select(self, condition: Number, yes: Number, no: Number) -> Number:
        """`yes` and `no` have the same type."""
        if not isinstance(condition, Node):
            return yes if condition else no
        if self.node(yes) is self.node(no):
            return yes
        if no is False or no is condition:
            return self.conjunction(condition, yes)
        if yes is True or yes is condition:
            return self.disjunction(condition, no)
        if condition.op == "not":
            return self.select(condition.args[0], no, yes)
        return self.apply("select", dtype_of(yes), condition, yes, no)

    def negation(self, truth: Number) -> Number:
        if isinstance(truth, Node) and truth.op == "not":
            return truth.args[0]
        return self.apply("not", "bool", truth)

    def conjunction(self, a: Number, b: Number) -> Number:
        if a is True or b is False or a is b:
            return b
        return a if b is True or a is False else self.apply("and", "bool", a, b)

    def all_of(self, flags: Iterable[Number]) -> Number:
        result: Number = True
        for flag in flags:
            result = self.conjunction(result, flag)
        return result

    def any_of(self, flags: Iterable[Number]) -> Number:
        result: Number = False
        for flag in flags:
            result = self.disjunction(result, flag)
        return result

    def disjunction(self, a: Number, b: Number) -> Number:
        if a is False or b is True or a is b:
            return b
        return a if b is False or a is True else self.apply("or", "bool", a, b)
