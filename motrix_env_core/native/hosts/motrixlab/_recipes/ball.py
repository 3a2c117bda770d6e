"""Balancing on a ball."""

from typing import Any

import numpy as np

from ...._program import Run
from .._scene import Scene
from . import generic, parts

_UPRIGHT = (0, 0, 0, 1)


def _base(s: Scene) -> Run:
    return s.sim("robot_base_quat")


def _squared_gap(s: Scene) -> Run:
    """From the ball to the middle of the feet, seen from above."""
    feet = s.sim("feet_pos")
    return parts.squared_length(s, s.sim("ball_pos")[:2], (feet[0][:2] + feet[1][:2]) * 0.5)


def upright(s: Scene, cfg: Any) -> Run:
    return s.apply("gaussian", parts.squared_length(s, parts.gravity(s, _base(s)), parts.DOWN), cfg.sigma)


def base_height(s: Scene, cfg: Any) -> Run:
    error = s.sim("robot_base_pos", (0, 0, cfg.target_z))[2] - cfg.target_z
    return s.apply("gaussian", error * error, cfg.sigma)


def default_pose(s: Scene, cfg: Any) -> Run:
    pose = parts.key_pose(s)
    return s.apply(
        "gaussian", parts.squared_length(s, s.sim("robot_dof_pos", pose), pose), cfg.sigma * len(pose) ** 0.5
    )


def too_low(s: Scene, cfg: Any) -> Run:
    return parts.reported(s, "base_z", s.sim("robot_base_pos", (0, 0, cfg.threshold + 0.2))[2]) < float(cfg.threshold)


def _beyond(s: Scene, cfg: Any, metric: str, squared: Run) -> Run:
    return parts.reported(s, metric, squared) > np.float32(cfg.threshold) ** 2


def ball_from_base(s: Scene, cfg: Any) -> Run:
    return s.apply("positions_from", s.sim("robot_base_pos"), _base(s), s.sim("ball_pos"))


def start_position(s: Scene, cfg: Any) -> None:
    s.apply("add", parts.reset_noise(s, cfg), cfg.spawn, into=s.buffer("position"))


def start_rotation(s: Scene, cfg: Any) -> None:
    s.apply("turn_by_euler", _UPRIGHT, parts.reset_noise(s, cfg), into=s.buffer("rotation"))


def start_joints(s: Scene, cfg: Any) -> None:
    pose = s.env.cfg.scene.objs.robot.key_pose.poses["default"]
    limits = s.env.model.others["robot_joint_position_limits"]
    s.program.move(parts.clamped(s, parts.reset_noise(s, cfg, len(pose)) + pose, *limits), s.buffer("position"))
    s.apply("copy", 0, into=s.buffer("velocity"))


def start_ball(s: Scene, cfg: Any) -> None:
    """Each axis draws for the position and then for the velocity."""
    amplitudes = np.column_stack([parts.reset_amplitudes(cfg), parts.reset_amplitudes(cfg, cfg.velocity_noise)])
    noise = (s.draw(6) * amplitudes).reshape(3, 2)
    for axis in range(3):
        s.apply("add", noise[axis][0], cfg.spawn[axis], into=s.buffer("position")[axis])
        s.apply("copy", noise[axis][1], into=s.buffer("linear_velocity")[axis])
    s.apply("copy", 0, into=s.buffer("angular_velocity"))


_PACKAGE = "motrix_envs.locomotion.ball_balance.mdp"
RECIPES = {
    f"{_PACKAGE}.rewards": {
        "AliveRewardCfg": generic.alive,
        "UprightRewardCfg": upright,
        "BaseHeightRewardCfg": base_height,
        "BallUnderFeetRewardCfg": lambda s, cfg: s.apply("gaussian", _squared_gap(s), cfg.sigma),
        "DofDefaultRewardCfg": default_pose,
    },
    f"{_PACKAGE}.terminations": {
        "BadBaseZTerminationCfg": too_low,
        "BadOrientationTerminationCfg": lambda s, cfg: _beyond(s, cfg, "base_tilt", parts.squared_tilt(s, _base(s))),
        "BallEscapedTerminationCfg": lambda s, cfg: _beyond(s, cfg, "ball_feet_distance", _squared_gap(s)),
    },
    f"{_PACKAGE}.observations": {
        "ProjectedGravityObsCfg": lambda s, cfg: parts.gravity(s, _base(s)),
        "BallRelativePositionObsCfg": ball_from_base,
        "BallRelativeVelocityObsCfg": lambda s, cfg: s.apply("into_frame", _base(s), s.sim("ball_lin_vel")),
        "BallPositionObsCfg": lambda s, cfg: s.sim("ball_pos"),
        "BallVelocityObsCfg": lambda s, cfg: s.sim("ball_lin_vel"),
    },
    f"{_PACKAGE}.reset": {
        "BodyPosResetCfg": start_position,
        "BodyRotResetCfg": start_rotation,
        "BodyLinVelResetCfg": lambda s, cfg: s.program.move(parts.reset_noise(s, cfg), s.buffer("linear_velocity")),
        "BodyRotVelResetCfg": lambda s, cfg: s.program.move(parts.reset_noise(s, cfg), s.buffer("angular_velocity")),
        "BodyDofPosResetCfg": start_joints,
        "BallResetCfg": start_ball,
    },
}
