import math

import numba
import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_env_core.manager.math.quaternion import rotate_inverse
from motrix_env_core.mdp.terrain import HeightFieldGrid, heightfield_lookup
from motrix_envs.common import base_of
from motrix_envs.declare import reward

from motrix_env_core import sim

from .terrain import ground

DOWN = 0.0, 0.0, -1.0


@numba.njit(inline="always")
def scaled(ctx, penalty):
    return ctx.commands["walk"].penalty_scale[0] * penalty


def _base(ctx):
    return sim.LinkQuaternionQuery(link=base_of(ctx))


def _feet(ctx):
    return ctx.cfg.scene.objs.robot.resolved_foot_link_names


@reward("PenaltyAngVelXyRewardCfg", lambda cfg, ctx: (_base(ctx), sim.LinkAngularVelocityQuery(link=base_of(ctx))))
def wobble(ctx: ManagerContext, base: np.ndarray, spin: np.ndarray) -> float:
    return scaled(ctx, np.sum(rotate_inverse(base, spin)[:2] ** 2))


@reward("PenaltyOrientationRewardCfg", lambda cfg, ctx: [_base(ctx)])
def lean(ctx: ManagerContext, base: np.ndarray) -> float:
    return scaled(ctx, np.sum(rotate_inverse(base, DOWN)[:2] ** 2))


@reward("PenaltyActionRateRewardCfg")
def jerk(ctx: ManagerContext) -> float:
    return scaled(
        ctx, np.sum((ctx.actions["joint_position"].current() - ctx.actions["joint_position"].previous()) ** 2)
    )


def _soles(cfg, ctx):
    sites = (sim.SitePositionQuery(site=site) for site in (cfg.sole_l_site, cfg.sole_r_site))
    return *sites, ground(ctx), cfg.swing_height, cfg.feet_phase_sigma


@numba.njit(inline="always")
def swing_error(sole, grid, phase, height):
    x = (phase + math.pi) / math.tau
    t = 2 * x if x <= 0.5 else 2 * x - 1
    step = 3 * t**2 - 2 * t**3
    return sole[2] - heightfield_lookup(grid, sole[0], sole[1]) - height * (step if x <= 0.5 else 1 - step)


@reward("FeetPhaseRewardCfg", _soles, sole_l_site="", sole_r_site="", swing_height=0.09, feet_phase_sigma=0.008)
def swing(
    ctx: ManagerContext,
    left: np.ndarray,
    right: np.ndarray,
    grid: HeightFieldGrid,
    height: np.float32,
    sigma: np.float32,
) -> float:
    phase = ctx.commands["walk"].phase
    return math.exp(
        -(swing_error(left, grid, phase[0], height) ** 2 + swing_error(right, grid, phase[1], height) ** 2) / sigma
    )


def _pose(cfg, ctx):
    body = ctx.model.bodies["robot"]
    weights = np.array([cfg.pose_weights[joint] for joint in body.joint_names], np.float32)
    return sim.JointPositionQuery(joints=body.joint_names), body.init_joint_pos, weights


@reward("PoseRewardCfg", _pose, pose_weights=None)
def pose(ctx: ManagerContext, angles: np.ndarray, defaults: np.ndarray, weights: np.ndarray) -> float:
    return scaled(ctx, np.sum(weights * (angles - defaults) ** 2))


def _stance(cfg, ctx):
    return _base(ctx), sim.BatchLinkPositionQuery(links=_feet(ctx)), cfg.close_feet_threshold


@reward("PenaltyCloseFeetXyRewardCfg", _stance, close_feet_threshold=0.15)
def narrow(ctx: ManagerContext, base: np.ndarray, feet: np.ndarray, threshold: np.float32) -> float:
    apart = feet[0] - feet[1]
    apart[2] = 0
    return scaled(ctx, abs(rotate_inverse(base, apart)[1]) < threshold)


def _flat_feet(cfg, ctx):
    body = ctx.model.bodies["robot"]
    flat = [rotate_inverse.py_func(body.init_link_quats[body.link_names.index(foot)], DOWN) for foot in _feet(ctx)]
    return sim.BatchLinkQuaternionQuery(links=_feet(ctx)), np.array(flat, np.float32)


@reward("PenaltyFeetOriRewardCfg", _flat_feet)
def tiptoe(ctx: ManagerContext, feet: np.ndarray, flat: np.ndarray) -> float:
    total = 0.0
    for foot in range(2):
        total += math.sqrt(np.sum(np.cross(rotate_inverse(feet[foot], DOWN), flat[foot]) ** 2))
    return scaled(ctx, total)
