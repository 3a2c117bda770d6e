"""A one-legged robot, with a ball and a door beside it."""

import mujoco
import numpy as np

from motrix_env_core.native import motion, sim, tracking
from motrix_env_core.native._model.robot import Robot

SCENE = """<mujoco><option gravity="0 0 0"/><default><geom size=".05"/><joint axis="0 1 0" damping=".1"/></default>
<worldbody>
  <body name="base" pos="0 0 1"><freejoint/><geom/>
    <body name="thigh" pos=".2 0 0"><joint name="hip"/><geom/>
      <body name="shin" pos=".2 0 0"><joint name="knee" actuatorfrcrange="-20 20"/><geom/>
        <body name="toe" pos=".2 0 0"><joint name="spring"/><geom/></body></body></body></body>
  <body name="ball" pos="0 1 0"><freejoint/><geom/></body>
  <body name="door" pos="0 -1 0"><joint name="hinge"/><geom contype="0" conaffinity="0"/></body>
</worldbody>
<actuator>{actuators}</actuator>
<keyframe><key name="stand" qpos="0 0 1 1 0 0 0  .1 .2 .3  0 2 0 1 0 0 0  .4" {key}/></keyframe>{extra}</mujoco>"""
BODIES = ("base", "thigh", "shin", "toe")
LIMP = '<position joint="hinge"/>'
SERVOS = '<position name="hip" joint="hip"/><position name="knee" joint="knee"/>' + LIMP


def leg_env(actuators=SERVOS, extra="", key="", cfg=None, **options):
    """An env, reset, whose clip holds the keyframe's pose for four frames. Also its MjSpec."""
    spec = mujoco.MjSpec.from_string(SCENE.format(actuators=actuators, extra=extra, key=key))
    robot = Robot(spec.compile())
    pose = np.tile(np.float32([0, 0, 1, 1, 0, 0, 0, 0.1, 0.2, 0.3]), (4, 1))
    pos, quat = robot.poses(pose[:, :3], pose[:, 3:7], pose[:, 7:])
    still = np.zeros_like(pos)
    clip = motion.Clip(50, robot.joint_names, BODIES, pose[:, 7:], 0 * pose[:, 7:], pos, quat, still, still)
    cfg = tracking.TrackingCfg(
        body_names=BODIES, anchor_body_name="base", terminations={}, start="zero", reset_noise=None, **(cfg or {})
    )
    env = sim.TrackingEnv(spec, clip, 2, cfg=cfg, **options)
    env.reset()
    return env, spec


def idle(env, steps=1):
    for _ in range(steps):
        env.step(np.zeros(env.action_space.shape, np.float32))
    return env
