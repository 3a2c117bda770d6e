"""WBT's rewards. As in the host, the vector terms use array temporaries."""

import math

import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import ManagerContext, RewardTerm, RewardTermCfg, dispatch
from motrix_env_core.manager.math.quaternion import rotation_distance


@dispatch
def anchor_position(ctx: ManagerContext, sigma: np.float32) -> float:
    motion = ctx.commands["motion"]
    gap = ctx.sim["tracked_body_pos"][motion.reference_index] - motion.clip.reference_body_pos_w[motion.steps[0]]
    return math.exp(-np.dot(gap, gap) / sigma**2)


@dispatch
def anchor_orientation(ctx: ManagerContext, sigma: np.float32) -> float:
    motion = ctx.commands["motion"]
    wanted = motion.clip.reference_body_quat_w[motion.steps[0]]
    return math.exp(-((rotation_distance(wanted, ctx.sim["tracked_body_quat"][motion.reference_index]) / sigma) ** 2))


@dispatch
def positions(ctx: ManagerContext, sigma: np.float32) -> float:
    gap = ctx.sim["tracked_body_pos"] - ctx.commands["motion"].target_body_position_relative
    return math.exp(-np.sum(gap * gap) / (len(gap) * sigma**2))


@dispatch
def some_positions(ctx: ManagerContext, bodies: tuple, sigma: np.float32) -> float:
    total = 0.0
    for body in bodies:
        gap = ctx.sim["tracked_body_pos"][body] - ctx.commands["motion"].target_body_position_relative[body]
        total += np.dot(gap, gap)
    return math.exp(-total / (len(bodies) * sigma**2))


@dispatch
def orientations(ctx: ManagerContext, sigma: np.float32) -> float:
    wanted, actual = ctx.commands["motion"].target_body_orientation_relative, ctx.sim["tracked_body_quat"]
    total = 0.0
    for body in range(len(actual)):
        total += rotation_distance(wanted[body], actual[body]) ** 2
    return math.exp(-total / (len(actual) * sigma**2))


@dispatch
def linear_velocities(ctx: ManagerContext, sigma: np.float32) -> float:
    motion = ctx.commands["motion"]
    gap = ctx.sim["tracked_body_linear_velocity"] - motion.clip.tracked_bodies_lin_vel_w[motion.steps[0]]
    return math.exp(-np.sum(gap * gap) / (len(gap) * sigma**2))


@dispatch
def angular_velocities(ctx: ManagerContext, sigma: np.float32) -> float:
    motion = ctx.commands["motion"]
    gap = ctx.sim["tracked_body_angular_velocity"] - motion.clip.tracked_bodies_ang_vel_w[motion.steps[0]]
    return math.exp(-np.sum(gap * gap) / (len(gap) * sigma**2))


@dispatch
def near_limits(ctx: ManagerContext, middle: np.ndarray, reach: np.ndarray, cap: np.float32) -> float:
    return min(np.sum(np.maximum(np.abs(ctx.sim["robot_dof_pos"] - middle) - reach, 0.0)), cap)


@dispatch
def contacts(ctx: ManagerContext, threshold: np.float32) -> float:
    forces = ctx.sim["undesired_contact_forces"]
    touching = 0.0
    for link in range(len(forces)):
        touching += math.sqrt(forces[link, 0] ** 2 + forces[link, 1] ** 2 + forces[link, 2] ** 2) > threshold
    return touching


@configclass(kw_only=True)
class _SigmaCfg(RewardTermCfg):
    sigma: float

    def __call__(self, ctx):
        return RewardTerm(type(self).lane, np.float32(self.sigma))


class GlobalRefPositionRewardCfg(_SigmaCfg):
    lane = anchor_position


class GlobalRefOrientationRewardCfg(_SigmaCfg):
    lane = anchor_orientation


class RelativeBodyPositionRewardCfg(_SigmaCfg):
    lane = positions


class RelativeBodyOrientationRewardCfg(_SigmaCfg):
    lane = orientations


class GlobalBodyLinearVelocityRewardCfg(_SigmaCfg):
    lane = linear_velocities


class GlobalBodyAngularVelocityRewardCfg(_SigmaCfg):
    lane = angular_velocities


@configclass(kw_only=True)
class EeBodyPosRewardCfg(_SigmaCfg):
    body_names: tuple[str, ...] = ()

    def __call__(self, ctx):
        if not self.body_names:
            raise ValueError("body_names is empty")
        tracked = ctx.cfg.commands.motion.tracked_body_names
        return RewardTerm(some_positions, tuple(map(tracked.index, self.body_names)), np.float32(self.sigma))


@configclass(kw_only=True)
class DofLimitRewardCfg(RewardTermCfg):
    soft_limit: float
    cap: float

    def __call__(self, ctx):
        state = ctx.action_terms["joint_position"].state
        reach = (state.joint_upper - state.joint_lower) / 2 * np.float32(self.soft_limit)
        return RewardTerm(near_limits, (state.joint_lower + state.joint_upper) / 2, reach, np.float32(self.cap))


@configclass(kw_only=True)
class UndesiredContactsRewardCfg(RewardTermCfg):
    threshold: float

    def __call__(self, ctx):
        return RewardTerm(contacts, np.float32(self.threshold))
