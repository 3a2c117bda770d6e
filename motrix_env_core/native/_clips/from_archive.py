"""A clip from an .npz, put in the model's order."""

import dataclasses
import itertools

import numpy as np

from .._config.checks import positions_of
from .._config.names import exact_names
from .._model import rotations
from .._model.robot import Robot
from .._types import Array
from . import velocities
from .clip import BODY_KEYS, Clip, ClipError, same_rate
from .findings import Inspection, finite_frames, held_joints_defect
from .from_base import clip_from_base, confirm_xyzw, unit_quaternions
from .layout import ABSENT, COMPUTED, Hints, Layout, Order, find_layout, joint_candidates, pose_gap
from .npz import Stored, read_npz

_ANGLE_UNITS = {"radians": 1, "degrees": np.pi / 180}
_LENGTH_UNITS = {"metres": 1, "centimetres": 0.01, "millimetres": 0.001}


def inspect_archive(path: str, robot: Robot, hints: Hints) -> Inspection:
    """Read an .npz in any layout, and measure it against the robot. Raises ClipError if no layout fits."""
    stored = read_npz(path, robot.bytes_per_frame, hints.fps)
    if hints.fps is not None and not hints.archives_keep_their_rate and not same_rate(hints.fps, stored.fps):
        raise ClipError(
            f"it stores {stored.fps:g} fps, not the {hints.fps:g} given; to change the rate, give resample_fps= "
            "(--resample)"
        )
    if stored.family == "gmr":
        return _inspect_gmr(stored, robot, hints)
    arrays, non_finite = finite_frames(stored.arrays)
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
    held = _joints_to_hold(hints.joint_order, joint_pos.shape[1], robot)
    if held:
        joint_pos = _with_held(joint_pos, held, robot)
        joint_vel = np.pad(joint_vel, ((0, 0), (0, len(held))))
        hints = dataclasses.replace(hints, joint_order=[*(hints.joint_order or ()), *held])
    usual_order = "xyzw" if stored.family == "motrixlab" else "wxyz"
    layout = _layout_in_metres(robot, joint_pos, arrays["body_pos_w"], arrays["body_quat_w"], hints, usual_order)

    # into the model's order; bodies that the file lacks come from the model
    joint_pos, joint_vel = (np.take(values, layout.joint_columns, axis=1) for values in (joint_pos, joint_vel))
    pos, quat, lin_vel, ang_vel = (np.take(arrays.pop(key), layout.body_columns, axis=1) for key in BODY_KEYS)
    quat = np.take(quat, rotations.TO_WXYZ[layout.quaternion_order], axis=2)
    expected_pos, expected_quat = robot.poses(pos[:, 0], quat[:, 0], joint_pos)
    absent = layout.body_columns == ABSENT
    pos[:, absent], quat[:, absent] = expected_pos[:, absent], expected_quat[:, absent]
    error = pose_gap(pos, quat, expected_pos, expected_quat)
    lengths = np.linalg.norm(quat, axis=2, keepdims=True)
    np.divide(quat, lengths, out=quat, where=(np.abs(lengths - 1) > 1e-5) & (lengths > 0))

    implied = {
        key: velocities.differences(step, stored.fps) for key, step in velocities.steps(joint_pos, pos, quat).items()
    }
    derived = {key: each[0] for key, each in implied.items()}
    ang_vel[:, absent] = derived["body_ang_vel_w"][:, absent]
    nearest_spin = _nearest(ang_vel, implied["body_ang_vel_w"], absent)
    spin_is_sound = velocities.disagreement(ang_vel, nearest_spin) <= velocities.DISAGREEMENT_LIMIT
    spin = ang_vel if spin_is_sound else derived["body_ang_vel_w"]
    readings = velocities.readings(lin_vel, spin, quat, robot.centres_of_mass)
    for reading in readings.values():
        reading[:, absent] = derived["body_lin_vel_w"][:, absent]
    point = hints.velocity_point or velocities.best_reading(readings, implied["body_lin_vel_w"])
    nearest = {
        "joint_vel": velocities.nearest(joint_vel, implied["joint_vel"]),
        "body_lin_vel_w": _nearest(readings[point], implied["body_lin_vel_w"], absent),
        "body_ang_vel_w": nearest_spin,
    }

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
    family = stored.family or _family(layout, base_first)
    defects = held_joints_defect(held)
    return Inspection(clip, family, layout, point, non_finite, error, derived, robot, hints.tolerance, defects, nearest)


