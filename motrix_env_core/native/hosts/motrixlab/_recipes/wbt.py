"""The rewards, terminations, observations and resets of whole-body tracking."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._program import Run
from .._scene import Scene
from . import generic, parts
from .motion import anchor, reference, robot, target


def _body_counts(s: Scene, cfg: Any) -> NDArray[Any]:
    """How often the config lists each tracked body."""
    tracked = s.env.command_cfgs["motion"].tracked_body_names
    return np.bincount(np.array([tracked.index(name) for name in cfg.body_names], int), minlength=len(tracked))


def _mean_over_listed(s: Scene, cfg: Any) -> Run:
    counts = _body_counts(s, cfg)
    squared = s.apply("squared_distances", target(s, "pos"), robot(s, "pos"))
    return s.apply("weighted_sum", squared, counts / max(counts.sum(), 1))


def _vectors_match(s: Scene, cfg: Any, wanted: Run, actual: Run) -> Run:
    squared = s.apply("squared_difference", actual, wanted)
    return s.apply("gaussian", squared, cfg.sigma * np.sqrt(actual.size / 3))


def _orientations_match(s: Scene, cfg: Any, wanted: Run, actual: Run) -> Run:
    squared = s.apply("squared_asin_angles", wanted, actual)
    total = squared if squared.size == 1 else s.apply("weighted_sum", squared, 1)
    return s.apply("gaussian", total, cfg.sigma * np.sqrt(squared.size))


def _velocities_match(s: Scene, cfg: Any, quantity: str) -> Run:
    return _vectors_match(s, cfg, s.clip(f"tracked_bodies_{quantity}_w"), robot(s, quantity))


def near_joint_limits(s: Scene, cfg: Any) -> Run:
    # the host's term keeps the limits that it was built with
    lower, upper = (s.value(f"actions.joint_position.joint_{side}") for side in ("lower", "upper"))
    return s.apply(
        "at_most", s.apply("soft_limit_excess", s.sim("robot_dof_pos"), lower, upper, cfg.soft_limit), cfg.cap
    )


def undesired_contacts(s: Scene, cfg: Any) -> Run:
    forces = s.sim("undesired_contact_forces")
    return s.apply("count_contacts", forces, forces.shape[1], cfg.threshold)


def bad_anchor_height(s: Scene, cfg: Any) -> Run:
    error = s.apply("height_errors", reference(s, "pos"), anchor(s, "pos"))
    return parts.reported(s, "ref_z_abs_err", error) > float(cfg.threshold)


def bad_anchor_tilt(s: Scene, cfg: Any) -> Run:
    error = s.apply("tilt_error", reference(s, "quat"), anchor(s, "quat"))
    return parts.reported(s, "ref_ori_abs_err", error) > float(cfg.threshold)


def bad_body_heights(s: Scene, cfg: Any) -> Run:
    errors = s.apply("height_errors", target(s, "pos"), robot(s, "pos"))
    largest = s.apply("weighted_largest", errors, _body_counts(s, cfg) > 0)
    return parts.reported(s, "body_z_max_err", largest) > float(cfg.threshold)


def bad_body_positions(s: Scene, cfg: Any) -> Run:
    error = parts.reported(s, "motion_body_pos_err", s.apply("root", _mean_over_listed(s, cfg)))
    return error > (cfg.threshold if cfg.body_names else 0)


def past_joint_limits(s: Scene, cfg: Any) -> Run:
    excess = s.apply("hard_limit_excess", s.sim("robot_dof_pos"), *parts.joint_limits(s))
    return parts.infinite_or_above(parts.reported(s, "dof_limit_violation_max", excess), cfg.threshold)


def _positions_seen(s: Scene, positions: Run) -> Run:
    return s.apply("positions_from", anchor(s, "pos"), anchor(s, "quat"), positions)


def body_orientations(s: Scene, cfg: Any) -> list[Run]:
    """With the host's bug: after body 0, the first four numbers of its result stand for the anchor's inverse."""
    bodies = robot(s, "quat")
    first = s.apply("unit_rows_from", anchor(s, "quat"), bodies[0])
    frame = first[:4] * (-1, -1, -1, 1)
    return [first, s.apply("unit_rows_from", frame, bodies[1:])]


def _start_vector(s: Scene, cfg: Any, quantity: str, field: str) -> None:
    s.apply("add", s.clip(f"root_body_{quantity}_w"), parts.reset_noise(s, cfg), into=s.buffer(field))


def start_rotation(s: Scene, cfg: Any) -> None:
    s.apply("turn_by_euler", s.clip("root_body_quat_w"), parts.reset_noise(s, cfg), into=s.buffer("rotation"))


def start_joints(s: Scene, cfg: Any) -> None:
    pose = s.clip("joint_pos")
    position = parts.clamped(s, pose + parts.reset_noise(s, cfg, pose.size), *parts.joint_limits(s))
    s.program.move(position, s.buffer("position"))
    s.apply("copy", s.clip("joint_vel"), into=s.buffer("velocity"))


RECIPES = {
    "motrix_envs.locomotion.wbt.mdp.rewards": {
        "GlobalRefPositionRewardCfg": lambda s, cfg: _vectors_match(s, cfg, reference(s, "pos"), anchor(s, "pos")),
        "GlobalRefOrientationRewardCfg": lambda s, cfg: _orientations_match(
            s, cfg, reference(s, "quat"), anchor(s, "quat")
        ),
        "RelativeBodyPositionRewardCfg": lambda s, cfg: _vectors_match(s, cfg, target(s, "pos"), robot(s, "pos")),
        "RelativeBodyOrientationRewardCfg": lambda s, cfg: _orientations_match(
            s, cfg, target(s, "quat"), robot(s, "quat")
        ),
        "GlobalBodyLinearVelocityRewardCfg": lambda s, cfg: _velocities_match(s, cfg, "lin_vel"),
        "GlobalBodyAngularVelocityRewardCfg": lambda s, cfg: _velocities_match(s, cfg, "ang_vel"),
        "EeBodyPosRewardCfg": lambda s, cfg: s.apply("gaussian", _mean_over_listed(s, cfg), cfg.sigma),
        "DofLimitRewardCfg": near_joint_limits,
        "UndesiredContactsRewardCfg": undesired_contacts,
    },
    "motrix_envs.locomotion.wbt.mdp.terminations": {
        "BadRefZTerminationCfg": bad_anchor_height,
        "BadRefOrientationTerminationCfg": bad_anchor_tilt,
        "BadBodyZTerminationCfg": bad_body_heights,
        "BadMotionBodyPositionTerminationCfg": bad_body_positions,
        "BadDofPositionTerminationCfg": past_joint_limits,
        "BadDofVelocityTerminationCfg": lambda s, cfg: generic.joints_too_fast(s, cfg, s.sim("robot_dof_vel")),
    },
    "motrix_envs.locomotion.wbt.mdp.observations": {
        "MotionJointObsCfg": lambda s, cfg: [s.clip("joint_pos"), s.clip("joint_vel")],
        "MotionReferencePositionObsCfg": lambda s, cfg: _positions_seen(s, reference(s, "pos")),
        "MotionReferenceOrientationObsCfg": lambda s, cfg: s.apply(
            "unit_rows_from", anchor(s, "quat"), reference(s, "quat")
        ),
        "RobotBodyPositionInReferenceFrameObsCfg": lambda s, cfg: _positions_seen(s, robot(s, "pos")),
        "RobotBodyOrientationObsCfg": body_orientations,
        "DofPosRelObsCfg": lambda s, cfg: s.sim("robot_dof_pos") - parts.key_pose(s, cfg.reference_key_pose),
        "DofVelObsCfg": lambda s, cfg: s.sim("robot_dof_vel"),
    },
    "motrix_envs.locomotion.wbt.mdp.reset": {
        "BodyPosResetCfg": lambda s, cfg: _start_vector(s, cfg, "pos", "position"),
        "BodyRotResetCfg": start_rotation,
        "BodyLinVelResetCfg": lambda s, cfg: _start_vector(s, cfg, "lin_vel", "linear_velocity"),
        "BodyRotVelResetCfg": lambda s, cfg: _start_vector(s, cfg, "ang_vel", "angular_velocity"),
        "BodyDofPosResetCfg": start_joints,
    },
}
