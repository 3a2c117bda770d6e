"""A user's terms, of each kind. Most print, which only Numba can do, and draw, so that their place shows."""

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
    if gain < 0:
        print(gain)
    return gain * ctx.rand.next_uniform() + motion.target_body_position_relative[3, 2] + motion.steps[0] / 100


@declare.termination("MishapCfg", "mishap_draw", chance=0.02)
def mishap(ctx: ManagerContext, chance: np.float32) -> bool:
    if chance < 0:
        print(chance)
    ctx.metrics["mishap_draw"][0] = abs(ctx.rand.next_uniform())
    return ctx.metrics["mishap_draw"][0] < chance


@declare.observation("StaticCfg", 2)
def static(ctx: ManagerContext, out: np.ndarray) -> None:
    if ctx.env_id < 0:
        print(out)
    out[0], out[1] = ctx.rand.next_uniform(), ctx.sim["robot_dof_pos"][4]


@base_reset("ShoveCfg", "linear_velocity", (0.3, 0.3, 0))
def shove(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    if noise[0] < 0:
        print(noise)
    for axis in range(3):
        writes["linear_velocity"][0, axis] = noise[axis] * ctx.rand.next_uniform() ** 3


class TwinCfg(rewards.RelativeBodyPositionRewardCfg):
    pass


@kernel_data
class Dawdling(command.OneClip):
    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        if self.steps[0] < 0:
            print(self.steps)
        if ctx.rand.next_uniform() > 0:
            self.steps[0] = min(self.steps[0] + 1, len(self.clip.joint_pos) - 1)


@declare.reward("ForgetfulCfg")
def forgetful(ctx: ManagerContext) -> float:
    ctx.sim["robot_dof_pos"][0] * 2


@declare.reward("MeddlingCfg")
def meddling(ctx: ManagerContext) -> float:
    ctx.sim["robot_dof_pos"][0] = 0
    return 1.0


@declare.reward("GamblingCfg")
def gambling(ctx: ManagerContext) -> float:
    return np.random.random()


@declare.reward("ChattyCfg")
def chatty(ctx: ManagerContext) -> float:
    print(ctx.env_id)


@declare.reward("ClippedAndLoudCfg")
def clipped_and_loud(ctx: ManagerContext) -> float:
    print(ctx.env_id)
    return np.clip(ctx.sim["robot_dof_pos"][0] + 9, 0.0, 0.5)
