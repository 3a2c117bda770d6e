"""What each of the motion tracking terms reads, and which formula it computes."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _formulas
from ._arrays import read_plan, view
from ._calls import Binder, Call, indices, number, positive, require_finite
from ._host import Env, MotionCommand

_MODULE = "unilab.tasks.motion_tracking.common.manager_terms"


def _command(env: Env, name: str) -> MotionCommand:
    command: MotionCommand = sys.modules[_MODULE]._command(env, name)
    return command


def _own_command(term: Any, name: str) -> MotionCommand:
    """Most class terms refuse another command than the one that they were built for."""
    if name != term._command_name:
        raise ValueError(f"expected the command {term._command_name!r}, got {name!r}")
    return _command(term._env, name)


def _anchor_position(term: Any, env: Env, command_name: str, std: float) -> Call:
    command = _command(env, command_name)
    return Call(_formulas.vector_reward, (command.anchor_pos_w, command.robot_anchor_pos_w), (positive(std),))


def _anchor_orientation(term: Any, env: Env, command_name: str, std: float) -> Call:
    command = _command(env, command_name)
    return Call(_formulas.orientation_reward, (command.anchor_quat_w, command.robot_anchor_quat_w), (positive(std),))


def _body_reward(
    reference_name: str, actual_name: str, term: Any, env: Env, command_name: str, std: float, body_names: object = None
) -> Call:
    command = _own_command(term, command_name)
    reference, actual = getattr(command, reference_name), getattr(command, actual_name)
    if isinstance(reference, np.ndarray):
        selector = term._kernel_body_ids
    elif hasattr(term, "_kernel_body_ids"):  # on tensors, 1.3.4 scores every body
        selector = slice(None)
    else:  # the later terms also ignore the bodies that they were given, and ask the command
        selector = getattr(command, "_body_ids", slice(None))
    formula = _formulas.body_orientation_reward if reference.shape[2] == 4 else _formulas.body_vector_reward
    return Call(formula, (reference, actual), (indices(selector, reference.shape[1]), positive(std)))


def _body_height(term: Any, env: Env, command_name: str, std: float, body_names: object = None) -> Call:
    command = _own_command(term, command_name)
    rows = command.body_pos_relative_w, command.robot_body_pos_w
    return Call(_formulas.body_height_reward, rows, (indices(term._body_ids, rows[0].shape[1]), positive(std)))


def _joint_reward(field: str, term: Any, env: Env, command_name: str, std: float) -> Call:
    command = _command(env, command_name)
    reference = getattr(command, field)
    # 1.3.4 and 1.3.5 keep the robot's tensors under a second name.
    has_second_name = hasattr(type(command), f"device_robot_{field}") and not isinstance(reference, np.ndarray)
    actual = getattr(command, f"device_robot_{field}" if has_second_name else f"robot_{field}")
    return Call(_formulas.joint_reward, (reference, actual), (positive(std),))


def _joint_limits(term: Any, env: Env, asset_cfg: Any = None) -> Call:
    (asset_cfg,) = term.__defaults__ if asset_cfg is None else (asset_cfg,)
    asset = env.scene[asset_cfg.name]
    limits = getattr(asset.data, "soft_joint_pos_limits", None)
    limits = asset.data.soft_joint_pos_limits_torch if limits is None else limits  # as 1.3.5 names it
    if isinstance(limits, np.ndarray):
        positions = asset.data.joint_pos
    else:
        positions, limits = read_plan(env).joint_tensor_view(asset).joint_pos, limits(env.device)
    joints = indices(asset_cfg.joint_ids, positions.shape[1])
    return Call(_formulas.squared_limit_excess, (positions,), (view(limits), joints))


def _low_bodies(
    formula: Callable[..., object], term: Any, env: Env, command_name: str, threshold: float, body_names: object = None
) -> Call:
    positions = _command(term._env, command_name).robot_body_pos_w
    return Call(formula, (positions,), (indices(term._body_ids, positions.shape[1]), number(threshold)))


def _anchor_too_high_or_low(term: Any, env: Env, command_name: str, threshold: float) -> Call:
    command = _own_command(term, command_name)
    rows = command.body_pos_w, command.robot_body_pos_w
    bodies = indices([command.anchor_body_idx], rows[0].shape[1])
    return Call(_formulas.any_height_error_beyond, rows, (bodies, number(threshold)))


def _body_too_high_or_low(term: Any, env: Env, command_name: str, threshold: float, body_names: object = None) -> Call:
    command = _command(term._env, command_name)
    rows = command.body_pos_relative_w, command.robot_body_pos_w
    bodies = indices(term._body_ids, rows[0].shape[1])
    return Call(_formulas.any_height_error_beyond, rows, (bodies, number(threshold)))


def _anchor_tilted(term: Any, env: Env, command_name: str, threshold: float, asset_cfg: Any = None) -> Call:
    command = _command(env, command_name)
    quats = command.anchor_quat_w, command.robot_anchor_quat_w
    if not isinstance(quats[0], np.ndarray):
        return Call(_formulas.tilt_error_beyond, quats, (number(threshold),))
    require_finite(*quats)  # on those, the host's order of operations decides between NaN and infinity
    asset = command.robot if asset_cfg is None else env.scene[asset_cfg.name]
    return Call(_formulas.gravity_error_beyond, (*quats, asset.data.gravity_vec_w), (number(threshold),))


_FUNCTIONS: dict[str, Binder] = {
    "motion_global_anchor_position_error_exp": _anchor_position,
    "motion_global_anchor_orientation_error_exp": _anchor_orientation,
    "motion_joint_position_error_exp": functools.partial(_joint_reward, "joint_pos"),
    "motion_joint_velocity_error_exp": functools.partial(_joint_reward, "joint_vel"),
    "joint_pos_limits": _joint_limits,
    "bad_anchor_ori": _anchor_tilted,
}
_CLASSES: dict[str, Binder] = {
    "motion_relative_body_position_error_exp": functools.partial(
        _body_reward, "body_pos_relative_w", "robot_body_pos_w"
    ),
    "motion_relative_body_orientation_error_exp": functools.partial(
        _body_reward, "body_quat_relative_w", "robot_body_quat_w"
    ),
    "motion_global_body_linear_velocity_error_exp": functools.partial(
        _body_reward, "body_lin_vel_w", "robot_body_lin_vel_w"
    ),
    "motion_global_body_angular_velocity_error_exp": functools.partial(
        _body_reward, "body_ang_vel_w", "robot_body_ang_vel_w"
    ),
    "motion_relative_body_position_z_error_exp": _body_height,
    "undesired_body_contacts": functools.partial(_low_bodies, _formulas.low_body_count),
    "bad_undesired_body_contacts": functools.partial(_low_bodies, _formulas.any_body_low),
    "bad_anchor_pos_z_only": _anchor_too_high_or_low,
    "bad_motion_body_pos_z_only": _body_too_high_or_low,
}


def _spellings(name: str) -> tuple[str, str]:
    """The later releases name their classes in camel case."""
    return name, name.title().replace("_", "")


BINDERS = {f"{_MODULE}.{name}": binder for name, binder in _FUNCTIONS.items()}
BINDERS |= {f"{_MODULE}.{each}.__call__": binder for name, binder in _CLASSES.items() for each in _spellings(name)}
