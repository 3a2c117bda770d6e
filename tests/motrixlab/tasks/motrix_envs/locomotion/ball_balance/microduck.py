from motrix_env_core.config import scene
from motrix_env_core.manager import ManagerEnv
from motrix_env_core.mdp import observations as seen
from motrix_env_core.mdp import rewards as generic
from motrix_env_core.mdp.action import JointPositionActionCfg
from motrix_envs import common, robots
from motrix_envs.locomotion.wbt.mdp import observations as joints_seen
from motrix_envs.locomotion.wbt.mdp import rewards as joint_rewards
from motrix_envs.locomotion.wbt.mdp import terminations as joint_ends

from motrix_env_core import registry, sim

from .mdp import observations, reset, rewards, terminations

_LEGS = [f"{side}_{joint}" for side in common.SIDES for joint in ("hip_yaw", "hip_roll", "hip_pitch", "knee", "ankle")]
_FEET = ("ankle_left", "ankle_right") if robots.RECORDED else common.G1_FEET


def _observations(loudness):
    return {
        "projected_gravity": seen.BodyProjectedGravityObsCfg(**common.noise(0.05 * loudness)),
        "base_lin_vel": seen.BodyLinearVelocityObsCfg(),
        "base_ang_vel": seen.BodyAngularVelocityObsCfg(**common.noise(0.1 * loudness)),
        "ball_pos_b": observations.BallRelativePositionObsCfg(**common.noise(0.02 * loudness)),
        "ball_vel_b": observations.BallRelativeVelocityObsCfg(**common.noise(0.1 * loudness)),
        "ball_pos": observations.BallPositionObsCfg(),
        "ball_vel": observations.BallVelocityObsCfg(),
        "dof_pos": joints_seen.DofPosRelObsCfg(**common.noise(0.01 * loudness)),
        "dof_vel": joints_seen.DofVelObsCfg(**common.noise(0.25 * loudness)),
        "actions": seen.ActionsObsCfg(),
    }


@registry.envcfg("microduck-ball-balance")
def ball_balance() -> common.ManagerBasedEnvCfg:
    pose = dict.fromkeys([*_LEGS, "neck_pitch", "head_pitch", "head_yaw", "head_roll"], 0)
    robot = common.biped("biped.xml", "trunk_base", pose, _FEET) if robots.RECORDED else common.unitree_g1()
    privileged = ("base_lin_vel", "ball_pos", "ball_vel")
    ball = scene.BodyCfg(model=scene.MjcfFileCfg(file=common.DATA / "ball.xml"), base_link_name="basketball")
    return common.task(
        common.Objects(robot=robot, ball=ball),
        JointPositionActionCfg(action_scale=0.5),
        resets={
            "body_pos": reset.BodyPosResetCfg(),
            "body_rot": reset.BodyRotResetCfg(),
            "body_lin_vel": reset.BodyLinVelResetCfg(),
            "body_rot_vel": reset.BodyRotVelResetCfg(),
            "body_dof_pos": reset.BodyDofPosResetCfg(),
            "ball": reset.BallResetCfg(),
        },
        data={
            "robot_base_pos": sim.LinkPositionQuery(link=robot.base_link_name),
            "robot_base_quat": sim.LinkQuaternionQuery(link=robot.base_link_name),
            "feet_pos": sim.BatchLinkPositionQuery(links=_FEET),
            "ball_pos": sim.LinkPositionQuery(link="basketball"),
            "ball_lin_vel": sim.LinkLinearVelocityQuery(link="basketball"),
            **common.joint_queries(robot, _FEET),
        },
        rewards={
            "alive": generic.AliveRewardCfg(weight=1),
            "upright": rewards.UprightRewardCfg(weight=4),
            "base_height": rewards.BaseHeightRewardCfg(weight=1.5),
            "ball_under_feet": rewards.BallUnderFeetRewardCfg(weight=3),
            "dof_default": rewards.DofDefaultRewardCfg(weight=0.5),
            "action_rate_l2": generic.ActionRateRewardCfg(weight=-0.5),
            "limits_dof_pos": joint_rewards.DofLimitRewardCfg(weight=-5),
            "undesired_contacts": joint_rewards.UndesiredContactsRewardCfg(weight=-0.2, threshold=0.5),
        },
        terminations={
            "bad_base_z": terminations.BadBaseZTerminationCfg(),
            "bad_orientation": terminations.BadOrientationTerminationCfg(),
            "ball_escaped": terminations.BallEscapedTerminationCfg(),
            "bad_dof_pos": joint_ends.BadDofPositionTerminationCfg(),
            "bad_dof_vel": joint_ends.BadDofVelocityTerminationCfg(),
        },
        observations={
            "policy": {name: term for name, term in _observations(1).items() if name not in privileged},
            "value": _observations(0),
        },
    )


registry.env("microduck-ball-balance")(ManagerEnv)
