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
from ._arrays import view
from ._recognition import Replacement, replace

_SMALL = 4096  # numbers, below which NumPy's own scan is as quick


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


def _passes(values: Any, envs: int, kind: type) -> bool:
    """Whether it is a plain array or tensor of finite float32 numbers, with a row for each env."""
    if type(values) is not kind:
        return False
    array = view(values)
    return array.dtype == np.float32 and array.shape[:1] == (envs,) and array.size > 0 and all_finite(array)


def _tensor_passes(values: Any, envs: int) -> bool:
    return _passes(values, envs, sys.modules["torch"].Tensor)


def _observations_pass(env: Any, observations: Any) -> bool:
    widths = env.obs_groups_spec
    if type(observations) is not dict or observations.keys() != widths.keys():
        return False
    return all(
        _tensor_passes(values, env.num_envs) and values.dtype == env._dtype and values.shape[1:] == (widths[name],)
        for name, values in observations.items()
    )


def _record_pass(owner: Any, flag: str) -> None:
    """The later releases keep each check's verdict in a tensor."""
    if hasattr(owner, flag):
        view(getattr(owner, flag)).fill(True)


def _state(env: Any, state: Any) -> Any:
    if not (_observations_pass(env, state.obs) and _tensor_passes(state.reward, env.num_envs)):
        return NotImplemented
    torch = sys.modules["torch"]
    env._validate_vector(state.reward, "reward", env._dtype)
    env._validate_vector(state.terminated, "terminated", torch.bool)
    env._validate_vector(state.truncated, "truncated", torch.bool)
    env._validate_vector(state.info.get("steps"), "info['steps']", torch.int64)
    env._validate_final_observation(state.final_observation)
    return _record_pass(env, "_state_finite_valid")


def _reset_observations(env: Any, obs: Any) -> Any:
    return _record_pass(env, "_reset_obs_finite_valid") if _observations_pass(env, obs) else NotImplemented


def _action(manager: Any, action: Any) -> Any:
    return _record_pass(manager, "_action_finite_valid") if _tensor_passes(action, manager.num_envs) else NotImplemented


def _command(manager: Any, name: str, command: Any) -> Any:
    if not _tensor_passes(command, manager.num_envs):
        return NotImplemented
    manager._validate_command_contract(name, command)
    _record_pass(manager._terms[name], "_command_finite_valid")
    return command


def _metrics(command: Any) -> Any:
    passed = all(_tensor_passes(values, command.num_envs) and values.ndim == 1 for values in command.metrics.values())
    return None if passed else NotImplemented


def _guard_check(kind: type, guard: Any, obs: Any, reward: Any, step: int = 0) -> Any:
    if type(obs) is not dict or np.ndim(reward) != 1:
        return NotImplemented
    return None if all(_passes(values, guard._num_envs, kind) for values in (*obs.values(), reward)) else NotImplemented


def _guard_check_controls(kind: type, guard: Any, ctrl: Any, step: int = 0) -> Any:
    return None if _passes(ctrl, guard._num_envs, kind) else NotImplemented


class Scans:
    """The checks of one env, and of each NaN guard that it is given."""

    def __init__(self, env: Any) -> None:
        uses_torch = not isinstance(env.reward_manager._reward_buf, np.ndarray)
        self._env = env
        self._kind = sys.modules["torch"].Tensor if uses_torch else np.ndarray
        self._checks: list[Replacement] = []
        if uses_torch:  # the NumPy releases check little, outside their guard
            self._take_torch_checks(env)
        vars(env).setdefault("set_nan_guard", self._set_nan_guard)

    def _take_torch_checks(self, env: Any) -> None:
        self._take(env, "_validate_state", _state)
        self._take(env, "_validate_reset_observation_mask", _reset_observations)
        self._take(env.action_manager, "record_public_action_finite", _action)
        if hasattr(env.command_manager, "_validate_command_contract"):
            self._take(env.command_manager, "_validate_command", _command)
        for name in env.command_manager.active_terms:
            self._take(env.command_manager.get_term(name), "_validate_metrics", _metrics)

    def _take(self, owner: Any, name: str, check: Callable[..., Any]) -> None:
        if hasattr(type(owner), name):
            self._checks.append(replace(owner, name, functools.partial(check, owner)))

    def _set_nan_guard(self, guard: Any) -> None:
        type(self._env).set_nan_guard(self._env, guard)
        self._take(guard, "check", functools.partial(_guard_check, self._kind))
        self._take(guard, "check_ctrl", functools.partial(_guard_check_controls, self._kind))

    def reason(self) -> str:
        """For the report: the first check that is the host's, if there is one."""
        return next((reason for check in self._checks if (reason := check.reason()) != IN_C), IN_C)
