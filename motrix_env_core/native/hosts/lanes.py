"""One-env terms in C, for `njit` code (cached or not) and for plain Python.

Each takes one env's arrays, C-contiguous and float32, and returns a float computed in float32. Quaternions are xyzw.
Angles and NaN follow MotrixLab. A wrong shape or layout raises ValueError, and a wrong dtype TypeError, or Numba's
TypingError in compiled code. A function cached with another release raises RuntimeError: delete its Numba cache.
"""

from . import _entry_points as _calls
from ._entry_points import Row as _Row
from ._entry_points import inlined as _inlined

__all__ = [
    "contact_count",
    "height_error",
    "largest_limit_excess",
    "largest_magnitude",
    "orientation_reward",
    "soft_limit_penalty",
    "squared_distance",
    "subset_squared_distance",
    "vector_reward",
    "weighted_squared_distance",
]

_vector_reward = _calls.c_function("vector_reward")
_orientation_reward = _calls.c_function("orientation_reward")
_subset_squared_distance = _calls.c_function("subset_squared_distance")
_squared_distance = _calls.c_function("squared_distance")
_weighted_squared_distance = _calls.c_function("weighted_squared_distance")
_soft_limit_penalty = _calls.c_function("soft_limit_penalty")
_contact_count = _calls.c_function("contact_count")
_height_error = _calls.c_function("height_error")
_largest_limit_excess = _calls.c_function("largest_limit_excess")
_largest_magnitude = _calls.c_function("largest_magnitude")


@_inlined
def _unless_bodies(a: _Row, b: _Row, width: int) -> int:
    return _calls.BAD_SHAPE * bool((a.size != b.size) | (a.shape[-1] != width) | (b.shape[-1] != width))


@_inlined
def _unless_sized(size: int, a: _Row, b: _Row) -> int:
    return _calls.BAD_SHAPE * ((a.size != size) | (b.size != size))


@_inlined
def _checked(result: _calls.Result) -> float:
    value, fault = result
    if fault == 0:
        return value
    if fault == _calls.BAD_SHAPE:
        raise ValueError("expected arrays of one shape, with 3 numbers to a vector and 4 to a quaternion")
    if fault == _calls.BAD_BODY_ID:
        raise IndexError("body_ids: an id is out of range")
    if fault == _calls.NOT_PACKED:
        raise ValueError("expected packed rows: use np.ascontiguousarray")
    raise RuntimeError("this function was cached with another release of motrix-native: delete its Numba cache")


@_inlined
def vector_reward(reference: _Row, actual: _Row, sigma: float) -> float:
    """exp(-mean squared distance / sigma**2) between two sets of positions or velocities.

    Both are C-contiguous float32, of shape (bodies, 3) or (3,).
    """
    return _checked(_vector_reward(_unless_bodies(reference, actual, 3), reference, actual, actual.size // 3, sigma))


@_inlined
def orientation_reward(reference: _Row, actual: _Row, sigma: float) -> float:
    """exp(-mean squared angle / sigma**2) between two sets of xyzw quaternions.

    Both are C-contiguous float32, of shape (bodies, 4) or (4,). They are not normalised. The angle, in radians, is
    MotrixLab's: 2 asin(min(|r.xyz|, 1)), where r is the rotation from one to the other.
    """
    fault = _unless_bodies(reference, actual, 4)
    return _checked(_orientation_reward(fault, reference, actual, actual.size // 4, sigma))


@_inlined
def subset_squared_distance(reference: _Row, actual: _Row, body_ids: _Row) -> float:
    """The squared distances between some bodies' vectors, summed.

    `reference` and `actual` are C-contiguous float32 (bodies, 3), and `body_ids` is C-contiguous int64 (selected,).
    An id may be negative, and counts each time that it is repeated. One out of range raises IndexError.
    """
    fault = _unless_bodies(reference, actual, 3)
    value, fault = _subset_squared_distance(fault, reference, actual, actual.size // 3, body_ids, body_ids.size)
    return _checked((value, fault + _calls.BAD_BODY_ID * (value < 0)))


@_inlined
def height_error(reference: _Row, actual: _Row) -> float:
    """The absolute difference in z between two positions, each C-contiguous float32 (3,)."""
    return _checked(_height_error(_unless_sized(3, reference, actual), reference, actual))


@_inlined
def squared_distance(a: _Row, b: _Row) -> float:
    """sum((a - b)**2), such as the action rate. Both are C-contiguous float32 (n,)."""
    return _checked(_squared_distance(_unless_sized(a.size, a, b), a, b, a.size))


@_inlined
def weighted_squared_distance(a: _Row, b: _Row, weights: _Row) -> float:
    """sum(weights * (a - b)**2), such as a pose penalty. All three are C-contiguous float32 (n,)."""
    return _checked(_weighted_squared_distance(_unless_sized(a.size, b, weights), a, b, weights, a.size))


@_inlined
def soft_limit_penalty(position: _Row, lower: _Row, upper: _Row, soft_limit: float, cap: float) -> float:
    """The joints' summed distance beyond the middle `soft_limit` share of their ranges, at most `cap`.

    `position` and the ranges' ends, `lower` and `upper`, are C-contiguous float32 (joints,).
    """
    fault = _unless_sized(position.size, lower, upper)
    return _checked(_soft_limit_penalty(fault, position, lower, upper, position.size, soft_limit, cap))


@_inlined
def largest_limit_excess(position: _Row, lower: _Row, upper: _Row) -> float:
    """The largest distance of a joint outside its range: 0 if none is, and infinite if a position is not finite.

    `position` and the ranges' ends, `lower` and `upper`, are C-contiguous float32 (joints,).
    """
    fault = _unless_sized(position.size, lower, upper)
    return _checked(_largest_limit_excess(fault, position, lower, upper, position.size))


@_inlined
def largest_magnitude(values: _Row) -> float:
    """max(abs(values)) of a C-contiguous float32 array of any shape; infinite if a value is not finite."""
    return _checked(_largest_magnitude(0, values, values.size))


@_inlined
def contact_count(forces: _Row, threshold: float) -> float:
    """How many forces are longer than `threshold`.

    `forces` is C-contiguous float32 (links, width), with a width of 3 or more. A force is a row's first three numbers.
    """
    count, width = forces.shape
    return _checked(_contact_count(_calls.BAD_SHAPE * (width < 3), forces, count, width, threshold))
