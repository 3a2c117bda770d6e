"""Formulas that the built-in terms and the adapters share. Each is for one env, and is traced as a user's term is."""

from typing import Any

import numpy as np


def squared_distance(a: Any, b: Any) -> Any:
    gap = a - b
    return np.sum(gap * gap)


def height_error(reference_pos: Any, pos: Any) -> Any:
    return abs(reference_pos[2] - pos[2])


def tilt_error(reference_quat: Any, quat: Any) -> Any:
    """Seen from a frame with the wxyz quaternion q, gravity's z is 2 (q.x² + q.y²) - 1."""
    _, reference_x, reference_y, _ = reference_quat
    _, x, y, _ = quat
    return np.float32(2) * abs((reference_x**2 + reference_y**2) - (x**2 + y**2))


def into_frame(quat: Any, vector: Any) -> Any:
    """A world vector in the frame of a unit wxyz quaternion."""
    twice_turned = np.float32(2) * np.cross(vector, quat[1:])
    return vector + quat[0] * twice_turned + np.cross(twice_turned, quat[1:])


def projected_gravity(base_quat: Any) -> Any:
    return into_frame(base_quat, np.array((0, 0, -1), np.float32))


def imu_ang_vel(base_quat: Any, ang_vel: Any, imu_quat: Any) -> Any:
    in_base = into_frame(base_quat, ang_vel)
    return in_base if imu_quat is None else into_frame(imu_quat, in_base)


def imu_lin_vel(base_quat: Any, lin_vel: Any, ang_vel: Any, imu_pos: Any, imu_quat: Any) -> Any:
    """An IMU away from the base's origin also moves as the base turns."""
    in_base = into_frame(base_quat, lin_vel)
    if imu_pos is not None:
        in_base += np.cross(into_frame(base_quat, ang_vel), imu_pos)
    return in_base if imu_quat is None else into_frame(imu_quat, in_base)
