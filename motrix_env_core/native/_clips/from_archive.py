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
from .layout import ABSENT, Hints, Layout, Order, find_layout, pose_gap
from .npz import read_npz

_ANGLE_UNITS = {"radians": 1, "degrees": np.pi / 180}
_LENGTH_UNITS = {"metres": 1, "centimetres": 0.01, "millimetres": 0.001}


def inspect_archive(path: str, robot: Robot, hints: Hints) -> Inspection:
    """Read an .npz in any layout, and measure it against the robot. Raises ClipError if no layout fits."""
    stored = read_npz(path, robot.bytes_per_frame, hints.fps)
    if hints.fps is not None and not same_rate(hints.fps, stored.fps):
        raise ClipError(
            f"it stores {stored.fps:g} fps, not the {hints.fps:g} given; to change the rate, give resample_fps= "
            "(--resample)"
        )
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
        angles = robot.rest_angles[positions_of(held, robot.joint_names, "joint")].astype(np.float32)
        joint_pos = np.hstack([joint_pos, np.tile(angles, (len(joint_pos), 1))])
        joint_vel = np.pad(joint_vel, ((0, 0), (0, len(held))))
        hints = dataclasses.replace(hints, joint_order=[*(hints.joint_order or ()), *held])
    usual_order = "xyzw" if stored.has_schema else "wxyz"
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

    derived = velocities.from_poses(joint_pos, pos, quat, stored.fps)
    ang_vel[:, absent] = derived["body_ang_vel_w"][:, absent]
    spin_is_sound = velocities.disagreement(ang_vel, derived["body_ang_vel_w"]) <= velocities.DISAGREEMENT_LIMIT
    spin = ang_vel if spin_is_sound else derived["body_ang_vel_w"]
    readings = velocities.readings(lin_vel, spin, quat, robot.centres_of_mass)
    for reading in readings.values():
        reading[:, absent] = derived["body_lin_vel_w"][:, absent]
    point = hints.velocity_point or velocities.best_reading(readings, derived["body_lin_vel_w"])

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
    defects = held_joints_defect(held)
    return Inspection(clip, family, layout, point, non_finite, error, derived, robot, hints.tolerance, defects)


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


def _family(layout: Layout, has_schema: bool, base_first: bool) -> str:
    if has_schema or base_first:
        return "motrixlab" if has_schema else "holosoma"
    if layout.joint_order == "breadth_first":
        return "isaaclab"
    if (layout.joint_order, layout.body_order, layout.quaternion_order) == ("model", "model", "wxyz"):
        return "unilab" if layout.world_row else "mjlab"
    return "custom"
