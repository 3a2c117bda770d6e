"""What a trace took for granted about its arguments, and the check that a later call still agrees."""

from collections.abc import Sequence
from typing import Any

from ..._types import Array
from ..errors import TraceError
from ..folding import Known, fold
from ..graph import Node, Number


class Assumptions:
    """`floats` and `integers` are the scalars of the call that is being traced, by leaf."""

    def __init__(self, floats: Array, integers: Array) -> None:
        self._floats, self._integers = floats, integers
        self._fixed_integers: dict[int, int] = {}
        self._fixed_contents: dict[int, bytes] = {}
        self._equal_integers: list[int] = []
        self._conditions: dict[Node, Known] = {}

    def fix(self, value: Number) -> Known:
        """The number's value in this call. The program then serves only calls in which it has that value."""
        if not isinstance(value, Node):
            return value
        leaves = arguments_behind(value)
        if leaves is None:
            raise TraceError("this number must be known before the envs run, but it is computed from data")
        result = self.example(value)
        if value.op == "argument" and value.dtype == "int64":
            self._fixed_integers[value.detail] = int(result)
            self._conditions = {node: known for node, known in self._conditions.items() if self._may_vary(node)}
        elif self._may_vary(value):
            self._conditions[value] = result
        return result

    def example(self, value: Number) -> Known:
        """The same, with no effect on which calls the program serves."""
        return evaluate(value, self._floats, self._integers)

    def fixed_integer(self, leaf: int) -> int | None:
        return self._fixed_integers.get(leaf)

    def fix_equal(self, values: Sequence[Number]) -> None:
        """These integers are equal now, and the program serves only calls in which they are."""
        leaves = {value: value.detail for value in values if isinstance(value, Node) and value.op == "argument"}
        self._equal_integers = list(leaves.values())
        if len(leaves) < len(set(values)):
            for value in values:
                self.fix(value)

    def fix_contents(self, leaf: int, array: Array) -> None:
        self._fixed_contents[leaf] = array.tobytes()

    def _may_vary(self, node: Node) -> bool:
        return not all(leaf.detail in self._fixed_integers for leaf in arguments_behind(node) or ())

    def hold_for(self, leaves: Sequence[Any], floats: Array, integers: Array) -> bool:
        for leaf, expected in self._fixed_integers.items():
            if integers[leaf] != expected:
                return False
        for leaf, contents in self._fixed_contents.items():
            if leaves[leaf].tobytes() != contents:
                return False
        if self._equal_integers and len(set(map(integers.item, self._equal_integers))) > 1:
            return False
        conditions = self._conditions.items()
        return not conditions or all(evaluate(node, floats, integers) == known for node, known in conditions)


def arguments_behind(root: Node) -> list[Node] | None:
    """The scalar arguments and array lengths that a node is computed from. None if it needs anything else."""
    found: list[Node] = []
    seen: set[Node] = set()
    pending = [root]
    while pending:
        node = pending.pop()
        if not node.uniform:  # no load is, while a function is traced
            return None
        if node not in seen:
            seen.add(node)
            pending += node.args
            found += [node] if node.op == "argument" else []
    return found


def evaluate(value: Number, floats: Array, integers: Array) -> Known:
    """A number that is computed from a call's scalars alone."""
    if not isinstance(value, Node):
        return value
    if value.op == "argument":
        return (floats if value.dtype == "float64" else integers).item(value.detail)  # type: ignore[no-any-return]
    if value.op == "constant":
        return value.detail  # type: ignore[no-any-return]
    return fold(value.op, value.dtype, tuple(evaluate(arg, floats, integers) for arg in value.args))
