"""MotrixLab's side of a comparison. The stock env steps, and our kernels and actions run on copies of its state."""

import collections
import copy
import dataclasses
import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from unittest import mock

import motrix_env_core.manager as manager
import motrix_env_core.registry as registry
import numpy as np
from omegaconf import OmegaConf

from ..._compiler.errors import TraceError
from ..._types import Array
from .. import _report
from .._patches import Patch
from ..comparison import Differences
from . import _hooks, install, uninstall
from ._arguments import state_names
from ._attachment import report_names
from ._judge import Judge
from ._one_term import OneTerm

STEPS_BOTH_ENVS = False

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


def report(env: object) -> Mapping[str, str]:
    return _report.report(env)


def step_all(stock: Any, followers: Sequence[tuple[Any, Differences]], actions: Array, to_end: Array) -> None:
    ((swapped, differences),) = followers
    for name, term in stock.action_terms.items():
        _compare_action(name, term, swapped.action_terms[name], actions[:, stock.action_slices[name]], differences)
    program, kernels = stock._task_program, _hooks.attachment_of(swapped).kernels
    judges = {
        f"{kind}_kernel": Judge(
            kind,
            stock,
            getattr(program, f"{kind}_kernel"),
            kernel,
            kernel.has_numba_terms,
            _hooks_by_state(swapped, kind),
            differences,
        )
        for kind, kernel in kernels.items()
    }
    update_truncate = stock._update_truncate

    def end_episodes() -> None:
        update_truncate()
        stock.state.truncated[to_end] = True

    with mock.patch.multiple(
        stock, _task_program=dataclasses.replace(program, **judges), _update_truncate=end_episodes
    ):
        state = stock.step(actions)
    differences.resets += int(np.count_nonzero(state.terminated | state.truncated))


def _compare_action(name: str, stock: Any, swapped: Any, actions: Array, differences: Differences) -> None:
    """Each term works on its own copy of the stock term's state. Another kind of term may keep more than that."""
    if not isinstance(vars(swapped).get("process"), Patch):
        differences.left_out[f"actions.{name}"] = "the host runs it on both sides"
        return
    results = []
    for term in (swapped, stock):
        with mock.patch.object(term, "state", copy.deepcopy(stock.state)):
            results.append((term.process(actions), term.state.action_queue))
    for ours, theirs in zip(*results, strict=True):
        differences.add(f"actions.{name}", ours, theirs)


@functools.lru_cache(maxsize=3)
def _hooks_by_state(swapped: Any, kind: str) -> dict[str, list[str]]:
    """A command's hook has no result but the state that it writes. One in Numba may write any of its command's."""
    writers = collections.defaultdict(list)
    for name in report_names(swapped).values():
        if name.startswith("commands.") and (hook := OneTerm(swapped, name)).kind == kind:
            try:
                written = hook.written_state()
            except TraceError:
                written = [
                    each for each in state_names(swapped) if each.startswith(f"state.{name.rpartition('.')[0]}.")
                ]
            for state in written:
                writers[state].append(name)
    return dict(writers)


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
