"""Takes the stages of each env as it is built, one seam at a time."""

import functools
from types import ModuleType
from typing import Any

from .. import _report
from .._support import Installation
from . import _action, _clip, _kernels, _observations, _packet, _scans, _terms
from ._arrays import is_on_cpu
from ._seams import attempt, read_plan


def swap(installation: Installation) -> None:
    """Has every manager env hand us its stages at the end of its constructor."""
    installation.when_imported("unilab.envs.manager_based_rl_env", functools.partial(_patch, installation))


def _patch(installation: Installation, module: ModuleType) -> None:
    build = module.ManagerBasedRlEnv.__init__

    @functools.wraps(build)
    def build_accelerated(self: Any, *args: Any, **kwargs: Any) -> None:
        build(self, *args, **kwargs)
        _accelerate(self)

    installation.replace(module.ManagerBasedRlEnv, "__init__", build_accelerated)


def _accelerate(env: Any) -> None:
    reasons: dict[str, str] = {}
    remark = ""
    if is_on_cpu(env):
        outcome = attempt("this env", _take_stages, env, reasons)
        reasons.update({} if outcome == _report.IN_C else {"the rest": outcome})
    else:
        reasons["update_state"] = remark = f"its tensors are on {env.device}, and we run on the CPU alone"
    _report.attach(env, lambda: reasons)
    _report.announce("UniLab", reasons, remark)


def _take_stages(env: Any, reasons: dict[str, str]) -> None:
    def take(name: str, seam: Any, *arguments: Any) -> None:
        reasons[name] = attempt(name, seam, *arguments)

    take("finiteness scans", _scans.take, env)
    for name in env.action_manager.active_terms:
        take(f"actions.{name}", _action.take, env.action_manager.get_term(name))
    commands = {name: env.command_manager.get_term(name) for name in env.command_manager.active_terms}
    motions = {name: command for name, command in commands.items() if hasattr(command, "body_pos_relative_w")}
    if not motions:
        return
    for name, command in motions.items():
        take(f"commands.{name}.clip", _clip.take, command)
    reasons.update(_kernels.reasons)
    command = next(iter(motions.values()))
    reasons.update(_terms.take_all(env, command))
    for group in env.observation_manager.active_terms:
        take(f"observations.{group}", _observations.take, env.observation_manager, group)
    if plan := read_plan(env, command):
        take("state.packet", _packet.take_packing, plan)
        take("state.bodies", _packet.take_bodies, plan, command)
        take("state.joints", _packet.take_joints, plan, command)
    elif env._backend.backend_type == "mujoco":
        from . import _kinematics

        take("state.kinematics", _kinematics.take, env._backend, reasons)
