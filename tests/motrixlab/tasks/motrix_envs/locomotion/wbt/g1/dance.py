from motrix_env_core.manager import ManagerEnv
from motrix_env_core.mdp import observations as seen
from motrix_env_core.mdp.action import JointPositionActionCfg
from motrix_env_core.mdp.rewards import ActionRateRewardCfg
from motrix_envs import common
from motrix_envs.locomotion.wbt.mdp import command, observations, reset, rewards, terminations

from motrix_env_core import registry, sim
from motrix_env_core.native._model.g1 import G1_BODIES

EXTREMITIES = (*common.G1_FEET, "left_wrist_yaw_link", "right_wrist_yaw_link")


class Commands(dict):
    """The replay reaches a command as an attribute."""

    @property
    def motion(self):
        return self["motion"]


def _observations(loudness):
    return {
        "motion_joint": observations.MotionJointObsCfg(),
        "motion_ref_pos_b": observations.MotionReferencePositionObsCfg(),
        "motion_ref_ori_b": observations.MotionReferenceOrientationObsCfg(**common.noise(0.05 * loudness)),
        "robot_body_pos_b": observations.RobotBodyPositionInReferenceFrameObsCfg(),
        "robot_body_ori_b": observations.RobotBodyOrientationObsCfg(),
        "base_lin_vel": seen.BodyLinearVelocityObsCfg(),
        "base_ang_vel": seen.BodyAngularVelocityObsCfg(**common.noise(0.2 * loudness)),
        "dof_pos": observations.DofPosRelObsCfg(**common.noise(0.01 * loudness)),
        "dof_vel": observations.DofVelObsCfg(**common.noise(0.5 * loudness)),
        "actions": seen.ActionsObsCfg(),
    }


@registry.envcfg("g1-wbt-dance")
def dance() -> common.ManagerBasedEnvCfg:
    robot, privileged = (
        common.unitree_g1(),
        ("motion_ref_pos_b", "robot_body_pos_b", "robot_body_ori_b", "base_lin_vel"),
    )
    motion = command.WbtMotionCommandCfg(
        motion_file=str(common.DATA / "clip.npz"),
        joint_names=tuple(common.G1_POSE),
        tracked_body_names=G1_BODIES,
        reference_body_name="torso_link",
    )
    return common.task(
        common.Objects(robot=robot),
        JointPositionActionCfg(action_scales_by_effort_limit_over_p_gain=True),
        resets={
            "body_pos": reset.BodyPosResetCfg(),
            "body_rot": reset.BodyRotResetCfg(),
            "body_lin_vel": reset.BodyLinVelResetCfg(),
            "body_rot_vel": reset.BodyRotVelResetCfg(),
            "body_dof_pos": reset.BodyDofPosResetCfg(),
        },
        data={
            "tracked_body_pos": sim.BatchLinkPositionQuery(links=G1_BODIES),
            "tracked_body_quat": sim.BatchLinkQuaternionQuery(links=G1_BODIES),
            "tracked_body_linear_velocity": sim.BatchLinkLinearVelocityQuery(links=G1_BODIES),
            "tracked_body_angular_velocity": sim.BatchLinkAngularVelocityQuery(links=G1_BODIES),
            **common.joint_queries(robot, EXTREMITIES),
        },
        commands=Commands(motion=motion),
        rewards={
            "motion_global_ref_position_error_exp": rewards.GlobalRefPositionRewardCfg(weight=1),
            "motion_global_ref_orientation_error_exp": rewards.GlobalRefOrientationRewardCfg(weight=0.5),
            "motion_relative_body_position_error_exp": rewards.RelativeBodyPositionRewardCfg(weight=2),
            "motion_relative_body_orientation_error_exp": rewards.RelativeBodyOrientationRewardCfg(weight=1),
            "motion_global_body_lin_vel": rewards.GlobalBodyLinearVelocityRewardCfg(weight=1),
            "motion_global_body_ang_vel": rewards.GlobalBodyAngularVelocityRewardCfg(weight=1),
            "action_rate_l2": ActionRateRewardCfg(weight=-0.5),
            "limits_dof_pos": rewards.DofLimitRewardCfg(weight=-10),
            "undesired_contacts": rewards.UndesiredContactsRewardCfg(weight=-0.1),
        },
        terminations={
            "bad_ref_z": terminations.BadRefZTerminationCfg(),
            "bad_ref_ori": terminations.BadRefOrientationTerminationCfg(),
            "bad_body_z": terminations.BadBodyZTerminationCfg(body_names=EXTREMITIES),
            "bad_dof_pos": terminations.BadDofPositionTerminationCfg(),
            "bad_dof_vel": terminations.BadDofVelocityTerminationCfg(),
        },
        observations={
            "policy": {name: term for name, term in _observations(1).items() if name not in privileged},
            "value": _observations(0),
        },
    )


registry.env("g1-wbt-dance")(ManagerEnv)
