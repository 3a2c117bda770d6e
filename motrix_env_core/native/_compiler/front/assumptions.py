"""What a trace took for granted about its arguments, and the check that a later call still agrees."""

from collections.abc import Callable, Iterable, Sequence

from ..._types import Array
from ..dtypes import Known
from ..errors import TraceError
from ..folding import fold
from ..graph import with_operands_first
from ..nodes import Argument, Constant, Node, Number
from ..passes.ranges import ANYTHING, Range

# A trace may assume that a scalar has its present sign, and an ordinary size.
_POSITIVE = Range(2.0**-20, 2.0**20)
_NEGATIVE = -_POSITIVE


class Assumptions:
    """`floats` and `integers` are the scalars of the call that is being traced, by leaf.

    With `specialise`, a trace may assume more about its arguments than it must, where that gives faster code.
    """

    def __init__(self, floats: Array, integers: Array, *, specialise: bool) -> None:
        self.specialise = specialise
        self._floats, self._integers = floats, integers
        self._fixed_integers: dict[int, int] = {}
        self.contents: dict[int, bytes] = {}
        self._equal: dict[tuple[Node, Node], None] = {}
        self._conditions: dict[Node, Known] = {}
        self._ranges: dict[Argument, Range] = {}
        self._examples: dict[Node, Known] = {}
        self._arguments: dict[Node, frozenset[Argument]] = {}

    def fix(self, value: Number) -> Known:
        """The number's value in this call. The program then serves only calls in which it has that value."""
        result = self.example(value)
        if isinstance(value, Argument) and value.dtype == "int64":
            self._fixed_integers[value.leaf] = int(result)
        elif isinstance(value, Node):
            self._conditions[value] = result
        return result

    def example(self, value: Number) -> Known:
        """The same, with no effect on which calls the program serves."""
        if not isinstance(value, Node):
            return value
        if not value.uniform:  # no load is, while a function is traced
            raise TraceError("this number must be known before the envs run, but it is computed from data")
        for node in with_operands_first(value, self._examples):
            self._examples[node] = _value_of(node, self._examples, self._floats, self._integers)
        return self._examples[value]

    def arguments_behind(self, value: Node) -> frozenset[Argument]:
        """The scalar arguments and array lengths that a uniform node is computed from."""
        behind = self._arguments
        for node in with_operands_first(value, behind):
            own = [node] if isinstance(node, Argument) else []
            behind[node] = frozenset(own).union(*[behind[arg] for arg in node.args])
        return behind[value]

    def fixed_integer(self, leaf: int) -> int | None:
        return self._fixed_integers.get(leaf)

    def are_equal(self, a: Number, b: Number) -> bool:
        """If these integers are equal now, the program serves only calls in which they are."""
        if a is b or self.example(a) != self.example(b):
            return a is b
        if isinstance(a, Node) and isinstance(b, Node):
            self._equal[a, b] = None
        else:
            self.fix(a if isinstance(a, Node) else b)
        return True

    def fix_contents(self, leaf: int, array: Array) -> None:
        self.contents[leaf] = array.tobytes()

    def range_of(self, argument: Argument) -> Range:
        return _range_around(float(self.example(argument))) if self.specialise else ANYTHING

    def rely_on(self, argument: Argument) -> None:
        if self.specialise:
            self._ranges[argument] = self.range_of(argument)

    def checker(self) -> Callable[[Sequence[object], Array, Array], bool]:
        """Says whether all this holds for a call's leaves, floats and integers. It keeps nothing of this call's."""
        fixed, contents = self._fixed_integers, self.contents
        conditions = {
            node: known
            for node, known in self._conditions.items()
            if any(argument.leaf not in fixed for argument in self.arguments_behind(node))
        }
        outcomes, expected = evaluator(conditions), list(conditions.values())
        firsts, seconds = (evaluator(side) for side in zip(*self._equal or [(0, 0)], strict=True))
        ranges = [(each.leaf, each.dtype == "float64", bounds) for each, bounds in self._ranges.items()]
        has_equal = bool(self._equal)

        def holds(leaves: Sequence[object], floats: Array, integers: Array) -> bool:
            for leaf, value in fixed.items():
                if integers.item(leaf) != value:
                    return False
            for leaf, is_float, bounds in ranges:
                if _range_around((floats if is_float else integers).item(leaf)) is not bounds:
                    return False
            for leaf, data in contents.items():
                if leaves[leaf].tobytes() != data:  # type: ignore[attr-defined]
                    return False
            if has_equal and firsts(floats, integers) != seconds(floats, integers):
                return False
            return not conditions or outcomes(floats, integers) == expected

        return holds


def _range_around(value: float) -> Range:
    return ANYTHING if not _POSITIVE.low <= abs(value) <= _POSITIVE.high else _POSITIVE if value > 0 else _NEGATIVE


def evaluator(values: Iterable[Number]) -> Callable[[Array, Array], list[Known]]:
    """Computes numbers that come from a call's floats and integers alone. Most calls repeat the one before."""
    wanted = list(values)
    order: dict[Node, None] = {}
    for value in wanted:
        for node in with_operands_first(value, order) if isinstance(value, Node) else ():
            order[node] = None
    needs_floats = any(isinstance(node, Argument) and node.dtype == "float64" for node in order)
    latest: tuple[bytes | None, list[Known]] = None, []

    def evaluate(floats: Array, integers: Array) -> list[Known]:
        nonlocal latest
        given, found = integers.tobytes() + floats.tobytes() if needs_floats else integers.tobytes(), latest
        if found[0] != given:
            known: dict[Node, Known] = {}
            for node in order:
                known[node] = _value_of(node, known, floats, integers)
            found = latest = given, [known[value] if isinstance(value, Node) else value for value in wanted]
        return found[1]

    return evaluate


def _value_of(node: Node, known: dict[Node, Known], floats: Array, integers: Array) -> Known:
    if isinstance(node, Argument):
        value: Known = (floats if node.dtype == "float64" else integers).item(node.leaf)
        return value
    return node.value if isinstance(node, Constant) else fold(node.op, node.dtype, [known[arg] for arg in node.args])
