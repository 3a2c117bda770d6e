"""Gains and limits by name, motors made servos, and what is drawn for each episode."""

import mujoco
import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native import sim, tracking

from .leg import LIMP, idle, leg_env

QUIET = tracking.TrackingCfg(policy_observations=("dof_pos",), critic_observations=("dof_pos",), reset_noise=None)


@pytest.mark.parametrize(
    ("motor", "limits"),
    [
        ('<motor joint="hip" ctrlrange="-2 3"/>', (-2, 3)),
        ('<motor joint="hip" ctrlrange="-1 1" gear="4" armature=".01" damping=".1"/>', (-4, 4)),
        ('<motor joint="hip" ctrlrange="-1 2" gear="-3" forcerange="-.5 9"/>', (-6, 1.5)),
        ('<general joint="hip" gainprm="5" ctrlrange="-1 1"/>', (-5, 5)),
        ('<motor joint="hip"/>', None),
    ],
)
@pytest.mark.parametrize("target", [-2.0, 0.12, 2.0])
def test_a_motor_with_gains_moves_as_one_driven_by_a_pd_law(motor, limits, target):
    action = native.JointPositionActionCfg(action_scale=1)
    env, spec = leg_env(motor, servos=sim.ServoCfg(stiffness=5, damping=0.01), action=action)
    assert sim.actuators_from_model(env.model)[0].force_range == limits
    model = spec.compile()
    model.opt.timestep = 0.005
    data = mujoco.MjData(model)
    data.qpos[:] = env.batch.qpos[0]
    for _ in range(4):
        torque = 5 * (target - data.qpos[7]) - 0.01 * data.qvel[6]
        data.ctrl[0] = torque / model.actuator_gear[0, 0] / model.actuator_gainprm[0, 0]
        mujoco.mj_step(model, data)
    env.step(np.full((2, 1), target - 0.1))
    np.testing.assert_allclose(env.batch.qpos[0], data.qpos, atol=1e-6)


@pytest.mark.parametrize(
    ("servos", "words"),
    [
        (None, r"torque motor. Give it gains, with servos=sim.ServoCfg\(stiffness=.*--stiffness"),
        (sim.ServoCfg(stiffness=3), "'hip' has a torque motor: give it both"),
        (sim.ServoCfg(stiffness={"elbow": 3}), "'elbow' matches no joint.*valid names: hip"),
        (sim.ServoCfg(stiffness={"h.*": 3, ".*p": 4}, damping=1), "expected one entry"),
        (sim.ServoCfg(stiffness=-1, damping=1), "stiffness of hip"),
        (sim.ServoCfg(stiffness=1, damping=1, effort_limit=0), "effort_limit of hip"),
    ],
)
def test_refusals(servos, words):
    with pytest.raises(ValueError, match=words):
        leg_env('<motor joint="hip"/>', servos=servos)


def test_settings_go_to_the_joints_named_and_not_to_the_scene():
    servos = sim.ServoCfg(stiffness={".*": 7, "knee": 9}, damping=0.5, effort_limit={"k.*": 40})
    env, _ = leg_env(servos=servos)
    assert env.model.actuator_gainprm[:, 0].tolist() == [7, 9, 1]
    assert env.model.actuator_biasprm[:, 1:3].tolist() == [[-7, -0.5], [-9, -0.5], [-1, 0]]
    assert sim.actuators_from_model(env.model)[1].force_range == (-40, 40)


def test_a_joints_force_range_below_its_actuators_sets_the_scale():
    env, _ = leg_env('<position joint="knee" kp="10" forcerange="-80 80"/>')
    assert env.action_manager.terms["joint_position"].state.action_scales.tolist() == [0.25 * 20 / 10]


def test_patterns_name_joints_actuators_and_bodies():
    action = native.JointPositionActionCfg(actuator_names=("k.*", "hi[p]"), target_clip={"h.*": (0, 0.2)})
    env, _ = leg_env(
        action=action,
        default_pose={"(hip|knee)": 0.5, "knee": 0.75},
        contact_body_names=["t.*"],
        cfg={"joint_names": (".*",)},
    )
    assert env.driven_joint_names == ("knee", "hip") and env.tracking.cfg.joint_names == ("hip", "knee", "spring")
    assert env.state.contact_forces.shape == (2, 2, 3)
    np.testing.assert_allclose(idle(env).batch.ctrl[0, :2], [0.2, 0.75])


