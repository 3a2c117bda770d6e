"""Recognises the formulas that we have tuned code for, by the structure of a graph and never by a name."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .graph import FLOATS, Access, Node

_SHORTEST_RUN = 8  # numbers; below this, lane instructions are as fast
_COMMUTATIVE = {"add", "multiply", "xor"}

Pattern = str | int | float | tuple[Any, ...]
"""A name stands for any node, the same one each time. A number is that constant. A tuple is (operation, *operands)."""


def _xor_shifted(value: Pattern, bits: int) -> Pattern:
    return "xor", value, ("shift_right", value, bits)


_MIXED_ONCE = ("multiply", _xor_shifted("state", 30), 0xBF58476D1CE4E5B9)
_MIXED_TWICE = ("multiply", _xor_shifted(_MIXED_ONCE, 27), 0x94D049BB133111EB)
_SPLITMIX_TOP_BITS = ("shift_right", _xor_shifted(_MIXED_TWICE, 31), 40)

_SINE = ("sqrt", "sine squared")
_ANGLES: tuple[tuple[str, Pattern], ...] = (
    ("squared_asin_angles", ("multiply", 2, ("asin", ("min", _SINE, 1)))),
    ("squared_asin_angles", ("multiply", 2, ("asin", ("min", ("max", _SINE, 0), 1)))),
    ("squared_angles", ("multiply", 2, ("atan2", _SINE, ("min", ("abs", "cosine"), 1)))),
    ("squared_angles", ("multiply", 2, ("atan2", _SINE, ("min", ("max", ("abs", "cosine"), -1), 1)))),
)


def without_rounding(node: Node) -> Node:
    while node.op == "convert" and node.dtype in FLOATS and node.args[0].dtype in FLOATS:
        node = node.args[0]
    return node


def _match(pattern: Pattern, node: Node, names: dict[str, Node]) -> bool:
    """Adds what the pattern's names stand for to `names`, if it matches."""
    node = without_rounding(node)
    if isinstance(pattern, str):
        return names.setdefault(pattern, node) is node
    if not isinstance(pattern, tuple):
        return node.op == "constant" and bool(node.detail == pattern)
    op, *operands = pattern
    if node.op != op:
        return False
    for args in (node.args, node.args[::-1]) if op in _COMMUTATIVE else (node.args,):
        tried = dict(names)
        if all(_match(operand, arg, tried) for operand, arg in zip(operands, args, strict=True)):
            names.update(tried)
            return True
    return False


def splitmix_state(node: Node) -> Node | None:
    """The state, if the node is the top 24 bits of SplitMix64's output for it."""
    names: dict[str, Node] = {}
    return names["state"] if node.dtype == "uint64" and _match(_SPLITMIX_TOP_BITS, node, names) else None


class RowSum(NamedTuple):
    """Terms of a sum that one row operation gives, from the runs `a` and `b`. `loads` read all their numbers."""

    operation: str
    a: Access
    b: Access
    terms: list[Node]
    loads: list[Node]


def summands(root: Node, is_inner: Callable[[Node], bool]) -> list[Node]:
    """The terms of a sum, from left to right. It opens the additions that `is_inner` accepts."""
    terms, pending = [], list(root.args[::-1])
    while pending:
        node = pending.pop()
        inside = without_rounding(node)
        if inside.op == "add" and is_inner(inside):
            pending += inside.args[::-1]
        else:
            terms.append(node)
    return terms


def row_sums(terms: list[Node]) -> Iterator[RowSum]:
    """The long runs of squared differences and of squared quaternion angles among a sum's terms."""
    groups: dict[tuple[Any, ...], list[RowSum]] = {}
    for term in terms:
        if item := _squared_difference(term) or _squared_angle(term):
            key = item.operation, item.a.place, item.b.place, item.a.offset - item.b.offset
            groups.setdefault(key, []).append(item)
    for items in groups.values():
        items.sort(key=lambda item: item.a.offset)
        # items that follow each other in memory are as far from their place in the list
        for _, run in itertools.groupby(enumerate(items), lambda pair: pair[1].a.offset - pair[0] * pair[1].a.count):
            joined = _joined([item for _, item in run])
            if joined.a.count >= _SHORTEST_RUN:
                yield joined


def _joined(items: list[RowSum]) -> RowSum:
    first = items[0]
    count = first.a.count * len(items)
    terms = [term for item in items for term in item.terms]
    loads = [load for item in items for load in item.loads]
    return RowSum(first.operation, first.a._replace(count=count), first.b._replace(count=count), terms, loads)


