"""The lanes, each returning (value, fault) and never raising. A fault voids the value.

One path that raises keeps Numba from dropping the reference counting around a call. In MotrixLab's
fused kernel that counting costs several times the terms themselves.
"""

from typing import Any

from numpy.typing import NDArray

from ._lane_calls import BAD_BODY_ID, BAD_SHAPE, Result, c_lane, inlined

Row = NDArray[Any]

_vector_reward = c_lane("vector_reward")
_orientation_reward = c_lane("orientation_reward")
_subset_squared_distance = c_lane("subset_squared_distance")
_squared_distance = c_lane("squared_distance")
_weighted_squared_distance = c_lane("weighted_squared_distance")
_soft_limit_penalty = c_lane("soft_limit_penalty")
_contact_count = c_lane("contact_count")
_height_error = c_lane("height_error")
_largest_limit_excess = c_lane("largest_limit_excess")
_largest_magnitude = c_lane("largest_magnitude")


# `|` and `*` in place of `or` and `if`: branches hinder the same pruning
@inlined
def _unless_bodies(a: Row, b: Row, width: int) -> int:
    return BAD_SHAPE * bool((a.size != b.size) | (a.shape[-1] != width) | (b.shape[-1] != width))


@inlined
def _unless_sized(size: int, a: Row, b: Row) -> int:
    return BAD_SHAPE * ((a.size != size) | (b.size != size))


@inlined
def vector_reward(a: Row, b: Row, sigma: float) -> Result:
    return _vector_reward(_unless_bodies(a, b, 3), a, b, a.size // 3, sigma)


@inlined
def orientation_reward(a: Row, b: Row, sigma: float) -> Result:
    return _orientation_reward(_unless_bodies(a, b, 4), a, b, a.size // 4, sigma)


@inlined
def subset_squared_distance(a: Row, b: Row, ids: Row) -> Result:
    value, fault = _subset_squared_distance(_unless_bodies(a, b, 3), a, b, a.size // 3, ids, ids.size)
    return value, fault + BAD_BODY_ID * (value < 0)


@inlined
def height_error(a: Row, b: Row) -> Result:
    return _height_error(_unless_sized(3, a, b), a, b)


@inlined
def squared_distance(a: Row, b: Row) -> Result:
    return _squared_distance(_unless_sized(a.size, a, b), a, b, a.size)


@inlined
def weighted_squared_distance(a: Row, b: Row, weights: Row) -> Result:
    return _weighted_squared_distance(_unless_sized(a.size, b, weights), a, b, weights, a.size)


@inlined
def soft_limit_penalty(position: Row, lower: Row, upper: Row, soft_limit: float, cap: float) -> Result:
    fault = _unless_sized(position.size, lower, upper)
    return _soft_limit_penalty(fault, position, lower, upper, position.size, soft_limit, cap)


@inlined
def largest_limit_excess(position: Row, lower: Row, upper: Row) -> Result:
    return _largest_limit_excess(_unless_sized(position.size, lower, upper), position, lower, upper, position.size)


@inlined
def largest_magnitude(values: Row) -> Result:
    return _largest_magnitude(0, values, values.size)


@inlined
def contact_count(forces: Row, threshold: float) -> Result:
    count, width = forces.shape
    return _contact_count(BAD_SHAPE * (width < 3), forces, count, width, threshold)
