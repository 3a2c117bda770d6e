"""The host's checks for NaN and infinity, with the scan in C.

Each function here answers only for values that pass. For any other it returns NotImplemented, and the host's own check
then runs and words the error.
"""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._program import Builder, Program
from ..._types import Array
from .._report import IN_C
from ._arrays import read_plan, view
from ._host import ActionManager, CommandManager, Env
from ._overlay import Overlay
from ._recognition import Replacement, Wrapper, replace

_SMALL = 4096  # numbers, below which NumPy's own scan is as quick
_CLEARLY_UNIT = 5e-6  # half of what the host allows a quaternion's length, so that rounding cannot decide


@functools.cache
def _scan(width: int) -> Program:
    program = Builder("scan")
    program.apply("largest_magnitude", program.array("rows", (width,)), into=program.array("largest", ()))
    return program.build()


def all_finite(array: Array) -> bool:
    """`np.isfinite(array).all()`, in C for a large float32 table."""
    if array.ndim == 2 and array.size >= _SMALL and array.dtype == np.float32:
        largest = np.empty(len(array), np.float32)
        _scan(array.shape[1])({"rows": array, "largest": largest})
        return math.isfinite(largest.max())
    return bool(np.isfinite(array).all())


def _passes(values: Any, envs: int, kind: type[Any]) -> bool:
    """Whether it is a plain array or tensor of finite float32 numbers, with a row for each env."""
    if type(values) is not kind:
        return False
    array = view(values)
    return array.dtype == np.float32 and array.shape[:1] == (envs,) and array.size > 0 and all_finite(array)


def _tensor_passes(values: Any, envs: int) -> bool:
    return _passes(values, envs, sys.modules["torch"].Tensor)


def _observations_pass(env: Env, observations: Any) -> bool:
    widths = env.obs_groups_spec
    if type(observations) is not dict or observations.keys() != widths.keys():
        return False
    return all(
        _tensor_passes(values, env.num_envs) and values.dtype == env._dtype and values.shape[1:] == (widths[name],)
        for name, values in observations.items()
    )


def _record_pass(owner: object, flag: str) -> None:
    """The later releases keep each check's verdict in a tensor."""
    if hasattr(owner, flag):
        view(getattr(owner, flag)).fill(True)


def _state(env: Env, state: Any) -> Any:
    if not (_observations_pass(env, state.obs) and _tensor_passes(state.reward, env.num_envs)):
        return NotImplemented
    torch = sys.modules["torch"]
    env._validate_vector(state.reward, "reward", env._dtype)
    env._validate_vector(state.terminated, "terminated", torch.bool)
    env._validate_vector(state.truncated, "truncated", torch.bool)
    env._validate_vector(state.info.get("steps"), "info['steps']", torch.int64)
    env._validate_final_observation(state.final_observation)
    return _record_pass(env, "_state_finite_valid")


def _reset_observations(env: Env, obs: Any) -> Any:
    return _record_pass(env, "_reset_obs_finite_valid") if _observations_pass(env, obs) else NotImplemented


def _action(manager: ActionManager, action: Any) -> Any:
    return _record_pass(manager, "_action_finite_valid") if _tensor_passes(action, manager.num_envs) else NotImplemented


def _command(manager: CommandManager, name: str, command: Any) -> Any:
    if not _tensor_passes(command, manager.num_envs):
        return NotImplemented
    manager._validate_command_contract(name, command)
    _record_pass(manager._terms[name], "_command_finite_valid")
    return command


def _metrics(command: Any) -> Any:
    passed = all(_tensor_passes(values, command.num_envs) and values.ndim == 1 for values in command.metrics.values())
    return None if passed else NotImplemented


def _scans_itself(command: Any) -> bool:
    return hasattr(command, "body_pos_relative_w") and hasattr(command, "_command_finite_valid")


class _ScannedMotion(Overlay):
    """A motion command, whose `command` scans the clip's frame each time that it is read."""

    @property
    def command(self) -> Any:
        motion = self._target
        if not _tensor_passes(motion._command, motion.num_envs):
            return motion.command
        _record_pass(motion, "_command_finite_valid")
        return motion._command


