"""What each of the walking terms reads, and which formula it computes."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._formulas.robot import squared_distance
from ..._types import Array
from . import _formulas
from ._arrays import like, view
from ._calls import Binder, Call, indices, number, positive, require_finite
from ._host import Env

_SENSOR_TERMS = "unilab.tasks.locomotion.common.sensor_reward_terms"
_COMMON_TERMS = "unilab.tasks.locomotion.common.manager_terms"
_GAIT_TERMS = "unilab.tasks.locomotion.common.gait_terms"
_G1_TERMS = "unilab.tasks.locomotion.g1.manager_terms"


def _sensors(env: Env, names: Sequence[str]) -> list[Array]:
    plan = env.scene.read_plan
    if not set(names) <= set(plan.sensor_names["robot"]):
        raise KeyError(f"the read plan lacks one of {names}")
    values = plan.sensor_tensor_views("robot", names).values
    return [view(values[name]) for name in names]


def _command(term: Any, env: Env) -> Any:
    return env.command_manager.get_command(term._command_name)


def _root_position(term: Any, env: Env) -> Array:
    return view(env.scene.read_plan.body_tensor_view(term._entity_name, (term._root_body_name,)).pos_w)[:, 0]


def _joints_and_defaults(term: Any, env: Env) -> tuple[Any, Any]:
    positions = env.scene.read_plan.joint_tensor_view(term._entity_name).joint_pos
    return positions, env.scene[term._entity_name].data.default_joint_pos(env.device)


def _action_rate(term: Any, env: Env) -> Call:
    return Call(squared_distance, (env.action_manager.action, env.action_manager.prev_action))


def _follow_command(formula: Callable[..., object], term: Any, env: Env, /, **params: object) -> Call:
    return Call(formula, (_command(term, env), term._read_sensor_tensor(env)), (positive(term._sigma),))


def _sensor_penalty(formula: Callable[..., object], term: Any, env: Env, /, **params: object) -> Call:
    return Call(formula, (term._read_sensor_tensor(env),))


def _base_height(term: Any, env: Env, target_height: float, asset_cfg: Any = None) -> Call:
    return Call(_formulas.squared_height_error, (_root_position(term, env),), (number(term._target_height),))


def _joint_deviation(
    term: Any, env: Env, command_name: object = None, command_threshold: object = None, asset_cfg: Any = None
) -> Call:
    if term._joint_ids != slice(None):
        raise ValueError("expected all joints, since the host applies a selection of joints to the envs")
    return Call(_formulas.joint_deviation, _joints_and_defaults(term, env))


def _weighted_pose(term: Any, env: Env, pose_weights: object, asset_cfg: Any = None) -> Call:
    positions, defaults = _joints_and_defaults(term, env)
    joints, weights = indices(term._joint_ids, positions.shape[1]), view(term._weights)
    if weights.shape != joints.shape or weights.dtype != np.float32:
        raise ValueError(f"expected {len(joints)} float32 weights")
    return Call(_formulas.weighted_pose_error, (positions, defaults), (weights, joints))


def _biped_phase(term: Any, env: Env, /, **params: object) -> Call:
    sensors = _sensors(env, ("left_foot_pos", "right_foot_pos", "pelvis_local_linvel"))
    phases = sys.modules[_G1_TERMS]._cached_gait_phase(env, term._context)
    settings = number(term._swing_height), positive(term._tracking_sigma), number(term._min_forward_speed)
    return Call(_formulas.biped_phase_reward, (*sensors, phases), settings)


def _air_time(term: Any, env: Env, /, **params: object) -> Call:
    forces = np.concatenate(_sensors(env, term.tensor_sensor_names), axis=1)
    feet = tuple(map(view, term._columns if term._group_columns is None else term._group_columns))
    before = view(term._air_time)
    after = np.empty_like(before)
    if term._command_name is None:
        command, least_command = np.zeros((len(before), 3), np.float32), -1
    else:
        command, least_command = _command(term, env), term._command_threshold
    limits = term._contact_threshold, env.step_dt, term._threshold_min, term._threshold_max, least_command
    commit = functools.partial(setattr, term, "_air_time", like(term._air_time, after))
    return Call(_formulas.air_time_reward, (forces, before, after, command), (feet, tuple(map(number, limits))), commit)


def _feet_phases_and_motion(term: Any, env: Env) -> tuple[Array, Any, Any]:
    return np.concatenate(_sensors(env, term._sensor_names), axis=1), term._phase(env), term._moving(env)


def _quadruped_contacts(term: Any, env: Env, /, **params: object) -> Call:
    stance_end = number(term._stance_threshold) if term._frequency >= 1e-8 else np.float32(np.inf)
    settings = view(term._columns), number(term._contact_threshold), stance_end
    return Call(_formulas.contact_match, _feet_phases_and_motion(term, env), settings)


def _quadruped_swing(term: Any, env: Env, /, **params: object) -> Call:
    settings = number(term._target), positive(term._kernel), number(term._swing_start)
    return Call(_formulas.swing_height_reward, _feet_phases_and_motion(term, env), settings)


def _torso_tilted(term: Any, env: Env, /, **params: object) -> Call:
    return Call(_formulas.is_tilted, (term._read_upvector(env),), (number(term._max_tilt_rad),))


def _base_too_low(term: Any, env: Env, /, **params: object) -> Call:
    return Call(_formulas.is_below, (_root_position(term, env),), (number(term._minimum_height),))


def _base_tilted(term: Any, env: Env, limit_angle: float, asset_cfg: Any = None) -> Call:
    (asset_cfg,) = term.__defaults__ if asset_cfg is None else (asset_cfg,)
    asset, root = term.__globals__["root_body_view"](env, asset_cfg, "bad_orientation")
    quats, gravity = view(root.quat_w)[:, 0], view(asset.data.gravity_vec_w(env.device))[0]
    require_finite(quats, gravity)  # the host raises for any other
    return Call(_formulas.is_body_tilted, (quats,), (gravity, number(limit_angle)))


BINDERS: dict[str, Binder] = {
    "unilab.envs.mdp.rewards.action_rate_l2": _action_rate,
    "unilab.envs.mdp.terminations.bad_orientation": _base_tilted,
    f"{_SENSOR_TERMS}.track_lin_vel.__call__": functools.partial(_follow_command, _formulas.planar_velocity_reward),
    f"{_SENSOR_TERMS}.track_ang_vel.__call__": functools.partial(_follow_command, _formulas.turn_rate_reward),
    f"{_SENSOR_TERMS}.lin_vel_z.__call__": functools.partial(_sensor_penalty, _formulas.squared_z),
    f"{_SENSOR_TERMS}.ang_vel_xy.__call__": functools.partial(_sensor_penalty, _formulas.squared_xy),
    f"{_SENSOR_TERMS}.orientation.__call__": functools.partial(_sensor_penalty, _formulas.squared_xy),
    f"{_COMMON_TERMS}.base_height_l2.__call__": _base_height,
    f"{_COMMON_TERMS}.joint_deviation_l1.__call__": _joint_deviation,
    f"{_COMMON_TERMS}.feet_phase_contact.__call__": _quadruped_contacts,
    f"{_COMMON_TERMS}.feet_phase_swing_height.__call__": _quadruped_swing,
    f"{_GAIT_TERMS}.feet_air_time.__call__": _air_time,
    f"{_G1_TERMS}.feet_phase.__call__": _biped_phase,
    f"{_G1_TERMS}.weighted_pose.__call__": _weighted_pose,
    f"{_G1_TERMS}.g1_tilt_exceeded.__call__": _torso_tilted,
    f"{_G1_TERMS}.g1_base_height_below_minimum.__call__": _base_too_low,
}
