"""The nodes of a graph.

A node that accesses a located place has that place's `Locate` among its last operands.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from .._program import Failure
from .._types import Array
from .dtypes import ALL_DTYPES, DTYPE_OF_KNOWN, Known
from .memory import Access, Place, Variable
from .ops import CONVERSIONS, SIGNATURES, Op
from .sites import Site

NOTHING, WINDOW = "", "window"
"""The `dtype` of a node without a result, and that of a `Locate`."""
Types: TypeAlias = tuple[Sequence[str], str]
"""Those of a node's operands, without its windows, and that of its result."""


class Node:
    """A formula on its operands, unless it is of a subclass. The graph that takes the node sets its other attributes.

    An `ordered` node happens at its place among the graph's effects. Any other is computed where something needs it.
    A `uniform` node is the same for all envs. `index` says which of two nodes was made first.
    """

    __slots__ = ("args", "dtype", "index", "op", "ordered", "site", "uniform")
    index: int
    ordered: bool
    site: Site
    uniform: bool

    def __init__(self, op: Op, dtype: str, args: tuple["Node", ...] = ()) -> None:
        self.op = op
        self.dtype = dtype
        self.args = args

    def __bool__(self) -> bool:
        raise TypeError("a traced value is not known yet, so it has no truth value")

    def __repr__(self) -> str:
        return f"<{self.op.value} {self.dtype}>"

    def identity(self) -> Hashable:
        """Two unordered nodes have the same value if they have the same identity."""
        return self.op, self.args

    def share_with(self, site: Site) -> None:
        """A node that two functions compute has only the freedom with floats that both give."""
        if not self.site.fastmath <= site.fastmath:
            self.site = self.site._replace(fastmath=self.site.fastmath & site.fastmath)

    def differs_by_env(self) -> bool:
        """Whether it does so even with uniform operands."""
        return False

    def detail(self) -> str:
        """What it has besides its operands, for people to read."""
        return ""

    def types(self) -> Types | None:
        """What they must be. None if the operation cannot take a node like this."""
        signature = SIGNATURES.get(self.op)
        if signature is None or not self.args or (dtype := self.args[-1].dtype) not in signature.dtypes:
            return None
        *operands, result = (dtype if each == "T" else each for each in (*signature.operands, signature.result))
        return operands, result


Number: TypeAlias = Node | Known


class Constant(Node):
    __slots__ = ("value",)

    def __init__(self, value: Known) -> None:
        super().__init__(Op.CONSTANT, DTYPE_OF_KNOWN[type(value)])
        self.value = value

    def identity(self) -> Hashable:
        return constant_identity(self.value)

    def detail(self) -> str:
        return str(self.value)

    def types(self) -> Types:
        return (), DTYPE_OF_KNOWN[type(self.value)]


def constant_identity(value: Known) -> Hashable:
    # -0.0 equals 0.0, and NaN equals nothing
    return DTYPE_OF_KNOWN[type(value)], value if value and value == value else float(value).hex()


class Argument(Node):
    """A number that each call passes. `leaf` is its place among the call's arguments."""

    __slots__ = ("leaf",)

    def __init__(self, dtype: str, leaf: int) -> None:
        super().__init__(Op.ARGUMENT, dtype)
        self.leaf = leaf

    def identity(self) -> Hashable:
        return self.op, self.leaf

    def detail(self) -> str:
        return str(self.leaf)

    def types(self) -> Types | None:
        return ((), self.dtype) if self.dtype in ("int64", "float64") else None


