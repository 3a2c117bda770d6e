from motrix_env_core.config import scene
from motrix_env_core.manager import ManagerEnv
from motrix_env_core.mdp import observations as seen
from motrix_env_core.mdp import rewards as generic
from motrix_env_core.mdp.action import JointPositionActionCfg
from motrix_env_core.mdp.terminations import CollidingTerminationCfg
from motrix_envs import common
from motrix_envs.declare import group

from motrix_env_core import registry, sim

from .walk_manager_mdp import command, observations, reset, rewards

_STIFFNESS = {"hip_pitch": 0.01, "knee": 0.01, "hip_roll": 1.0, "hip_yaw": 5.0, "ankle": 5.0, "": 50.0}
_FRAGILE = (
    "pelvis_collision",
    *(f"{side}_thigh" for side in common.SIDES),
    *(f"torso_collision{number}" for number in (1, 2, 3)),
    "head_collision",
    *(f"{side}_shoulder_yaw_collision" for side in common.SIDES),
)


def _observations(loudness):
    return {
        "base_ang_vel": seen.BodyAngularVelocityObsCfg(scale=0.25),
        "projected_gravity": seen.BodyProjectedGravityObsCfg(),
        "command": seen.CommandObsCfg(command_name="walk"),
        "joint_pos": seen.BodyJointPosRelObsCfg(**common.noise(0.01 * loudness)),
        "joint_vel": seen.BodyJointVelObsCfg(scale=0.05, **common.noise(0.1 * loudness)),
        "actions": seen.ActionsObsCfg(),
        "sin_phase": observations.GaitPhaseObsCfg(),
        "cos_phase": observations.GaitPhaseObsCfg(offset=2),
    }


def _walk(start, model, assets=None, **floor):
    weights = {joint: next(w for part, w in _STIFFNESS.items() if part in joint) for joint in common.G1_POSE}
    soles = {"sole_l_site": "left_foot_contact_point", "sole_r_site": "right_foot_contact_point"}
    return common.task(
        common.Objects(robot=common.unitree_g1(), **floor),
        JointPositionActionCfg(action_delay_steps=(0, 1)),
        {"humanoid_state": start},
        {},
        model,
        assets,
        dt=0.01,
        commands={"walk": command.WalkCommandCfg(gait_period_randomization_width=0.2)},
        rewards={
            "tracking_lin_vel": generic.TrackingLinVelXyRewardCfg(weight=2, command_name="walk"),
            "tracking_ang_vel": generic.TrackingAngVelZRewardCfg(weight=1.5, command_name="walk"),
            "penalty_ang_vel_xy": rewards.PenaltyAngVelXyRewardCfg(weight=-1),
            "penalty_orientation": rewards.PenaltyOrientationRewardCfg(weight=-10),
            "penalty_action_rate": rewards.PenaltyActionRateRewardCfg(weight=-2),
            "feet_phase": rewards.FeetPhaseRewardCfg(weight=5, **soles),
            "pose": rewards.PoseRewardCfg(weight=-0.5, pose_weights=weights),
            "penalty_close_feet_xy": rewards.PenaltyCloseFeetXyRewardCfg(weight=-10),
            "penalty_feet_ori": rewards.PenaltyFeetOriRewardCfg(weight=-5),
            "alive": generic.AliveRewardCfg(weight=10),
        },
        terminations={"colliding": CollidingTerminationCfg(termination_geoms=_FRAGILE, ground_geom="floor")},
        observations={
            "policy": _observations(1),
            "value": {"base_lin_vel": seen.BodyLinearVelocityObsCfg(scale=2.0), **_observations(0)},
        },
    )


@registry.envcfg("g1-walk-flat")
def flat() -> common.ManagerBasedEnvCfg:
    nominal = {
        "randomize_actuator_kd": sim.ActuatorKdQuery(),
        "randomize_friction_default": sim.GeomFrictionQuery(name="floor"),
        "randomize_link_masses": sim.BodyMassesQuery(body="pelvis"),
        "randomize_base_com": sim.LinkCenterOfMassQuery(name="pelvis"),
    }
    return _walk(reset.WalkStateResetCfg(randomization=reset.WalkRandomizationCfg(enabled=True)), nominal)


@registry.envcfg("g1-walk-rough")
def rough() -> common.ManagerBasedEnvCfg:
    bumps = scene.NoiseTerrainGeneratorCfg(seed=0, height_scale=0.05, flip_y=True)
    terrain = scene.ProceduralHFieldAssetCfg(generator=bumps, size=(32.0, 32.0), shape=(320, 320))
    return _walk(
        reset.WalkStateResetCfg(spawn_xy_range=4.0),
        {"ground_heightfield": sim.HeightFieldDataQuery(geom="floor")},
        group(scene.SceneAssetsCfg, terrain=terrain),
        floor=scene.HFieldTerrainCfg(hfield="terrain"),
    )


registry.env("g1-walk-flat")(ManagerEnv)
registry.env("g1-walk-rough")(ManagerEnv)
