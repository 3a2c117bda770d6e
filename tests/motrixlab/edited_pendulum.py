"""The example task, with the kinds of term on which a comparison can go wrong. Its stock kernels compile quickly."""

import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import (
    CommandCfg,
    CommandTerm,
    ManagerBasedEnvCfg,
    ManagerContext,
    ManagerEnv,
    dispatch,
    kernel_data,
)
from motrix_env_core.mdp.action import JointPositionActionCfg, JointPositionActionTerm
from motrix_envs import declare

from examples.motrixlab_task import pendulum
from motrix_env_core import registry


class LowPassAction(JointPositionActionTerm):
    filtered = 0

    def _process(self, actions):
        self.filtered = 0.5 * self.filtered + 0.5 * actions
        return super()._process(self.filtered)


class LowPassActionCfg(JointPositionActionCfg):
    def __call__(self, *arguments):
        term = super().__call__(*arguments)
        term.__class__ = LowPassAction
        return term


@kernel_data
class Clock(CommandTerm):
    """Each hook has a state of its own. `advance` draws from NumPy, and seldom acts on it."""

    ticks: np.ndarray
    luck: np.ndarray
    starts: np.ndarray

    @dispatch
    def update(self, ctx: ManagerContext) -> None:
        self.ticks[0] += 1

    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        if np.random.random() < 0.02:
            self.luck[0] += 1

    @dispatch
    def reset_env(self, ctx: ManagerContext) -> None:
        self.starts[0] += 1

    def reset(self, ctx):
        pass


@configclass(kw_only=True)
class ClockCfg(CommandCfg):
    def __call__(self, env):
        command, ticks, luck, starts = np.zeros((4, env.num_envs, 1), np.float32)
        return Clock(command=command, ticks=ticks, luck=luck, starts=starts)


@declare.reward("MomentumCfg")
def momentum(ctx: ManagerContext) -> float:
    """Large products that cancel."""
    masses = np.empty(32, np.float32)
    speeds = np.empty(32, np.float32)
    for body in range(32):
        masses[body] = 3000 + ctx.sim["angles"][0] * (body // 2 + 1)
        speeds[body] = (1 + ctx.sim["angles"][0]) * (1 if body < 16 else -1)
    return np.dot(masses, speeds)


@declare.reward("OverrunCfg")
def overrun(ctx: ManagerContext) -> float:
    return ctx.sim["angles"][ctx.env_id + 1]


@declare.reward("ClippedCfg")
def clipped(ctx: ManagerContext) -> float:
    return np.clip(ctx.sim["angles"][0], -0.1, 0.1)


@registry.envcfg("awkward-pendulum")
def awkward() -> ManagerBasedEnvCfg:
    cfg = pendulum()
    cfg.max_episode_seconds, cfg.terminations = 100.0, {}
    cfg.actions, cfg.commands = {"joint_position": LowPassActionCfg()}, {"clock": ClockCfg()}
    cfg.rewards["momentum"] = MomentumCfg(weight=1)  # noqa: F821
    return cfg


@registry.envcfg("clipped-pendulum")
def with_a_scalar_clip() -> ManagerBasedEnvCfg:
    cfg = pendulum()
    cfg.rewards["clipped"] = ClippedCfg(weight=1)  # noqa: F821
    return cfg


for name in ("awkward-pendulum", "clipped-pendulum"):
    registry.env(name)(ManagerEnv)
