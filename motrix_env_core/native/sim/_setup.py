"""What TrackingEnv works out from its model and arguments."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence

import numpy as np

from .._checks import finite_numbers, positions_of, positive_number
from .._clips.clip import concatenate, same_rate
from .._clips.inspect import is_table
from .._robot import Robot
from .._types import Array, StrPath
from ..action import ActionManager, ActuatorSpec, JointPositionActionCfg
from ..motion import Clip, load_clip
from ..tracking._cfg import G1_EXTREMITIES


def substeps(ctrl_dt: float, sim_dt: float) -> int:
    ratio = positive_number("ctrl_dt", ctrl_dt) / positive_number("sim_dt", sim_dt)
    if not (0.5 < ratio < 2**31 and math.isclose(ratio, round(ratio), rel_tol=1e-6)):
        raise ValueError(f"ctrl_dt / sim_dt: expected a whole number, got {ctrl_dt:g} / {sim_dt:g} = {ratio:g}")
    return round(ratio)


def library(
    clips: Clip | StrPath | Sequence[Clip | StrPath], robot: Robot, fps: float | None, resample_fps: float | None
) -> Clip:
    """`fps` is for the CSV files among them, if there are any."""
    sources = clips if isinstance(clips, Sequence) and not isinstance(clips, str) else [clips]
    paths = [os.fspath(source) for source in sources if not isinstance(source, Clip)]
    if len(paths) < len(sources) and resample_fps is not None:
        raise ValueError("resample_fps: expected paths alone, got a Clip; give it to motion.load_clip")

    def load(path: str) -> Clip:
        keeps_rate = any(map(is_table, paths)) and path.lower().endswith(".npz")
        return load_clip(path, robot.model, fps=None if keeps_rate else fps, resample_fps=resample_fps)

    loaded = [source if isinstance(source, Clip) else load(os.fspath(source)) for source in sources]
    if not loaded or not all(same_rate(clip.fps, loaded[0].fps) for clip in loaded):
        raise ValueError(f"clips: expected at least one, all at one rate, got {[clip.fps for clip in loaded]} fps")
    if any((clip.joint_names, clip.body_names) != (robot.joint_names, robot.body_names) for clip in loaded):
        raise ValueError("clips: expected clips loaded for this model, got other joint or body names")
    return concatenate(loaded)


def rest_qpos(robot: Robot, default_pose: Mapping[str, float]) -> Array:
    """The whole scene's: the keyframe "stand" or "home", or else the first, under `default_pose`."""
    model = robot.model
    keys = [model.key(index).name for index in range(model.nkey)]
    keyframe = next((keys.index(name) for name in ("stand", "home") if name in keys), 0)
    qpos = np.array(model.key_qpos[keyframe] if keys else model.qpos0)
    columns = robot.qpos_columns[7:][positions_of(list(default_pose), robot.joint_names, "joint")]
    qpos[columns] = finite_numbers("default_pose", list(default_pose.values()), columns.shape)
    return qpos


def robot_action(
    action: JointPositionActionCfg | None, robot: Robot, actuators: Sequence[ActuatorSpec]
) -> JointPositionActionCfg:
    """With "all actuators" narrowed to the robot's: the scene may have a door or a conveyor."""
    own = [actuator for actuator in actuators if actuator.joint_name in (None, *robot.joint_names)]
    by_effort = all(actuator.force_range for actuator in own)
    action = action or JointPositionActionCfg(action_scales_by_effort_limit_over_p_gain=by_effort)
    if action.actuator_names is None:
        return dataclasses.replace(action, actuator_names=tuple(actuator.name for actuator in own))
    return action


def action_manager(
    action: JointPositionActionCfg, actuators: Sequence[ActuatorSpec], num_envs: int, first_env_id: int, seed: int
) -> ActionManager:
    manager = ActionManager({"joint_position": action}, actuators, num_envs, seed, first_env_id=first_env_id)
    # servos that the policy does not drive hold the default pose
    manager.ctrl[:] = [0 if actuator.not_position_reason else actuator.default_angle for actuator in actuators]
    return manager


def inner_bodies(robot: Robot) -> list[str]:
    """The bodies that can collide, less the feet and hands: the G1's, or else the ends of the limbs."""
    model = robot.model
    solid = set(model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) > 0].tolist())
    solid |= set(model.geom_bodyid[np.r_[model.pair_geom1, model.pair_geom2]].tolist())
    inner = set()
    for body in solid:
        while body := int(model.body_parentid[body]):
            inner.add(body)
    is_g1 = set(G1_EXTREMITIES) <= set(robot.body_names)
    return [
        name
        for body, name in zip(robot.bodies.tolist(), robot.body_names, strict=True)
        if body in solid and (name not in G1_EXTREMITIES if is_g1 else body in inner)
    ]
