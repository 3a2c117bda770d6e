import math

import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import ManagerContext, RewardTerm, RewardTermCfg, dispatch
from motrix_env_core.numba.math.quaternion import rotate_inverse_components
from motrix_env_core.sim import JointPositionQuery


@dispatch
def action_change(ctx: ManagerContext) -> float:
    change = ctx.actions["joint_position"].previous() - ctx.actions["joint_position"].current()
    return ctx.commands["walk"].penalty_scale[0] * np.dot(change, change)


@dispatch
def posture(ctx: ManagerContext, rest: np.ndarray, weights: np.ndarray, angles: np.ndarray) -> float:
    return ctx.commands["walk"].penalty_scale[0] * np.dot(weights, (angles - rest) ** 2)


@dispatch
def wobble(ctx: ManagerContext) -> float:
    x, y, _ = rotate_inverse_components(ctx.sim["base_quat"], ctx.sim["base_ang_vel"])
    return ctx.commands["walk"].penalty_scale[0] * (x * x + y * y)


@dispatch
def lean(ctx: ManagerContext) -> float:
    x, y, _ = rotate_inverse_components(ctx.sim["base_quat"], (0.0, 0.0, -1.0))
    return ctx.commands["walk"].penalty_scale[0] * (x * x + y * y)


@dispatch
def gait(ctx: ManagerContext, height: np.float32, sigma: np.float32) -> float:
    total = 0.0
    for foot in range(2):
        t = 1 - abs(2 * ((ctx.commands["walk"].phase[0] + foot / 2) % 1) - 1)
        total += (ctx.sim["foot_pos"][foot, 2] - 0.037 - height * t * t * (3 - 2 * t)) ** 2
    return math.exp(-total / sigma)


@dispatch
def narrow_stance(ctx: ManagerContext, threshold: np.float32) -> float:
    feet = ctx.sim["foot_pos"]
    _, gap, _ = rotate_inverse_components(ctx.sim["base_quat"], (feet[0, 0] - feet[1, 0], feet[0, 1] - feet[1, 1], 0.0))
    return ctx.commands["walk"].penalty_scale[0] * (abs(gap) < threshold)


@dispatch
def tilted_feet(ctx: ManagerContext) -> float:
    total = 0.0
    for foot in range(2):
        x, y, _ = rotate_inverse_components(ctx.sim["foot_quat"][foot], (0.0, 0.0, -1.0))
        total += math.hypot(x, y)
    return ctx.commands["walk"].penalty_scale[0] * total


class _PlainCfg(RewardTermCfg):
    def __call__(self, ctx):
        return RewardTerm(type(self).lane)


class PenaltyActionRateRewardCfg(_PlainCfg):
    lane = action_change


class PenaltyAngVelXyRewardCfg(_PlainCfg):
    lane = wobble


class PenaltyOrientationRewardCfg(_PlainCfg):
    lane = lean


class PenaltyFeetOriRewardCfg(_PlainCfg):
    lane = tilted_feet


@configclass(kw_only=True)
class FeetPhaseRewardCfg(RewardTermCfg):
    swing_height: float = 0.09
    feet_phase_sigma: float = 0.008

    def __call__(self, ctx):
        return RewardTerm(gait, self.swing_height, self.feet_phase_sigma)


@configclass(kw_only=True)
class PenaltyCloseFeetXyRewardCfg(RewardTermCfg):
    close_feet_threshold: float = 0.15

    def __call__(self, ctx):
        return RewardTerm(narrow_stance, self.close_feet_threshold)


@configclass(kw_only=True)
class PoseRewardCfg(RewardTermCfg):
    pose_weights: dict[str, float]

    def __call__(self, ctx):
        robot = ctx.model.bodies["robot"]
        weights = np.array([self.pose_weights[joint] for joint in robot.joint_names], np.float32)
        return RewardTerm(posture, robot.init_joint_pos, weights, JointPositionQuery(joints=robot.joint_names))