def _nearest(stored: Array, implied: list[Array], absent: Array) -> Array:
    """Absent bodies have our own central differences, which say nothing of the file's."""
    if not absent.any():
        return velocities.nearest(stored, implied)
    result = stored.copy()
    result[:, ~absent] = velocities.nearest(stored[:, ~absent], [each[:, ~absent] for each in implied])
    return result


def _inspect_gmr(stored: Stored, robot: Robot, hints: Hints) -> Inspection:
    """It has no body poses to find the order from, so it is read as a CSV file is."""
    if stored.has_pickled_joint_names and hints.joint_order is None:
        raise ClipError(
            "its joint names are pickled, and it has no body poses to show their order: "
            "save them as text, or give joint_order= (--joint-order)"
        )
    arrays, non_finite = finite_frames(stored.arrays)
    names = hints.joint_order or stored.joint_names
    held = _joints_to_hold(names, arrays["dof_pos"].shape[1], robot)
    joint_pos = _with_held(arrays["dof_pos"], held, robot)
    label, columns = joint_candidates(robot, [*(names or ()), *held] if held else names, joint_pos.shape[1])[0]
    order = hints.quaternion_order or "xyzw"
    base_quat = unit_quaternions(arrays["root_rot"], order, "the rows of root_rot")
    clip = clip_from_base(robot, stored.fps, arrays["root_pos"], base_quat, np.take(joint_pos, columns, axis=1))
    if hints.quaternion_order is None:
        confirm_xyzw(clip, robot)
    layout = Layout(label, COMPUTED, False, order, columns, np.full(len(robot.bodies), ABSENT))
    return Inspection.of_computed(clip, "gmr", layout, non_finite, robot, held_joints_defect(held))


def _with_held(joint_pos: Array, held: list[str], robot: Robot) -> Array:
    angles = robot.rest_angles[positions_of(held, robot.joint_names, "joint")].astype(np.float32)
    return np.hstack([joint_pos, np.tile(angles, (len(joint_pos), 1))])


def _joints_to_hold(names: Order, count: int, robot: Robot) -> list[str]:
    """Those that a file lacks, if it names most of the robot's joints and no others."""
    if names is None or isinstance(names, str) or len(names) != count:
        return []
    named = set(exact_names(names, robot.joint_names))
    is_most = named <= set(robot.joint_names) and 2 * len(named) > len(robot.joints)
    return [name for name in robot.joint_names if name not in named] if is_most else []


def _layout_in_metres(robot: Robot, joints: Array, pos: Array, quat: Array, hints: Hints, usual_order: str) -> Layout:
    """Where no layout fits, another unit may be why."""
    try:
        return find_layout(robot, joints, pos, quat, hints, usual_order)
    except ClipError:
        for (angle, turn), (length, size) in itertools.product(_ANGLE_UNITS.items(), _LENGTH_UNITS.items()):
            try:
                find_layout(robot, joints * turn, pos * size, quat, hints, usual_order)
            except ClipError:
                continue
            raise ClipError(
                f"its joints are in {angle} and its positions in {length}: expected radians and metres"
            ) from None
        raise


def _family(layout: Layout, base_first: bool) -> str:
    if base_first:
        return "holosoma"
    if layout.joint_order == "breadth_first":
        return "isaaclab"
    if (layout.joint_order, layout.body_order, layout.quaternion_order) == ("model", "model", "wxyz"):
        return "unilab" if layout.world_row else "mjlab"
    return "custom"
