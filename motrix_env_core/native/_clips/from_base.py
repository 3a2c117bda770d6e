"""A clip from the base's poses and the joints alone, as a CSV file or an archive of GMR holds them."""

import numpy as np

from .._model.robot import Robot
from .._types import Array
from . import velocities
from .clip import Clip, ClipError
from .world import World


def unit_quaternions(rotation: Array, order: str, source: str) -> Array:
    """(T, 4) as wxyz. `source` says where the file has them."""
    lengths = np.linalg.norm(rotation, axis=1)
    if np.abs(lengths - 1).max() > 0.02:
        frame = np.abs(lengths - 1).argmax()
        raise ClipError(f"{source} are not a unit quaternion: length {lengths[frame]:.3g} at frame {frame}")
    return rotation[:, [order.index(axis) for axis in "wxyz"]]


def clip_from_base(robot: Robot, fps: float, base_pos: Array, base_quat: Array, joint_pos: Array) -> Clip:
    """The bodies' poses come from forward kinematics, and all velocities from the poses."""
    pos, quat = robot.poses(base_pos, base_quat, joint_pos)
    derived = velocities.from_poses(joint_pos, pos, quat, fps)
    joint_vel, lin_vel, ang_vel = (derived[key] for key in velocities.VELOCITY_KEYS)
    return Clip(fps, robot.joint_names, robot.body_names, joint_pos, joint_vel, pos, quat, lin_vel, ang_vel)


def confirm_xyzw(clip: Clip, robot: Robot) -> None:
    """Raise ClipError if a clip that was read as xyzw, with nothing to say so, is better as wxyz."""
    if World(clip, robot).fits_another_order():
        raise ClipError(
            "the feet stay on the floor only if the base's quaternion is wxyz, not the usual xyzw: "
            "give quaternion_order= (--quaternion-order)"
        )
