"""What each of the walking terms reads, and which formula it computes."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._core import Refusal
from ..._formulas import unilab_terms as formulas
from ..._formulas.robot import squared_distance
from ..._types import Array
from ._arrays import like, view
from ._bindings import Binder, Binding, finite, indices, number, positive
from ._host import Env
from ._watch import Watch

_SENSOR_TERMS = "unilab.tasks.locomotion.common.sensor_reward_terms"
_COMMON_TERMS = "unilab.tasks.locomotion.common.manager_terms"
_GAIT_TERMS = "unilab.tasks.locomotion.common.gait_terms"
_G1_TERMS = "unilab.tasks.locomotion.g1.manager_terms"


def _sensors(env: Env, names: Sequence[str]) -> list[Array]:
    plan = env.scene.read_plan
    if not set(names) <= set(plan.sensor_names["robot"]):
        raise Refusal(f"the read plan lacks one of {names}")
    values = plan.sensor_tensor_views("robot", names).values
    return [view(values[name]) for name in names]


def _command(term: Any, env: Env) -> Any:
    return env.command_manager.get_command(term._command_name)


def _root_position(term: Any, env: Env) -> Array:
    return view(env.scene.read_plan.body_tensor_view(term._entity_name, (term._root_body_name,)).pos_w)[:, 0]


def _joints_and_defaults(term: Any, env: Env) -> tuple[Any, Any]:
    positions = env.scene.read_plan.joint_tensor_view(term._entity_name).joint_pos
    return positions, env.scene[term._entity_name].data.default_joint_pos(env.device)


def _numbers(watch: Watch, term: object, *names: str) -> tuple[np.float32, ...]:
    return tuple(number(watch.attribute(term, name)) for name in names)


def _action_rate(watch: Watch, term: object, env: Env) -> Binding:
    return Binding(squared_distance, lambda: (env.action_manager.action, env.action_manager.prev_action))


def _follow_command(formula: Callable[..., object], watch: Watch, term: Any, env: Env, /, **params: object) -> Binding:
    sigma = positive(watch.attribute(term, "_sigma"))
    return Binding(formula, lambda: (_command(term, env), term._read_sensor_tensor(env)), (sigma,))


def _sensor_penalty(formula: Callable[..., object], watch: Watch, term: Any, env: Env, /, **params: object) -> Binding:
    return Binding(formula, lambda: [term._read_sensor_tensor(env)])


def _base_height(watch: Watch, term: object, env: Env, target_height: float, asset_cfg: object = None) -> Binding:
    settings = _numbers(watch, term, "_target_height")
    return Binding(formulas.squared_height_error, lambda: [_root_position(term, env)], settings)


def _joint_deviation(
    watch: Watch,
    term: object,
    env: Env,
    command_name: object = None,
    command_threshold: object = None,
    asset_cfg: object = None,
) -> Binding:
    joints = watch.attribute(term, "_joint_ids")
    if not isinstance(joints, slice) or joints != slice(None):
        raise Refusal("expected all joints, since the host applies a selection of joints to the envs")
    return Binding(formulas.joint_deviation, lambda: _joints_and_defaults(term, env))


def _weighted_pose(watch: Watch, term: object, env: Env, pose_weights: object, asset_cfg: object = None) -> Binding:
    rows = functools.partial(_joints_and_defaults, term, env)
    joints = indices(watch.attribute(term, "_joint_ids"), rows()[0].shape[1])
    weights = view(watch.attribute(term, "_weights"))
    if weights.shape != joints.shape or weights.dtype != np.float32:
        raise Refusal(f"expected {len(joints)} float32 weights")
    return Binding(formulas.weighted_pose_error, rows, (weights, joints))


def _biped_phase(watch: Watch, term: Any, env: Env, /, **params: object) -> Binding:
    def rows() -> list[Any]:
        sensors = _sensors(env, ("left_foot_pos", "right_foot_pos", "pelvis_local_linvel"))
        return [*sensors, sys.modules[_G1_TERMS]._cached_gait_phase(env, term._context)]

    height, speed = _numbers(watch, term, "_swing_height", "_min_forward_speed")
    sigma = positive(watch.attribute(term, "_tracking_sigma"))
    return Binding(formulas.biped_phase_reward, rows, (height, sigma, speed))


def _air_time(watch: Watch, term: Any, env: Env, /, **params: object) -> Binding:
    has_command = watch.attribute(term, "_command_name") is not None

    def rows() -> list[Any]:
        forces, before = np.concatenate(_sensors(env, term.tensor_sensor_names), axis=1), view(term._air_time)
        command = _command(term, env) if has_command else np.zeros((len(before), 3), np.float32)
        return [forces, before, np.empty_like(before), command]

    def commit(rows: Sequence[Array]) -> None:
        term._air_time = like(term._air_time, rows[2])

    groups = watch.attribute(term, "_group_columns")
    feet = tuple(map(view, watch.attribute(term, "_columns") if groups is None else groups))
    force, shortest, longest = _numbers(watch, term, "_contact_threshold", "_threshold_min", "_threshold_max")
    least_command = number(watch.attribute(term, "_command_threshold") if has_command else -1)
    limits = force, number(watch.attribute(env, "step_dt")), shortest, longest, least_command
    return Binding(formulas.air_time_reward, rows, (feet, limits), commit=commit)


def _feet_phases_and_motion(term: Any, env: Env) -> tuple[Array, Any, Any]:
    return np.concatenate(_sensors(env, term._sensor_names), axis=1), term._phase(env), term._moving(env)


def _quadruped_contacts(watch: Watch, term: object, env: Env, /, **params: object) -> Binding:
    force, stance_end = _numbers(watch, term, "_contact_threshold", "_stance_threshold")
    stance_end = stance_end if watch.attribute(term, "_frequency") >= 1e-8 else np.float32(np.inf)
    settings = view(watch.attribute(term, "_columns")), force, stance_end
    return Binding(formulas.contact_match, lambda: _feet_phases_and_motion(term, env), settings)


def _quadruped_swing(watch: Watch, term: object, env: Env, /, **params: object) -> Binding:
    target, swing_start = _numbers(watch, term, "_target", "_swing_start")
    settings = target, positive(watch.attribute(term, "_kernel")), swing_start
    return Binding(formulas.swing_height_reward, lambda: _feet_phases_and_motion(term, env), settings)


def _torso_tilted(watch: Watch, term: Any, env: Env, /, **params: object) -> Binding:
    return Binding(formulas.is_tilted, lambda: [term._read_upvector(env)], _numbers(watch, term, "_max_tilt_rad"))


def _base_too_low(watch: Watch, term: object, env: Env, /, **params: object) -> Binding:
    return Binding(formulas.is_below, lambda: [_root_position(term, env)], _numbers(watch, term, "_minimum_height"))


def _base_tilted(watch: Watch, term: Any, env: Env, limit_angle: float, asset_cfg: Any = None) -> Binding:
    """The host raises for numbers that are not finite."""
    (asset_cfg,) = term.__defaults__ if asset_cfg is None else (asset_cfg,)

    def rows() -> list[Array]:
        _, root = term.__globals__["root_body_view"](env, asset_cfg, "bad_orientation")
        return [finite(view(root.quat_w)[:, 0])]

    def tables() -> tuple[Array]:
        return (finite(view(env.scene[asset_cfg.name].data.gravity_vec_w(env.device))[0]),)

    return Binding(formulas.is_body_tilted, rows, (number(limit_angle),), tables)


BINDERS: dict[str, Binder] = {
    "unilab.envs.mdp.rewards.action_rate_l2": _action_rate,
    "unilab.envs.mdp.terminations.bad_orientation": _base_tilted,
    f"{_SENSOR_TERMS}.track_lin_vel.__call__": functools.partial(_follow_command, formulas.planar_velocity_reward),
    f"{_SENSOR_TERMS}.track_ang_vel.__call__": functools.partial(_follow_command, formulas.turn_rate_reward),
    f"{_SENSOR_TERMS}.lin_vel_z.__call__": functools.partial(_sensor_penalty, formulas.squared_z),
    f"{_SENSOR_TERMS}.ang_vel_xy.__call__": functools.partial(_sensor_penalty, formulas.squared_xy),
    f"{_SENSOR_TERMS}.orientation.__call__": functools.partial(_sensor_penalty, formulas.squared_xy),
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
