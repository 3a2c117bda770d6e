"""Finds a file's joint, body and quaternion order by checking forward kinematics against it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._config.checks import repeated
from .._config.names import exact_names
from .._model import rotations
from .._model.robot import Robot
from .._types import Array
from .clip import ClipError

ORDERS = ("model", "breadth_first")
ABSENT = -1
COMPUTED = "computed"  # the body order of a file that stores no bodies
# In metres, unless the caller gives a tolerance: poses within the first are the model's own, and within the second
# those of another revision. A wrong order is 0.2 and more off.
NEAR, OTHER_REVISION = 0.005, 0.05
# An angle counts as the distance that it moves a point this far from the link's origin.
_LEVER = 0.2
_SAMPLED_FRAMES = 24
_SEARCHED = "matched by pose"

Order = str | Sequence[str] | None


@dataclass(frozen=True)
class Hints:
    """What the caller or the file says of the layout. None is left to be found."""

    fps: float | None = None
    joint_order: Order = None
    body_order: Order = None
    world_row: bool | None = None
    quaternion_order: str | None = None
    velocity_point: str | None = None
    tolerance: float | None = None
    archives_keep_their_rate: bool = False
    """Otherwise an archive that stores another rate than `fps` is refused."""


@dataclass(frozen=True)
class Layout:
    """How a file orders its joints, bodies and quaternions: in words for a report, and as columns."""

    joint_order: str
    body_order: str
    world_row: bool
    quaternion_order: str
    joint_columns: Array
    """(J,): the stored column of each of the robot's joints."""
    body_columns: Array
    """(B,): the same for its bodies, or ABSENT."""

    def __str__(self) -> str:
        world = " after a world row" if self.world_row else ""
        return f"joints {self.joint_order}, bodies {self.body_order}{world}, {self.quaternion_order}"


def pose_gap(pos_a: Array, quat_a: Array, pos_b: Array, quat_b: Array) -> Array:
    """How far apart two poses are, in metres: (...) from positions (..., 3) and quaternions (..., 4).

    It is the larger of the gap in position and that in orientation, where a length other than 1 counts too.
    """
    chord = np.minimum(np.linalg.norm(quat_a - quat_b, axis=-1), np.linalg.norm(quat_a + quat_b, axis=-1))
    return np.asarray(np.maximum(np.linalg.norm(pos_a - pos_b, axis=-1), 2 * _LEVER * chord))


def find_layout(robot: Robot, joint_pos: Array, pos: Array, quat: Array, hints: Hints, usual_order: str) -> Layout:
    """The layout in which the robot's forward kinematics gives the stored poses, or a ClipError.

    `joint_pos` is (T, stored joints), `pos` (T, stored bodies, 3) and `quat` (T, stored bodies, 4). `usual_order` is
    the quaternion order to take where the poses fit both, as those of a lone body do.
    """
    orders = sorted(rotations.TO_WXYZ, key=lambda order: order != usual_order)
    sample = np.unique(np.linspace(0, len(pos) - 1, _SAMPLED_FRAMES).astype(int))
    joint_pos, pos, quat = (values[sample].astype(float) for values in (joint_pos, pos, quat))
    tolerance = hints.tolerance or OTHER_REVISION
    tried: list[tuple[float, Layout]] = []
    for joint_label, joints in joint_candidates(robot, hints.joint_order, joint_pos.shape[1]):
        for order in [hints.quaternion_order] if hints.quaternion_order else orders:
            wxyz = quat[..., rotations.TO_WXYZ[order]]
            for body_label, world_row, bodies in _body_candidates(robot, hints, pos.shape[1]):
                base = int(world_row) if bodies is None else bodies[0]
                expected = robot.poses(pos[:, base], wxyz[:, base], joint_pos[:, joints])
                if bodies is None:
                    bodies = _match_by_pose(robot, expected, pos, wxyz, base, hints.tolerance or 3 * NEAR)
                kept = bodies != ABSENT
                gaps = pose_gap(expected[0][:, kept], expected[1][:, kept], pos[:, bodies[kept]], wxyz[:, bodies[kept]])
                # the median, so that one damaged frame is reported as such and not as an unknown layout
                gap = float(np.median(gaps.max(axis=1)))
                tried.append((gap, Layout(joint_label, body_label, world_row, order, joints, bodies)))

    fitting = [(gap, layout) for gap, layout in tried if gap <= tolerance]
    # A search may give a body that is a little off the column of its neighbour, which then serves two.
    fitting = [(gap, layout) for gap, layout in fitting if not _shares_a_column(layout, robot)] or fitting
    if fitting:
        # Of those as good as the best, a regular order wins over a search, and then the first tried.
        best = min(gap for gap, _ in fitting)
        tied = [layout for gap, layout in fitting if gap <= 1.01 * best + 1e-7]
        return min(tied, key=lambda layout: layout.body_order == _SEARCHED)
    if not tried:
        raise ClipError(f"wrong robot or layout? It has {pos.shape[1]} bodies, and the model {len(robot.bodies)}")
    nearest = "; ".join(f"{layout}: {gap:.3g} m" for gap, layout in sorted(tried, key=lambda item: item[0])[:3])
    raise ClipError(
        f"wrong robot or layout? Forward kinematics is over {tolerance:g} m off in all {len(tried)} "
        f"layouts tried. The nearest: {nearest}; give joint_order= (--joint-order) or tolerance= (--tolerance)"
    )