def _base_of_square(node: Node) -> Node | None:
    node = without_rounding(node)
    return without_rounding(node.args[0]) if node.op == "multiply" and node.args[0] is node.args[1] else None


def _is_load(node: Node) -> bool:
    return node.op == "load" and node.dtype == "float32"


def _squared_difference(term: Node) -> RowSum | None:
    difference = _base_of_square(term)
    if difference is None or difference.op != "subtract" or not all(map(_is_load, difference.args)):
        return None
    a, b = difference.args
    return RowSum("squared_difference", a.detail, b.detail, [term], [a, b])


def _squared_angle(term: Node) -> RowSum | None:
    angle = _base_of_square(term)
    if angle is None:
        return None
    for operation, pattern in _ANGLES:
        names: dict[str, Node] = {}
        if _match(pattern, angle, names):
            return _angle_between_runs(operation, term, names)
    return None


# A sum of products a[i] * b[j], as the sorted (i, j, sign) of each.
_Products = tuple[tuple[int, int, int], ...]


def _up_to_sign(products: list[tuple[int, int, int]]) -> _Products:
    ordered = sorted(products)
    return tuple((i, j, sign * ordered[0][2]) for i, j, sign in ordered)


def _vector_parts() -> set[frozenset[_Products]]:
    """The vector part of a * conj(b) and of conj(b) * a, for wxyz and for xyzw. All four are equally long."""
    parts = set()
    for (w, *xyz), turn in itertools.product(((0, 1, 2, 3), (3, 0, 1, 2)), (1, -1)):
        cycles = [xyz[first:] + xyz[:first] for first in range(3)]
        parts.add(frozenset(_up_to_sign([(x, w, 1), (w, x, -1), (y, z, turn), (z, y, -turn)]) for x, y, z in cycles))
    return parts


_VECTOR_PARTS = _vector_parts()
_DOT_PRODUCT = tuple((i, i, 1) for i in range(4))


def _angle_between_runs(operation: str, term: Node, names: dict[str, Node]) -> RowSum | None:
    sine_squared = names["sine squared"]
    squares = summands(sine_squared, lambda _: True) if sine_squared.op == "add" else []
    components = [_base_of_square(square) for square in squares]
    if len(components) != 3:
        return None
    if "cosine" in names:
        components.append(names["cosine"])
    sums = [_signed_products(component, 1) for component in components]
    if not all(sums):
        return None

    loads = list({load: None for products in sums for *pair, _ in products for load in pair})
    quaternions = _two_quaternions(loads)
    if quaternions is None:
        return None
    a, b = quaternions
    numbered = []
    for products in sums:
        pairs = [(first, second, sign) if first in a else (second, first, sign) for first, second, sign in products]
        if not all(first in a and second in b for first, second, _ in pairs):
            return None
        numbered.append(_up_to_sign([(a.index(first), b.index(second), sign) for first, second, sign in pairs]))
    if frozenset(numbered[:3]) not in _VECTOR_PARTS or any(cosine != _DOT_PRODUCT for cosine in numbered[3:]):
        return None
    return RowSum(operation, a[0].detail._replace(count=4), b[0].detail._replace(count=4), [term], loads)


def _signed_products(node: Node | None, sign: int, depth: int = 0) -> list[tuple[Node, Node, int]]:
    """A short sum of products of two loads, as (load, load, sign) for each. Empty for anything else."""
    if node is None or depth > 4:
        return []
    if node.op in ("add", "subtract"):
        left = _signed_products(node.args[0], sign, depth + 1)
        right = _signed_products(node.args[1], sign if node.op == "add" else -sign, depth + 1)
        return left + right if left and right else []
    if node.op != "multiply":
        return []
    factors = []
    for factor in node.args:
        sign = -sign if factor.op == "negate" else sign
        factors.append(factor.args[0] if factor.op == "negate" else factor)
    return [(factors[0], factors[1], sign)] if all(map(_is_load, factors)) else []


def _two_quaternions(loads: list[Node]) -> tuple[list[Node], list[Node]] | None:
    """Eight loads as two runs of four."""
    if len(loads) != 8:
        return None
    ordered = sorted(loads, key=_address)
    halves = ordered[:4], ordered[4:]
    for half in halves:
        place, offset, _ = half[0].detail
        if [load.detail for load in half] != [(place, offset + i, 1) for i in range(4)]:
            return None
    return halves


def _address(load: Node) -> tuple[str, list[int], int]:
    """An order that is the same in every process, so that the bits are."""
    place, offset, _ = load.detail
    return place.memory.name, [part.index for part in (place.entry, place.shift) if part is not None], offset
