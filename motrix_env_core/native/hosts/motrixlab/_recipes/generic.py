"""The terms of motrix_env_core.mdp."""

import math
from typing import Any

from ...._program import Run
from .._scene import Scene
from . import parts


def alive(s: Scene, cfg: Any) -> Run:
    return s.program.constant([1])


def command(s: Scene, cfg: Any) -> Run:
    return s.state(f"commands.{cfg.command_name}.command")


def track_planar_velocity(s: Scene, cfg: Any) -> Run:
    squared = parts.squared_length(s, parts.base_velocity(s, "Linear")[:2], command(s, cfg)[:2])
    return s.apply("gaussian", squared, math.sqrt(cfg.sigma))


def track_turning(s: Scene, cfg: Any) -> Run:
    error = command(s, cfg)[2] - parts.base_velocity(s, "Angular")[2]
    return s.apply("gaussian", error * error, math.sqrt(cfg.sigma))


def joints_too_fast(s: Scene, cfg: Any, velocities: Run) -> Run:
    fastest = parts.reported(s, "dof_vel_abs_max", s.apply("largest_magnitude", velocities))
    return parts.infinite_or_above(fastest, cfg.threshold)


def joints_from_default(s: Scene, cfg: Any) -> Run:
    return s.apply("subtract", s.queried("JointPosition"), s.env.model.bodies[cfg.body].init_joint_pos)


RECIPES = {
    "motrix_env_core.mdp.rewards": {
        "AliveRewardCfg": alive,
        "ActionRateRewardCfg": lambda s, cfg: parts.action_rate(s, cfg.action_name),
        "TrackingLinVelXyRewardCfg": track_planar_velocity,
        "TrackingAngVelZRewardCfg": track_turning,
    },
    "motrix_env_core.mdp.terminations": {
        "CollidingTerminationCfg": lambda s, cfg: s.apply("largest_magnitude", s.queried("Colliding")),
        "BadDofVelocityTerminationCfg": lambda s, cfg: joints_too_fast(s, cfg, s.queried("JointVelocity")),
    },
    "motrix_env_core.mdp.observations": {
        "ActionsObsCfg": lambda s, cfg: s.action(cfg.action_name, "current"),
        "CommandObsCfg": command,
        "BodyJointPosRelObsCfg": joints_from_default,
        "BodyJointVelObsCfg": lambda s, cfg: s.queried("JointVelocity"),
        "BodyLinearVelocityObsCfg": lambda s, cfg: parts.base_velocity(s, "Linear"),
        "BodyAngularVelocityObsCfg": lambda s, cfg: parts.base_velocity(s, "Angular"),
        "BodyProjectedGravityObsCfg": lambda s, cfg: parts.gravity(s, s.queried("LinkQuaternion")),
    },
}