def _shares_a_column(layout: Layout, robot: Robot) -> bool:
    columns = layout.body_columns[robot.has_joint]
    return layout.body_order == _SEARCHED and len(np.unique(columns)) < len(columns)


def _columns_by_name(what: str, stored: Sequence[str], wanted: Sequence[str], count: int) -> Array:
    if len(stored) != count:
        raise ClipError(f"has {count} {what} columns but {len(stored)} {what} names")
    if repeated(stored):
        raise ClipError(f"{what} name {repeated(stored)[0]!r} is used twice")
    position = {name: index for index, name in enumerate(exact_names(stored, wanted))}
    return np.array([position.get(name, ABSENT) for name in wanted], int)


def joint_candidates(robot: Robot, order: Order, count: int) -> list[tuple[str, Array]]:
    """The orders that `count` stored joints may have: a label, and the (J,) stored column of each robot joint."""
    if order is not None and not isinstance(order, str):
        columns = _columns_by_name("joint", order, robot.joint_names, count)
        missing = [name for name, column in zip(robot.joint_names, columns, strict=True) if column == ABSENT]
        if missing:
            raise ClipError(
                f"wrong robot? It lacks {len(missing)} of the model's joints, first {missing[0]!r}; "
                "if only their names differ, give joint_order= (--joint-order)"
            )
        return [("by name", columns)]
    if count != len(robot.joints):
        raise ClipError(f"wrong robot? It has {count} joints, and the model {len(robot.joints)}")
    known = [("model", np.arange(count)), *(("breadth_first", each) for each in _both(robot.breadth_first_joints))]
    return [(label, columns) for label, columns in known if order in (None, label)]


def _both(walk: Callable[[bool], Array]) -> list[Array]:
    """The stored columns with siblings by name, and as the model lists them if that is another order."""
    by_name, as_listed = np.argsort(walk(True)), np.argsort(walk(False))
    return [by_name] if np.array_equal(by_name, as_listed) else [by_name, as_listed]


def _body_candidates(robot: Robot, hints: Hints, count: int) -> Iterator[tuple[str, bool, Array | None]]:
    order = hints.body_order
    if order is not None and not isinstance(order, str):
        columns = _columns_by_name("body", order, robot.body_names, count)
        if columns[0] == ABSENT:
            raise ClipError(f"wrong robot? It lacks the model's base, {robot.body_names[0]!r}")
        yield "by name", order[0] == "world", columns
        return
    for world_row in (False, True) if hints.world_row is None else (hints.world_row,):
        stored = count - world_row
        if order in (None, "model") and stored == len(robot.bodies):
            yield "model", world_row, np.arange(stored) + world_row
        elif order in (None, "model") and stored == robot.model.nbody - 1:  # with the scene's other bodies
            yield "model", world_row, robot.bodies - 1 + world_row
        if order in (None, "breadth_first") and stored == len(robot.bodies):
            yield from (("breadth_first", world_row, each + world_row) for each in _both(robot.breadth_first_bodies))
        # fixed frames, in the file or in the model alone, shift the columns of a breadth-first walk
        shifted = order == "breadth_first" and stored != len(robot.bodies)
        if (order is None or shifted) and stored >= np.count_nonzero(robot.has_joint):
            yield _SEARCHED, world_row, None


def _match_by_pose(
    robot: Robot, expected: tuple[Array, Array], pos: Array, quat: Array, base: int, tolerance: float
) -> Array:
    columns = np.full(len(robot.bodies), base)
    for body in range(1, len(columns)):
        gaps = np.median(pose_gap(expected[0][:, body, None], expected[1][:, body, None], pos, quat), axis=0)
        columns[body] = gaps.argmin() if robot.has_joint[body] or gaps.min() <= tolerance else ABSENT
    return columns
