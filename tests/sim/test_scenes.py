"""Robots other than a humanoid, among other things."""

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import JointPositionActionCfg, sim, tracking
from tests import g1
from tests.process import ROOT

from .leg import BODIES, SERVOS, idle, leg_env


def make_env(extra="", **options):
    return leg_env(extra=extra, **options)[0]


def test_what_the_policy_does_not_drive_keeps_the_default_pose():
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


def test_a_clips_end_moves_the_robot_alone():
    def move_ball(env, ids):
        env.batch.qpos[ids, 10] = 3

    env = idle(make_env(on_reset=move_ball), 5)
    assert env.tracking.frames.tolist() == [1, 1] and env.batch.qpos[:, 10].tolist() == [3, 3]


@pytest.mark.filterwarnings("ignore:a connect or weld")
@pytest.mark.parametrize("extra", ["", '<equality><connect body1="shin" anchor="0 0 0"/></equality>'])
def test_only_contacts_count_as_contacts(extra):
    def push_both_and_touch_one(env, ids):
        env.batch.xfrc_applied[ids, 2, 2] = 5
        env.batch.qpos[1, 10:13] = 0, 0, 1.1
        env.batch.xfrc_applied[1, 5, 2] = -5

    env = idle(make_env(extra, on_reset=push_both_and_touch_one, contact_body_names=BODIES))
    touching = np.abs(env.state.contact_forces).max(axis=2) > 1e-6
    assert touching.tolist() == [[False] * 4, [True, False, False, False]]


def test_a_policy_for_this_robot_needs_no_config():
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


def test_a_robot_with_nothing_to_stand_on_gets_a_warning(recwarn):
    gravity = '<option gravity="0 0 -9.81"/>'
    make_env(gravity + '<worldbody><geom type="plane" size="1 1 1"/></worldbody>')
    assert not recwarn
    with pytest.warns(RuntimeWarning, match="no floor"):
        make_env(gravity)


def test_an_episode_starts_from_the_whole_keyframe():
    env, _ = leg_env(
        SERVOS + '<general joint="hinge" dyntype="integrator"/>',
        '<worldbody><body mocap="true"/></worldbody>',
        key='mpos="1 2 3" act=".7" ctrl="9 9 9 .5" qvel="0 0 0 0 0 0  0 0 0  4 0 0 0 0 0  0"',
    )
    assert (env.batch.mocap_pos[0].tolist(), env.batch.act[0, 0], env.batch.qvel[0, 9]) == ([[1, 2, 3]], 0.7, 4)
    np.testing.assert_allclose(idle(env).batch.ctrl[0], [0.1, 0.2, 0.4, 0.5], atol=1e-6)


def test_a_model_that_sleeps_runs_as_in_plain_mujoco():
    env = make_env('<option><flag sleep="enable"/></option>', cfg={"at_clip_end": "hold"})
    data = mujoco.MjData(env.model)
    data.qpos[:] = env.batch.qpos[0]
    for _ in range(10):
        env.step(np.ones((2, 2), np.float32))
        data.ctrl[:] = env.batch.ctrl[0]
        mujoco.mj_step(env.model, data, 4)
    np.testing.assert_allclose(env.batch.qpos[0], data.qpos, atol=1e-12)
    assert (data.tree_asleep >= 0).any()


def test_force_sensors_that_skip_steps_do_not_mix_up_the_envs():
    def touch_one(env, ids):
        env.batch.qpos[1, 10:13] = 0, 0, 1.1
        env.batch.xfrc_applied[1, 5, 2] = -5

    env, spec = leg_env(extra='<sensor><framelinacc objtype="body" objname="base" interval="1" nsample="1"/></sensor>')
    options = {"cfg": env.tracking.cfg, "on_reset": touch_one, "num_threads": 1, "contact_body_names": BODIES}
    with pytest.warns(RuntimeWarning, match="read at every step"):
        env = sim.TrackingEnv(spec.compile(), env.clip, 3, **options)
    env.reset()
    assert idle(env).state.contact_forces.any(axis=(1, 2)).tolist() == [False, True, False]


