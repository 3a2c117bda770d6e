import math

import numba
import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_env_core.manager.math.quaternion import rotate_inverse
from motrix_envs.declare import reward


@numba.njit(inline="always")
def gravity(ctx):
    return rotate_inverse(ctx.sim["robot_base_quat"], (0.0, 0.0, -1.0))


@numba.njit(inline="always")
def squared_gap(ctx):
    return np.sum((ctx.sim["ball_pos"] - (ctx.sim["feet_pos"][0] + ctx.sim["feet_pos"][1]) / 2)[:2] ** 2)


@reward("UprightRewardCfg", sigma=0.2)
def upright(ctx: ManagerContext, sigma: np.float32) -> float:
    x, y, z = gravity(ctx)
    return math.exp(-(x**2 + y**2 + (z + 1) ** 2) / sigma**2)


@reward("BaseHeightRewardCfg", target_z=0.4, sigma=0.05)
def height(ctx: ManagerContext, wanted: np.float32, sigma: np.float32) -> float:
    return math.exp(-(((ctx.sim["robot_base_pos"][2] - wanted) / sigma) ** 2))


@reward("BallUnderFeetRewardCfg", sigma=0.05)
def on_the_ball(ctx: ManagerContext, sigma: np.float32) -> float:
    return math.exp(-squared_gap(ctx) / sigma**2)


@reward("DofDefaultRewardCfg", lambda cfg, ctx: (ctx.model.bodies["robot"].init_joint_pos, cfg.sigma), sigma=0.5)
def at_rest(ctx: ManagerContext, pose: np.ndarray, sigma: np.float32) -> float:
    return math.exp(-np.mean((ctx.sim["robot_dof_pos"] - pose) ** 2) / sigma**2)
