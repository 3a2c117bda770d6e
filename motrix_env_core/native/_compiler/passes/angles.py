"""Recognises the squared angle between two quaternions in memory, in the forms that people write it."""

import itertools
from typing import NamedTuple, TypeAlias

from ..nodes import Load, Node
from ..ops import Op
from .matching import Pattern, base_of_square, match, without_rounding

_SINE: Pattern = (Op.SQRT, (Op.ADD, (Op.ADD, "x", "y"), "z"))
_COSINE: Pattern = (Op.ABS, "cosine")
_ANGLES: tuple[tuple[Op, Pattern], ...] = (
    (Op.SQUARED_ASIN_ANGLES, (Op.MULTIPLY, 2, (Op.ASIN, (Op.MIN, _SINE, 1)))),
    (Op.SQUARED_ASIN_ANGLES, (Op.MULTIPLY, 2, (Op.ASIN, (Op.MIN, (Op.MAX, _SINE, 0), 1)))),
    (Op.SQUARED_ANGLES, (Op.MULTIPLY, 2, (Op.ATAN2, _SINE, (Op.MIN, _COSINE, 1)))),
    (Op.SQUARED_ANGLES, (Op.MULTIPLY, 2, (Op.ATAN2, _SINE, (Op.MIN, (Op.MAX, _COSINE, -1), 1)))),
)
_DEEPEST_SUM = 4

# A sum of products a[i] * b[j], as the sorted (i, j, sign) of each.
_Products: TypeAlias = tuple[tuple[int, int, int], ...]


class Pair(NamedTuple):
    """A term of a sum that `op` computes from two short runs, with a load of each of their numbers."""

    op: Op
    a: list[Load]
    b: list[Load]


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


def squared_angle(term: Node) -> Pair | None:
    angle = base_of_square(term)
    if angle is None or angle.op is not Op.MULTIPLY:
        return None
    for op, pattern in _ANGLES:
        if names := match(pattern, angle, without_rounding):
            components = [base_of_square(names[axis]) for axis in "xyz"]
            return _between_runs(op, [*components, names["cosine"]] if "cosine" in names else components)
    return None


def _between_runs(op: Op, components: list[Node | None]) -> Pair | None:
    sums = [_signed_products(component, 1) for component in components]
    quaternions = _two_quaternions({load for products in sums for product in products for load in product[:2]})
    if not all(sums) or quaternions is None:
        return None
    a, b = quaternions
    numbered = []
    for products in sums:
        pairs = [(first, second, sign) if first in a else (second, first, sign) for first, second, sign in products]
        if not all(first in a and second in b for first, second, _ in pairs):
            return None
        numbered.append(_up_to_sign([(a.index(first), b.index(second), sign) for first, second, sign in pairs]))
    is_angle = frozenset(numbered[:3]) in _VECTOR_PARTS and all(cosine == _DOT_PRODUCT for cosine in numbered[3:])
    return Pair(op, a, b) if is_angle else None


def _signed_products(node: Node | None, sign: int, depth: int = 0) -> list[tuple[Load, Load, int]]:
    """A short float32 sum of products of two loads, as (load, load, sign) for each. Empty for anything else."""
    if node is None or node.dtype != "float32" or depth > _DEEPEST_SUM:
        return []
    if node.op in (Op.ADD, Op.SUBTRACT):
        left = _signed_products(node.args[0], sign, depth + 1)
        right = _signed_products(node.args[1], sign if node.op is Op.ADD else -sign, depth + 1)
        return left + right if left and right else []
    if node.op is not Op.MULTIPLY:
        return []
    first, second = (factor.args[0] if factor.op is Op.NEGATE else factor for factor in node.args)
    sign *= (-1) ** sum(factor.op is Op.NEGATE for factor in node.args)
    return [(first, second, sign)] if isinstance(first, Load) and isinstance(second, Load) else []


def _two_quaternions(loads: set[Load]) -> tuple[list[Load], list[Load]] | None:
    """Eight loads as two runs of four."""
    if len(loads) != 8:
        return None
    ordered = sorted(loads, key=_address)
    halves = ordered[:4], ordered[4:]
    for half in halves:
        place, offset, _ = half[0].access
        if [load.access for load in half] != [(place, offset + i, 1) for i in range(4)]:
            return None
    return halves


def _address(load: Load) -> tuple[str, list[int], int, int]:
    """An order that is the same in every process, so that the bits are."""
    return load.access.place.memory.name, [window.index for window in load.windows()], load.access.offset, load.index
