"""The G1 in a MotrixSim scene, and what the three tasks share."""

import atexit
import functools
import shutil
import tempfile
import xml.etree.ElementTree as xml
from pathlib import Path

import numpy as np
from motrix_env_core.base import SimCfg
from motrix_env_core.config import configclass, scene
from motrix_env_core.manager import (
    ManagerBasedEnvCfg,
    ManagerContext,
    ManagerResetCfg,
    ResetTerm,
    ResetTermCfg,
    SimQueriesCfg,
    dispatch,
)
from motrix_env_core.mdp import observations
from motrix_env_core.numba.kernel_data import Map
from motrix_env_core.sim import write

from motrix_env_core import sim
from tests import g1

FEET = ("left_ankle_roll_link", "right_ankle_roll_link")
BALL = """<mujoco><worldbody>
    <body name="ball" pos="0.4 0 0.14"><freejoint/><geom size="0.14" mass="0.5"/></body>
</worldbody></mujoco>"""


@functools.cache
def robot_files():
    """The folder with the robot and the ball, the robot's joints and bodies, and its default pose."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    tree = xml.parse(g1.MODEL)
    root, world = tree.getroot(), tree.find("worldbody")
    pose = [float(value) for value in root.find("keyframe/key").get("ctrl").split()]
    for parent, tag in ((root, "keyframe"), (root, "sensor"), (world, "geom"), (world, "light")):
        parent.remove(parent.find(tag))
    ranges = {joint.get("name"): joint.get("range") for joint in world.iter("joint")}
    for actuator in root.find("actuator"):
        actuator.set("ctrlrange", ranges[actuator.get("joint")])
    tree.write(folder / "g1.xml")
    (folder / "ball.xml").write_text(BALL)
    return folder, tuple(ranges), tuple(body.get("name") for body in world.iter("body")), pose


@configclass
class Objects(scene.SceneObjsCfg):
    floor: scene.FlatTerrainCfg = scene.FlatTerrainCfg()
    ball: scene.BodyCfg | None = None


@dispatch
def stand(ctx: ManagerContext, writes: Map[np.ndarray], pose: np.ndarray) -> None:
    writes["base"][0, 2] = 0.77
    for joint in range(pose.size):
        writes["joints"][joint] = pose[joint] + 0.05 * ctx.rand.next_uniform()


@configclass(kw_only=True)
class StandCfg(ResetTermCfg):
    def __call__(self, ctx):
        writes = {
            "base": write.BodyPositionWrite(("pelvis",)),
            "joints": write.BodyJointPositionWrite("pelvis"),
        }
        return ResetTerm(stand, np.array(robot_files()[3], np.float32), writes=writes)


@configclass
class Resets(ManagerResetCfg):
    robot: ResetTermCfg = StandCfg()


def task(action, data, ball=False, reset=None, **groups):
    folder, joints, _, pose = robot_files()
    robot = scene.RobotCfg(
        model=scene.MjcfFileCfg(file=folder / "g1.xml"),
        base_link_name="pelvis",
        key_pose=scene.KeyPoseCfg(joint_names=list(joints), poses={"default": pose}),
    )
    ball = scene.BodyCfg(model=scene.MjcfFileCfg(file=folder / "ball.xml"), base_link_name="ball") if ball else None
    model = {
        "actuator_kp": sim.ActuatorKpQuery(),
        "robot_joint_position_limits": sim.BodyJointPositionLimitsQuery(body="pelvis"),
    }
    return ManagerBasedEnvCfg(
        scene=scene.SceneCfg(objs=Objects(robot=robot, ball=ball)),
        sim=SimCfg(dt=0.005),
        ctrl_dt=0.02,
        max_episode_seconds=2.0,
        sim_reset=Resets(robot=reset or StandCfg()),
        actions={"joint_position": action},
        queries=SimQueriesCfg(data={"robot_dof_pos": sim.BodyJointPositionQuery(body="pelvis"), **data}, model=model),
        observations={
            "policy": {
                "gravity": observations.BodyProjectedGravityObsCfg(),
                "actions": observations.ActionsObsCfg(),
            }
        },
        **groups,
    )
