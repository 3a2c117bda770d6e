"""The robots, and what the tasks share."""

import numpy as np
from motrix_env_core.base import SimCfg
from motrix_env_core.config import configclass, scene
from motrix_env_core.manager import ManagerBasedEnvCfg, ManagerResetCfg, SimQueriesCfg
from motrix_env_core.mdp.observations import UniformNoiseCfg

from motrix_env_core import sim

from . import robots
from .declare import group

DATA = robots.folder()
SIDES = "left", "right"
_LEG = {"hip_pitch": -0.312, "hip_roll": 0, "hip_yaw": 0, "knee": 0.669, "ankle_pitch": -0.363, "ankle_roll": 0}
_ARM = "shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw"
G1_POSE = {
    **{f"{side}_{joint}_joint": angle for side in SIDES for joint, angle in _LEG.items()},
    **{f"waist_{axis}_joint": 0 for axis in ("yaw", "roll", "pitch")},
    **{
        f"{side}_{joint}_joint": angle
        for side, roll in zip(SIDES, (0.2, -0.2), strict=True)
        for joint, angle in zip(_ARM, (0.2, roll, 0, 0.6, 0, 0, 0), strict=True)
    },
}
G1_FEET = "left_ankle_roll_link", "right_ankle_roll_link"


@configclass(kw_only=True)
class Biped(scene.RobotCfg):
    resolved_foot_link_names: tuple[str, ...] = ()


@configclass
class Objects(scene.SceneObjsCfg):
    floor: scene.GeomCfg = scene.FlatTerrainCfg()
    ball: scene.BodyCfg | None = None


def biped(file, base, pose, feet):
    return Biped(
        model=scene.MjcfFileCfg(file=DATA / file),
        base_link_name=base,
        key_pose=scene.KeyPoseCfg(joint_names=list(pose), poses={"default": [float(x) for x in pose.values()]}),
        resolved_foot_link_names=feet,
    )


def unitree_g1():
    return biped("g1_29dof.xml", "pelvis", G1_POSE, G1_FEET)


def noise(amplitude):
    return {"noise": UniformNoiseCfg(amplitude=amplitude)}


def base_of(ctx):
    return ctx.model.bodies["robot"].base_link_name


def amplitudes(cfg, field="noise"):
    return np.array(getattr(cfg, field), np.float32, ndmin=1) * np.float32(cfg.noise_scale)


def joint_queries(robot, free_links):
    joints = tuple(robot.key_pose.joint_names)
    return {
        "robot_dof_pos": sim.JointPositionQuery(joints=joints),
        "robot_dof_vel": sim.JointVelocityQuery(joints=joints),
        "undesired_contact_forces": sim.BodyLinkNetContactForceQuery(
            body=robot.base_link_name, exclude_links=free_links
        ),
    }


def task(objects, action, resets, data, model=None, assets=None, dt=0.005, **groups):
    model = {
        "actuator_kp": sim.ActuatorKpQuery(),
        "robot_joint_position_limits": sim.BodyJointPositionLimitsQuery(body=objects.robot.base_link_name),
        **(model or {}),
    }
    return ManagerBasedEnvCfg(
        scene=scene.SceneCfg(objs=objects, assets=assets or scene.SceneAssetsCfg()),
        sim=SimCfg(dt=dt, solver_iterations=3),
        ctrl_dt=0.02,
        max_episode_seconds=10.0,
        sim_reset=group(ManagerResetCfg, **resets),
        actions={"joint_position": action},
        queries=SimQueriesCfg(data=data, model=model),
        **groups,
    )
