"""What the entry points in hosts.lanes compute, under the same names. Traced code calls these in their place."""

import numpy as np

from .._types import Array
from . import robot
from .robot import Real


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("expected arrays of one shape, with 3 numbers to a vector and 4 to a quaternion")


def _as_rows(a: Array, b: Array, width: int) -> tuple[Array, Array]:
    _require(a.size == b.size and a.shape[-1] == width and b.shape[-1] == width)
    return a.reshape(-1, width), b.reshape(-1, width)


def _reward(error: Real, count: int, sigma: float) -> Real:
    return np.float32(np.exp(-error / (count * sigma * sigma)))


def squared_distance(a: Array, b: Array) -> Real:
    _require(a.size == b.size)
    return robot.squared_distance(a.ravel(), b.ravel())


def weighted_squared_distance(a: Array, b: Array, weights: Array) -> Real:
    _require(a.size == b.size == weights.size)
    difference = a.ravel() - b.ravel()
    return np.dot(difference * difference, weights.ravel())


def subset_squared_distance(reference: Array, actual: Array, body_ids: Array) -> Real:
    reference, actual = _as_rows(reference, actual, 3)
    return squared_distance(reference[body_ids], actual[body_ids])


def vector_reward(reference: Array, actual: Array, sigma: float) -> Real:
    reference, actual = _as_rows(reference, actual, 3)
    return _reward(squared_distance(reference, actual), len(actual), sigma)


def _asin_angle(a: Array, b: Array) -> Real:
    """Between two xyzw quaternions: the vector part of a * conj(b) is as long as the sine of half of it."""
    x = a[0] * b[3] - a[3] * b[0] + a[2] * b[1] - a[1] * b[2]
    y = a[1] * b[3] - a[3] * b[1] + a[0] * b[2] - a[2] * b[0]
    z = a[2] * b[3] - a[3] * b[2] + a[1] * b[0] - a[0] * b[1]
    return 2.0 * np.arcsin(min(np.sqrt(x * x + y * y + z * z), 1.0))


def orientation_reward(reference: Array, actual: Array, sigma: float) -> Real:
    reference, actual = _as_rows(reference, actual, 4)
    error: Real = 0.0
    for body in range(len(actual)):
        error += _asin_angle(reference[body], actual[body]) ** 2
    return _reward(error, len(actual), sigma)


def height_error(reference: Array, actual: Array) -> Real:
    _require(reference.size == actual.size == 3)
    return robot.height_error(reference.ravel(), actual.ravel())


def soft_limit_penalty(position: Array, lower: Array, upper: Array, soft_limit: float, cap: float) -> Real:
    _require(position.size == lower.size == upper.size)
    half_range = (upper - lower) * np.float32(0.5)
    # a joint with an open range has no middle, and nothing to exceed
    middle = np.where(half_range == np.inf, np.float32(0), (lower + upper) * np.float32(0.5))
    excess = np.abs(position - middle) - half_range * np.float32(soft_limit)
    return min(np.sum(np.maximum(excess, np.float32(0))), np.float32(cap))


def _largest_if_finite(errors: Array, values: Array) -> Real:
    largest = np.float32(0)
    for error in errors.ravel():
        largest = max(largest, error)
    return largest if np.isfinite(values).all() else np.float32(np.inf)


def largest_limit_excess(position: Array, lower: Array, upper: Array) -> Real:
    _require(position.size == lower.size == upper.size)
    return _largest_if_finite(np.maximum(lower - position, 0) + np.maximum(position - upper, 0), position)


def largest_magnitude(values: Array) -> Real:
    return _largest_if_finite(np.abs(values), values)


def contact_count(forces: Array, threshold: float) -> Real:
    _require(forces.shape[1] >= 3)
    limit = np.float32(threshold)
    squared_limit = np.float32(-1) if limit < 0 else limit * limit
    squares = forces[:, :3] * forces[:, :3]
    return np.float32(np.count_nonzero(squares.sum(axis=1) > squared_limit))
