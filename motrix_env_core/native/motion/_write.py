"""Writes a clip in a host's layout."""

from pathlib import Path
from typing import Any

import numpy as np

from .._checks import one_of
from .._files import replacing
from . import _rotations
from ._clip import BODY_KEYS, FRAME_KEYS, Clip, checked_rate
from ._load import StrPath
from ._npz import MOTRIXLAB_SCHEMA

LAYOUTS = ("mjlab", "unilab", "motrixlab")


def save_clip(path: StrPath, clip: Clip, layout: str) -> None:
    """Write an .npz in the "mjlab", "unilab" or "motrixlab" layout. A failure leaves `path` as it was."""
    one_of("layout", layout, LAYOUTS)
    checked_rate(clip.fps)
    if len(clip.clip_starts) > 1:
        raise ValueError(f"these layouts hold one clip to a file, and this is a library of {len(clip.clip_starts)}")
    if layout != "mjlab" and clip.fps != round(clip.fps):
        raise ValueError(f"the {layout} layout needs a whole frame rate, got {clip.fps:g}; resample the clip")

    arrays: dict[str, Any] = {key: getattr(clip, key) for key in FRAME_KEYS}
    arrays["fps"] = np.array([clip.fps], float if layout == "mjlab" else np.int32)
    if layout == "unilab":
        for key in BODY_KEYS:
            arrays[key] = np.insert(arrays[key], 0, 0, axis=1)
        arrays["body_quat_w"][:, 0, 0] = 1
    if layout == "motrixlab":
        arrays.update(
            schema_version=np.int32(MOTRIXLAB_SCHEMA),
            fps=np.int32(clip.fps),
            num_frames=np.int32(clip.num_frames),
            joint_names=np.array(clip.joint_names, str),
            body_names=np.array(clip.body_names),
            root_body_name=np.array(clip.body_names[0]),
            body_quat_w=np.take(clip.body_quat_w, _rotations.TO_XYZW, axis=2),
        )
    with replacing(Path(path)) as file:
        np.savez(file, **arrays)
