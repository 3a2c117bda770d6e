"""One-env terms in C, for `njit` code (cached or not) and for plain Python.

Arrays are packed float32 rows, and quaternions are xyzw. Angles and NaN follow MotrixLab.
"""

from . import _guarded_lanes as _guarded
from . import _lane_calls as _calls
from ._guarded_lanes import Row as _Row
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
    return _checked(_guarded.vector_reward(reference, actual, sigma))


@_inlined
def orientation_reward(reference: _Row, actual: _Row, sigma: float) -> float:
    """exp(-mean squared angle / sigma**2), for (B, 4) or (4,)."""
    return _checked(_guarded.orientation_reward(reference, actual, sigma))


@_inlined
def subset_squared_distance(reference: _Row, actual: _Row, body_ids: _Row) -> float:
    """The squared distances of the int64 `body_ids`, summed."""
    return _checked(_guarded.subset_squared_distance(reference, actual, body_ids))


@_inlined
def height_error(reference: _Row, actual: _Row) -> float:
    """The difference in z between two (3,) positions."""
    return _checked(_guarded.height_error(reference, actual))


@_inlined
def squared_distance(a: _Row, b: _Row) -> float:
    """sum((a - b)**2): the action rate."""
    return _checked(_guarded.squared_distance(a, b))


@_inlined
def weighted_squared_distance(a: _Row, b: _Row, weights: _Row) -> float:
    """sum(weights * (a - b)**2): the pose penalty."""
    return _checked(_guarded.weighted_squared_distance(a, b, weights))


@_inlined
def soft_limit_penalty(position: _Row, lower: _Row, upper: _Row, soft_limit: float, cap: float) -> float:
    """The summed distance beyond the middle `soft_limit` share of each range, at most `cap`."""
    return _checked(_guarded.soft_limit_penalty(position, lower, upper, soft_limit, cap))


@_inlined
def largest_limit_excess(position: _Row, lower: _Row, upper: _Row) -> float:
    """The largest distance outside the limits; infinite if a position is not finite."""
    return _checked(_guarded.largest_limit_excess(position, lower, upper))


@_inlined
def largest_magnitude(values: _Row) -> float:
    """max(abs(values)); infinite if a value is not finite."""
    return _checked(_guarded.largest_magnitude(values))


@_inlined
def contact_count(forces: _Row, threshold: float) -> float:
    """How many forces are longer than `threshold`. Each is the first three numbers of a row."""
    return _checked(_guarded.contact_count(forces, threshold))
