"""Recognises the formulas that we have tuned code for, by the structure of a graph and never by a name."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..graph import FLOATS, Access, Node

SHORTEST_RUN = 8  # numbers; below this, lane instructions are as fast
_COMMUTATIVE = {"add", "multiply", "xor"}

Pattern = str | int | float | tuple[Any, ...]
"""A name stands for any node, the same one each time. A number is that constant. A tuple is (operation, *operands)."""


# SplitMix64's three rounds from the last to the first, each on the "value" that the round before it gives.
_SPLITMIX_ROUNDS: tuple[Pattern, ...] = (
    ("shift_right", ("xor", "value", ("shift_right", "value", 31)), 40),
    ("multiply", ("xor", "value", ("shift_right", "value", 27)), 0x94D049BB133111EB),
    ("multiply", ("xor", "value", ("shift_right", "value", 30)), 0xBF58476D1CE4E5B9),
)
_DRAW = ("subtract", ("multiply", ("multiply", ("convert", "top bits"), 2.0**-24), 2), 1)
_NOISE_ADDED = ("add", "before", ("multiply", _DRAW, "amplitude"))
_NEXT_STATE = ("add", "previous", 0x9E3779B97F4A7C15)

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
    if node.op != pattern[0]:
        return False
    for args in (node.args, node.args[::-1]) if node.op in _COMMUTATIVE else (node.args,):
        tried = dict(names)
        if all(map(_match, pattern[1:], args, itertools.repeat(tried))):
            names.update(tried)
            return True
    return False


def splitmix_state(node: Node) -> Node | None:
    """The state, if the node is the top 24 bits of SplitMix64's output for it."""
    for pattern in _SPLITMIX_ROUNDS:
        names: dict[str, Node] = {}
        if node.dtype != "uint64" or not _match(pattern, node, names):
            return None
        node = names["value"]
    return node


class AddedNoise(NamedTuple):
    """`before + draw * amplitude`, with the draw in [-1, 1) from SplitMix64's `state`, which follows `previous`."""

    before: Node
    amplitude: Node
    state: Node
    previous: Node


def added_noise(value: Node) -> AddedNoise | None:
    names: dict[str, Node] = {}
    if value.op != "add" or value.dtype != "float32" or not _match(_NOISE_ADDED, value, names):
        return None
    state = splitmix_state(names["top bits"])
    factors = [factor for term in value.args if term.op == "multiply" for factor in term.args]
    amplitudes = [factor for factor in factors if without_rounding(factor) is names["amplitude"]]
    if state is None or not amplitudes or not _match(_NEXT_STATE, state, names):
        return None
    return AddedNoise(names["before"], amplitudes[0], state, names["previous"])


class ArraySum(NamedTuple):
    """Terms of a sum that one array operation gives, from the runs `a` and `b`. `loads` read all their numbers."""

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


def array_sums(terms: list[Node]) -> Iterator[ArraySum]:
    """The long runs of squared differences and of squared quaternion angles among a sum's terms."""
    groups: dict[tuple[Any, ...], list[ArraySum]] = {}
    for term in terms:
        if item := _squared_difference(term) or _squared_angle(term):
            key = item.operation, item.a.place, item.b.place, item.a.offset - item.b.offset
            groups.setdefault(key, []).append(item)
    for items in groups.values():
        items.sort(key=lambda item: item.a.offset)
        # items that follow each other in memory are as far from their place in the list
        for _, run in itertools.groupby(enumerate(items), lambda pair: pair[1].a.offset - pair[0] * pair[1].a.length):
            joined = _joined([item for _, item in run])
            if joined.a.length >= SHORTEST_RUN:
                yield joined


def _joined(items: list[ArraySum]) -> ArraySum:
    first = items[0]
    count = first.a.length * len(items)
    terms = [term for item in items for term in item.terms]
    loads = [load for item in items for load in item.loads]
    return ArraySum(first.operation, first.a._replace(length=count), first.b._replace(length=count), terms, loads)


def _base_of_square(node: Node) -> Node | None:
    node = without_rounding(node)
    return without_rounding(node.args[0]) if node.op == "multiply" and node.args[0] is node.args[1] else None


def _is_load(node: Node) -> bool:
    return node.op == "load" and node.dtype == "float32"


def _squared_difference(term: Node) -> ArraySum | None:
    difference = _base_of_square(term)
    if difference is None or difference.op != "subtract" or not all(map(_is_load, difference.args)):
        return None
    a, b = difference.args
    return ArraySum("squared_difference", a.detail, b.detail, [term], [a, b])


def _squared_angle(term: Node) -> ArraySum | None:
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


def _angle_between_runs(operation: str, term: Node, names: dict[str, Node]) -> ArraySum | None:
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
    return ArraySum(operation, a[0].detail._replace(length=4), b[0].detail._replace(length=4), [term], loads)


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
