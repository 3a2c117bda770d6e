import math

import numba
import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import CommandCfg, CommandTerm, ManagerContext, SharedArray, dispatch, kernel_data, metric


@numba.njit(inline="always")
def wrapped(angle):
    return (np.float64(angle) + math.pi) % math.tau - math.pi


@numba.njit(inline="always")
def set_phases(walk):
    standing = math.hypot(walk.command[0], walk.command[1]) < 0.01 and abs(walk.command[2]) < 0.01
    for foot in range(2):
        walk.phase[foot] = (
            math.pi if standing else wrapped(walk.steps[0] * walk.phase_step[0] + walk.phase_offset[foot])
        )
    walk.sin_cos[:2], walk.sin_cos[2:] = np.sin(walk.phase), np.cos(walk.phase)


@numba.njit(inline="always")
def choose_velocity(ctx, walk):
    for axis in range(3):
        walk.command[axis] = ctx.rand.uniform_range(walk.vel_limit_low[axis], walk.vel_limit_high[axis])
    if ctx.rand.uniform_range(np.float32(0), np.float32(1)) < walk.stand_prob:
        walk.command[:] = 0


@kernel_data
class Walk(CommandTerm):
    vel_limit_low: SharedArray
    vel_limit_high: SharedArray
    stand_prob: np.float32
    resample_steps: np.float32
    gait_period_base: np.float32
    gait_period_width: np.float32
    penalty_scale: SharedArray
    avg_ep_len: SharedArray
    phase_offset: np.ndarray
    sin_cos: np.ndarray
    phase: np.ndarray
    phase_step: np.ndarray
    steps: np.ndarray = metric(name="command_steps", dtype=np.float32)

    @dispatch
    def update(self, ctx: ManagerContext) -> None:
        set_phases(self)

    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        self.steps[0] += 1
        if not self.steps[0] % self.resample_steps:
            choose_velocity(ctx, self)

    @dispatch
    def reset_env(self, ctx: ManagerContext) -> None:
        self.steps[0] = 0
        if self.gait_period_width > 0:
            jitter = ctx.rand.uniform_range(-self.gait_period_width, self.gait_period_width)
            self.phase_step[0] = math.tau * ctx.dt / max(self.gait_period_base + jitter, 0.1)
        self.phase_offset[0] = ctx.rand.uniform_range(-np.float32(math.pi), np.float32(math.pi))
        self.phase_offset[1] = wrapped(np.float64(self.phase_offset[0]) + math.pi)
        choose_velocity(ctx, self)
        set_phases(self)

    def reset(self, ctx):
        """The curriculum."""
        self.avg_ep_len[0] += 0.01 * (np.mean(self.steps[ctx.env_ids] + 1) - self.avg_ep_len[0])
        factor = 0.999 if self.avg_ep_len[0] < 150 else 1.001 if self.avg_ep_len[0] > 750 else 1
        self.penalty_scale[0] = np.clip(factor * self.penalty_scale[0], 0.5, 1)


@configclass(kw_only=True)
class WalkCommandCfg(CommandCfg):
    resampling_time: float = 10.0
    gait_period: float = 1.0
    gait_period_randomization_width: float = 0.0
    stand_prob: float = 0.2
    initial_scale: float = 0.5

    def __call__(self, env):
        def rows(width, value=0):
            return np.full((env.num_envs, width), value, np.float32)

        return Walk(
            command=rows(3),
            vel_limit_low=-np.ones(3, np.float32),
            vel_limit_high=np.ones(3, np.float32),
            stand_prob=np.float32(self.stand_prob),
            resample_steps=np.float32(round(self.resampling_time / env.cfg.ctrl_dt)),
            gait_period_base=np.float32(self.gait_period),
            gait_period_width=np.float32(self.gait_period_randomization_width),
            penalty_scale=np.array([self.initial_scale], np.float32),
            avg_ep_len=np.zeros(1, np.float32),
            phase_offset=rows(2),
            sin_cos=rows(4),
            phase=rows(2),
            phase_step=rows(1, math.tau * env.cfg.ctrl_dt / self.gait_period),
            steps=rows(1),
        )
