"""The config of the one-pass step. Its defaults are MotrixLab's WBT task for the G1."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from .._model.g1 import G1_BODIES, G1_EXTREMITIES
from . import _terms as terms

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class ObservationCfg:
    """One run of columns: a value, plus uniform noise in [-noise, noise), clipped, then scaled.

    The built-in names, with their sizes for J joints, B bodies and A actions: motion_joint (2 J), motion_ref_pos_b (3),
    motion_ref_ori_b (6), robot_body_pos_b (3 B), robot_body_ori_b (6 B), base_lin_vel, base_ang_vel and
    projected_gravity (3 each), dof_pos and dof_vel (J each), and actions (A). mjlab's, BeyondMimic's and
    unitree_rl_lab's names for them work too.
    """

    name: str
    noise: float = 0.0
    _: KW_ONLY
    scale: float | Sequence[float] = 1.0
    """One factor, or one for each number."""
    clip: tuple[float, float] | None = None
    history: int = 1
    """How many steps' values it shows, the oldest first. An episode's first value fills them all."""
    function: terms.BatchedTerm | None = None
    """For a term of your own: `function(state, frames)` gives (N, size) numbers, or as a `jit` function one env's."""
    size: int | None = None


@dataclass(frozen=True, kw_only=True)
class ResetNoiseCfg:
    """Half-widths of the uniform noise on the base and the joints at a start."""

    position: Vector = (0.05, 0.05, 0.01)
    rotation: Vector = (0.1, 0.1, 0.2)
    linear_velocity: Vector = (0.5, 0.5, 0.2)
    angular_velocity: Vector = (0.52, 0.52, 0.78)
    joint_position: float = 0.1
    soft_limit: float = 1.0
    """A joint that the noise has moved stays within this middle share of its range."""


@dataclass(frozen=True, kw_only=True)
class AdaptiveSamplingCfg:
    """How failures, counted in bins of about a second, become start probabilities."""

    uniform_ratio: float = 0.1
    alpha: float = 0.001
    kernel_size: int = 1
    kernel_lambda: float = 0.8


def _wbt_rewards() -> dict[str, terms.RewardCfg]:
    return {
        "motion_ref_pos": terms.ReferencePositionRewardCfg(weight=1.0, std=0.3),
        "motion_ref_ori": terms.ReferenceOrientationRewardCfg(weight=0.5, std=0.4),
        "motion_body_pos": terms.BodyPositionRewardCfg(weight=2.0, std=0.3),
        "motion_body_ori": terms.BodyOrientationRewardCfg(weight=1.0, std=0.4),
        "motion_body_lin_vel": terms.BodyLinearVelocityRewardCfg(weight=1.0, std=1.0),
        "motion_body_ang_vel": terms.BodyAngularVelocityRewardCfg(weight=1.0, std=3.14),
        "action_rate_l2": terms.ActionRateRewardCfg(weight=-0.5),
        "limits_dof_pos": terms.JointLimitRewardCfg(weight=-10.0),
        "undesired_contacts": terms.UndesiredContactsRewardCfg(weight=-0.1),
    }


def wbt_terminations(
    extremities: tuple[str, ...] | None = G1_EXTREMITIES,
) -> dict[str, terms.TerminationCfg]:
    return {
        "bad_ref_z": terms.ReferenceHeightTerminationCfg(threshold=0.5),
        "bad_ref_ori": terms.ReferenceTiltTerminationCfg(threshold=0.8),
        "bad_body_z": terms.BodyHeightTerminationCfg(threshold=0.25, body_names=extremities),
        "bad_dof_pos": terms.JointPositionTerminationCfg(threshold=0.5),
        "bad_dof_vel": terms.JointVelocityTerminationCfg(threshold=100.0),
    }


@dataclass(frozen=True, kw_only=True)
class TrackingCfg:
    """The bodies, terms, observations and episodes of a tracking task.

    A body or joint name may be a regular expression, which stands for all that it matches.
    """

    body_names: tuple[str, ...] = G1_BODIES
    anchor_body_name: str = "torso_link"
    joint_names: tuple[str, ...] | None = None
    """None is all of the clip's, in its order."""
    rewards: Mapping[str, terms.RewardCfg] = field(default_factory=_wbt_rewards)
    terminations: Mapping[str, terms.TerminationCfg] = field(default_factory=wbt_terminations)
    policy_observations: tuple[ObservationCfg | str, ...] = (
        "motion_joint",
        ObservationCfg("motion_ref_ori_b", 0.05),
        ObservationCfg("base_ang_vel", 0.2),
        ObservationCfg("dof_pos", 0.01),
        ObservationCfg("dof_vel", 0.5),
        "actions",
    )
    critic_observations: tuple[ObservationCfg | str, ...] = (
        "motion_joint",
        "motion_ref_pos_b",
        "motion_ref_ori_b",
        "robot_body_pos_b",
        "robot_body_ori_b",
        "base_lin_vel",
        "base_ang_vel",
        "dof_pos",
        "dof_vel",
        "actions",
    )
    rotation_6d: Literal["rows", "columns"] = "rows"
    """The first two rows of the rotation matrix (MotrixLab) or columns (UniLab, mjlab, BeyondMimic)."""
    imu_pos: Vector = (0.0, 0.0, 0.0)
    imu_quat: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)
    """Where on the base its velocities are observed, and in which frame."""
    episode_length_s: float | None = 10.0
    at_clip_end: Literal["restart", "hold"] = "restart"
    start: Literal["zero", "uniform", "adaptive"] = "adaptive"
    start_at_zero_prob: float = 0.0
    adaptive: AdaptiveSamplingCfg = AdaptiveSamplingCfg()
    reset_noise: ResetNoiseCfg | None = ResetNoiseCfg()
