import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_envs.declare import termination

from .rewards import gravity, squared_gap


@termination("BadBaseZTerminationCfg", "base_z", threshold=0.22)
def too_low(ctx: ManagerContext, threshold: np.float32) -> bool:
    ctx.metrics["base_z"][0] = ctx.sim["robot_base_pos"][2]
    return ctx.metrics["base_z"][0] < threshold


@termination("BadOrientationTerminationCfg", "base_tilt", threshold=0.6)
def tipped(ctx: ManagerContext, threshold: np.float32) -> bool:
    ctx.metrics["base_tilt"][0] = np.sum(gravity(ctx)[:2] ** 2)
    return ctx.metrics["base_tilt"][0] > threshold**2


@termination("BallEscapedTerminationCfg", "ball_feet_distance", threshold=0.2)
def escaped(ctx: ManagerContext, threshold: np.float32) -> bool:
    ctx.metrics["ball_feet_distance"][0] = squared_gap(ctx)
    return ctx.metrics["ball_feet_distance"][0] > threshold**2
