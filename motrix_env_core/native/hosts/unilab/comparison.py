"""UniLab's side of a comparison.

Both envs step. The swapped one's controls, flags and reset states are compared, and then replaced by the stock env's,
so the two simulators stay in the same state.
"""

import collections
import contextlib
import copy
import functools
import importlib.resources
import math
import os
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from unittest import mock

import hydra
import numpy as np
import torch
from omegaconf import OmegaConf

from ..._types import Array
from .. import _report
from ..comparison import DRAWS, Differences
from . import _installation, _kernels, _physics, install, uninstall
from ._arrays import read_plan
from ._proxy import proxy

STEPS_BOTH_ENVS = True
_KERNELS = "_motrix_native_kernels"
_TRANSACTIONS = "unisim.backend.packed_reset"
_SIMULATOR_INPUTS = {
    "controls": ("step", "step_tensor"),
    "reset state": ("set_state", "set_state_tensor", "write_state_mask"),
}
_FIELDS = "pos_w", "quat_w", "lin_vel_w", "ang_vel_w"
_BODY_COPIES = "kernels.robot_refresh", "kernels.copy_selected_body_state", "state.bodies"
# A link's velocity is a sum over its joints, so its rounding goes by the robot's largest and not by its own size.
_FROM_KINEMATICS = {"state.kinematics", "state.packet", *_BODY_COPIES}
# For parts by their names in the report, the buffers of a motion command that they fill.
_WRITTEN = {
    ("commands.{}.clip",): ("joint_pos", "joint_vel", *(f"body_{field}" for field in _FIELDS)),
    _BODY_COPIES: tuple(f"_robot_body_{field}" for field in _FIELDS),
    ("kernels.relative_state", "kernels.post_compute", "kernels.update_motion_relative_state_kernel"): (
        *("body_pos_relative_w", "body_quat_relative_w", "motion_anchor_pos_b", "motion_anchor_ori_b"),
        *("robot_body_pos_b", "robot_body_ori_b"),
    ),
}
_Follow = Callable[[str, Any], Any]
"""Gets a name and one side's value, and returns the value to go on with."""


def env_maker(task: str, overrides: Sequence[str], envs: int) -> Callable[[], Any]:
    """For a task and backend of UniLab's PPO configs, with Hydra's overrides."""
    try:
        with hydra.initialize_config_dir(str(importlib.resources.files("unilab") / "conf/ppo"), version_base=None):
            cfg = hydra.compose("config", [f"task={task}", *overrides])
    except hydra.errors.HydraException as error:
        raise ValueError(f"expected a task such as g1_walk_flat/mujoco, and its overrides. {error}") from None
    OmegaConf.set_struct(cfg, False)

    def make_env() -> Any:
        from unilab.scripts import train_rsl_rl as train

        train.ensure_registries()
        settings = {**train.build_ppo_env_cfg_override(cfg), "seed": 1}
        return train.create_env(copy.deepcopy(cfg), num_envs=envs, env_cfg_override=settings)

    return make_env


def build(make_env: Callable[[], Any], *, swapped: bool, tune_physics: bool = False) -> Any:
    was_installed = _installation.active
    (install if swapped else uninstall)()
    try:
        random.seed(0)
        np.random.seed(0)
        torch.manual_seed(0)
        with mock.patch.dict(os.environ, {_physics.CHOICE_VARIABLE: "tuned" if tune_physics else "stock"}):
            env = make_env()
        if env.state is None:
            env.init_state()
        setattr(env, _KERNELS, _bound_kernels())
    finally:
        (install if was_installed else uninstall)()
    return env


