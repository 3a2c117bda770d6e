"""Writes a clip in a host's layout."""

from pathlib import Path
from typing import Any

import numpy as np

from .._config.checks import one_of
from .._model import rotations
from .._model.robot import Robot
from .._storage.files import replacing
from .._types import StrPath
from . import velocities
from .clip import BODY_KEYS, FRAME_KEYS, JOINT_KEYS, Clip, checked_rate, same_rate
from .npz import MOTRIXLAB_SCHEMA

LAYOUTS = ("mjlab", "unilab", "motrixlab", "isaaclab", "csv")


def save_clip(path: StrPath, clip: Clip, layout: str, *, model: Any = None) -> None:
    """Write a `Clip` in a host's layout, which `load_clip` reads back. A failure leaves `path` as it was.

    Args:
        path: The file to write. `load_clip` goes by the name, so end it in .csv for "csv" and in .npz otherwise.
        clip: A single clip, not several end to end.
        layout: "mjlab", "unilab", "motrixlab" or "isaaclab" for an .npz; "unilab" and "motrixlab" need a whole frame
            rate. "csv" is (frames, 7 + joints), with no header or rate: base position, xyzw quaternion and joints.
        model: The `mujoco.MjModel` that the clip was loaded for. "isaaclab" needs it, and so does "unilab" if the
            scene has other bodies than the robot's.
    """
    one_of("layout", layout, LAYOUTS)
    checked_rate(clip.fps)
    if len(clip.clip_starts) > 1:
        raise ValueError(f"these layouts hold one clip to a file, and this is a library of {len(clip.clip_starts)}")
    if layout in ("unilab", "motrixlab") and not same_rate(clip.fps, round(clip.fps)):
        raise ValueError(f"the {layout} layout needs a whole frame rate, got {clip.fps:g}; resample the clip")
    robot = None if model is None else Robot(model)
    if robot and (robot.joint_names, robot.body_names) != (clip.joint_names, clip.body_names):
        raise ValueError("model: expected the one that the clip was loaded for, got other joint or body names")

    arrays: dict[str, Any] = {"fps": np.array([clip.fps], float), **{key: getattr(clip, key) for key in FRAME_KEYS}}
    if layout == "unilab":
        arrays.update(_with_the_scene(clip, robot), fps=np.array([round(clip.fps)], np.int32))
    if layout == "motrixlab":
        arrays.update(_motrixlab(clip))
    if layout == "isaaclab":
        arrays.update(_isaac(clip, robot))
    with replacing(Path(path)) as file:
        if layout == "csv":
            rows = np.hstack([clip.body_pos_w[:, 0], clip.body_quat_w[:, 0, rotations.TO_XYZW], clip.joint_pos])
            np.savetxt(file, rows, fmt="%.9g", delimiter=",")
        else:
            np.savez(file, **arrays)


def _with_the_scene(clip: Clip, robot: Robot | None) -> dict[str, Any]:
    """A row for each of the scene's body ids. The others rest at the origin."""
    rows = robot.bodies if robot else 1 + np.arange(len(clip.body_names))
    count = robot.model.nbody if robot else 1 + len(rows)
    arrays = {key: np.zeros((clip.num_frames, count, getattr(clip, key).shape[2]), np.float32) for key in BODY_KEYS}
    arrays["body_quat_w"][..., 0] = 1
    for key, array in arrays.items():
        array[:, rows] = getattr(clip, key)
    return arrays


def _motrixlab(clip: Clip) -> dict[str, Any]:
    return {
        "schema_version": np.int32(MOTRIXLAB_SCHEMA),
        "fps": np.int32(round(clip.fps)),
        "num_frames": np.int32(clip.num_frames),
        "joint_names": np.array(clip.joint_names, str),
        "body_names": np.array(clip.body_names),
        "root_body_name": np.array(clip.body_names[0]),
        "body_quat_w": np.take(clip.body_quat_w, rotations.TO_XYZW, axis=2),
    }


def _isaac(clip: Clip, robot: Robot | None) -> dict[str, Any]:
    if robot is None:
        raise ValueError("the isaaclab layout needs model=, for its tree and its centres of mass")
    arrays = {key: getattr(clip, key) for key in FRAME_KEYS}
    offsets = velocities.centre_offsets(clip.body_ang_vel_w, clip.body_quat_w, robot.centres_of_mass)
    arrays["body_lin_vel_w"] = clip.body_lin_vel_w + offsets
    joints, bodies = robot.breadth_first_joints(), robot.breadth_first_bodies()
    return {key: np.take(values, joints if key in JOINT_KEYS else bodies, axis=1) for key, values in arrays.items()}
