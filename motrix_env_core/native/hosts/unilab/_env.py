"""Takes the parts of each env as it is built, and keeps its report."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ..._process.settings import share_torchs_threads
from .. import _report
from .._support import Installation
from . import _action, _batches, _clip, _kernels, _packet, _physics
from ._arrays import is_on_cpu, read_plan
from ._host import Env
from ._observations import Groups
from ._recognition import NotOurs
from ._scans import Scans
from ._terms import Terms

_MANAGERS = {
    "actions": "action_manager",
    "commands": "command_manager",
    "events": "event_manager",
    "curricula": "curriculum_manager",
    "metrics": "metrics_manager",
    "rewards": "reward_manager",
    "terminations": "termination_manager",
    "observations": "observation_manager",
}
_Reason = Callable[..., str]
"""Gives a part's reason for the report. That of a manager takes the name of a term or group."""


def swap(installation: Installation) -> None:
    """Has every manager env hand us its parts at the end of its constructor."""
    installation.when_imported("mjbatch", _batches.watch)
    installation.when_imported("unilab.envs.manager_based_rl_env", functools.partial(_patch, installation))


def _patch(installation: Installation, module: ModuleType) -> None:
    build = module.ManagerBasedRlEnv.__init__

    @functools.wraps(build)
    def build_accelerated(self: Any, *args: Any, **kwargs: Any) -> None:
        build(self, *args, **kwargs)
        _accelerate(self)

    installation.replace(module.ManagerBasedRlEnv, "__init__", build_accelerated)


def _accelerate(env: Env) -> None:
    attachment = _Attachment(env)
    physics = _physics.outcome(env)
    _report.attach(env, lambda: attachment.terms() | attachment.parts() | ({"physics": physics} if physics else {}))
    _report.announce("UniLab", attachment.terms(), attachment.remark, attachment.parts(), physics)


def _term_names(env: Env) -> list[str]:
    """Events are listed by their mode, and observations by their group."""
    names = []
    for kind, manager in _MANAGERS.items():
        active = getattr(getattr(env, manager, None), "active_terms", [])
        if isinstance(active, dict):
            active = [f"{heading}.{name}" for heading, listed in active.items() for name in listed]
        names += [f"{kind}.{name}" for name in active]
    return names


class _Attachment:
    """All that we add to one env. A part's reason is asked for anew, since the part may go back to the host."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self._parts: dict[str, _Reason] = {}
        self._terms: dict[str, _Reason] = {}
        self.remark = ""
        if not is_on_cpu(env):
            self.remark = f"its tensors are on {env.device}, and we run on the CPU alone"
            self._parts["update_state"] = lambda: self.remark
        else:
            self._take_all()

    def terms(self) -> dict[str, str]:
        default = self.remark or "we leave terms of this kind to the host"
        return {name: self._terms[name]() if name in self._terms else default for name in _term_names(self._env)}

    def parts(self) -> dict[str, str]:
        return {name: reason() for name, reason in self._parts.items()}

    def _take_all(self) -> None:
        env = self._env
        if not isinstance(env.termination_manager.terminated, np.ndarray):
            share_torchs_threads()
        self._parts["finiteness scans"] = _taken(lambda: Scans(env).reason)
        for name in env.action_manager.active_terms:
            self._terms[f"actions.{name}"] = _taken(_action.take, env.action_manager.get_term(name))
        rewards = _taken(lambda: Terms(env.reward_manager, env.reward_manager._reward_buf).reason)
        for name in env.reward_manager.active_terms:
            self._terms[f"rewards.{name}"] = functools.partial(rewards, name)
        terminations = _taken(lambda: Terms(env.termination_manager, env.termination_manager.terminated).reason)
        for name in env.termination_manager.active_terms:
            self._terms[f"terminations.{name}"] = functools.partial(terminations, name)
        groups = _taken(lambda: Groups(env.observation_manager).reason)
        for name in env.observation_manager.active_terms:
            self._parts[f"observations.{name}"] = functools.partial(groups, name)
        self._take_state(self._take_motion_commands())

    def _take_motion_commands(self) -> list[Any]:
        manager = self._env.command_manager
        commands = {name: manager.get_term(name) for name in manager.active_terms}
        motions = {name: command for name, command in commands.items() if hasattr(command, "body_pos_relative_w")}
        for name, command in motions.items():
            self._parts[f"commands.{name}.clip"] = _taken(_clip.take, command)
            self._terms[f"commands.{name}"] = lambda: "the host runs it, and calls our clip copy and kernels"
        if motions:
            self._parts.update(_kernels.reasons)
        return list(motions.values())

    def _take_state(self, motion_commands: list[Any]) -> None:
        backend = self._env._backend
        if plan := read_plan(self._env):
            self._parts["state.packet"] = _taken(_packet.take_packing, plan)
            self._parts["state.bodies"] = _taken(_packet.take_bodies, plan, motion_commands)
            self._parts["state.joints"] = _taken(_packet.take_joints, plan)
        if backend.backend_type == "mujoco":
            from . import _kinematics

            self._parts["state.kinematics"] = _taken(_kinematics.take, backend)


def _taken(take: Callable[..., _Reason], *arguments: Any) -> _Reason:
    """Takes a part, or leaves it. The result tells which."""
    try:
        return take(*arguments)
    except NotOurs as error:
        reason = str(error)
    except Exception as error:  # whatever an edited part lacks, it still works in the host
        reason = f"it is not laid out as we expect: {type(error).__name__}: {error}"
    return lambda *name: reason
