"""A clip in memory, and what can be wrong with one."""

import math
import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._types import Array

JOINT_KEYS = ("joint_pos", "joint_vel")
BODY_KEYS = ("body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w")
FRAME_KEYS = JOINT_KEYS + BODY_KEYS
SIZE_LIMIT = 4 * 2**30


class ClipError(ValueError):
    """A file that cannot be read as a clip of this robot."""


class ClipWarning(UserWarning):
    """A clip that loads, but is not what it claims to be."""


@dataclass(eq=False)
class Clip:
    """A reference motion of T frames: one clip, or several end to end. `load_clip` reads one from a file.

    The J joints and B bodies are the robot's, in the model's order and without the world; body 0 is the floating base.
    The arrays are float32, in metres, radians and seconds, and `_w` means the world frame.

    Attributes:
        fps: Frames a second.
        joint_names: The J joints' names, without the base's free joint.
        body_names: The B bodies' names.
        joint_pos, joint_vel: (T, J).
        body_pos_w: (T, B, 3), each link's origin.
        body_quat_w: (T, B, 4), as wxyz.
        body_lin_vel_w: (T, B, 3), at the link's origin and not its centre of mass.
        body_ang_vel_w: (T, B, 3).
        clip_starts: The first frame of each clip.
        clip_names: The path of each clip's file, as it was given. Empty for a clip that was not loaded from files.
    """

    fps: float
    joint_names: tuple[str, ...]
    body_names: tuple[str, ...]
    joint_pos: Array = field(repr=False)
    joint_vel: Array = field(repr=False)
    body_pos_w: Array = field(repr=False)
    body_quat_w: Array = field(repr=False)
    body_lin_vel_w: Array = field(repr=False)
    body_ang_vel_w: Array = field(repr=False)
    clip_starts: tuple[int, ...] = (0,)
    clip_names: tuple[str, ...] = ()

    @property
    def num_frames(self) -> int:
        """T, the frames of all its clips together."""
        return len(self.joint_pos)

    @property
    def frame_clip_end(self) -> NDArray[np.int64]:
        """(T,) int64: for each frame, the last frame of the clip that it belongs to."""
        bounds = np.array([*self.clip_starts, self.num_frames], np.int64)
        return np.repeat(bounds[1:] - 1, np.diff(bounds))


def check_size(size: float) -> None:
    """Raise ClipError if one file's arrays, at `size` bytes, would be over the limit."""
    if size > SIZE_LIMIT:
        raise ClipError(f"would take {size / 2**30:.1f} GiB, over the limit of {SIZE_LIMIT // 2**30} GiB a file")


def same_rate(a: float, b: float) -> bool:
    """Whether two frame rates are within 0.01%. A rate is often stored as 1 / dt, in float32; 29.97 is not 30."""
    return math.isclose(a, b, rel_tol=1e-4)


def checked_rate(fps: float) -> float:
    """Return `fps`, or raise ClipError if no clip could have that rate."""
    if not 0.01 <= fps <= 1e5:
        raise ClipError(f"fps: expected a rate from 0.01 to 100000, got {fps:g}")
    return fps


def concatenate(clips: list[Clip]) -> Clip:
    """Clips of one robot at one rate, end to end. A single clip is returned as it is."""
    first = clips[0]
    if len(clips) == 1:
        return first
    offsets = np.cumsum([0] + [clip.num_frames for clip in clips[:-1]]).tolist()
    return Clip(
        first.fps,
        first.joint_names,
        first.body_names,
        **{key: np.concatenate([getattr(clip, key) for clip in clips]) for key in FRAME_KEYS},
        clip_starts=tuple(
            offset + start for clip, offset in zip(clips, offsets, strict=True) for start in clip.clip_starts
        ),
        clip_names=tuple(name for clip in clips for name in clip.clip_names or [""] * len(clip.clip_starts)),
    )


def warn_if_rate_differs(clip: Clip, ctrl_dt: float) -> None:
    """Give a ClipWarning if one frame every `ctrl_dt` seconds plays the clip at another speed than its own."""
    speed = 1 / (clip.fps * ctrl_dt)
    if abs(speed - 1) > 1e-3:
        warnings.warn(
            f"the clip has {clip.fps:g} fps and control runs at {1 / ctrl_dt:g} Hz: at one frame a step it plays at "
            f"{speed:.2f}x speed. To keep its speed, give resample_fps= (--resample)",
            ClipWarning,
            stacklevel=3,
        )
