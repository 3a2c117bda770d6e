"""WBT, humanoid walk and ball_balance, with the host's terms, fields and weights, on the G1."""

from motrix_env_core.config import configclass
from motrix_env_core.manager import CommandCfg, ManagerCommandsCfg, ManagerRewardsCfg, RewardTermCfg
from motrix_env_core.mdp import rewards as core
from motrix_env_core.mdp.action import JointPositionActionCfg
from motrix_env_core.mdp.terminations import BadDofVelocityTerminationCfg, CollidingTerminationCfg

from motrix_env_core import sim
from tests import g1

from .common import FEET, robot_files, task
from .locomotion.ball_balance.mdp import rewards as ball
from .locomotion.ball_balance.mdp import terminations as ball_ends
from .locomotion.humanoid.walk_manager_mdp import rewards as walking
from .locomotion.humanoid.walk_manager_mdp.command import WalkCommandCfg
from .locomotion.wbt.mdp import command, rewards, terminations

EXTREMITIES = (*FEET, "left_wrist_yaw_link", "right_wrist_yaw_link")


@configclass
class MotionCommands(ManagerCommandsCfg):
    motion: CommandCfg | None = None


@configclass
class WbtRewards(ManagerRewardsCfg):
    motion_global_ref_position_error_exp: RewardTermCfg = rewards.GlobalRefPositionRewardCfg(weight=1, sigma=0.3)
    motion_global_ref_orientation_error_exp: RewardTermCfg = rewards.GlobalRefOrientationRewardCfg(
        weight=0.5, sigma=0.4
    )
    motion_relative_body_position_error_exp: RewardTermCfg = rewards.RelativeBodyPositionRewardCfg(weight=2, sigma=0.3)
    motion_relative_body_orientation_error_exp: RewardTermCfg = rewards.RelativeBodyOrientationRewardCfg(
        weight=1, sigma=0.4
    )
    motion_global_body_lin_vel: RewardTermCfg = rewards.GlobalBodyLinearVelocityRewardCfg(weight=1, sigma=1.0)
    motion_global_body_ang_vel: RewardTermCfg = rewards.GlobalBodyAngularVelocityRewardCfg(weight=1, sigma=3.14)
    action_rate_l2: RewardTermCfg = core.ActionRateRewardCfg(weight=-0.5)
    limits_dof_pos: RewardTermCfg = rewards.DofLimitRewardCfg(weight=-10, soft_limit=0.9, cap=5.0)
    undesired_contacts: RewardTermCfg = rewards.UndesiredContactsRewardCfg(weight=-0.1, threshold=1.0)


def _joints_and_contacts(subset, free_links):
    """The queries that WBT's joint and contact terms read; with a subset, only its joints."""
    queries = {"undesired_contact_forces": sim.BodyLinkNetContactForceQuery(body="pelvis", exclude_links=free_links)}
    if subset:
        queries["robot_dof_pos"] = sim.JointPositionQuery(joints=subset)
    return queries


def _base_and_feet():
    return {
        "base_pos": sim.LinkPositionQuery(link="pelvis"),
        "base_quat": sim.LinkQuaternionQuery(link="pelvis"),
        "base_ang_vel": sim.LinkAngularVelocityQuery(link="pelvis"),
        "foot_pos": sim.BatchLinkPositionQuery(links=FEET),
        "foot_quat": sim.BatchLinkQuaternionQuery(links=FEET),
    }


def wbt(delay=(0, 0), subset=None, optional_terms=False):
    links = tuple(robot_files()[2][column] for column in g1.TRACKED)
    cfg = task(
        JointPositionActionCfg(
            actuator_names=subset, action_scales_by_effort_limit_over_p_gain=True, action_delay_steps=delay
        ),
        {
            "tracked_body_pos": sim.BatchLinkPositionQuery(links=links),
            "tracked_body_quat": sim.BatchLinkQuaternionQuery(links=links),
            "tracked_body_linear_velocity": sim.BatchLinkLinearVelocityQuery(links=links),
            "tracked_body_angular_velocity": sim.BatchLinkAngularVelocityQuery(links=links),
            **_joints_and_contacts(subset, EXTREMITIES),
        },
        reset=command.StartOnClipCfg(),
        commands=MotionCommands(motion=command.WbtMotionCommandCfg(tracked_body_names=links)),
        rewards=WbtRewards(),
        terminations={
            "bad_ref_z": terminations.BadRefZTerminationCfg(threshold=0.5),
            "bad_ref_ori": terminations.BadRefOrientationTerminationCfg(threshold=0.8),
            "bad_body_z": terminations.BadBodyZTerminationCfg(threshold=0.25, body_names=EXTREMITIES),
            "bad_dof_pos": terminations.BadDofPositionTerminationCfg(threshold=0.5),
            "bad_dof_vel": BadDofVelocityTerminationCfg(),
        },
    )
    if optional_terms:
        cfg.rewards = {
            **cfg.reward_cfgs(),
            "motion_ee_body_pos": rewards.EeBodyPosRewardCfg(weight=3, sigma=0.3, body_names=EXTREMITIES),
        }
        cfg.terminations["bad_body_pos"] = terminations.BadMotionBodyPositionTerminationCfg(
            threshold=0.3, body_names=EXTREMITIES
        )
    return cfg


