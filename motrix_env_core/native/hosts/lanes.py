"""One-env terms in C, for `njit` code (cached or not) and for plain Python.

Arrays are packed float32 rows, and quaternions are xyzw. Angles and NaN follow MotrixLab.
"""

from . import _lane_calls as _calls
from ._lane_calls import Row as _Row
from ._lane_calls import inlined as _inlined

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

_vector_reward = _calls.c_lane("vector_reward")
_orientation_reward = _calls.c_lane("orientation_reward")
_subset_squared_distance = _calls.c_lane("subset_squared_distance")
_squared_distance = _calls.c_lane("squared_distance")
_weighted_squared_distance = _calls.c_lane("weighted_squared_distance")
_soft_limit_penalty = _calls.c_lane("soft_limit_penalty")
_contact_count = _calls.c_lane("contact_count")
_height_error = _calls.c_lane("height_error")
_largest_limit_excess = _calls.c_lane("largest_limit_excess")
_largest_magnitude = _calls.c_lane("largest_magnitude")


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
        raise ValueError("a lane takes packed rows: use np.ascontiguousarray")
    raise RuntimeError("this function was cached with another release of motrix-native: delete its Numba cache")


@_inlined
def vector_reward(reference: _Row, actual: _Row, sigma: float) -> float:
    """exp(-mean squared distance / sigma**2), for (B, 3) or (3,)."""
    return _checked(_vector_reward(_unless_bodies(reference, actual, 3), reference, actual, actual.size // 3, sigma))


@_inlined
def orientation_reward(reference: _Row, actual: _Row, sigma: float) -> float:
    """exp(-mean squared angle / sigma**2), for (B, 4) or (4,)."""
    fault = _unless_bodies(reference, actual, 4)
    return _checked(_orientation_reward(fault, reference, actual, actual.size // 4, sigma))


@_inlined
def subset_squared_distance(reference: _Row, actual: _Row, body_ids: _Row) -> float:
    """The squared distances of the int64 `body_ids`, summed."""
    fault = _unless_bodies(reference, actual, 3)
    value, fault = _subset_squared_distance(fault, reference, actual, actual.size // 3, body_ids, body_ids.size)
    return _checked((value, fault + _calls.BAD_BODY_ID * (value < 0)))


@_inlined
def height_error(reference: _Row, actual: _Row) -> float:
    """The difference in z between two (3,) positions."""
    return _checked(_height_error(_unless_sized(3, reference, actual), reference, actual))


@_inlined
def squared_distance(a: _Row, b: _Row) -> float:
    """sum((a - b)**2): the action rate."""
    return _checked(_squared_distance(_unless_sized(a.size, a, b), a, b, a.size))


@_inlined
def weighted_squared_distance(a: _Row, b: _Row, weights: _Row) -> float:
    """sum(weights * (a - b)**2): the pose penalty."""
    return _checked(_weighted_squared_distance(_unless_sized(a.size, b, weights), a, b, weights, a.size))


@_inlined
def soft_limit_penalty(position: _Row, lower: _Row, upper: _Row, soft_limit: float, cap: float) -> float:
    """The summed distance beyond the middle `soft_limit` share of each range, at most `cap`."""
    fault = _unless_sized(position.size, lower, upper)
    return _checked(_soft_limit_penalty(fault, position, lower, upper, position.size, soft_limit, cap))


@_inlined
def largest_limit_excess(position: _Row, lower: _Row, upper: _Row) -> float:
    """The largest distance outside the limits; infinite if a position is not finite."""
    fault = _unless_sized(position.size, lower, upper)
    return _checked(_largest_limit_excess(fault, position, lower, upper, position.size))


@_inlined
def largest_magnitude(values: _Row) -> float:
    """max(abs(values)); infinite if a value is not finite."""
    return _checked(_largest_magnitude(0, values, values.size))


@_inlined
def contact_count(forces: _Row, threshold: float) -> float:
    """How many forces are longer than `threshold`. Each is the first three numbers of a row."""
    count, width = forces.shape
    return _checked(_contact_count(_calls.BAD_SHAPE * (width < 3), forces, count, width, threshold))