def _with_scanned_motions(
    manager: CommandManager, motions: dict[str, Any], method: str, *arguments: Any, **keywords: Any
) -> Any:
    terms = {name: _ScannedMotion(term) if motions.get(name) is term else term for name, term in manager._terms.items()}
    return getattr(type(manager), method)(Overlay(manager, _terms=terms), *arguments, **keywords)


def _sensor(term: Any, env: Env) -> Any:
    plan, names = read_plan(env), term._tensor_sensor_names
    if plan is None or not set(names) <= set(plan.sensor_names.get(term._entity_name, ())):
        return NotImplemented
    values = plan.sensor_tensor_views(env.scene[term._entity_name], names).values[term._sensor_name]
    return values if _tensor_passes(values, env.num_envs) else NotImplemented


def _motion_reset(owner: Any, *, root_state: Any, joint_position: Any, joint_velocity: Any, term_name: str) -> Any:
    if not all(_tensor_passes(values, len(root_state)) for values in (root_state, joint_position, joint_velocity)):
        return NotImplemented
    lengths = np.linalg.norm(view(root_state)[:, 3:7], axis=1)
    return None if np.abs(lengths - 1).max() < _CLEARLY_UNIT else NotImplemented


def _guard_check(kind: type, guard: Any, obs: Any, reward: Any, step: int = 0) -> Any:
    if type(obs) is not dict or np.ndim(reward) != 1:
        return NotImplemented
    return None if all(_passes(values, guard._num_envs, kind) for values in (*obs.values(), reward)) else NotImplemented


def _guard_check_controls(kind: type, guard: Any, ctrl: Any, step: int = 0) -> Any:
    return None if _passes(ctrl, guard._num_envs, kind) else NotImplemented


class Scans:
    """The checks of one env, and of each NaN guard that it is given."""

    def __init__(self, env: Env) -> None:
        uses_torch = not isinstance(env.reward_manager._reward_buf, np.ndarray)
        self._env = env
        self._kind = sys.modules["torch"].Tensor if uses_torch else np.ndarray
        self._checks: list[Replacement] = []
        if uses_torch:  # the NumPy releases check little, outside their guard
            self._take_torch_checks(env)
        vars(env).setdefault("set_nan_guard", self._set_nan_guard)

    def _take_torch_checks(self, env: Env) -> None:
        self._take(env, "_validate_state", _state)
        self._take(env, "_validate_reset_observation_mask", _reset_observations)
        self._take(env.action_manager, "record_public_action_finite", _action)
        self._take(env.command_manager, "_validate_command", _command)
        self._take(env._reset_state, "_validate_motion_tensor_payload", _motion_reset)
        commands = {name: env.command_manager.get_term(name) for name in env.command_manager.active_terms}
        for command in commands.values():
            self._take(command, "_validate_metrics", _metrics)
        self._take_motions(env.command_manager, commands)
        for group in env.observation_manager._group_obs_term_cfgs.values():
            for term in [cfg.func for cfg in group if hasattr(cfg.func, "_tensor_sensor_names")]:
                self._take(term, "_read_tensor", _sensor)

    def _take_motions(self, manager: CommandManager, commands: dict[str, Any]) -> None:
        """The scan is in a property, which one object cannot replace. So we wrap the two methods that read it."""
        motions = {name: command for name, command in commands.items() if _scans_itself(command)}
        properties = [(command, "command") for command in motions.values()]
        for method in ("compute", "get_command") if motions else ():
            ours = functools.partial(_with_scanned_motions, manager, motions, method)
            self._checks.append(replace(manager, method, ours, *properties, kind=Wrapper))

    def _take(self, owner: object, name: str, check: Callable[..., Any]) -> None:
        if hasattr(type(owner), name):
            self._checks.append(replace(owner, name, functools.partial(check, owner)))

    def _set_nan_guard(self, guard: Any) -> None:
        type(self._env).set_nan_guard(self._env, guard)
        self._take(guard, "check", functools.partial(_guard_check, self._kind))
        self._take(guard, "check_ctrl", functools.partial(_guard_check_controls, self._kind))

    def reason(self) -> str:
        """For the report: the first check that is the host's, if there is one."""
        return next((reason for check in self._checks if (reason := check.reason()) != IN_C), IN_C)
