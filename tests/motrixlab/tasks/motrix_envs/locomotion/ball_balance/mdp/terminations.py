import numpy as np
from motrix_env_core.manager import ManagerContext, dispatch
from motrix_env_core.numba.math.quaternion import rotate_inverse_components

from ...wbt.mdp.terminations import _ThresholdCfg
from .rewards import ball_offset_squared


@dispatch
def too_low(ctx: ManagerContext, threshold: np.float32) -> bool:
    ctx.metrics["base_z"][0] = ctx.sim["base_pos"][2]
    return ctx.sim["base_pos"][2] < threshold


@dispatch
def toppled(ctx: ManagerContext, threshold: np.float32) -> bool:
    x, y, _ = rotate_inverse_components(ctx.sim["base_quat"], (0.0, 0.0, -1.0))
    ctx.metrics["base_tilt"][0] = x * x + y * y
    return x * x + y * y > threshold**2


@dispatch
def lost_ball(ctx: ManagerContext, threshold: np.float32) -> bool:
    offset = ball_offset_squared(ctx.sim["foot_pos"], ctx.sim["ball_pos"])
    ctx.metrics["ball_feet_distance"][0] = offset
    return offset > threshold**2


class BadBaseZTerminationCfg(_ThresholdCfg):
    lane, metric = too_low, "base_z"


class BadOrientationTerminationCfg(_ThresholdCfg):
    lane, metric = toppled, "base_tilt"


class BallEscapedTerminationCfg(_ThresholdCfg):
    lane, metric = lost_ball, "ball_feet_distance"
