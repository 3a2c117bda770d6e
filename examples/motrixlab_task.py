"""A small MotrixLab task with terms of its own: a servo holds a pendulum at a target angle.

    motrix-native compare motrixlab pendulum --import examples.motrixlab_task

Edit `near_target` and run that again: your edit runs in C, and Numba compiles only the stock side.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from motrix_env_core.base import SimCfg
from motrix_env_core.config import configclass, scene
from motrix_env_core.mdp import observations, rewards, terminations
from motrix_env_core.mdp.action import JointPositionActionCfg

from motrix_env_core import manager, registry, sim


@manager.dispatch
def near_target(ctx: manager.ManagerContext, target: np.float32, sigma: np.float32) -> float:
    """This is ordinary Numba code for one env. Nothing in it knows of motrix-native."""
    error = ctx.sim["angles"][0] - target
    if abs(error) > 0.5 * math.pi:
        return 0.0
    return math.exp(-((error / sigma) ** 2))


@configclass(kw_only=True)
class NearTargetRewardCfg(manager.RewardTermCfg):
    target: float = 0.4
    sigma: float = 0.3

    def __call__(self, ctx: Any) -> manager.RewardTerm:
        return manager.RewardTerm(near_target, self.target, self.sigma)


@registry.envcfg("pendulum")
def pendulum() -> manager.ManagerBasedEnvCfg:
    robot = scene.RobotCfg(
        model=scene.MjcfFileCfg(file=Path(__file__).with_name("pendulum.xml")),
        base_link_name="stand",
        key_pose=scene.KeyPoseCfg(joint_names=["hinge"], poses={"default": [0.0]}),
    )
    noise = observations.UniformNoiseCfg(amplitude=0.01)
    return manager.ManagerBasedEnvCfg(
        scene=scene.SceneCfg(objs=scene.SceneObjsCfg(robot=robot)),
        sim=SimCfg(dt=0.005),
        ctrl_dt=0.02,
        max_episode_seconds=1.0,
        queries=manager.SimQueriesCfg(
            data={"angles": sim.JointPositionQuery(joints=("hinge",))},
            model={
                "robot_joint_position_limits": sim.BodyJointPositionLimitsQuery(body="stand"),
                "actuator_kp": sim.ActuatorKpQuery(),
            },
        ),
        actions={"joint_position": JointPositionActionCfg(action_delay_steps=(0, 2))},
        rewards={"near_target": NearTargetRewardCfg(weight=1.0), "smooth": rewards.ActionRateRewardCfg(weight=-0.01)},
        terminations={"too_fast": terminations.BadDofVelocityTerminationCfg(threshold=12.0)},
        observations={
            "policy": {
                "angle": observations.BodyJointPosRelObsCfg(noise=noise),
                "speed": observations.BodyJointVelObsCfg(),
                "action": observations.ActionsObsCfg(),
            }
        },
    )


registry.env("pendulum")(manager.ManagerEnv)
