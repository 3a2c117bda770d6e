import math

import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import ManagerContext, TerminationTerm, TerminationTermCfg, dispatch


@dispatch
def anchor_height(ctx: ManagerContext, threshold: np.float32) -> bool:
    motion = ctx.commands["motion"]
    gap = abs(
        ctx.sim["tracked_body_pos"][motion.reference_index, 2] - motion.clip.reference_body_pos_w[motion.steps[0], 2]
    )
    ctx.metrics["ref_z_abs_err"][0] = gap
    return gap > threshold


@dispatch
def anchor_tilt(ctx: ManagerContext, threshold: np.float32) -> bool:
    motion = ctx.commands["motion"]
    a, b = (
        motion.clip.reference_body_quat_w[motion.steps[0]],
        ctx.sim["tracked_body_quat"][motion.reference_index],
    )
    tilt = 2.0 * abs(a[0] ** 2 + a[1] ** 2 - b[0] ** 2 - b[1] ** 2)
    ctx.metrics["ref_ori_abs_err"][0] = tilt
    return tilt > threshold


@dispatch
def body_heights(ctx: ManagerContext, bodies: tuple, threshold: np.float32) -> bool:
    wanted, worst = ctx.commands["motion"].target_body_position_relative, 0.0
    for body in bodies:
        worst = max(worst, abs(ctx.sim["tracked_body_pos"][body, 2] - wanted[body, 2]))
    ctx.metrics["body_z_max_err"][0] = worst
    return worst > threshold


@dispatch
def body_positions(ctx: ManagerContext, bodies: tuple, threshold: np.float32) -> bool:
    total = 0.0
    for body in bodies:
        gap = ctx.sim["tracked_body_pos"][body] - ctx.commands["motion"].target_body_position_relative[body]
        total += np.dot(gap, gap)
    ctx.metrics["motion_body_pos_err"][0] = math.sqrt(total / len(bodies))
    return math.sqrt(total / len(bodies)) > threshold


@dispatch
def past_limits(ctx: ManagerContext, threshold: np.float32) -> bool:
    angles, limits, worst = ctx.sim["robot_dof_pos"], ctx.actions["joint_position"], 0.0
    for j in range(len(angles)):
        past = max(limits.joint_lower[j] - angles[j], angles[j] - limits.joint_upper[j])
        worst = max(worst, past if math.isfinite(angles[j]) else math.inf)
    ctx.metrics["dof_limit_violation_max"][0] = worst
    return worst > threshold


@configclass(kw_only=True)
class _ThresholdCfg(TerminationTermCfg):
    threshold: float

    def __call__(self, ctx):
        return TerminationTerm(type(self).lane, np.float32(self.threshold), metric_names=(self.metric,))


@configclass(kw_only=True)
class _SubsetCfg(_ThresholdCfg):
    body_names: tuple[str, ...] = ()

    def __call__(self, ctx):
        bodies = tuple(map(ctx.cfg.commands.motion.tracked_body_names.index, self.body_names))
        return TerminationTerm(type(self).lane, bodies, np.float32(self.threshold), metric_names=(self.metric,))


class BadRefZTerminationCfg(_ThresholdCfg):
    lane, metric = anchor_height, "ref_z_abs_err"


class BadRefOrientationTerminationCfg(_ThresholdCfg):
    lane, metric = anchor_tilt, "ref_ori_abs_err"


class BadBodyZTerminationCfg(_SubsetCfg):
    lane, metric = body_heights, "body_z_max_err"


class BadMotionBodyPositionTerminationCfg(_SubsetCfg):
    lane, metric = body_positions, "motion_body_pos_err"


class BadDofPositionTerminationCfg(_ThresholdCfg):
    lane, metric = past_limits, "dof_limit_violation_max"