class RowNumber(Node):
    """The variable of the loop over envs."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(Op.ROW_NUMBER, "int64")

    def differs_by_env(self) -> bool:
        return True

    def types(self) -> Types:
        return (), "int64"


class Convert(Node):
    __slots__ = ()

    def __init__(self, value: Node, dtype: str) -> None:
        super().__init__(Op.CONVERT, dtype, (value,))

    def identity(self) -> Hashable:
        return self.op, self.dtype, self.args

    def types(self) -> Types | None:
        source = self.args[0].dtype
        return ((source,), self.dtype) if (source, self.dtype) in CONVERSIONS else None


class Locate(Node):
    """Moves a place to its row and its column."""

    __slots__ = ("place",)

    def __init__(self, place: Place, row: Node, column: Node) -> None:
        super().__init__(Op.LOCATE, WINDOW, (row, column))
        self.place = place

    def identity(self) -> Hashable:
        return self.place, self.args

    def differs_by_env(self) -> bool:
        return not self.place.shared

    def detail(self) -> str:
        return self.place.memory.name

    def types(self) -> Types:
        return ("int64", "int64"), WINDOW


class MemoryNode(Node):
    __slots__ = ("read", "written")

    def __init__(
        self, op: Op, dtype: str, args: tuple[Node, ...], written: tuple[Access, ...], read: tuple[Access, ...]
    ) -> None:
        super().__init__(op, dtype, args)
        self.written = written
        self.read = read

    def accesses(self) -> tuple[Access, ...]:
        return self.written + self.read

    def windows(self) -> tuple[Locate, ...]:
        return tuple(arg for arg in self.args if isinstance(arg, Locate))

    def identity(self) -> Hashable:
        return self.op, self.read, self.args

    def differs_by_env(self) -> bool:
        return True

    def detail(self) -> str:
        return " ".join(map(str, self.accesses()))


class Load(MemoryNode):
    """A reload is known to give its first operand, which was `stored` there."""

    __slots__ = ("access",)

    def __init__(self, access: Access, windows: tuple[Node, ...], stored: Node | None = None) -> None:
        op, args = (Op.LOAD, windows) if stored is None else (Op.RELOAD, (stored, *windows))
        super().__init__(op, access.place.memory.dtype, args, (), (access,))
        self.access = access

    def differs_by_env(self) -> bool:
        return not self.access.place.shared

    def types(self) -> Types:
        dtype = self.access.place.memory.dtype
        return [dtype] * (self.op is Op.RELOAD), dtype


class Store(MemoryNode):
    """Its operands are a mask of the envs that store, and then a value for each column."""

    __slots__ = ("access",)

    def __init__(self, access: Access, args: tuple[Node, ...]) -> None:
        super().__init__(Op.STORE, NOTHING, args, (access,), ())
        self.access = access

    def types(self) -> Types:
        return ["bool", *[self.access.place.memory.dtype] * self.access.length], NOTHING


class Move(MemoryNode):
    """Copies a run, which may overlap its source, for the envs of the mask that is its first operand."""

    __slots__ = ("access",)

    def __init__(self, access: Access, source: Access, args: tuple[Node, ...]) -> None:
        super().__init__(Op.MOVE, NOTHING, args, (access,), (source,))
        self.access = access

    def types(self) -> Types | None:
        return (("bool",), NOTHING) if self.access.place.memory.dtype == self.read[0].place.memory.dtype else None


class Pick(MemoryNode):
    """Copies these `columns` of a run that never changes, for the envs of the mask that is its first operand."""

    __slots__ = ("access", "columns")

    def __init__(self, access: Access, source: Access, columns: Sequence[int], args: tuple[Node, ...]) -> None:
        super().__init__(Op.PICK, NOTHING, args, (access,), (source,))
        self.access, self.columns = access, columns

    def types(self) -> Types | None:
        return (("bool",), NOTHING) if self.access.place.memory.dtype == self.read[0].place.memory.dtype else None


class ArrayNode(MemoryNode):
    """It becomes array operations, and not lane instructions."""

    __slots__ = ()


class RowSum(ArrayNode):
    """The sum of the squared differences of two runs, or of the squared angles between their quaternions."""

    __slots__ = ()

    def __init__(self, op: Op, a: Access, b: Access, windows: tuple[Node, ...]) -> None:
        super().__init__(op, "float32", windows, (), (a, b))

    def types(self) -> Types:
        return (), "float32"


class RowTerm(NamedTuple):
    """An array operation on runs and on other terms. An int stands for the operand of the node at that place."""

    operation: str
    operands: tuple["RowTerm | Access | int", ...]

    def leaves(self) -> Iterator[Access | int]:
        for operand in self.operands:
            yield from operand.leaves() if isinstance(operand, RowTerm) else (operand,)

    def __str__(self) -> str:
        return f"{self.operation}({', '.join(map(str, self.operands))})"


class RowFormula(ArrayNode):
    """Writes a run, for all envs."""

    __slots__ = ("access", "formula")

    def __init__(self, access: Access, formula: RowTerm, args: tuple[Node, ...]) -> None:
        read = tuple(leaf for leaf in formula.leaves() if isinstance(leaf, Access))
        super().__init__(Op.ROW_FORMULA, NOTHING, args, (access,), read)
        self.access = access
        self.formula = formula

    def detail(self) -> str:
        return f"{self.access} = {self.formula}"

    def types(self) -> Types:
        return ["float32" for leaf in self.formula.leaves() if isinstance(leaf, int)], NOTHING


class Call(ArrayNode):
    """An array operation that one of our formulas asks for by name, for all envs. An array is a constant operand."""

    __slots__ = ("operands", "operation")

    def __init__(
        self, operation: str, operands: Sequence[Access | Array], written: Sequence[Access], read: Sequence[Access]
    ) -> None:
        super().__init__(Op.CALL, NOTHING, (), tuple(written), tuple(read))
        self.operation, self.operands = operation, operands

    def detail(self) -> str:
        return f"{self.operation} {super().detail()}"

    def types(self) -> Types:
        return (), NOTHING


class AddNoise(ArrayNode):
    """Adds a draw to each number of a run. Its operands are SplitMix64's state, the amplitude, and 1 to add or 0."""

    __slots__ = ("access",)

    def __init__(self, access: Access, args: tuple[Node, ...]) -> None:
        super().__init__(Op.ADD_SPLITMIX_NOISE, NOTHING, args, (access,), (access,))
        self.access = access

    def types(self) -> Types:
        return ("uint64", "float32", "float32"), NOTHING


