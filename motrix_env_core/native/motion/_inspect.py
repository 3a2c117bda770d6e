"""Reads one file into the model's order, and measures what is wrong with it."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import _rotations, _velocities
from ._clip import BODY_KEYS, Array, Clip, ClipError, checked_rate
from ._csv import named_joints, read_table
from ._layout import ABSENT, Hints, Layout, find_layout, joint_candidates, pose_gap
from ._npz import Stored, read_npz
from ._robot import Robot

# Retargeted clips graze their limits; degrees, or joints in the wrong order, go far past them.
LIMIT_ALLOWANCE = 0.2
# MuJoCo takes a larger number for a divergence.
_LARGEST_VALUE = 1e10


@dataclass
class Inspection:
    """A file's finite frames as a clip with its stored velocities, and the measurements on them."""

    clip: Clip
    family: str
    layout: Layout
    velocity_point: str | None
    non_finite_frames: list[int]
    kinematic_error: Array
    """The largest gap between stored and computed poses in each frame, in metres."""
    derived: dict[str, Array]
    """The velocities that the poses imply."""
    limit_excess: Array
    """How far each joint is outside its range in each frame."""
    tolerance: float

    @functools.cached_property
    def disagreements(self) -> dict[str, float]:
        return {
            key: _velocities.worst_disagreement(getattr(self.clip, key), value) for key, value in self.derived.items()
        }

    @functools.cached_property
    def wrong_time_scale(self) -> float | None:
        return _velocities.wrong_time_scale(self.clip.joint_vel, self.derived["joint_vel"])

    def wrong_velocities(self) -> list[str]:
        if self.wrong_time_scale:
            return list(self.derived)
        return [key for key, share in self.disagreements.items() if share > _velocities.DISAGREEMENT_LIMIT]

    def defects(self) -> dict[str, str]:
        """A sentence for each kind of defect found."""
        found = {}
        if self.non_finite_frames:
            found["non_finite"] = (
                f"NaN or infinity in {len(self.non_finite_frames)} frame(s), first frame {self.non_finite_frames[0]}"
            )
        if self.kinematic_error.max() > self.tolerance:
            found["kinematics"] = (
                f"body poses are {self.kinematic_error.max():.3g} m off the model's forward kinematics at frame "
                f"{self._in_file(self.kinematic_error.argmax())}, over the tolerance of {self.tolerance:g} m"
            )
        if factor := self.wrong_time_scale:
            found["velocities"] = (
                f"stored velocities are {factor:.2f}x those of the poses at {self.clip.fps:g} fps: "
                f"was it recorded at {factor * self.clip.fps:.3g} fps?"
            )
        elif wrong := self.wrong_velocities():
            found["velocities"] = "stored velocities disagree with the poses: " + ", ".join(
                f"{key} is " + (f"{self.disagreements[key]:.0%} off" if getattr(self.clip, key).any() else "all zero")
                for key in wrong
            )
        if self.limit_excess.max(initial=0) > LIMIT_ALLOWANCE:
            frame, joint = np.unravel_index(self.limit_excess.argmax(), self.limit_excess.shape)
            found["joint_limits"] = (
                f"{self.clip.joint_names[joint]} is {self.limit_excess.max():.3g} past its limit "
                f"at frame {self._in_file(frame)}"
            )
        height, size = np.median(self.clip.body_pos_w[:, 0, 2]), np.ptp(self.clip.body_pos_w[0], axis=0).max()
        if height > 20 * max(size, 0.1):
            found["units"] = f"the base is {height:.3g} above the ground: is its position in metres?"
        return found

    def _in_file(self, frame: np.intp) -> int:
        """A frame's number before the non-finite ones were left out."""
        total = self.clip.num_frames + len(self.non_finite_frames)
        return int(np.delete(np.arange(total), self.non_finite_frames)[frame])


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt")


