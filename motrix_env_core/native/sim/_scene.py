"""What a model's scene says about its robot: how it rests, what it stands on, and which parts are its feet."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._checks import finite_numbers, positions_of
from .._g1 import G1_EXTREMITIES
from .._mujoco import mujoco
from .._names import values_by_name
from .._robot import Robot
from .._types import Array

# A sole is welded to its foot at about the foot's height. A point foot hangs further below its shin.
_SOLE_DEPTH_M = 0.05


def rest_keyframe(model: Any) -> int:
    """The keyframe "stand" or "home", or else the first, or -1 if there is none."""
    keys = [model.key(index).name for index in range(model.nkey)]
    return next((keys.index(name) for name in ("stand", "home") if name in keys), 0 if keys else -1)


def rest_qpos(robot: Robot, default_pose: Mapping[str, float]) -> Array:
    """The whole scene's: that of its rest keyframe, under `default_pose`."""
    model = robot.model
    qpos = np.array(model.key_qpos[rest_keyframe(model)] if model.nkey else model.qpos0)
    angles = values_by_name("default_pose", default_pose, dict.fromkeys(robot.joint_names, ()), "joint")
    columns = robot.qpos_columns[7:][positions_of(list(angles), robot.joint_names, "joint")]
    qpos[columns] = finite_numbers("default_pose", list(angles.values()), columns.shape)
    return qpos


def _solid_geoms(model: Any) -> Array:
    masked = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    return np.union1d(masked, np.r_[model.pair_geom1, model.pair_geom2])


def warn_if_no_floor(robot: Robot) -> None:
    model = robot.model
    is_loose = model.body_dofnum[model.body_rootid[model.geom_bodyid[_solid_geoms(model)]]] == 6
    if model.opt.gravity.any() and is_loose.all():
        message = "the model has no floor, so the robot will fall. Use the scene file that includes it, or add a plane"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def inner_bodies(robot: Robot, qpos: Array) -> list[str]:
    """The bodies that can collide, less the feet and hands: the G1's, or else the ends of the limbs."""
    model, geoms = robot.model, _solid_geoms(robot.model)
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_kinematics(model, data)
    owners = model.geom_bodyid[geoms]
    heights = {int(body): data.geom_xpos[geoms[owners == body], 2].mean() for body in np.unique(owners)}
    names = dict(zip(robot.bodies.tolist(), robot.body_names, strict=True))
    solid = [body for body in names if body in heights]

    if set(G1_EXTREMITIES) <= set(robot.body_names):
        inner = {body for body in solid if all(names[part] not in G1_EXTREMITIES for part in _chain(model, body))}
    else:
        inner = {
            above
            for body in solid
            for above in _chain(model, body)[1:]
            if above in heights
            and (model.body_weldid[above] != model.body_weldid[body] or heights[above] - heights[body] > _SOLE_DEPTH_M)
        }
    return [names[body] for body in solid if body in inner]


def _chain(model: Any, body: int) -> list[int]:
    """A body and all that it hangs from, short of the world."""
    chain = [body]
    while parent := int(model.body_parentid[chain[-1]]):
        chain.append(parent)
    return chain
