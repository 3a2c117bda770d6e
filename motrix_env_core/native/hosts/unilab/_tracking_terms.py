"""What each of the motion tracking terms reads, and which formula it computes."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import Refusal
from ..._formulas import unilab_terms as formulas
from ._arrays import read_plan, view
from ._bindings import Binder, Binding, finite, indices, number, positive
from ._host import Env, MotionCommand
from ._watch import Watch

_MODULE = "unilab.tasks.motion_tracking.common.manager_terms"
_ALL = slice(None)


def _command(watch: Watch, env: Env, name: str) -> MotionCommand:
    command: MotionCommand = watch.same(sys.modules[_MODULE]._command, env, name)
    return command


def _terms_command(watch: Watch, term: object, name: str) -> MotionCommand:
    return _command(watch, watch.same(getattr, term, "_env"), name)


def _own_command(watch: Watch, term: object, name: str) -> MotionCommand:
    """Most class terms refuse another command than the one that they were built for."""
    if name != (own := watch.attribute(term, "_command_name")):
        raise Refusal(f"expected the command {own!r}, got {name!r}")
    return _terms_command(watch, term, name)


def _reader(command: MotionCommand, *names: str) -> Callable[[], list[Any]]:
    """The command swaps its buffers, and some are refreshed when they are read."""
    return lambda: [getattr(command, name) for name in names]


def _chosen_bodies(watch: Watch, term: object, command: MotionCommand) -> object:
    return indices(watch.attribute(term, "_body_ids"), command.robot_body_pos_w.shape[1])


def _anchor_position(watch: Watch, term: object, env: Env, command_name: str, std: float) -> Binding:
    rows = _reader(_command(watch, env, command_name), "anchor_pos_w", "robot_anchor_pos_w")
    return Binding(formulas.vector_reward, rows, (positive(std),))


def _anchor_orientation(watch: Watch, term: object, env: Env, command_name: str, std: float) -> Binding:
    rows = _reader(_command(watch, env, command_name), "anchor_quat_w", "robot_anchor_quat_w")
    return Binding(formulas.orientation_reward, rows, (positive(std),))


def _body_reward(
    fields: tuple[str, str],
    watch: Watch,
    term: object,
    env: Env,
    command_name: str,
    std: float,
    body_names: object = None,
) -> Binding:
    command = _own_command(watch, term, command_name)
    reference = getattr(command, fields[0])
    if isinstance(reference, np.ndarray):
        selector = watch.attribute(term, "_kernel_body_ids")
    else:  # the torch terms ignore the bodies that they were given, and ask the command
        selector = watch.attribute(command, "_body_ids", _ALL)
    formula = formulas.body_orientation_reward if reference.shape[2] == 4 else formulas.body_vector_reward
    return Binding(formula, _reader(command, *fields), (indices(selector, reference.shape[1]), positive(std)))


def _body_height(
    watch: Watch, term: object, env: Env, command_name: str, std: float, body_names: object = None
) -> Binding:
    command = _own_command(watch, term, command_name)
    rows = _reader(command, "body_pos_relative_w", "robot_body_pos_w")
    return Binding(formulas.body_height_reward, rows, (_chosen_bodies(watch, term, command), positive(std)))


def _joint_reward(field: str, watch: Watch, term: object, env: Env, command_name: str, std: float) -> Binding:
    rows = _reader(_command(watch, env, command_name), field, f"robot_{field}")
    return Binding(formulas.joint_reward, rows, (positive(std),))


def _joint_limits(watch: Watch, term: Any, env: Env, asset_cfg: Any = None) -> Binding:
    (asset_cfg,) = term.__defaults__ if asset_cfg is None else (asset_cfg,)
    name, is_numpy = watch.attribute(asset_cfg, "name"), read_plan(env) is None

    def rows() -> list[Any]:
        asset = env.scene[name]
        return [(asset.data if is_numpy else read_plan(env).joint_tensor_view(asset)).joint_pos]

    def tables() -> tuple[Any]:
        limits = env.scene[name].data.soft_joint_pos_limits
        return (limits if is_numpy else view(limits(env.device)),)

    joints = indices(watch.attribute(asset_cfg, "joint_ids"), rows()[0].shape[1])
    return Binding(formulas.squared_limit_excess, rows, (joints,), tables)


def _low_bodies(
    formula: Callable[..., object],
    watch: Watch,
    term: object,
    env: Env,
    command_name: str,
    threshold: float,
    body_names: object = None,
) -> Binding:
    command = _terms_command(watch, term, command_name)
    settings = _chosen_bodies(watch, term, command), number(threshold)
    return Binding(formula, _reader(command, "robot_body_pos_w"), settings)


def _anchor_too_high_or_low(watch: Watch, term: object, env: Env, command_name: str, threshold: float) -> Binding:
    command = _own_command(watch, term, command_name)
    bodies = indices([watch.attribute(command, "anchor_body_idx")], command.body_pos_w.shape[1])
    rows = _reader(command, "body_pos_w", "robot_body_pos_w")
    return Binding(formulas.any_height_error_beyond, rows, (bodies, number(threshold)))


def _body_too_high_or_low(
    watch: Watch, term: object, env: Env, command_name: str, threshold: float, body_names: object = None
) -> Binding:
    command = _terms_command(watch, term, command_name)
    rows = _reader(command, "body_pos_relative_w", "robot_body_pos_w")
    return Binding(formulas.any_height_error_beyond, rows, (_chosen_bodies(watch, term, command), number(threshold)))


def _anchor_tilted(
    watch: Watch, term: object, env: Env, command_name: str, threshold: float, asset_cfg: Any = None
) -> Binding:
    command = _command(watch, env, command_name)
    quats = _reader(command, "anchor_quat_w", "robot_anchor_quat_w")
    if not isinstance(command.anchor_quat_w, np.ndarray):
        return Binding(formulas.tilt_error_beyond, quats, (number(threshold),))

    def rows() -> list[Any]:
        asset = command.robot if asset_cfg is None else env.scene[asset_cfg.name]
        # On other numbers, the host's order of operations decides between NaN and infinity.
        return [*map(finite, quats()), asset.data.gravity_vec_w]

    return Binding(formulas.gravity_error_beyond, rows, (number(threshold),))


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
        _body_reward, ("body_pos_relative_w", "robot_body_pos_w")
    ),
    "motion_relative_body_orientation_error_exp": functools.partial(
        _body_reward, ("body_quat_relative_w", "robot_body_quat_w")
    ),
    "motion_global_body_linear_velocity_error_exp": functools.partial(
        _body_reward, ("body_lin_vel_w", "robot_body_lin_vel_w")
    ),
    "motion_global_body_angular_velocity_error_exp": functools.partial(
        _body_reward, ("body_ang_vel_w", "robot_body_ang_vel_w")
    ),
    "motion_relative_body_position_z_error_exp": _body_height,
    "undesired_body_contacts": functools.partial(_low_bodies, formulas.low_body_count),
    "bad_undesired_body_contacts": functools.partial(_low_bodies, formulas.any_body_low),
    "bad_anchor_pos_z_only": _anchor_too_high_or_low,
    "bad_motion_body_pos_z_only": _body_too_high_or_low,
}


def _spellings(name: str) -> tuple[str, str]:
    """The later releases name their classes in camel case."""
    return name, name.title().replace("_", "")


BINDERS = {f"{_MODULE}.{name}": binder for name, binder in _FUNCTIONS.items()}
BINDERS |= {f"{_MODULE}.{each}.__call__": binder for name, binder in _CLASSES.items() for each in _spellings(name)}