def inspect(path: Path, robot: Robot, hints: Hints) -> Inspection:
    try:
        if is_table(path):
            return _inspect_table(path, robot, hints)
        stored = read_npz(path)
        if hints.fps is not None and not np.isclose(hints.fps, stored.fps):
            raise ClipError(f"it stores {stored.fps:g} fps, not the {hints.fps:g} given; resample to change the rate")
        return _inspect_archive(stored, robot, hints)
    except ClipError as error:
        raise ClipError(f"{path}: {error}") from None


def _finite_frames(arrays: dict[str, Array]) -> tuple[dict[str, Array], list[int]]:
    """The arrays without the frames that hold NaN or infinity, and those frames."""
    frames = len(next(iter(arrays.values())))
    if frames < 2:
        raise ClipError(f"expected at least two frames, got {frames}")
    finite = np.all(
        [(np.abs(values) < _LARGEST_VALUE).all(axis=tuple(range(1, values.ndim))) for values in arrays.values()],
        axis=0,
    )
    if np.count_nonzero(finite) < 2:
        raise ClipError(f"NaN or infinity in {np.count_nonzero(~finite)} of its {frames} frames")
    if finite.all():
        return arrays, []
    return {key: values[finite] for key, values in arrays.items()}, np.flatnonzero(~finite).tolist()


def _limit_excess(robot: Robot, joint_pos: Array) -> Array:
    return np.asarray(np.abs(joint_pos - np.clip(joint_pos, *robot.joint_limits.T)))


def _inspect_table(path: Path, robot: Robot, hints: Hints) -> Inspection:
    fps = hints.fps
    if fps is None:
        raise ClipError("a CSV file does not store its frame rate: give fps= (--fps)")
    checked_rate(fps)
    table, header = read_table(path, 7 + len(robot.joints))
    finite, non_finite = _finite_frames({"table": table})
    table = finite["table"]
    named = hints.joint_order or named_joints(header[7:], robot.joint_names)
    joint_label, joints = joint_candidates(robot, named, len(robot.joints))[0]
    order = hints.quaternion_order or _table_quaternion_order(table[:, 3:7], header[3:7])
    lengths = np.linalg.norm(table[:, 3:7], axis=1)
    if np.abs(lengths - 1).max() > 0.02:
        frame = np.abs(lengths - 1).argmax()
        raise ClipError(f"columns 4 to 7 are not a unit quaternion: length {lengths[frame]:.3g} at frame {frame}")

    joint_pos = np.ascontiguousarray(table[:, 7:][:, joints])
    pos, quat = robot.poses(table[:, :3], table[:, 3:7][:, _rotations.TO_WXYZ[order]], joint_pos)
    derived = _velocities.from_poses(joint_pos, pos, quat, fps)
    clip = Clip(
        fps,
        robot.joint_names,
        robot.body_names,
        joint_pos,
        derived["joint_vel"],
        pos,
        quat,
        derived["body_lin_vel_w"],
        derived["body_ang_vel_w"],
    )
    layout = Layout(joint_label, "computed", False, order, joints, np.full(len(robot.bodies), ABSENT))
    return Inspection(
        clip,
        "csv",
        layout,
        None,
        non_finite,
        np.zeros(len(pos)),
        derived,
        _limit_excess(robot, joint_pos),
        hints.tolerance,
    )


def _table_quaternion_order(quat: Array, header: list[str]) -> str:
    """A table has no body poses to check against, but a robot that never stands up is suspect."""
    labelled = "".join(cell[-1:].lower() for cell in header)
    if labelled in _rotations.TO_WXYZ:
        return labelled
    upright_as_xyzw, upright_as_wxyz = (1 - 2 * np.square(quat[:, i : i + 2]).sum(axis=1).mean() for i in (0, 1))
    if upright_as_xyzw < 0.7 and upright_as_wxyz > 0.9:
        raise ClipError(
            "the base is upright only if its quaternion is wxyz, not the usual xyzw: "
            "give quaternion_order= (--quaternion-order)"
        )
    return "xyzw"