def _bound_kernels() -> list[tuple[Any, dict[str, Any]]]:
    """The host keeps its kernels in modules, which both envs share, so each env remembers its own. Its batch too."""

    def kernels_in(module: Any) -> dict[str, Any]:
        return {name: value for name, value in vars(module).items() if _kernels.is_replaced(name)}

    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] in ("unilab", "unisim")]
    batches = [(each.Batch, {"expand": each.Batch.expand}) for each in [sys.modules.get("mjbatch")] if each]
    return [(module, kernels) for module in modules if module and (kernels := kernels_in(module))] + batches


@contextlib.contextmanager
def _own_kernels(env: object) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for module, kernels in getattr(env, _KERNELS):
            stack.enter_context(mock.patch.multiple(module, **kernels))
        yield


def report(env: object) -> Mapping[str, str]:
    with _own_kernels(env):
        return _report.report(env)


def _step(env: Any, actions: Array) -> Any:
    with _own_kernels(env):
        return env.step(torch.from_numpy(actions.copy()) if torch.is_tensor(env._control) else actions.copy())


def step_all(stock: Any, followers: Sequence[tuple[Any, Differences]], actions: Array, to_end: Array) -> None:
    python_state, numpy_state, torch_state = random.getstate(), np.random.get_state(), torch.get_rng_state()
    recorded: dict[str, list[object]] = collections.defaultdict(list)

    def results_of(env: Any, follow: _Follow) -> dict[str, Any]:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        torch.set_rng_state(torch_state)
        with _followed(env, follow, to_end):
            state = _step(env, actions)
        return dict(_results(env, state))

    def record(name: str, value: object) -> object:
        recorded[name].append(copy.deepcopy(value))
        return value

    expected = results_of(stock, record)
    for env, differences in followers:
        got = results_of(env, functools.partial(_replay, copy.deepcopy(recorded), differences))
        for name in expected | got:
            is_summed = name in _FROM_KINEMATICS and name in expected
            sizes = np.abs(np.asarray(expected[name])).max(axis=1, keepdims=True) if is_summed else None
            differences.add(name, got.get(name), expected.get(name), sizes=sizes)
        differences.resets += int(np.count_nonzero(expected["terminated"] | expected["truncated"]))


def _replay(recorded: Mapping[str, list[Any]], differences: Differences, name: str, value: Any) -> object:
    expected: Any = recorded[name].pop(0) if recorded[name] else None
    differences.add(name, value, expected)
    return expected if np.shape(expected) == np.shape(value) else value


@contextlib.contextmanager
def _followed(env: Any, follow: _Follow, to_end: Array) -> Iterator[None]:
    """Passes whatever decides the simulator's next state through `follow`."""
    owners = type(env._backend), getattr(sys.modules.get(_TRANSACTIONS), "PackedResetTransaction", None)
    manager = env.termination_manager
    with contextlib.ExitStack() as stack:
        for name, methods in _SIMULATOR_INPUTS.items():
            for owner, method in [(owner, method) for owner in owners for method in methods if hasattr(owner, method)]:
                stack.enter_context(
                    mock.patch.object(owner, method, _with_inputs(getattr(owner, method), name, follow))
                )
        # A patch on the manager itself would make the adapter hand its terms back.
        followed = proxy(manager, compute=functools.partial(_flags, manager, follow, to_end))
        stack.enter_context(mock.patch.object(env, "termination_manager", followed))
        yield


def _with_inputs(method: Callable[..., Any], name: str, follow: _Follow) -> Callable[..., Any]:
    def followed(value: Any) -> Any:
        return follow(name, value) if isinstance(value, np.ndarray | torch.Tensor) else value

    def call(*arguments: Any, **keywords: Any) -> Any:
        return method(*map(followed, arguments), **{key: followed(value) for key, value in keywords.items()})

    return call


def _flags(manager: Any, follow: _Follow, to_end: Array) -> Any:
    done = manager.compute()
    flags = {f"terminations.{name}": manager.get_term(name) for name in manager.active_terms}
    flags |= {"terminated": manager.terminated, "truncated": manager.time_outs, "done": done}
    for name, values in flags.items():
        values[:] = follow(name, values)
    done[to_end] = manager.time_outs[to_end] = True
    return done


