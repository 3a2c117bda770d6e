"""A clip from a table of base poses and joint positions."""

import math

import numpy as np

from .._model import rotations
from .._model.robot import Robot
from .._types import Array
from . import velocities
from .clip import Clip, ClipError, check_size, checked_rate
from .columns import Columns, find_columns
from .csv import Table, count_lines
from .findings import Inspection, finite_frames, held_joints_defect
from .layout import ABSENT, Hints, Layout
from .world import World

_GIVE_THE_RATE = "give fps= (--fps)"


def inspect_table(path: str, robot: Robot, hints: Hints) -> Inspection:
    """Read a CSV file. The bodies' poses come from forward kinematics, and all velocities from the poses."""
    check_size(count_lines(path) * robot.bytes_per_frame)
    table = Table(path)
    columns = find_columns(table, robot, hints)
    time = columns.time if columns.time and table.is_numeric(columns.time.place) else None
    if time is None and hints.fps is None:
        raise ClipError(f"a CSV file with no time column does not store its frame rate: {_GIVE_THE_RATE}")
    places, scales = zip(*columns.position, *columns.rotation, *columns.joints, strict=True)
    numbers = table.numbers([*places, *([time.place] if time else [])])
    with np.errstate(over="ignore"):
        finite, non_finite = finite_frames({"table": (numbers[:, : len(places)] * scales).astype(np.float32)})
    fps, defects = _rate(numbers[:, -1], time.scale, hints.fps) if time else (float(hints.fps or 0), {})
    base_pos, rotation, joint_pos = np.split(finite["table"], [3, 3 + len(columns.rotation)], axis=1)

    order = hints.quaternion_order or columns.quaternion_order
    base_quat = _quaternions(rotation, order or "xyzw", columns)
    is_stored = ~np.isin(robot.joint_names, columns.held)
    stored_pos, joint_pos = joint_pos, np.tile(robot.rest_angles.astype(np.float32), (len(joint_pos), 1))
    joint_pos[:, is_stored] = stored_pos
    pos, quat = robot.poses(base_pos, base_quat, joint_pos)
    derived = velocities.from_poses(joint_pos, pos, quat, checked_rate(fps))
    joint_vel, lin_vel, ang_vel = (derived[key] for key in velocities.VELOCITY_KEYS)
    clip = Clip(fps, robot.joint_names, robot.body_names, joint_pos, joint_vel, pos, quat, lin_vel, ang_vel)
    if order is None and rotation.shape[1] == 4 and World(clip, robot).fits_another_order():
        raise ClipError(
            "the feet stay on the floor only if the base's quaternion is wxyz, not the usual xyzw: "
            "give quaternion_order= (--quaternion-order)"
        )
    joints, bodies = np.full(len(robot.joints), ABSENT), np.full(len(robot.bodies), ABSENT)
    joints[is_stored] = [column.place for column in columns.joints]
    defects |= held_joints_defect(columns.held)
    layout = Layout(columns.joint_order, "computed", False, order or "xyzw", joints, bodies)
    return Inspection(
        clip, "csv", layout, None, non_finite, np.zeros(pos.shape[:2]), derived, robot, hints.tolerance, defects
    )


def _quaternions(rotation: Array, order: str, columns: Columns) -> Array:
    """As wxyz."""
    if rotation.shape[1] == 3:
        return rotations.about_fixed_axes(rotation.astype(float))
    lengths = np.linalg.norm(rotation, axis=1)
    if np.abs(lengths - 1).max() > 0.02:
        frame, numbers = np.abs(lengths - 1).argmax(), ", ".join(str(place + 1) for place, _ in columns.rotation)
        raise ClipError(f"columns {numbers} are not a unit quaternion: length {lengths[frame]:.3g} at frame {frame}")
    return rotation[:, [order.index(axis) for axis in "wxyz"]]


def _rate(times: Array, unit: float, given: float | None) -> tuple[float, dict[str, str]]:
    """`unit` is in seconds, or NaN if the label has none. Also returns a defect, if there is one."""
    with np.errstate(all="ignore"):
        elapsed = (times - times[0]) * (1 if math.isnan(unit) else unit)
        jitter = np.abs(elapsed / elapsed[-1] - np.linspace(0, 1, len(times))).max()
    if not (elapsed[-1] > 0 and jitter * (len(times) - 1) < 0.45):
        if given is None:
            raise ClipError(f"its times do not rise evenly: to read each row as a frame, {_GIVE_THE_RATE}")
        return given, {"times": f"its times do not rise evenly, and each row is read as a frame at {given:g} fps"}
    rate, rounding = float((len(times) - 1) / elapsed[-1]), max(2.5 * float(jitter), 1e-6)
    if given is None:
        if math.isnan(unit) and rate < 5:
            raise ClipError(f"its time column has no unit, and in seconds would give {rate:.3g} fps: {_GIVE_THE_RATE}")
        return float(round(rate)) if math.isclose(rate, round(rate), rel_tol=rounding) else rate, {}
    # with no unit it may count frames, or thousandths
    rates = [rate * given, *(rate / 1000.0**-power for power in range(4))] if math.isnan(unit) else [rate]
    if not any(math.isclose(each, given, rel_tol=rounding + 2e-3) for each in rates):
        raise ClipError(f"its time column gives {rate:.4g} fps, not the {given:g} given")
    return given, {}