def walk(delay=(0, 1), subset=None):
    stiffness = {"hip_pitch": 0.01, "knee": 0.01, "hip_roll": 1.0, "hip_yaw": 5.0, "ankle": 5.0, "": 50.0}
    pose_weights = {joint: next(w for part, w in stiffness.items() if part in joint) for joint in robot_files()[1]}
    geoms = (
        "pelvis",
        "left_thigh",
        "right_thigh",
        "torso",
        "head",
        "left_shoulder_yaw",
        "right_shoulder_yaw",
    )
    return task(
        JointPositionActionCfg(actuator_names=subset, action_delay_steps=delay),
        _base_and_feet(),
        commands={"walk": WalkCommandCfg()},
        rewards={
            "tracking_lin_vel": core.TrackingLinVelXyRewardCfg(weight=2, command_name="walk"),
            "tracking_ang_vel": core.TrackingAngVelZRewardCfg(weight=1.5, command_name="walk"),
            "penalty_ang_vel_xy": walking.PenaltyAngVelXyRewardCfg(weight=-1),
            "penalty_orientation": walking.PenaltyOrientationRewardCfg(weight=-10),
            "penalty_action_rate": walking.PenaltyActionRateRewardCfg(weight=-2),
            "feet_phase": walking.FeetPhaseRewardCfg(weight=5),
            "pose": walking.PoseRewardCfg(weight=-0.5, pose_weights=pose_weights),
            "penalty_close_feet_xy": walking.PenaltyCloseFeetXyRewardCfg(weight=-10),
            "penalty_feet_ori": walking.PenaltyFeetOriRewardCfg(weight=-5),
            "alive": core.AliveRewardCfg(weight=10),
        },
        terminations={
            "colliding": CollidingTerminationCfg(
                termination_geoms=tuple(f"{geom}_collision" for geom in geoms), ground_geom="floor"
            )
        },
    )


def ball_balance(delay=(0, 0), subset=None):
    """The heights and distances are scaled to the G1, which starts beside its ball."""
    return task(
        JointPositionActionCfg(actuator_names=subset, action_scale=0.5, action_delay_steps=delay),
        {
            **_base_and_feet(),
            "ball_pos": sim.LinkPositionQuery(link="ball"),
            **_joints_and_contacts(subset, FEET),
        },
        ball=True,
        rewards={
            "alive": core.AliveRewardCfg(weight=1),
            "upright": ball.UprightRewardCfg(weight=4, sigma=0.2),
            "base_height": ball.BaseHeightRewardCfg(weight=1.5, sigma=0.05, target_z=0.75),
            "ball_under_feet": ball.BallUnderFeetRewardCfg(weight=3, sigma=0.3),
            **({} if subset else {"dof_default": ball.DofDefaultRewardCfg(weight=0.5, sigma=0.5)}),
            "action_rate_l2": core.ActionRateRewardCfg(weight=-0.5),
            "limits_dof_pos": rewards.DofLimitRewardCfg(weight=-5, soft_limit=0.9, cap=5.0),
            "undesired_contacts": rewards.UndesiredContactsRewardCfg(weight=-0.2, threshold=0.5),
        },
        terminations={
            "bad_base_z": ball_ends.BadBaseZTerminationCfg(threshold=0.4),
            "bad_orientation": ball_ends.BadOrientationTerminationCfg(threshold=0.6),
            "ball_escaped": ball_ends.BallEscapedTerminationCfg(threshold=0.8),
            "bad_dof_pos": terminations.BadDofPositionTerminationCfg(threshold=0.5),
            "bad_dof_vel": BadDofVelocityTerminationCfg(),
        },
    )
