"""MotrixLab's side of a comparison. The stock env steps, and our kernels and actions run on copies of its state."""

import collections
import copy
import dataclasses
import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import motrix_env_core.manager as manager
import motrix_env_core.registry as registry
import numpy as np
from omegaconf import OmegaConf

from ..._types import Array
from ..comparison import DRAWS, Differences
from . import _hooks, install, uninstall

_PHASES = {
    "physics_step": "physics",
    "_refresh_sim_reads": "the simulator's read",
    "_execute_evaluate_kernel": "evaluate and observe",
    "_execute_observe_kernel": "evaluate and observe",
}


def env_maker(task: str, overrides: Sequence[str], envs: int) -> Callable[..., Any]:
    """For a registered task. An override is a dotted path into its config, `=`, and a YAML value."""
    if task not in registry.list_registered_envs():
        known = ", ".join(registry.list_registered_envs()) or "none"
        raise ValueError(f"the task {task!r} is not registered; --import names its module. Registered: {known}")

    def make_env(simulator: str | None = None) -> Any:
        cfg = registry.make_env_config(task)
        for override in overrides:
            _apply(cfg, override)
        if not isinstance(cfg, manager.ManagerBasedEnvCfg):
            raise ValueError(f"{task} is not a manager task, so it has no terms to run in C")
        cfg.validate()
        _, env_class = registry._resolve_backend(task, registry._get_env_meta(task))
        return registry._construct_env(env_class, cfg, envs, simulator, 1)

    return make_env


def _apply(cfg: Any, override: str) -> None:
    path, has_value, text = override.partition("=")
    names = path.split(".")
    owner = cfg
    for name in names:
        if not has_value or not (name in owner if isinstance(owner, dict) else hasattr(owner, name)):
            raise ValueError(
                f"expected an override such as rewards.alive.weight=2 of an existing field, got {override!r}"
            )
        parent, owner = owner, owner[name] if isinstance(owner, dict) else getattr(owner, name)
    value = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={text}"]))["value"]
    value = tuple(value) if isinstance(owner, tuple) and isinstance(value, list) else value
    if isinstance(parent, dict):
        parent[names[-1]] = value
    else:
        object.__setattr__(parent, names[-1], value)


def build(make_env: Callable[[], Any], *, swapped: bool, tune_physics: bool = False) -> Any:
    if tune_physics:
        raise ValueError("tuned physics is for UniLab. In MotrixLab, choose MuJoCo with --sim mujoco-batch")
    was_installed = _hooks.installation.active
    (install if swapped else uninstall)()
    try:
        np.random.seed(0)
        env = make_env()
    finally:
        (install if was_installed else uninstall)()
    env.init_state()
    return env


def step_both(stock: Any, swapped: Any, actions: Array, differences: Differences) -> None:
    for name, term in stock.action_terms.items():
        _compare_action(name, term, swapped.action_terms[name], actions[:, stock.action_slices[name]], differences)
    program = stock._task_program
    both = {
        f"{kind}_kernel": functools.partial(_run_both, kind, program, swapped._task_program, stock, differences)
        for kind in ("evaluate", "observe", "reset")
    }
    stock._task_program = dataclasses.replace(program, **both)
    try:
        state = stock.step(actions)
    finally:
        stock._task_program = program
    differences.resets += int(np.count_nonzero(state.terminated | state.truncated))


def _compare_action(name: str, stock: Any, swapped: Any, actions: Array, differences: Differences) -> None:
    """Each term works on its own copy of the stock term's state."""
    results = []
    for term in (swapped, stock):
        own, term.state = term.state, copy.deepcopy(stock.state)
        try:
            results.append((term.process(actions), term.state.action_queue))
        finally:
            term.state = own
    for ours, theirs in zip(*results, strict=True):
        if theirs is not None:
            differences.add(f"actions.{name}", ours, theirs)


def _run_both(kind: str, theirs: Any, ours: Any, env: Any, differences: Differences, *arguments: Any) -> None:
    copies = _copied(arguments, {})
    getattr(ours, f"{kind}_kernel")(*copies)
    getattr(theirs, f"{kind}_kernel")(*arguments)
    for (name, got), (_, expected) in zip(_results(kind, env, copies), _results(kind, env, arguments), strict=True):
        differences.add(name, got, expected)


def _copied(value: Any, done: dict[Any, Array]) -> Any:
    """An array may be passed twice, as state and as a metric."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_copied(item, done) for item in value])
    if isinstance(value, np.ndarray) and value.flags.writeable:
        return done.setdefault((value.ctypes.data, value.shape, value.strides, value.dtype), value.copy())
    return value


def _results(kind: str, env: Any, arguments: Sequence[Any]) -> Iterator[tuple[str, Array]]:
    """All that a kernel may have written, under the names of the terms where it has one."""
    layout = env.manager_layout
    for slot, value in zip(layout.inputs, arguments[0], strict=True):
        if isinstance(value, np.ndarray) and value.flags.writeable:
            name = slot.source.removeprefix("manager_context.")
            yield DRAWS if name == "rand.state" else f"state.{name}", value
    if kind == "evaluate":
        _, _, (raw, weighted, fired), outputs = arguments
        yield from (
            (f"rewards.{term.name}", each[:, term.index]) for term in layout.rewards for each in (raw, weighted)
        )
        yield from ((f"terminations.{term.name}", fired[:, term.index]) for term in layout.terminations)
        yield from (("total reward", outputs.reward), ("terminated", outputs.terminated))
    elif kind == "observe":
        for group, terms in layout.observations.items():
            values = getattr(arguments[1], f"{group}_obs")
            yield from ((f"observations.{group}.{term.name}", values[:, term.output_slice]) for term in terms.terms)
    else:
        _, ids, buffers = arguments
        names = [f"sim_reset.{term}" for term, writes in env.sim_reset_writes.items() for _ in writes]
        yield from ((name, buffer[: len(ids)]) for name, buffer in zip(names, buffers, strict=True))


def timed_step(env: Any, actions: Array) -> Mapping[str, float]:
    spent: dict[str, float] = collections.defaultdict(float)

    def timed(method: Callable[..., object], phase: str, *arguments: Any) -> None:
        began = time.perf_counter()
        method(*arguments)
        spent[phase] += time.perf_counter() - began

    vars(env).update({name: functools.partial(timed, getattr(env, name), phase) for name, phase in _PHASES.items()})
    try:
        timed(env.step, "whole step", actions)
    finally:
        for name in _PHASES:
            delattr(env, name)
    return {**spent, "outside physics": spent["whole step"] - spent["physics"]}
