"""A clip from a table of base poses and joint positions."""

import math

import numpy as np

from .._model import rotations
from .._model.robot import Robot
from .._types import Array
from .clip import ClipError, check_size, checked_rate
from .columns import Columns, find_columns, frame_column
from .csv import Table, count_lines
from .findings import Inspection, finite_frames, held_joints_defect
from .from_base import clip_from_base, confirm_xyzw, unit_quaternions
from .layout import ABSENT, COMPUTED, Hints, Layout

_GIVE_THE_RATE = "give fps= (--fps)"


def inspect_table(path: str, robot: Robot, hints: Hints) -> Inspection:
    """Read a CSV file. The bodies' poses come from forward kinematics, and all velocities from the poses."""
    check_size(count_lines(path) * robot.bytes_per_frame)
    table = Table(path)
    columns = find_columns(table, robot, hints)
    time = columns.time if columns.time and table.has_numbers(columns.time.place) else None
    if time is None and hints.fps is None:
        raise ClipError(f"a CSV file with no time column does not store its frame rate: {_GIVE_THE_RATE}")
    places, scales = zip(*columns.position, *columns.rotation, *columns.joints, strict=True)
    numbers = table.numbers([*places, *([time.place] if time else [])])
    with np.errstate(over="ignore"):
        finite, non_finite = finite_frames({"table": (numbers[:, : len(places)] * scales).astype(np.float32)})
    fps, defects = _rate(table, numbers[:, -1], time.scale, hints.fps) if time else (float(hints.fps or 0), {})
    defects |= _frames_defect(table)
    base_pos, rotation, joint_pos = np.split(finite["table"], [3, 3 + len(columns.rotation)], axis=1)

    order = hints.quaternion_order or columns.quaternion_order
    base_quat = _quaternions(rotation, order or "xyzw", columns)
    is_stored = ~np.isin(robot.joint_names, columns.held)
    stored_pos, joint_pos = joint_pos, np.tile(robot.rest_angles.astype(np.float32), (len(joint_pos), 1))
    joint_pos[:, is_stored] = stored_pos
    clip = clip_from_base(robot, checked_rate(fps), base_pos, base_quat, joint_pos)
    if order is None and rotation.shape[1] == 4:
        confirm_xyzw(clip, robot)
    joints, bodies = np.full(len(robot.joints), ABSENT), np.full(len(robot.bodies), ABSENT)
    joints[is_stored] = [column.place for column in columns.joints]
    defects |= held_joints_defect(columns.held)
    layout = Layout(columns.joint_order, COMPUTED, False, order or "xyzw", joints, bodies)
    return Inspection.of_computed(clip, "csv", layout, non_finite, robot, defects)


def _quaternions(rotation: Array, order: str, columns: Columns) -> Array:
    """As wxyz."""
    if rotation.shape[1] == 3:
        return rotations.about_fixed_axes(rotation.astype(float))
    return unit_quaternions(rotation, order, f"columns {', '.join(str(place + 1) for place, _ in columns.rotation)}")


def _frames_defect(table: Table) -> dict[str, str]:
    """Frames may be numbered in any even stride, as after every second one was dropped."""
    place = frame_column(table)
    if place is None or not table.has_numbers(place):
        return {}
    frames = table.numbers([place])[:, 0]
    with np.errstate(all="ignore"):
        steps = np.diff(frames)
        stride = np.median(steps)
        # one number throughout names a frame of reference
        if not steps.any() or (np.abs(steps - stride) < 0.45 * stride).all():
            return {}
    return {
        "frames": f"its frame numbers do not rise evenly ({_worst_step(table, frames)}), and the rows are read in order"
    }


def _worst_step(table: Table, values: Array) -> str:
    """The first row that does not rise, or else the one whose step is the least usual."""
    with np.errstate(all="ignore"):
        steps = np.diff(values)
        falls = ~(steps > 0)
        row = 1 + int(falls.argmax() if falls.any() else np.abs(steps - np.median(steps)).argmax())
    return f"line {table.line_of(row)} has {values[row]:.15g} after {values[row - 1]:.15g}"


def _rate(table: Table, times: Array, unit: float, given: float | None) -> tuple[float, dict[str, str]]:
    """`unit` is in seconds, or NaN if the label has none. Also returns a defect, if there is one."""
    with np.errstate(all="ignore"):
        elapsed = (times - times[0]) * (1 if math.isnan(unit) else unit)
        jitter = np.abs(elapsed / elapsed[-1] - np.linspace(0, 1, len(times))).max()
    if not (elapsed[-1] > 0 and jitter * (len(times) - 1) < 0.45):
        uneven = f"its times do not rise evenly ({_worst_step(table, times)})"
        if given is None:
            raise ClipError(f"{uneven}: to read each row as a frame, {_GIVE_THE_RATE}")
        return given, {"times": f"{uneven}, and each row is read as a frame at {given:g} fps"}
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
