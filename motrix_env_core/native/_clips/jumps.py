"""Finds a step from one frame to the next that no motion would make. An env that starts there gets its speed."""

from typing import NamedTuple

import numpy as np

from .._types import Array
from .clip import Clip

# At 30 fps or more, whatever the steps around it. Real motion reaches 0.24 m and 0.65 rad.
_LARGEST_M, _LARGEST_RAD, _FPS = 0.6, 1.5, 30
# Over _SPEED_UP times its neighbours. In over 70 real clips, the base is at most 0.04 m and 0.19 rad over.
_SUDDEN_M, _SUDDEN_RAD, _SPEED_UP = 0.06, 0.3, 3
_NEIGHBOURS = 3


class Jump(NamedTuple):
    """`part` moves by `size` from `frame` to the next. `usual` is its step nearby, if it was judged against that."""

    part: str
    frame: int
    size: float
    unit: str
    usual: float | None


def find_jump(clip: Clip) -> Jump | None:
    """The worst jump of the base's position, or else of its rotation, or else of a joint."""
    base_quat = clip.body_quat_w[:, 0].astype(float)
    cosines = np.abs((base_quat[1:] * base_quat[:-1]).sum(axis=1))
    moves = np.linalg.norm(np.diff(clip.body_pos_w[:, :1], axis=0), axis=2)
    turns = 2 * np.arccos(np.minimum(cosines, 1))[:, None]
    bends = np.abs(np.diff(clip.joint_pos, axis=0))
    slowness = max(_FPS / clip.fps, 1)
    for sizes, names, unit, limit in (
        (moves, ("the base",), "m", _LARGEST_M),
        (turns, ("the base",), "rad", _LARGEST_RAD),
        (bends, clip.joint_names, "rad", _LARGEST_RAD),
    ):
        if sizes.max(initial=0) > limit * slowness:
            frame, part = np.unravel_index(sizes.argmax(), sizes.shape)
            return Jump(names[part], int(frame), float(sizes.max()), unit, None)
    if len(moves) <= _NEIGHBOURS:
        return None
    # Retargeting snaps an arm by over 1 rad in many real fights, and policies ride that out. So joints are judged
    # only at the first step, where every playback starts.
    for sizes, names, unit, limit, judged in (
        (moves, ("the base",), "m", _SUDDEN_M, len(moves)),
        (turns, ("the base",), "rad", _SUDDEN_RAD, len(turns)),
        (bends[: 1 + _NEIGHBOURS], clip.joint_names, "rad", _SUDDEN_RAD, 1),
    ):
        usual = _usual_steps(sizes)
        excess = (sizes - _SPEED_UP * usual)[:judged]
        if excess.max(initial=0) > limit * slowness:
            frame, part = np.unravel_index(excess.argmax(), excess.shape)
            return Jump(names[part], int(frame), float(sizes[frame, part]), unit, float(usual[frame, part]))
    return None


def _usual_steps(sizes: Array) -> Array:
    """The second largest of each step's neighbours, since a lone bad frame makes two large steps."""
    padded = np.pad(sizes, ((_NEIGHBOURS, _NEIGHBOURS), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=0)
    return np.sort(np.delete(windows, _NEIGHBOURS, axis=2), axis=2)[..., -2]
