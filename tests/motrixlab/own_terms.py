"""A user's terms, of each kind. Most draw random numbers, so that their place in the order shows."""

import numpy as np
from motrix_env_core.manager import ManagerContext, dispatch, kernel_data
from motrix_env_core.numba.kernel_data import Map
from motrix_envs import declare
from motrix_envs.jitter import base_reset
from motrix_envs.locomotion.wbt.mdp import command, rewards


@declare.reward("LuckCfg", gain=0.5)
def luck(ctx: ManagerContext, gain: np.float32) -> float:
    """Reads what the command's update wrote, and the frame before it advances."""
    motion = ctx.commands["motion"]
    return gain * ctx.rand.next_uniform() + motion.target_body_position_relative[3, 2] + motion.steps[0] / 100


@declare.termination("MishapCfg", "mishap_draw", chance=0.02)
def mishap(ctx: ManagerContext, chance: np.float32) -> bool:
    ctx.metrics["mishap_draw"][0] = abs(ctx.rand.next_uniform())
    return ctx.metrics["mishap_draw"][0] < chance


@declare.observation("StaticCfg", 2)
def static(ctx: ManagerContext, out: np.ndarray) -> None:
    out[0], out[1] = ctx.rand.next_uniform(), ctx.sim["robot_dof_pos"][4]


@base_reset("ShoveCfg", "linear_velocity", (0.3, 0.3, 0))
def shove(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    for axis in range(3):
        writes["linear_velocity"][0, axis] = noise[axis] * ctx.rand.next_uniform() ** 3


class TwinCfg(rewards.RelativeBodyPositionRewardCfg):
    pass


@kernel_data
class Dawdling(command.OneClip):
    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        if ctx.rand.next_uniform() > 0:
            self.steps[0] = min(self.steps[0] + 1, len(self.clip.joint_pos) - 1)