def _inspect_archive(stored: Stored, robot: Robot, hints: Hints) -> Inspection:
    arrays, non_finite = _finite_frames(stored.arrays)
    joint_pos, joint_vel = arrays["joint_pos"], arrays["joint_vel"]
    base_first = joint_pos.shape[1] == joint_vel.shape[1] + 1 >= 7
    if base_first:
        joint_pos, joint_vel = joint_pos[:, 7:], joint_vel[:, 6:]
    if joint_pos.shape != joint_vel.shape:
        raise ClipError(f"mismatched joints: joint_pos has {joint_pos.shape[1]}, joint_vel {joint_vel.shape[1]}")
    hints = dataclasses.replace(
        hints,
        joint_order=hints.joint_order or stored.joint_names,
        body_order=hints.body_order or stored.body_names,
    )
    usual_order = "xyzw" if stored.has_schema else "wxyz"
    layout = find_layout(robot, joint_pos, arrays["body_pos_w"], arrays["body_quat_w"], hints, usual_order)

    # into the model's order; bodies that the file lacks come from the model
    joint_pos, joint_vel = (np.take(values, layout.joint_columns, axis=1) for values in (joint_pos, joint_vel))
    pos, quat, lin_vel, ang_vel = (np.take(arrays.pop(key), layout.body_columns, axis=1) for key in BODY_KEYS)
    quat = np.take(quat, _rotations.TO_WXYZ[layout.quaternion_order], axis=2)
    expected_pos, expected_quat = robot.poses(pos[:, 0], quat[:, 0], joint_pos)
    absent = layout.body_columns == ABSENT
    pos[:, absent], quat[:, absent] = expected_pos[:, absent], expected_quat[:, absent]
    error = pose_gap(pos, quat, expected_pos, expected_quat).max(axis=1)
    lengths = np.linalg.norm(quat, axis=2, keepdims=True)
    np.divide(quat, lengths, out=quat, where=(np.abs(lengths - 1) > 1e-5) & (lengths > 0))

    derived = _velocities.from_poses(joint_pos, pos, quat, stored.fps)
    ang_vel[:, absent] = derived["body_ang_vel_w"][:, absent]
    spin_is_sound = _velocities.disagreement(ang_vel, derived["body_ang_vel_w"]) <= _velocities.DISAGREEMENT_LIMIT
    spin = ang_vel if spin_is_sound else derived["body_ang_vel_w"]
    readings = {
        "origin": lin_vel,
        "centre_of_mass": _velocities.at_origins(lin_vel, spin, quat, robot.centres_of_mass),
    }
    for reading in readings.values():
        reading[:, absent] = derived["body_lin_vel_w"][:, absent]
    point = hints.velocity_point
    if point is None:
        shares = {key: _velocities.disagreement(value, derived["body_lin_vel_w"]) for key, value in readings.items()}
        closer = shares["centre_of_mass"] < min(shares["origin"], _velocities.DISAGREEMENT_LIMIT)
        point = "centre_of_mass" if closer else "origin"

    clip = Clip(
        stored.fps,
        robot.joint_names,
        robot.body_names,
        joint_pos,
        joint_vel,
        pos,
        quat,
        readings[point],
        ang_vel,
    )
    family = _family(layout, stored.has_schema, base_first)
    return Inspection(
        clip,
        family,
        layout,
        point,
        non_finite,
        error,
        derived,
        _limit_excess(robot, joint_pos),
        hints.tolerance,
    )


def _family(layout: Layout, has_schema: bool, base_first: bool) -> str:
    if has_schema or base_first:
        return "motrixlab" if has_schema else "holosoma"
    if layout.joint_order == "breadth_first":
        return "isaaclab"
    if (layout.joint_order, layout.body_order, layout.quaternion_order) == ("model", "model", "wxyz"):
        return "unilab" if layout.world_row else "mjlab"
    return "custom"
