import math

import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_envs.declare import termination

from .rewards import listed_bodies


def _bodies_and_threshold(cfg, ctx):
    return listed_bodies(cfg, ctx), cfg.threshold


@termination("BadRefZTerminationCfg", "ref_z_abs_err", threshold=0.5)
def anchor_height(ctx: ManagerContext, threshold: np.float32) -> bool:
    motion, error = ctx.commands["motion"], ctx.metrics["ref_z_abs_err"]
    error[0] = abs(
        ctx.sim["tracked_body_pos"][motion.reference_index, 2] - motion.clip.reference_body_pos_w[motion.steps[0], 2]
    )
    return error[0] > threshold


@termination("BadRefOrientationTerminationCfg", "ref_ori_abs_err", threshold=0.8)
def anchor_tilt(ctx: ManagerContext, threshold: np.float32) -> bool:
    motion, error = ctx.commands["motion"], ctx.metrics["ref_ori_abs_err"]
    a, b = motion.clip.reference_body_quat_w[motion.steps[0]], ctx.sim["tracked_body_quat"][motion.reference_index]
    error[0] = 2 * abs(a[0] ** 2 + a[1] ** 2 - b[0] ** 2 - b[1] ** 2)
    return error[0] > threshold


@termination("BadBodyZTerminationCfg", "body_z_max_err", _bodies_and_threshold, threshold=0.25, body_names=())
def body_heights(ctx: ManagerContext, bodies: np.ndarray, threshold: np.float32) -> bool:
    worst = ctx.metrics["body_z_max_err"]
    worst[0] = 0
    for body in bodies:
        gap = abs(ctx.sim["tracked_body_pos"][body, 2] - ctx.commands["motion"].target_body_position_relative[body, 2])
        if gap > worst[0]:
            worst[0] = gap
    return worst[0] > threshold


@termination(
    "BadMotionBodyPositionTerminationCfg", "motion_body_pos_err", _bodies_and_threshold, threshold=0.3, body_names=()
)
def body_positions(ctx: ManagerContext, bodies: np.ndarray, threshold: np.float32) -> bool:
    gap = (ctx.sim["tracked_body_pos"] - ctx.commands["motion"].target_body_position_relative)[bodies]
    error = ctx.metrics["motion_body_pos_err"]
    error[0] = math.sqrt(np.sum(gap * gap) / max(len(bodies), 1))
    return error[0] > threshold


@termination("BadDofPositionTerminationCfg", "dof_limit_violation_max", threshold=0.5)
def past_limits(ctx: ManagerContext, threshold: np.float32) -> bool:
    angles, state = ctx.sim["robot_dof_pos"], ctx.actions["joint_position"]
    beyond = np.maximum(state.joint_lower - angles, angles - state.joint_upper)
    worst = max(beyond.max(), 0.0) if np.isfinite(angles).all() else math.inf
    ctx.metrics["dof_limit_violation_max"][0] = worst
    return worst > threshold


@termination("BadDofVelocityTerminationCfg", "dof_vel_abs_max", threshold=100.0)
def too_fast(ctx: ManagerContext, threshold: np.float32) -> bool:
    speeds = np.abs(ctx.sim["robot_dof_vel"])
    worst = speeds.max() if np.isfinite(speeds).all() else math.inf
    ctx.metrics["dof_vel_abs_max"][0] = worst
    return worst > threshold