class Fail(Node):
    """Stops the run where its first operand is set. The failure's message gets the second.

    With `spares_huge`, it goes on if the second is as large as an index from a diverged float is.
    """

    __slots__ = ("failure", "spares_huge")

    def __init__(self, failure: Failure, when: Node, value: Node, *, spares_huge: bool = False) -> None:
        super().__init__(Op.FAIL, NOTHING, (when, value))
        self.failure, self.spares_huge = failure, spares_huge

    def detail(self) -> str:
        return self.failure.error.__name__

    def types(self) -> Types:
        return ("bool", "int64"), NOTHING


class Keep(Node):
    """A copy of its operand, made here, so that skipping a region also saves the work behind it."""

    __slots__ = ()

    def __init__(self, value: Node) -> None:
        super().__init__(Op.KEEP, value.dtype, (value,))

    def types(self) -> Types | None:
        return ((self.dtype,), self.dtype) if self.dtype in ALL_DTYPES else None


class Read(Node):
    __slots__ = ("variable",)

    def __init__(self, variable: Variable) -> None:
        super().__init__(Op.READ, variable.dtype)
        self.variable = variable

    def detail(self) -> str:
        return self.variable.name

    def types(self) -> Types:
        return (), self.variable.dtype


class Write(Node):
    __slots__ = ("variable",)

    def __init__(self, variable: Variable, value: Node) -> None:
        super().__init__(Op.WRITE, NOTHING, (value,))
        self.variable = variable

    def detail(self) -> str:
        return self.variable.name

    def types(self) -> Types:
        return (self.variable.dtype,), NOTHING


class Edge(Node):
    """The start or the end of a region.

    SKIP goes on after its END_SKIP if its operand is set for no env of the tile. END_LOOP goes back to its LOOP while
    its operand is set for any. At a CUT, another stage of the function begins.
    """

    __slots__ = ()

    def __init__(self, op: Op, *mask: Node) -> None:
        super().__init__(op, NOTHING, mask)

    def types(self) -> Types:
        return ["bool"] * (self.op in (Op.SKIP, Op.END_LOOP)), NOTHING


def dtype_of(value: Number) -> str:
    return value.dtype if isinstance(value, Node) else DTYPE_OF_KNOWN[type(value)]


def known_if_constant(node: Node) -> Number:
    return node.value if isinstance(node, Constant) else node


def is_everywhere(mask: Node) -> bool:
    return isinstance(mask, Constant) and bool(mask.value)
