"""Recognises a formula by the structure of a graph, and never by a name."""

from collections.abc import Callable
from typing import TypeAlias

from ..dtypes import FLOATS
from ..nodes import Constant, Convert, Node
from ..ops import Op

SHORTEST_RUN = 8  # numbers; below this, lane instructions are as fast as an array operation
_COMMUTATIVE = frozenset({Op.ADD, Op.MULTIPLY, Op.XOR})

Pattern: TypeAlias = "str | int | float | tuple[Op, Pattern] | tuple[Op, Pattern, Pattern]"
"""A name stands for any node, the same one each time. A number is that constant."""


def without_rounding(node: Node) -> Node:
    while isinstance(node, Convert) and node.dtype in FLOATS and node.args[0].dtype in FLOATS:
        node = node.args[0]
    return node


def _itself(node: Node) -> Node:
    return node


def match(pattern: Pattern, node: Node, seen_as: Callable[[Node], Node] = _itself) -> dict[str, Node] | None:
    """What the pattern's names stand for. Each node is matched as what `seen_as` gives for it."""
    return _match(pattern, node, seen_as, {})


def _match(
    pattern: Pattern, node: Node, seen_as: Callable[[Node], Node], names: dict[str, Node]
) -> dict[str, Node] | None:
    node = seen_as(node)
    if isinstance(pattern, str):
        return {**names, pattern: node} if names.get(pattern, node) is node else None
    if not isinstance(pattern, tuple):
        return names if isinstance(node, Constant) and node.value == pattern else None
    if node.op is not pattern[0]:
        return None
    for args in (node.args, node.args[::-1]) if node.op in _COMMUTATIVE else (node.args,):
        found: dict[str, Node] | None = names
        for part, arg in zip(pattern[1:], args, strict=True):
            found = None if found is None else _match(part, arg, seen_as, found)
        if found is not None:
            return found
    return None


def base_of_square(node: Node) -> Node | None:
    node = without_rounding(node)
    return without_rounding(node.args[0]) if node.op is Op.MULTIPLY and node.args[0] is node.args[1] else None
