"""The host's checks for NaN and infinity, with the scan in C.

Each function here answers only for values that pass. It refuses any other, and the host's own check then runs and words
the error.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import Refusal, all_finite
from .._parts import Part
from .._patches import copies_itself, patch_method
from ._arrays import read_plan, view
from ._host import ActionManager, CommandManager, Env
from ._proxy import Proxy, proxy
from ._recognition import take_over, wrap

_CLEARLY_UNIT = 5e-6  # half of what the host allows a quaternion's length, so that rounding cannot decide


def record_verdict(owner: object, flag: str, is_finite: bool = True) -> None:
    """The later releases keep each check's verdict in a tensor."""
    if hasattr(owner, flag):
        view(getattr(owner, flag)).fill(is_finite)


def _require(condition: object, expected: str) -> None:
    if not condition:
        raise Refusal(f"expected {expected}")


def _scan(values: Any, envs: int, kind: type | None = None) -> None:
    """It must be a plain tensor, or of this other kind, with a row of finite float32 numbers for each env."""
    is_plain = type(values) is (kind or sys.modules["torch"].Tensor)
    array = view(values) if is_plain else None
    if array is None or array.shape[:1] != (envs,) or not array.size or not all_finite(array):
        raise Refusal("expected a row of finite numbers for each env")


def _scan_observations(env: Env, observations: Any) -> None:
    widths = env.obs_groups_spec
    _require(type(observations) is dict and observations.keys() == widths.keys(), "the env's groups of observations")
    for name, values in observations.items():
        _scan(values, env.num_envs)
        _require(values.dtype == env._dtype and values.shape[1:] == (widths[name],), "each group's type and width")


def _state(env: Env, state: Any) -> None:
    _scan_observations(env, state.obs)
    _scan(state.reward, env.num_envs)
    torch = sys.modules["torch"]
    env._validate_vector(state.reward, "reward", env._dtype)
    env._validate_vector(state.terminated, "terminated", torch.bool)
    env._validate_vector(state.truncated, "truncated", torch.bool)
    env._validate_vector(state.info.get("steps"), "info['steps']", torch.int64)
    env._validate_final_observation(state.final_observation)
    record_verdict(env, "_state_finite_valid")


def _reset_observations(env: Env, obs: object) -> None:
    _scan_observations(env, obs)
    record_verdict(env, "_reset_obs_finite_valid")


def _action(manager: ActionManager, action: object) -> None:
    _scan(action, manager.num_envs)
    record_verdict(manager, "_action_finite_valid")


def _command(manager: CommandManager, name: str, command: Any) -> object:
    _scan(command, manager.num_envs)
    manager._validate_command_contract(name, command)
    record_verdict(manager._terms[name], "_command_finite_valid")
    return command


def _metrics(command: Any) -> None:
    envs = command.num_envs
    for values in command.metrics.values():
        _scan(values, envs)
        _require(values.ndim == 1, "one number of each metric for each env")


def _motion_frame(motion: Any) -> object:
    _scan(motion._command, motion.num_envs)
    record_verdict(motion, "_command_finite_valid")
    return motion._command


def _sensor(term: Any, env: Env) -> object:
    plan, names = read_plan(env), term._tensor_sensor_names
    _require(plan and set(names) <= set(plan.sensor_names.get(term._entity_name, ())), "sensors of the read plan")
    values = plan.sensor_tensor_views(env.scene[term._entity_name], names).values[term._sensor_name]
    _scan(values, env.num_envs)
    return values


def _motion_reset(owner: object, *, root_state: Any, joint_position: Any, joint_velocity: Any, term_name: str) -> None:
    for values in (root_state, joint_position, joint_velocity):
        _scan(values, len(root_state))
    lengths = np.linalg.norm(view(root_state)[:, 3:7], axis=1)
    _require(np.abs(lengths - 1).max() < _CLEARLY_UNIT, "quaternions of unit length")


def _guard_check(kind: type, guard: Any, obs: Any, reward: Any, step: int = 0) -> None:
    _require(type(obs) is dict and np.ndim(reward) == 1, "groups of observations, and one reward for each env")
    for values in (*obs.values(), reward):
        _scan(values, guard._num_envs, kind)


def _guard_check_controls(kind: type, guard: Any, ctrl: object, step: int = 0) -> None:
    _scan(ctrl, guard._num_envs, kind)


class _ScannedMotion(Proxy):
    """A motion command, whose `command` scans the clip's frame each time that it is read."""

    __slots__ = ("_scans",)

    def __init__(self, motion: object, scans: Part) -> None:
        super().__init__(motion)
        self._scans = scans

    @property
    def command(self) -> object:
        return self._scans.run("", _motion_frame, lambda motion: motion.command, [self._target])


def take(part: Part, env: Env) -> None:
    """Takes the checks of one env, and of each NaN guard that it is given."""
    uses_torch = not isinstance(env.termination_manager.terminated, np.ndarray)
    kind = sys.modules["torch"].Tensor if uses_torch else np.ndarray

    def set_nan_guard(guard: object) -> None:
        patch.original(guard)
        _take_check(part, guard, "check", functools.partial(_guard_check, kind))
        _take_check(part, guard, "check_ctrl", functools.partial(_guard_check_controls, kind))

    if hasattr(type(env), "set_nan_guard"):
        patch = patch_method(env, "set_nan_guard", set_nan_guard)
    if uses_torch:  # the NumPy releases check little, outside their guard
        _take_torch_checks(part, env)


def _take_check(part: Part, owner: object, name: str, check: Callable[..., object]) -> None:
    if hasattr(type(owner), name) and not copies_itself(owner):
        take_over(part, owner, name, functools.partial(check, owner))


def _take_torch_checks(part: Part, env: Env) -> None:
    commands = [env.command_manager.get_term(name) for name in env.command_manager.active_terms]
    groups = env.observation_manager._group_obs_term_cfgs.values()
    sensors = [cfg.func for group in groups for cfg in group if hasattr(cfg.func, "_tensor_sensor_names")]
    checks: list[tuple[object, str, Callable[..., object]]] = [
        (env, "_validate_state", _state),
        (env, "_validate_reset_observation_mask", _reset_observations),
        (env.action_manager, "record_public_action_finite", _action),
        (env.command_manager, "_validate_command", _command),
        (getattr(env, "_reset_state", None), "_validate_motion_tensor_payload", _motion_reset),
        *[(command, "_validate_metrics", _metrics) for command in commands],
        *[(term, "_read_tensor", _sensor) for term in sensors],
    ]
    for check in checks:
        _take_check(part, *check)
    motions = [
        each for each in commands if hasattr(each, "body_pos_relative_w") and hasattr(each, "_command_finite_valid")
    ]
    for method in ("compute", "get_command") if motions else ():
        _scan_motions_in(part, env.command_manager, method, motions)


def _scan_motions_in(part: Part, manager: CommandManager, method: str, motions: list[object]) -> None:
    """The scan is in a property, which one object cannot replace. So we wrap a method that reads it."""
    scanned = {id(motion): _ScannedMotion(motion, part) for motion in motions}

    def call(*arguments: object, **keywords: object) -> object:
        if difference := source.difference():
            part.hand_back(difference)
            return patch.original(*arguments, **keywords)
        terms = {name: scanned.get(id(term), term) for name, term in manager._terms.items()}
        return getattr(type(manager), method)(proxy(manager, _terms=terms), *arguments, **keywords)

    patch, source = wrap(manager, method, call, *[(motion, "command") for motion in motions])
    part.obstacles.append(source.difference)