def test_the_delay_alone_keeps_the_scales(data, g1_model):
    plain, delayed = (
        sim.TrackingEnv(g1_model, data / "dance_isaac.npz", 64, delay=delay)
        .action_manager.terms["joint_position"]
        .state
        for delay in (None, (0, 2))
    )
    np.testing.assert_array_equal(delayed.action_scales, plain.action_scales)
    np.testing.assert_allclose(delayed.action_scales[[0, 3, 20]], [0.548, 0.351, 0.0745], atol=5e-4)
    assert set(delayed.delay_steps) == {0, 1, 2}
    with pytest.raises(ValueError, match="no delay of its own"):
        leg_env(action=native.JointPositionActionCfg(action_delay_steps=(1, 1)), delay=(0, 2))


def test_gains_are_drawn_for_each_servo_and_episode(humanoid):
    varied = sim.RandomizationCfg(stiffness_scale=(0.5, 1), damping_scale=(2, 3))
    env = sim.TrackingEnv(*humanoid, 8, randomization=varied)
    env.reset()
    first = env.batch.expand("actuator_biasprm")[..., 1:3] / env.model.actuator_biasprm[:, 1:3]
    np.testing.assert_allclose([first.min(axis=(0, 1)), first.max(axis=(0, 1))], [[0.5, 2], [1, 3]], atol=0.03)
    env.reset(options={"reset_mask": np.arange(8) == 2})
    bias = env.batch.expand("actuator_biasprm")
    changed = bias[..., 1:3] / env.model.actuator_biasprm[:, 1:3] != first
    assert changed[2].all() and changed.sum() == changed[2].size
    np.testing.assert_array_equal(env.batch.expand("actuator_gainprm")[..., 0], -bias[..., 1])


def test_an_encoder_bias_misleads_the_policy_and_the_servo_but_not_the_critic(humanoid):
    env = sim.TrackingEnv(*humanoid, 4, cfg=QUIET, randomization=sim.RandomizationCfg(encoder_bias=(-0.05, 0.1)))
    env.reset()
    obs, *_, info = env.step(np.zeros((4, 29), np.float32))
    bias = obs - info["critic_obs"]
    np.testing.assert_allclose([bias.min(), bias.max()], [-0.05, 0.1], atol=0.01)
    np.testing.assert_allclose(env.batch.ctrl + bias, env.action_manager.ctrl, atol=1e-6)
    obs, info = env.reset()
    assert not np.allclose(obs - info["critic_obs"], bias, atol=0.01)


class Torque(native.ActionTerm):
    def _process(self, actions):
        return 2 * actions[:, :1]


class TorqueCfg(native.ActionCfg):
    def __call__(self, env, actuators):
        return Torque(native.symmetric_residual_action_space([[-1] * 3, [1] * 3], [0] * 3, 1), env.num_envs)


def test_a_custom_action_drives_a_motor():
    env, _ = leg_env('<motor joint="hip"/>', action=TorqueCfg(), cfg={"policy_observations": ("actions",)})
    env.reset(seed=1)
    obs, *_ = env.step(np.full((2, 3), 0.25, np.float32))
    assert env.batch.ctrl.tolist() == [[0.5], [0.5]] and obs.tolist() == [[0.25] * 3] * 2
    with pytest.raises(ValueError, match="not a Torque"):
        env.policy_metadata()
    with pytest.raises(TypeError, match="expected an ActionCfg"):
        leg_env(action={"action_scale": 1})


def test_a_robot_with_nothing_to_drive_is_refused():
    for actuators in ("", LIMP):
        with pytest.raises(ValueError, match="no actuators"):
            leg_env(actuators)


@pytest.mark.filterwarnings("ignore::motrix_env_core.native.motion.ClipWarning")
def test_strong_damping_does_not_chatter_on_a_vendors_model(data):
    files = data.parent / "field/unitree_g1_motors.xml", data / "B_Fence1.npz"
    with pytest.warns(RuntimeWarning, match="implicitfast is used"):
        env = sim.TrackingEnv(*files, 1, cfg=QUIET, servos=sim.ServoCfg(stiffness=100, damping=8))
    env.reset(options={"frames": 0})
    state = env.action_manager.terms["joint_position"].state
    for _ in range(15):
        env.step((env.clip.joint_pos[:1] - state.default_angles) / state.action_scales)
    assert np.abs(env.state.joint_vel).max() < 1
