"""What passes between the one-pass step and a simulator."""

from typing import NamedTuple

from .._types import Array


class RobotState(NamedTuple):
    """A batch's float32 state in the clip's world frame. Bodies and joints are in the config's order."""

    body_pos: Array
    """(N, B, 3)"""
    body_quat: Array
    """(N, B, 4), wxyz"""
    body_lin_vel: Array
    """(N, B, 3), at the link's origin"""
    body_ang_vel: Array
    """(N, B, 3)"""
    joint_pos: Array
    """(N, J)"""
    joint_vel: Array
    """(N, J)"""
    action: Array
    """(N, A), raw"""
    previous_action: Array
    """(N, A), raw"""
    contact_forces: Array | None = None
    """(N, C, 3), on the bodies that should touch nothing"""


class ClipFrame(NamedTuple):
    """The clip at one env's frame, as a traced term sees it. The shapes are those of one env's RobotState."""

    body_pos: Array
    body_quat: Array
    body_lin_vel: Array
    body_ang_vel: Array
    joint_pos: Array
    joint_vel: Array


class StartState(NamedTuple):
    """Where to put the envs being reset: one row for each of `env_ids`. Velocities are in the world frame."""

    env_ids: Array
    frames: Array
    base_pos: Array
    base_quat: Array
    base_lin_vel: Array
    base_ang_vel: Array
    joint_pos: Array
    joint_vel: Array
