"""Forward kinematics. Quaternions are wxyz, and velocities are in the world's axes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Array
from . import intrinsics

_STILL, _UNTURNED = np.zeros(3, np.float32), np.array((1, 0, 0, 0), np.float32)
Numbers = tuple[float, ...]


class Link(NamedTuple):
    """`pos` is measured from `origin`, its tree's root, so that a chain far from the world's origin stays exact."""

    origin: Array
    pos: Array
    quat: Array
    lin_vel: Array
    ang_vel: Array


class Joint(NamedTuple):
    """`formula` gives the next link from the link numbered `parent`. The world is link 0.

    The joint is at `offset` and `rotation` on its parent. Its state is at `address` in qpos and at `dof` in qvel.
    """

    formula: Callable[[Link, "Joint", Array, Array], Link]
    parent: int
    offset: Numbers
    rotation: Numbers
    address: int = 0
    dof: int = 0
    axis: Numbers = (0.0, 0.0, 0.0)
    reference: float = 0.0
    slides: bool = True


class Reading(NamedTuple):
    """`formula(link, base, out)` writes something of the link with that number, as the link `base` sees it."""

    formula: Callable[[Link, Link, Array], None]
    link: int
    base: int
    out: Array


def read_links(joints: tuple[Joint, ...], qpos: Array, qvel: Array, readings: tuple[Reading, ...]) -> None:
    links: tuple[Link, ...] = (Link(_STILL, _STILL, _UNTURNED, _STILL, _STILL),)
    for joint in joints:
        links = (*links, joint.formula(links[joint.parent], joint, qpos, qvel))
    for reading in readings:
        reading.formula(links[reading.link], links[reading.base], reading.out)


def free(parent: Link, joint: Joint, qpos: Array, qvel: Array) -> Link:
    position, velocity = qpos[joint.address :], qvel[joint.dof :]
    quat, ang_vel = intrinsics.free_link(position[3:7], velocity[3:6])
    return Link(position[:3], _STILL, quat, velocity[:3], ang_vel)


def hinge_or_slide(parent: Link, joint: Joint, qpos: Array, qvel: Array) -> Link:
    return _follow(parent, joint, qpos[joint.address :][:1], qvel[joint.dof :][:1])


def weld(parent: Link, joint: Joint, qpos: Array, qvel: Array) -> Link:
    return _follow(parent, joint, _STILL[:1], _STILL[:1])


def _follow(parent: Link, joint: Joint, position: Array, velocity: Array) -> Link:
    geometry = joint.offset, joint.rotation, joint.axis, joint.reference, joint.slides
    return Link(parent.origin, *intrinsics.follow_joint(*parent[1:], position, velocity, *geometry))


def world_pos(link: Link, base: Link, out: Array) -> None:
    intrinsics.add(link.origin, link.pos, out=out)


def world_quat(link: Link, base: Link, out: Array) -> None:
    intrinsics.copy(link.quat, out=out)


def world_lin_vel(link: Link, base: Link, out: Array) -> None:
    intrinsics.copy(link.lin_vel, out=out)


def world_ang_vel(link: Link, base: Link, out: Array) -> None:
    intrinsics.copy(link.ang_vel, out=out)


def relative_quat(link: Link, base: Link, out: Array) -> None:
    intrinsics.relative_orientation(base.quat, link.quat, out=out)


def pos_in_own_tree(link: Link, base: Link, out: Array) -> None:
    intrinsics.positions_from(base.pos, base.quat, link.pos, out=out)


def pos_from_another_tree(link: Link, base: Link, out: Array) -> None:
    start = intrinsics.add(intrinsics.subtract(base.origin, link.origin), base.pos)
    intrinsics.positions_from(start, base.quat, link.pos, out=out)
