"""Formulas that the built-in terms and the adapters share. Each is for one env, and is traced as a user's term is."""

import numpy as np

from .._types import Array
from . import intrinsics

Real = float | np.float32
Flag = bool | np.bool_


def squared_distance(a: Array, b: Array) -> Real:
    gap = a - b
    return np.sum(gap * gap)


def height_error(reference_pos: Array, pos: Array) -> Real:
    return abs(reference_pos[2] - pos[2])


def tilt_error(reference_quat: Array, quat: Array) -> Real:
    """Seen from a frame with the wxyz quaternion q, gravity's z is 2 (q.x² + q.y²) - 1."""
    _, reference_x, reference_y, _ = reference_quat
    _, x, y, _ = quat
    return np.float32(2) * abs((reference_x**2 + reference_y**2) - (x**2 + y**2))


def as_given(values: Array) -> Array:
    return values


def root_of_weighted_sum(values: Array, weights: Array) -> Real:
    return np.sqrt(intrinsics.weighted_sum(values, weights))


def capped_limit_excess(position: Array, lower: Array, upper: Array, soft_limit: float, cap: float) -> Real:
    return np.minimum(intrinsics.soft_limit_excess(position, lower, upper, soft_limit), np.float32(cap))


def into_frame(quat: Array, vector: Array) -> Array:
    """A world vector in the frame of a unit wxyz quaternion."""
    twice_turned = np.float32(2) * np.cross(vector, quat[1:])
    return vector + quat[0] * twice_turned + np.cross(twice_turned, quat[1:])


def projected_gravity(base_quat: Array) -> Array:
    return into_frame(base_quat, np.array((0, 0, -1), np.float32))


def imu_ang_vel(base_quat: Array, ang_vel: Array, imu_quat: Array | None) -> Array:
    in_base = into_frame(base_quat, ang_vel)
    return in_base if imu_quat is None else into_frame(imu_quat, in_base)


def imu_lin_vel(
    base_quat: Array, lin_vel: Array, ang_vel: Array, imu_pos: Array | None, imu_quat: Array | None
) -> Array:
    """An IMU away from the base's origin also moves as the base turns."""
    in_base = into_frame(base_quat, lin_vel)
    if imu_pos is not None:
        in_base += np.cross(into_frame(base_quat, ang_vel), imu_pos)
    return in_base if imu_quat is None else into_frame(imu_quat, in_base)
