"""What the terms see is what MuJoCo has now, in the frames that clips use."""

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import kernels, motion, sim, tracking
from motrix_env_core.native._model.robot import Robot
from motrix_env_core.native.sim._physics import Physics
from tests import g1
from tests.oracles import formulas as f

BODY_REWARDS = [f"motion_body_{name}" for name in ("pos", "ori", "lin_vel", "ang_vel")]
EXACT = tracking.TrackingCfg(reset_noise=None)
pytestmark = pytest.mark.filterwarnings("ignore:the clip has 60 fps")


def free_body(qvel, quat=(1, 0, 0, 0), envs=1):
    xml = """<mujoco><option gravity="0 0 0" timestep="0.005"/><worldbody>
        <body name="b"><freejoint/><geom size="0.1" pos="0.5 0 0"/></body>
    </worldbody></mujoco>"""
    physics = Physics(Robot(mujoco.MjModel.from_xml_string(xml)), envs, ["b"], [], [])
    physics.place(np.arange(envs), [0, 0, 0, *quat], qvel)
    physics.read_after_placing(np.arange(envs))
    return physics


def test_velocity_is_the_links_and_not_the_centre_of_masss():
    np.testing.assert_allclose(free_body([0, 0, 0, 0, 0, 2]).bodies[2], 0, atol=1e-12)


def test_angular_velocity_is_in_the_world_frame():
    np.testing.assert_allclose(
        free_body([0, 0, 0, 1, 0, 0], f.yaw_turn(np.pi / 2)).bodies[3][0, 0], [0, 1, 0], atol=1e-12
    )


def test_poses_do_not_lag_a_substep():
    physics = free_body([1, 0, 0, 0, 0, 0], envs=2)
    physics.step(4)
    physics.read_after_step()
    np.testing.assert_allclose(physics.bodies[0][:, 0, 0], 0.02)
    physics.place(np.array([1]), [0, 0, 0, 1, 0, 0, 0], np.zeros(6))
    physics.read_after_placing(np.array([1]))
    np.testing.assert_allclose(physics.bodies[0][:, 0, 0], [0.02, 0])


def test_every_g1_link_matches_mj_object_velocity(isa, g1_model):
    state = mujoco.MjData(g1_model)
    state.qpos[:], state.qvel[:] = (np.random.default_rng(0).normal(size=size) for size in (36, 35))
    state.qpos[0] = 5000
    mujoco.mj_forward(g1_model, state)
    out = [np.empty((1, 31, width), np.float32) for width in (3, 4, 3, 3)]
    arrays = (getattr(state, name)[None] for name in ("xpos", "xquat", "cvel", "subtree_com"))
    kernels.read_mujoco_body_state_kernel(*arrays, g1_model.body_rootid, np.arange(31), *out)
    for body in range(1, 31):
        expected = np.empty(6)
        mujoco.mj_objectVelocity(g1_model, state, mujoco.mjtObj.mjOBJ_XBODY, body, expected, 0)
        np.testing.assert_allclose(np.r_[out[3][0, body], out[2][0, body]], expected, rtol=1e-6, atol=1e-9)


def scored_at_once(data, g1_model, move=lambda env, ids: None, cfg=EXACT):
    clip = motion.load_clip(data / "M_ShortMove13.npz", g1_model)
    env = sim.TrackingEnv(g1_model, clip, 3, cfg=cfg, on_reset=move)
    env.reset(options={"frames": [0, 100, clip.num_frames - 1]})
    env.tracking.step(env.state)
    return env


def test_a_reset_reproduces_the_frame(data, g1_model):
    env = scored_at_once(data, g1_model)
    np.testing.assert_allclose([env.tracking.values[name] for name in BODY_REWARDS], 1, atol=1e-5)
    np.testing.assert_allclose(env.state.body_ang_vel, env.clip.body_ang_vel_w[[0, 100, -1]][:, g1.TRACKED], atol=1e-4)
    assert not env.tracking.terminated.any()


def test_relative_rewards_ignore_place_and_heading(data, g1_model):
    def move(env, ids):
        env.batch.qpos[:, :3] += 5, -3, 0
        env.batch.qpos[:, 3:7] = f.multiply(f.yaw_turn(np.pi / 2), env.batch.qpos[:, 3:7])

    values = scored_at_once(data, g1_model, move).tracking.values
    np.testing.assert_allclose([values[name] for name in BODY_REWARDS[:2]], 1, atol=1e-5)
    assert values["motion_ref_pos"].max() < 1e-6


@pytest.mark.parametrize(("drop", "ends"), [(0.24, False), (0.26, True)])
def test_the_height_threshold(data, g1_model, drop, ends):
    def lower(env, ids):
        env.batch.qpos[:, 2] -= drop

    cfg = tracking.TrackingCfg(
        reset_noise=None, terminations={"z": tracking.ReferenceHeightTerminationCfg(threshold=0.25)}
    )
    assert scored_at_once(data, g1_model, lower, cfg).tracking.terminated.tolist() == [ends] * 3


@pytest.mark.filterwarnings("ignore:this compiled model has no")
@pytest.mark.parametrize("form", ["path", "spec", "model"])
def test_a_fallen_robot_scores_contacts_with_no_sensor_in_its_file(data, tmp_path, form):
    text = g1.MODEL.read_text()
    path = tmp_path / "bare.xml"
    path.write_text(text[: text.index("<sensor>")] + text[text.index("</sensor>") + 9 :])
    model = {
        "path": path,
        "spec": mujoco.MjSpec.from_file(str(path)),
        "model": mujoco.MjModel.from_xml_path(str(path)),
    }[form]

    def lay_down(env, ids):
        env.batch.qpos[1, 2:7] = 0.2, 0.707, 0, 0.707, 0

    env = sim.TrackingEnv(
        model,
        data / "M_ShortMove13.npz",
        2,
        cfg=tracking.TrackingCfg(terminations={}, reset_noise=None, start="zero"),
        on_reset=lay_down,
    )
    env.reset()
    counts = []
    for _ in range(20):
        env.step(np.zeros((2, 29), np.float32))
        counts.append(env.tracking.values["undesired_contacts"].copy())
    assert counts[0][0] == 0 and counts[-1][1] >= 1
