"""One-env terms in C, for `njit` code (cached or not) and for plain Python.

Arrays are packed float32 rows, and quaternions are xyzw. Angles and NaN follow MotrixLab.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import register_jitable
from numpy.typing import NDArray

from ._lane_calls import c_lane

__all__ = [
    "contact_count",
    "height_error",
    "largest_height_error",
    "largest_limit_excess",
    "largest_magnitude",
    "orientation_reward",
    "soft_limit_penalty",
    "squared_distance",
    "subset_squared_distance",
    "tilt_error",
    "vector_reward",
    "weighted_squared_distance",
]

_Row = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _lane(function: _Function) -> _Function:
    # without reference counting, which would cost more than the C call
    register_jitable(_nrt=False, forceinline=True)(function)
    return function


_vector_reward = c_lane("vector_reward")
_orientation_reward = c_lane("orientation_reward")
_subset_squared_distance = c_lane("subset_squared_distance")
_squared_distance = c_lane("squared_distance")
_weighted_squared_distance = c_lane("weighted_squared_distance")
_soft_limit_penalty = c_lane("soft_limit_penalty")
_contact_count = c_lane("contact_count")
_height_error = c_lane("height_error")
_tilt_error = c_lane("tilt_error")
_largest_height_error = c_lane("largest_height_error")
_largest_limit_excess = c_lane("largest_limit_excess")
_largest_magnitude = c_lane("largest_magnitude")


@_lane
def _bodies(reference: _Row, actual: _Row, width: int) -> int:
    if reference.size != actual.size or reference.shape[-1] != width or actual.shape[-1] != width:
        raise ValueError("expected two arrays of one shape: (bodies, 3) for vectors, (bodies, 4) for quaternions")
    return reference.size // width


@_lane
def _joints(a: _Row, b: _Row, c: _Row) -> int:
    if a.size != b.size or a.size != c.size:
        raise ValueError("expected arrays of one length")
    return a.size


@_lane
def _of_valid_ids(result: float) -> float:
    if result < 0:
        raise IndexError("body_ids: an id is out of range")
    return result


@_lane
def vector_reward(reference: _Row, actual: _Row, sigma: float) -> float:
    """exp(-mean squared distance / sigma**2), for (B, 3) or (3,)."""
    return _vector_reward(reference, actual, _bodies(reference, actual, 3), sigma)


@_lane
def orientation_reward(reference: _Row, actual: _Row, sigma: float) -> float:
    """exp(-mean squared angle / sigma**2), for (B, 4) or (4,)."""
    return _orientation_reward(reference, actual, _bodies(reference, actual, 4), sigma)


@_lane
def subset_squared_distance(reference: _Row, actual: _Row, body_ids: _Row) -> float:
    """The squared distances of the int64 `body_ids`, summed."""
    return _of_valid_ids(
        _subset_squared_distance(reference, actual, _bodies(reference, actual, 3), body_ids, body_ids.size)
    )


@_lane
def largest_height_error(reference: _Row, actual: _Row, body_ids: _Row) -> float:
    """The largest difference in z among `body_ids`. NaN is skipped."""
    return _of_valid_ids(
        _largest_height_error(reference, actual, _bodies(reference, actual, 3), body_ids, body_ids.size)
    )


@_lane
def height_error(reference: _Row, actual: _Row) -> float:
    """The difference in z between two (3,) positions."""
    if _bodies(reference, actual, 3) != 1:
        raise ValueError("expected two positions")
    return _height_error(reference, actual)


@_lane
def tilt_error(reference: _Row, actual: _Row) -> float:
    """The difference in the vertical component of gravity between two (4,) orientations."""
    if _bodies(reference, actual, 4) != 1:
        raise ValueError("expected two quaternions")
    return _tilt_error(reference, actual)


@_lane
def squared_distance(a: _Row, b: _Row) -> float:
    """sum((a - b)**2): the action rate."""
    return _squared_distance(a, b, _joints(a, b, b))


@_lane
def weighted_squared_distance(a: _Row, b: _Row, weights: _Row) -> float:
    """sum(weights * (a - b)**2): the pose penalty."""
    return _weighted_squared_distance(a, b, weights, _joints(a, b, weights))


@_lane
def soft_limit_penalty(position: _Row, lower: _Row, upper: _Row, soft_limit: float, cap: float) -> float:
    """The summed distance beyond the middle `soft_limit` share of each range, at most `cap`."""
    return _soft_limit_penalty(position, lower, upper, _joints(position, lower, upper), soft_limit, cap)


@_lane
def largest_limit_excess(position: _Row, lower: _Row, upper: _Row) -> float:
    """The largest distance outside the limits; infinite if a position is not finite."""
    return _largest_limit_excess(position, lower, upper, _joints(position, lower, upper))


@_lane
def largest_magnitude(values: _Row) -> float:
    """max(abs(values)); infinite if a value is not finite."""
    return _largest_magnitude(values, values.size)


@_lane
def contact_count(forces: _Row, threshold: float) -> float:
    """How many forces are longer than `threshold`. Each is the first three numbers of a row."""
    count, width = forces.shape
    if width < 3:
        raise ValueError("expected forces of shape (links, 3), or wider")
    return _contact_count(forces, count, width, threshold)
