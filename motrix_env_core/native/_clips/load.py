"""load_clip: from paths to one checked clip."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

from .._config.checks import one_of, positive_number
from .._model import rotations
from .._model.robot import Robot
from .._types import StrPath
from . import velocities
from .clip import Clip, ClipError, ClipWarning, concatenate, same_rate
from .files import clip_files
from .inspect import hints_for_all, inspect
from .layout import ORDERS, Hints, Order
from .resample import resample


def load_clip(
    path: StrPath | Sequence[StrPath],
    model: Any,
    *,
    fps: float | None = None,
    resample_fps: float | None = None,
    keep_velocities: bool = False,
    joint_order: Order = None,
    body_order: Order = None,
    world_row: bool | None = None,
    quaternion_order: str | None = None,
    velocity_point: str | None = None,
    tolerance: float | None = None,
) -> Clip:
    """Read an .npz or CSV file, a folder or a list of them as one `Clip` of the robot in `model`.

    mjlab, UniLab, Isaac Lab, Holosoma and MotrixLab files all give the same arrays: (frames, joints) and (frames,
    bodies, 3 or 4), in the model's order. The layout is found by forward kinematics; the options from `joint_order` to
    `velocity_point` each replace a part of that search. A CSV file with no header holds the base's position, its
    quaternion as xyzw, and the joints in the model's order.

    Args:
        path: Several files are joined end to end. A folder gives the .npz, .csv and .tsv files in it and below it.
        model: A `mujoco.MjModel`. The robot has a free joint at its base, and hinge or slide joints.
        fps: The rate of a CSV file with no time column, or of an .npz that stores none.
        resample_fps: The rate to resample to. Without it the rate never changes.
        keep_velocities: Keep stored velocities that disagree with the poses, which are otherwise recomputed.
        joint_order, body_order: "model", "breadth_first", or the name in each stored column.
        world_row: Whether stored body 0 is the world.
        quaternion_order: "wxyz" or "xyzw".
        velocity_point: Where linear velocities are stored: "origin", "centre_of_mass" or "beyondmimic".
        tolerance: The kinematic error allowed, in metres. The default is 0.05, with a warning over 0.005.

    Raises:
        ClipError: A file is damaged, or does not fit the robot. A lesser defect gives a `ClipWarning`.
        OSError: A file cannot be opened.
    """
    hints = checked_hints(fps, joint_order, body_order, world_row, quaternion_order, velocity_point, tolerance)
    robot, files = Robot(model), clip_files(path)
    return load_files(files, robot, hints_for_all(files, hints), resample_fps, keep_velocities=keep_velocities)


def load_files(
    files: Sequence[str], robot: Robot, hints: Hints, resample_fps: float | None, *, keep_velocities: bool = False
) -> Clip:
    resample_fps = None if resample_fps is None else positive_number("resample_fps", resample_fps)
    clips: list[Clip] = []
    for file in files:
        found = inspect(file, robot, hints)
        clip = dataclasses.replace(found.clip, clip_names=(file,))
        for kind, defect in found.defects().items():
            if kind in ("non_finite", "kinematics"):
                raise ClipError(f"{file}: {defect}")
            if kind == "velocities":
                defect += "; kept as stored" if keep_velocities else "; recomputed from the poses"
            warnings.warn(f"{file}: {defect}", ClipWarning, stacklevel=3)
        if not keep_velocities:
            repairs: dict[str, Any] = {key: found.derived[key] for key in found.wrong_velocities()}
            clip = dataclasses.replace(clip, **repairs)
        try:
            clips.append(resample(clip, robot, resample_fps or clip.fps))
        except ClipError as error:
            raise ClipError(f"{file}: {error}") from None
        if not same_rate(clips[-1].fps, clips[0].fps):
            raise ClipError(
                f"{file}: it has {clip.fps:g} fps and {files[0]} has {clips[0].fps:g}; give resample_fps= (--resample)"
            )
    return concatenate(clips)


def checked_hints(
    fps: float | None,
    joint_order: Order = None,
    body_order: Order = None,
    world_row: bool | None = None,
    quaternion_order: str | None = None,
    velocity_point: str | None = None,
    tolerance: float | None = None,
) -> Hints:
    """Check `load_clip`'s options of these names, and gather them."""

    def order(name: str, value: Order) -> Order:
        return one_of(name, value, ORDERS) if isinstance(value, str) else None if value is None else tuple(value)

    return Hints(
        fps=None if fps is None else positive_number("fps", fps),
        joint_order=order("joint_order", joint_order),
        body_order=order("body_order", body_order),
        world_row=None if world_row is None else bool(world_row),
        quaternion_order=quaternion_order and one_of("quaternion_order", quaternion_order, list(rotations.TO_WXYZ)),
        velocity_point=velocity_point and one_of("velocity_point", velocity_point, velocities.POINTS),
        tolerance=None if tolerance is None else positive_number("tolerance", tolerance),
    )
