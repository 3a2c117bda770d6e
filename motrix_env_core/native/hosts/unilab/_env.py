"""Takes the parts of each env as it is built, and keeps its report."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ..._core import Refusal
from ..._process.settings import share_torchs_threads
from .. import _report
from .._parts import NOT_CALLED, Alarm, Part
from .._support import Installation
from . import _action, _batches, _clip, _packet, _physics, _scans
from ._arrays import is_on_cpu, read_plan
from ._host import Env
from ._kernels import KernelCalls
from ._observations import Groups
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
_Reason = Callable[[], str]


def swap(installation: Installation) -> None:
    """Has every manager env hand us its parts at the end of its constructor."""
    installation.when_imported("mjbatch", functools.partial(_batches.record_batches, installation))
    installation.when_imported("unilab.envs.manager_based_rl_env", functools.partial(_patch, installation))


def _patch(installation: Installation, module: ModuleType) -> None:
    build = module.ManagerBasedRlEnv.__init__

    @functools.wraps(build)
    def build_accelerated(self: Any, *args: Any, **kwargs: Any) -> None:
        attachment = Attachment(self)
        with attachment.kernel_calls.counting():
            build(self, *args, **kwargs)
        attachment.attach()

    installation.replace(module.ManagerBasedRlEnv, "__init__", build_accelerated)


def _term_names(env: Env) -> list[str]:
    """Events are listed by their mode, and observations by their group."""
    names = []
    for kind, manager in _MANAGERS.items():
        active = getattr(getattr(env, manager, None), "active_terms", [])
        if isinstance(active, dict):
            active = [f"{heading}.{name}" for heading, listed in active.items() for name in listed]
        names += [f"{kind}.{name}" for name in active]
    return names


class Attachment:
    """All that we add to one env. A part's reason is asked for anew, since the part may go back to the host."""

    def __init__(self, env: Env) -> None:
        self._env, self._alarm = env, Alarm()
        self.kernel_calls = KernelCalls(self._alarm)
        self._parts: dict[str, _Reason] = {}
        self._terms: dict[str, _Reason] = {}
        self._managers: dict[str, Callable[[str], str]] = {}  # by their kind, since terms may be added later
        self._remark = self._physics = ""

    def attach(self) -> None:
        """Takes the parts of the env, which is now built."""
        env = self._env
        if is_on_cpu(env):
            self._take_all()
        else:
            self._remark = f"its tensors are on {env.device}, and we run on the CPU alone"
            self._parts["update_state"] = lambda: self._remark
        self._physics = _physics.outcome(env)
        _report.attach(env, self._reasons)
        _report.say_after_first_step(env, self._line, self.kernel_calls.counting)

    def _reasons(self) -> dict[str, str]:
        return self._term_reasons() | self._part_reasons() | ({"physics": self._physics} if self._physics else {})

    def _line(self) -> str:
        return _report.line_for("UniLab", self._term_reasons(), self._remark, self._part_reasons(), self._physics)

    def _term_reasons(self) -> dict[str, str]:
        return {name: self._term_reason(name) for name in _term_names(self._env)}

    def _term_reason(self, name: str) -> str:
        kind, _, own_name = name.partition(".")
        if kind in self._managers:
            return self._managers[kind](own_name)
        return self._terms[name]() if name in self._terms else self._remark or "we leave terms of this kind to the host"

    def _part_reasons(self) -> dict[str, str]:
        return {name: reason() for name, reason in self._parts.items()}

    def _take_all(self) -> None:
        env = self._env
        if not isinstance(env.termination_manager.terminated, np.ndarray):
            share_torchs_threads()
        self._parts["finiteness scans"] = self._take(_scans.take, lambda: env)
        for name in env.action_manager.active_terms:
            self._terms[f"actions.{name}"] = self._take(_action.take, _term_finder(env, "actions", name))
        for kind, example in (("rewards", "_reward_buf"), ("terminations", "terminated")):
            self._managers[kind] = self._take_manager(kind, functools.partial(Terms, self._alarm, example=example))
        groups = self._take_manager("observations", functools.partial(Groups, self._alarm))
        for name in env.observation_manager.active_terms:
            self._parts[f"observations.{name}"] = functools.partial(groups, name)
        self._take_state(self._take_motion_commands())

    def _take_motion_commands(self) -> list[object]:
        manager = self._env.command_manager
        names = [name for name in manager.active_terms if hasattr(manager.get_term(name), "body_pos_relative_w")]
        for name in names:
            self._parts[f"commands.{name}.clip"] = self._take(_clip.take, _term_finder(self._env, "commands", name))
            self._terms[f"commands.{name}"] = lambda: "the host runs it; its clip copy and kernels are listed apart"
        if names:
            self._parts |= {name: part.reason for name, part in self.kernel_calls.parts().items()}
        return list(map(manager.get_term, names))

    def _take_state(self, motion_commands: list[object]) -> None:
        env, plan = self._env, functools.partial(read_plan, self._env)
        if plan():
            self._parts["state.packet"] = self._take(_packet.take_packing, plan)
            self._parts["state.bodies"] = self._take(_packet.take_bodies, plan, motion_commands)
            self._parts["state.joints"] = self._take(_packet.take_joints, plan)
        if env._backend.backend_type == "mujoco":
            from . import _kinematics

            self._parts["state.kinematics"] = self._take(_kinematics.take, lambda: env._backend)

    def _take(self, take: Callable[..., object], find: Callable[[], object], *arguments: object) -> _Reason:
        """Takes a part of the object that `find` gives, or leaves it. The result tells which."""
        part, owner = Part(self._alarm), find()

        def is_in_use() -> bool:
            return getattr(find(), "__dict__", None) is vars(owner)  # also behind a proxy

        part.obstacles.append(lambda: "" if is_in_use() else "its object was replaced after the env was built")
        try:
            take(part, owner, *arguments)
        except Refusal as refusal:
            part.obstacles.append(refusal.__str__)
        except Exception as bug:
            part.retire(bug)
        return part.reason

    def _take_manager(self, kind: str, take: Callable[[Any], Terms | Groups]) -> Callable[[str], str]:
        """Each of its terms or groups is a part of its own."""
        taken: list[Terms | Groups] = []
        find = functools.partial(getattr, self._env, _MANAGERS[kind])
        whole = self._take(lambda _, manager: taken.append(take(manager)), find)

        def reason(name: str) -> str:
            return taken[0].reason(name) if (obstacle := whole()) == NOT_CALLED else obstacle

        return reason


def _term_finder(env: Env, kind: str, name: str) -> Callable[[], object]:
    return lambda: getattr(env, _MANAGERS[kind]).get_term(name)
