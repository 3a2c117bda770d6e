"""Where an env starts: a frame of the clip, and that frame's state with noise."""

from typing import NamedTuple

from .._types import Array
from . import intrinsics
from .step import FRAME, key_of, locate


class FrameDraw(NamedTuple):
    """`cdf` has a number for each bin of the clip, or none for uniform draws."""

    cdf: Array
    first_frame: Array
    last_frame: Array
    at_zero_prob: float


class Pose(NamedTuple):
    """`base` is a position, a quaternion and two velocities."""

    base: Array
    joint_pos: Array
    joint_vel: Array


class Noise(NamedTuple):
    """Three amplitudes for each part of the base, and one for the joints, which stay between the limits."""

    base: Array
    joints: float
    lower: Array
    upper: Array


def start(counters: Array, stream: Array, draw: FrameDraw | None, clip: Pose, noise: Noise, out: Pose) -> None:
    key, frame = key_of(stream, counters), counters[FRAME : FRAME + 1]
    if draw is not None:
        intrinsics.draw_start_frame(key, draw.cdf, out=frame)
        locate(counters)
        intrinsics.settle_start_frame(frame, key, draw.first_frame, draw.last_frame, draw.at_zero_prob)
    locate(counters)
    intrinsics.start_base(key, clip.base, noise.base, out=out.base)
    intrinsics.start_joints(key, clip.joint_pos, noise.lower, noise.upper, noise.joints, out=out.joint_pos)
    intrinsics.copy(clip.joint_vel, out=out.joint_vel)
