"""What UniLab does to its buffers in each step, in one pass and bit for bit."""

from typing import NamedTuple

from .._types import Array
from . import intrinsics


class MotionFrame(NamedTuple):
    joint_pos: Array
    joint_vel: Array
    body_pos_w: Array
    body_quat_w: Array
    body_lin_vel_w: Array
    body_ang_vel_w: Array


def process_action(
    actions: Array,
    raw: Array,
    previous: Array | None,
    applied: Array,
    scale: Array,
    offset: Array,
    limits: tuple[Array, Array] | None,
    processed: Array,
) -> None:
    """`applied` is `actions`, or with a delay `previous`."""
    if previous is not None:
        intrinsics.copy(raw, out=previous)
    intrinsics.copy(actions, out=raw)
    targets = intrinsics.add(intrinsics.multiply(applied, scale), offset)
    if limits is not None:
        targets = intrinsics.at_most(intrinsics.at_least(targets, limits[0]), limits[1])
    intrinsics.copy(targets, out=processed)


def refresh_motion(
    frame: Array | None, clip: MotionFrame, origin: Array, out: MotionFrame, placed: Array, command: Array
) -> None:
    """Without a frame, `clip` has a row for each env."""
    if frame is not None:
        intrinsics.locate_frames(frame)
    for values, buffer in zip(clip, out):  # noqa: B905 (traced code takes no `strict`)
        intrinsics.copy(values, out=buffer)
    intrinsics.translate(clip.body_pos_w, origin, out=placed)
    side_by_side((clip.joint_pos, clip.joint_vel), command)


def side_by_side(parts: tuple[Array, ...], out: Array) -> None:
    start = 0
    for part in parts:
        intrinsics.copy(part, out=out[start : start + part.size])
        start += part.size
