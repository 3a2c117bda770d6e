"""Robots other than a humanoid, among other things."""

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import JointPositionActionCfg, motion, sim, tracking

SCENE = """<mujoco><option gravity="0 0 0"/><default><geom size=".05"/><joint axis="0 1 0" damping=".1"/></default>
<worldbody>
  <body name="base" pos="0 0 1"><freejoint/><geom/>
    <body name="thigh" pos=".2 0 0"><joint name="hip"/><geom/>
      <body name="shin" pos=".2 0 0"><joint name="knee"/><geom/>
        <body name="toe" pos=".2 0 0"><joint name="spring"/><geom/></body></body></body></body>
  <body name="ball" pos="0 1 0"><freejoint/><geom/></body>
  <body name="door" pos="0 -1 0"><joint name="hinge"/><geom/></body>
</worldbody>
<actuator><position name="hip" joint="hip"/><position name="knee" joint="knee"/><position joint="hinge"/></actuator>
<keyframe><key name="stand" qpos="0 0 1 1 0 0 0  .1 .2 .3  0 2 0 1 0 0 0  .4"/></keyframe>{}</mujoco>"""
BODIES = ("base", "thigh", "shin", "toe")


@pytest.fixture
def make_env(tmp_path):
    def make(extra="", cfg=None, **options):
        spec = mujoco.MjSpec.from_string(SCENE.format(extra))
        np.savetxt(tmp_path / "clip.csv", np.tile([0, 0, 1, 0, 0, 0, 1, 0.1, 0.2, 0.3], (4, 1)), delimiter=",")
        clip = motion.load_clip(tmp_path / "clip.csv", spec.compile(), fps=50)
        cfg = tracking.TrackingCfg(
            body_names=BODIES, anchor_body_name="base", terminations={}, start="zero", reset_noise=None, **(cfg or {})
        )
        env = sim.TrackingEnv(spec, clip, 2, cfg=cfg, **options)
        env.reset()
        return env

    return make


def idle(env, steps=1):
    for _ in range(steps):
        env.step(np.zeros(env.action_space.shape, np.float32))
    return env


def test_what_the_policy_does_not_drive_keeps_the_default_pose(make_env):
    assert make_env().driven_joint_names == ("hip", "knee")
    env = make_env(
        cfg={"joint_names": ("hip", "spring"), "policy_observations": ("dof_pos",)},
        action=JointPositionActionCfg(actuator_names=("hip",)),
        default_pose={"knee": 0.25, "spring": 0.5},
    )
    env.reset(seed=1)
    np.testing.assert_allclose(env.tracking.policy_obs[0], [0, -0.2], atol=1e-6)
    np.testing.assert_allclose(idle(env).batch.ctrl[0], [0.1, 0.25, 0.4], atol=1e-6)
    assert env.batch.qpos[0, 11] == 2


def test_a_clips_end_moves_the_robot_alone(make_env):
    def move_ball(env, ids):
        env.batch.qpos[ids, 10] = 3

    env = idle(make_env(on_reset=move_ball), 5)
    assert env.tracking.frames.tolist() == [1, 1] and env.batch.qpos[:, 10].tolist() == [3, 3]


@pytest.mark.filterwarnings("ignore:a connect or weld")
@pytest.mark.parametrize("extra", ["", '<equality><connect body1="shin" anchor="0 0 0"/></equality>'])
def test_only_contacts_count_as_contacts(make_env, extra):
    def push_both_and_touch_one(env, ids):
        env.batch.xfrc_applied[ids, 2, 2] = 5
        env.batch.qpos[1, 10:13] = 0, 0, 1.1
        env.batch.xfrc_applied[1, 5, 2] = -5

    env = idle(make_env(extra, on_reset=push_both_and_touch_one, contact_body_names=BODIES))
    touching = np.abs(env.state.contact_forces).max(axis=2) > 1e-6
    assert touching.tolist() == [[False] * 4, [True, False, False, False]]


def test_a_policy_for_this_robot_needs_no_config(make_env):
    env = make_env()
    policy = sim.Policy(
        act=lambda observations, _: observations,
        joint_names=["knee", "hip"],
        default_joint_pos=[0.0, 0.0],
        action_scale=[1.0, 1.0],
        observations=["dof_pos"],
        anchor_body_name="base",
        body_names=BODIES,
    )
    np.testing.assert_allclose(policy.make_env(env.model, env.clip, 1).reset()[0], [[0.2, 0.1]])