def test_the_manuals_delay_in_substeps():
    recipe = {"sim": sim, "np": np}
    (block,) = (block for block in (ROOT / "wiki/env.md").read_text().split("```") if "def draw_delays" in block)
    exec(block.removeprefix("python"), recipe)
    env, _ = leg_env('<position joint="hip" kp="5" nsample="4"/>', on_reset=recipe["draw_delays"], sim_dt=0.005)
    seen = set()
    for _ in range(20):
        env.reset()
        env.model.actuator_delay[:] = delay = env.batch.expand("actuator_delay")[0, 0]
        data = mujoco.MjData(env.model)
        data.qpos[:], data.ctrl[:] = env.batch.qpos[0], 0.1 + 0.25 * 20
        mujoco.mj_initCtrlHistory(env.model, data, 0, None, np.full((4, 1), data.qpos[7]))
        env.step(np.full((2, 1), 20, np.float32))
        mujoco.mj_step(env.model, data, 4)
        np.testing.assert_allclose(env.batch.qpos[0], data.qpos, atol=1e-6)
        seen.add((round(delay / 0.005), round(data.qpos[7], 6)))
    assert [delay for delay, _ in sorted(seen, key=lambda pair: -pair[1])] == [0, 1, 2, 3]


def on_soles(spec, feet):
    """Each foot keeps its shapes, and gets a copy of each in a body of its own."""
    for foot in map(spec.body, feet):
        for geom in [geom for geom in foot.geoms if geom.contype or geom.conaffinity]:
            sole = foot.add_body()
            sole.add_geom(type=geom.type, size=geom.size, pos=geom.pos, quat=geom.quat, fromto=geom.fromto, mass=1e-3)
            sole.geoms[0].contype, sole.geoms[0].conaffinity = geom.contype, geom.conaffinity
    return spec


@pytest.mark.parametrize("named_as_g1", [True, False])
def test_soles_in_bodies_of_their_own_are_feet(data, named_as_g1):
    spec = on_soles(mujoco.MjSpec.from_file(str(g1.MODEL)), ["left_ankle_roll_link", "right_ankle_roll_link"])
    if not named_as_g1:
        spec.body("left_ankle_roll_link").name = "left_foot"
        for sensor in spec.sensors:
            spec.delete(sensor)
    cfg = tracking.TrackingCfg(body_names=("pelvis", "torso_link"), terminations={}, start="zero", reset_noise=None)
    clip = data / "M_ShortMove13.csv"
    env, everything = (
        sim.TrackingEnv(spec, clip, 1, cfg=cfg, fps=50, contact_body_names=names) for names in (None, [".*"])
    )
    for each in (env, everything):
        each.reset()
        idle(each, 8)
    assert env.tracking.values["undesired_contacts"] == 0 and everything.tracking.values["undesired_contacts"] >= 4


def test_the_t1_walks_on_its_feet(data):
    field = data.parent / "field"
    env = sim.TrackingEnv(field / "holosoma_t1.xml", field / "holosoma_t1_walking.npz", 1, resample_fps=50)
    env.reset(options={"frames": 0})
    contacts = [idle(env).tracking.values["undesired_contacts"][0] for _ in range(8)]
    assert not any(contacts) and env.batch.get_data(0).qpos[2] > 0.5


def test_contacts_in_any_substep_are_those_of_a_loop_that_looks_at_each(data, g1_model):
    cfg = tracking.TrackingCfg(terminations={}, at_clip_end="hold")
    last, every = (
        sim.TrackingEnv(
            g1_model, data / "dance_isaac.npz", 4, cfg=cfg, contact_substeps=mode, contact_body_names=[".*"]
        )
        for mode in ("last", "any")
    )
    last.reset(), every.reset()
    totals = np.zeros(2)
    for actions in np.random.default_rng(0).normal(size=(30, 4, 29)).astype(np.float32):
        states = [every.batch.get_data(env) for env in range(4)]
        last.step(actions), every.step(actions)
        touched = np.zeros((4, 4, 30), bool)
        for env, state in enumerate(states):
            state.ctrl[:] = every.batch.ctrl[env]
            for substep in range(4):
                mujoco.mj_step(every.model, state)
                touched[env, substep] = np.linalg.norm(state.cfrc_ext[1:, 3:], axis=1) > 1
        counts = [each.tracking.values["undesired_contacts"] for each in (last, every)]
        np.testing.assert_array_equal(counts, [touched[:, -1].sum(axis=1), touched.any(axis=1).sum(axis=1)])
        totals += np.sum(counts, axis=1)
    assert totals[0] < totals[1]
    np.testing.assert_array_equal(last.batch.qpos, every.batch.qpos)
