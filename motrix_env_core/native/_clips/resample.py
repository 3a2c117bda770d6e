"""A clip at another frame rate."""

import dataclasses

import numpy as np

from .._model import rotations
from .._model.robot import Robot
from .._types import Array
from .clip import Clip, ClipError, check_size, same_rate
from .velocities import VELOCITY_KEYS


def resample(clip: Clip, robot: Robot, fps: float) -> Clip:
    """The same motion in the same time at `fps`. Body poses are recomputed, so that links keep their lengths."""
    if same_rate(fps, clip.fps):
        return dataclasses.replace(clip, fps=fps)
    intervals = (clip.num_frames - 1) * fps / clip.fps + 1e-9
    check_size(intervals * robot.bytes_per_frame)
    if intervals < 1:
        raise ClipError(f"at {fps:g} fps it would have fewer than two frames")
    position = np.arange(int(intervals) + 1) * (clip.fps / fps)
    before = np.minimum(position.astype(int), clip.num_frames - 2)
    share = (position - before).astype(np.float32)

    def blend(values: Array) -> Array:
        weight = share.reshape(-1, *[1] * (values.ndim - 1))
        return np.asarray(values[before] * (1 - weight) + values[before + 1] * weight)

    joint_pos = blend(clip.joint_pos)
    base_quat = rotations.slerp(clip.body_quat_w[before, 0], clip.body_quat_w[before + 1, 0], share[:, None])
    pos, quat = robot.poses(blend(clip.body_pos_w[:, 0]), base_quat, joint_pos)
    joint_vel, lin_vel, ang_vel = (blend(getattr(clip, key)) for key in VELOCITY_KEYS)
    return dataclasses.replace(
        clip,
        fps=fps,
        joint_pos=joint_pos,
        joint_vel=joint_vel,
        body_pos_w=pos,
        body_quat_w=quat,
        body_lin_vel_w=lin_vel,
        body_ang_vel_w=ang_vel,
    )
