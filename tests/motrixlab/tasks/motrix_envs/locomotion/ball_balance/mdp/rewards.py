import math

import numba
import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import ManagerContext, RewardTerm, RewardTermCfg, dispatch
from motrix_env_core.numba.math.quaternion import rotate_inverse_components


@numba.njit(inline="always")
def ball_offset_squared(feet, ball):
    return ((feet[0, 0] + feet[1, 0]) / 2 - ball[0]) ** 2 + ((feet[0, 1] + feet[1, 1]) / 2 - ball[1]) ** 2


@dispatch
def upright(ctx: ManagerContext, sigma: np.float32) -> float:
    x, y, z = rotate_inverse_components(ctx.sim["base_quat"], (0.0, 0.0, -1.0))
    return math.exp(-(x * x + y * y + (z + 1) ** 2) / sigma**2)


@dispatch
def base_height(ctx: ManagerContext, sigma: np.float32, target: np.float32) -> float:
    return math.exp(-(((ctx.sim["base_pos"][2] - target) / sigma) ** 2))


@dispatch
def over_ball(ctx: ManagerContext, sigma: np.float32) -> float:
    return math.exp(-ball_offset_squared(ctx.sim["foot_pos"], ctx.sim["ball_pos"]) / sigma**2)


@dispatch
def at_rest(ctx: ManagerContext, sigma: np.float32, rest: np.ndarray) -> float:
    return math.exp(-np.mean((ctx.sim["robot_dof_pos"] - rest) ** 2) / sigma**2)


@configclass(kw_only=True)
class UprightRewardCfg(RewardTermCfg):
    sigma: float

    def __call__(self, ctx):
        return RewardTerm(upright, self.sigma)


class BallUnderFeetRewardCfg(UprightRewardCfg):
    def __call__(self, ctx):
        return RewardTerm(over_ball, self.sigma)


class DofDefaultRewardCfg(UprightRewardCfg):
    def __call__(self, ctx):
        return RewardTerm(at_rest, self.sigma, ctx.model.bodies["robot"].init_joint_pos)


@configclass(kw_only=True)
class BaseHeightRewardCfg(UprightRewardCfg):
    target_z: float

    def __call__(self, ctx):
        return RewardTerm(base_height, self.sigma, self.target_z)