def _results(env: Any, state: Any) -> Iterator[tuple[str, Any]]:
    rewards = env.reward_manager
    for index, name in enumerate(rewards.active_terms):
        if rewards.get_term_cfg(name).weight != 0:
            yield f"rewards.{name}", rewards._step_reward[:, index]
    yield from _observations(env, state.obs)
    for name in env.action_manager.active_terms:
        if (processed := getattr(env.action_manager.get_term(name), "_processed_actions", None)) is not None:
            yield f"actions.{name}", processed
    for name in env.command_manager.active_terms:
        yield from _command(name, env.command_manager.get_term(name))
    if (plan := read_plan(env)) and hasattr(plan.host_plan, "_host_packet"):
        yield "state.packet", plan.host_plan._host_packet
    if hasattr(env._backend, "_tracked_sensor_slices") and env._backend._tracked_sensor_slices:
        yield "state.kinematics", env._backend._sensor_data[:, np.r_[tuple(env._backend._tracked_sensor_slices)]]
    for name, value in state.info.get("log", {}).items():
        yield f"state.log.{name}", value
    yield from (("total reward", state.reward), ("terminated", state.terminated), ("truncated", state.truncated))
    yield DRAWS, _generator_states(env)


def _observations(env: Any, by_key: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each group, and each term of one whose terms lie side by side."""
    manager = env.observation_manager
    groups = {"obs": env._cfg.policy_observation_group, "critic": env._cfg.critic_observation_group}
    for key, values in by_key.items():
        group = groups.get(key, key)
        yield f"observations.{group}", values
        widths = [math.prod(shape) for shape in manager._group_obs_term_dim.get(group, ())]
        if values.shape[1:] == (sum(widths),):
            columns = np.split(np.asarray(values), np.cumsum(widths)[:-1], axis=1)
            yield from zip(
                (f"observations.{group}.{name}" for name in manager.active_terms[group]), columns, strict=True
            )


def _command(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    """A motion command's buffers show what each of our kernels wrote."""
    metrics = {f"state.{name}.{key}": values for key, values in command.metrics.items()}
    yield from metrics.items()
    yield f"commands.{name}", command.command
    if hasattr(command, "body_pos_relative_w"):
        for parts, buffers in _WRITTEN.items():
            values = np.hstack(
                [np.reshape(np.asarray(getattr(command, each)), (command.num_envs, -1)) for each in buffers]
            )
            yield from ((part.format(name), values) for part in parts)
        errors = np.stack([values for key, values in metrics.items() if ".error_" in key])
        yield from (("kernels.metrics", errors), ("kernels.update_motion_metrics_kernel", errors))


def _generator_states(env: Any) -> str:
    """A release has NumPy's generator, torch's or both."""
    own = [generator for name in ("rng", "torch_rng") if (generator := getattr(env, name, None)) is not None]
    states = [each.bit_generator.state if hasattr(each, "bit_generator") else each.get_state().tolist() for each in own]
    _, keys, position, *_ = np.random.get_state()
    return repr([states, list(keys), position, torch.get_rng_state().tolist()])


def timed_step(env: Any, actions: Array) -> Mapping[str, float]:
    """By the host's own timers. Physics includes the simulator's part of a reset."""
    timing = collections.defaultdict(float, _step(env, actions).info["timing"])
    physics = timing["step_core_ms"] + timing["dr_reset_set_state_ms"]
    milliseconds = {
        "update_state": timing["update_state_ms"],
        "reset_done less set_state": timing["reset_done_ms"] - timing["dr_reset_set_state_ms"],
        "apply_action": timing["apply_action_ms"],
        "outside physics": timing["env_step_total_ms"] - physics,
        "whole step": timing["env_step_total_ms"],
    }
    return {phase: value / 1e3 for phase, value in milliseconds.items()}
