import math

import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_env_core.manager.math.quaternion import rotation_distance
from motrix_envs.declare import reward


def listed_bodies(cfg, ctx):
    return np.array([ctx.cfg.commands["motion"].tracked_body_names.index(name) for name in cfg.body_names], np.int64)


@reward("GlobalRefPositionRewardCfg", sigma=0.3)
def anchor_position(ctx: ManagerContext, sigma: np.float32) -> float:
    motion = ctx.commands["motion"]
    gap = ctx.sim["tracked_body_pos"][motion.reference_index] - motion.clip.reference_body_pos_w[motion.steps[0]]
    return math.exp(-np.sum(gap * gap) / sigma**2)


@reward("GlobalRefOrientationRewardCfg", sigma=0.4)
def anchor_orientation(ctx: ManagerContext, sigma: np.float32) -> float:
    motion = ctx.commands["motion"]
    wanted = motion.clip.reference_body_quat_w[motion.steps[0]]
    return math.exp(-((rotation_distance(wanted, ctx.sim["tracked_body_quat"][motion.reference_index]) / sigma) ** 2))


@reward("RelativeBodyPositionRewardCfg", sigma=0.3)
def positions(ctx: ManagerContext, sigma: np.float32) -> float:
    gap = ctx.sim["tracked_body_pos"] - ctx.commands["motion"].target_body_position_relative
    return math.exp(-np.sum(gap * gap) / (len(gap) * sigma**2))


@reward("EeBodyPosRewardCfg", lambda cfg, ctx: (listed_bodies(cfg, ctx), cfg.sigma), body_names=(), sigma=0.3)
def some_positions(ctx: ManagerContext, bodies: np.ndarray, sigma: np.float32) -> float:
    gap = (ctx.sim["tracked_body_pos"] - ctx.commands["motion"].target_body_position_relative)[bodies]
    return math.exp(-np.sum(gap * gap) / (len(bodies) * sigma**2))


@reward("RelativeBodyOrientationRewardCfg", sigma=0.4)
def orientations(ctx: ManagerContext, sigma: np.float32) -> float:
    wanted, actual = ctx.commands["motion"].target_body_orientation_relative, ctx.sim["tracked_body_quat"]
    total = 0.0
    for body in range(len(actual)):
        total += rotation_distance(wanted[body], actual[body]) ** 2
    return math.exp(-total / (len(actual) * sigma**2))


@reward("GlobalBodyLinearVelocityRewardCfg", sigma=1.0)
def linear_velocities(ctx: ManagerContext, sigma: np.float32) -> float:
    motion = ctx.commands["motion"]
    gap = ctx.sim["tracked_body_linear_velocity"] - motion.clip.tracked_bodies_lin_vel_w[motion.steps[0]]
    return math.exp(-np.sum(gap * gap) / (len(gap) * sigma**2))


@reward("GlobalBodyAngularVelocityRewardCfg", sigma=3.14)
def angular_velocities(ctx: ManagerContext, sigma: np.float32) -> float:
    motion = ctx.commands["motion"]
    gap = ctx.sim["tracked_body_angular_velocity"] - motion.clip.tracked_bodies_ang_vel_w[motion.steps[0]]
    return math.exp(-np.sum(gap * gap) / (len(gap) * sigma**2))


def _soft_limits(cfg, ctx):
    state = ctx.action_terms["joint_position"].state
    reach = (state.joint_upper - state.joint_lower) / 2 * cfg.soft_limit
    return (state.joint_upper + state.joint_lower) / 2, reach, cfg.cap


@reward("DofLimitRewardCfg", _soft_limits, soft_limit=0.9, cap=5.0)
def near_limits(ctx: ManagerContext, middle: np.ndarray, reach: np.ndarray, cap: np.float32) -> float:
    return min(np.sum(np.maximum(np.abs(ctx.sim["robot_dof_pos"] - middle) - reach, 0.0)), cap)


@reward("UndesiredContactsRewardCfg", threshold=1.0)
def contacts(ctx: ManagerContext, threshold: np.float32) -> float:
    total = 0
    for force in ctx.sim["undesired_contact_forces"]:
        total += math.sqrt(force[0] ** 2 + force[1] ** 2 + force[2] ** 2) > threshold
    return total
