"""UniLab's side of a comparison.

Both envs step. The swapped one's controls, flags and reset states are compared, and then replaced by the stock env's,
so the two simulators stay in the same state.
"""

import collections
import contextlib
import copy
import functools
import importlib.resources
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from unittest import mock

import hydra
import numpy as np
import torch
from omegaconf import OmegaConf

from ..._types import Array
from ..comparison import DRAWS, Differences
from . import _installation, _kernels, _physics, install, uninstall
from ._overlay import Overlay

_KERNELS = "_motrix_native_kernels"
_TRANSACTIONS = "unisim.backend.packed_reset"
_SIMULATOR_INPUTS = {
    "controls": ("step", "step_tensor"),
    "reset state": ("set_state", "set_state_tensor", "write_state_mask"),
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
    """The host keeps its kernels in modules, which both envs share, so each env remembers its own."""

    def kernels_in(module: Any) -> dict[str, Any]:
        return {name: value for name, value in vars(module).items() if _kernels.is_replaced(name)}

    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] in ("unilab", "unisim")]
    return [(module, kernels) for module in modules if module and (kernels := kernels_in(module))]


def _step(env: Any, actions: Array) -> Any:
    with contextlib.ExitStack() as stack:
        for module, kernels in getattr(env, _KERNELS):
            stack.enter_context(mock.patch.multiple(module, **kernels))
        return env.step(torch.from_numpy(actions.copy()) if torch.is_tensor(env._control) else actions.copy())


def step_both(stock: Any, swapped: Any, actions: Array, differences: Differences) -> None:
    recorded: dict[str, collections.deque[Any]] = collections.defaultdict(collections.deque)

    def record(name: str, value: Any) -> Any:
        recorded[name].append(copy.deepcopy(value))
        return value

    def replay(name: str, value: Any) -> Any:
        expected: Any = recorded[name].popleft() if recorded[name] else None
        differences.add(name, value, expected)
        return expected if np.shape(expected) == np.shape(value) else value

    results = []
    numpy_state, torch_state = np.random.get_state(), torch.get_rng_state()
    for env, follow in ((stock, record), (swapped, replay)):
        np.random.set_state(numpy_state)
        torch.set_rng_state(torch_state)
        with _followed(env, follow):
            state = _step(env, actions)
        results.append(dict(_results(env, state)))
    expected, got = results
    for name in expected | got:
        differences.add(name, got.get(name), expected.get(name))
    differences.resets += int(np.count_nonzero(expected["terminated"] | expected["truncated"]))


@contextlib.contextmanager
def _followed(env: Any, follow: _Follow) -> Iterator[None]:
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
        followed = Overlay(manager, compute=functools.partial(_flags, manager, follow))
        stack.enter_context(mock.patch.object(env, "termination_manager", followed))
        yield


def _with_inputs(method: Callable[..., Any], name: str, follow: _Follow) -> Callable[..., Any]:
    def followed(value: Any) -> Any:
        return follow(name, value) if isinstance(value, np.ndarray | torch.Tensor) else value

    def call(*arguments: Any, **keywords: Any) -> Any:
        return method(*map(followed, arguments), **{key: followed(value) for key, value in keywords.items()})

    return call


def _flags(manager: Any, follow: _Follow) -> Any:
    done = manager.compute()
    flags = {f"terminations.{name}": manager.get_term(name) for name in manager.active_terms}
    flags |= {"terminated": manager.terminated, "truncated": manager.time_outs, "done": done}
    for name, values in flags.items():
        values[:] = follow(name, values)
    return done


def _results(env: Any, state: Any) -> Iterator[tuple[str, Any]]:
    rewards = env.reward_manager
    for index, name in enumerate(rewards.active_terms):
        yield f"rewards.{name}", rewards._step_reward[:, index]
    for group, values in state.obs.items():
        name = (
            group if group in env.observation_manager.active_terms else next(iter(env.observation_manager.active_terms))
        )
        yield f"observations.{name}", values
    for command in env.command_manager.active_terms:
        for name, values in env.command_manager.get_term(command).metrics.items():
            yield f"state.{command}.{name}", values
    for name, value in state.info.get("log", {}).items():
        yield f"state.log.{name}", value
    yield from (("total reward", state.reward), ("terminated", state.terminated), ("truncated", state.truncated))
    yield DRAWS, _generator_states(env)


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
