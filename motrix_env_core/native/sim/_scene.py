"""What a model's scene says about its robot: how it rests, what it stands on, and which parts are its feet."""

import collections
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._config.checks import finite_numbers, positions_of
from .._config.names import exact_names, has_all, values_by_name
from .._model.g1 import G1_EXTREMITIES
from .._model.mujoco import mujoco
from .._model.robot import Robot
from .._types import Array
from ._actuators import control_of
from ._servos import joint_servos

# A sole is welded to its foot at about the foot's height. A point foot hangs further below its shin.
_SOLE_DEPTH_M = 0.05
_MIDDLE_M = 0.02
_ROUNDING = 1e-3  # exports write a default pose with three decimals
_MOST_NECK_JOINTS = 3  # an arm on a quadruped's back has more


def rest_qpos(robot: Robot, default_pose: Mapping[str, float]) -> Array:
    """The whole scene's: that of its rest keyframe, under `default_pose`."""
    qpos = robot.rest_qpos
    angles = values_by_name("default_pose", default_pose, dict.fromkeys(robot.joint_names, ()), "joint")
    columns = robot.qpos_columns[7:][positions_of(list(angles), robot.joint_names, "joint")]
    qpos[columns] = finite_numbers("default_pose", list(angles.values()), columns.shape)
    return qpos


def warn_if_out_of_reach(robot: Robot, default_angles: Array) -> None:
    """Actions and observations are measured from the default pose, so the robot should be able to take it."""
    model, servos, found = robot.model, joint_servos(robot), []
    for joint, angle, limits in zip(robot.joint_names, default_angles, robot.joint_limits, strict=True):
        ranges = {"its range": limits}
        if joint in servos and model.actuator_ctrllimited[control := control_of(model, servos[joint])]:
            ranges["its servo's ctrlrange"] = model.actuator_ctrlrange[control]
        found += [
            f"{joint!r} at {angle:g}, outside {what} of {low:g} to {high:g}"
            for what, (low, high) in ranges.items()
            if not low - _ROUNDING <= angle <= high + _ROUNDING
        ][:1]
    if found:
        message = (
            f"the default pose has the joint {', and '.join(found)}. Give the pose in a keyframe of the model, as "
            "TrackingEnv(default_pose={JOINT: VALUE}), or under the key default_pose of train --config FILE.yaml"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)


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

    if has_all(G1_EXTREMITIES, robot.body_names):
        extremities = exact_names(G1_EXTREMITIES, robot.body_names)
        inner = {body for body in solid if all(names[part] not in extremities for part in _chain(model, body))}
    else:
        inner = {
            above
            for body in solid
            for above in _chain(model, body)[1:]
            if above in heights
            and (model.body_weldid[above] != model.body_weldid[body] or heights[above] - heights[body] > _SOLE_DEPTH_M)
        }
        inner |= {body for body in solid if _is_head(robot, data, body)}
    return [names[body] for body in solid if body in inner]


def _is_head(robot: Robot, data: Any, body: int) -> bool:
    """By its name, or as the end of a short chain that rises from the middle of the robot."""
    model, base = robot.model, robot.bodies[0]
    chain = _chain(model, body)
    if any(re.search(r"(?<![a-z])(head|neck)(?![a-z])", _words(model.body(part).name)) for part in chain[:-1]):
        return True
    joints_below = collections.Counter(part for each in robot.bodies[robot.has_joint] for part in _chain(model, each))
    # The limb begins where the bodies above it also carry other joints.
    limb = [part for count, part in enumerate(chain, 1) if joints_below[part] <= model.body_jntnum[chain[:count]].sum()]
    _, sideways, upwards = (data.xipos[body] - data.xpos[base]) @ data.xmat[base].reshape(3, 3)
    is_short = len(limb) < len(chain) and model.body_jntnum[limb].sum() <= _MOST_NECK_JOINTS
    return bool(is_short and upwards > 0 and abs(sideways) < _MIDDLE_M)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _chain(model: Any, body: int) -> list[int]:
    """A body and all that it hangs from, short of the world."""
    chain = [body]
    while parent := int(model.body_parentid[chain[-1]]):
        chain.append(parent)
    return chain
