"""Robots and exports as other projects make them."""

import dataclasses
import warnings

import mujoco
import numpy as np
import onnx
import pytest
import yaml

import motrix_env_core.native as native
from motrix_env_core.native import cli, sim
from motrix_env_core.native._model.robot import Robot
from motrix_env_core.native.sim import _scene
from tests import g1

from .leg import SERVOS, idle, leg_env

pytestmark = pytest.mark.filterwarnings("ignore::motrix_env_core.native.motion.ClipWarning")


def play(policy, model, steps):
    """The mean position reward of the fencing policy, which must not fall."""
    env = policy.make_env(model, g1.FOLDER / "B_Fence1.npz", 1)
    observations, rewards = env.reset()[0], []
    for _ in range(steps):
        observations, _, terminated, *_ = env.step(policy.act(observations, env.tracking.frames))
        assert not terminated.any()
        rewards.append(env.tracking.values["motion_body_pos"][0])
    return np.mean(rewards)


@pytest.fixture
def fence(data):
    return sim.load_policy(data / "B_Fence1.onnx")


@pytest.fixture
def spec(data):
    return mujoco.MjSpec.from_file(str(g1.MODEL))


@pytest.mark.parametrize(("stiffness", "damping"), [("0.000", "0.000"), ("0.800", "-0.000")])
def test_gains_that_are_not_gains_leave_the_models(data, tmp_path, stiffness, damping):
    export = onnx.load(data / "B_Fence1.onnx")
    metadata = {entry.key: entry.value for entry in export.metadata_props}
    gains = {"joint_stiffness": ",".join([stiffness] * 29), "joint_damping": ",".join([damping] * 29)}
    onnx.helper.set_model_props(export, metadata | gains)
    onnx.save(export, tmp_path / "policy.onnx")
    with pytest.warns(UserWarning, match="no true gains"):
        assert play(sim.load_policy(tmp_path / "policy.onnx"), g1.MODEL, 1400) > 0.98


@pytest.mark.parametrize("memory", ['nsample="4" delay="0.015"', 'timeconst="0.02"'])
def test_a_servo_with_a_memory_holds_its_pose_after_a_reset_and_at_a_clips_end(memory):
    env, _ = leg_env(f'<position joint="hip" kp="50" {memory}/><position joint="knee" kp="50" {memory}/>')
    assert np.abs(idle(env).state.joint_vel).max() < 1e-4
    for _ in range(3):  # to the end of the clip, with the servos aimed elsewhere
        env.step(np.ones((2, 2), np.float32))
    assert np.abs(idle(env).state.joint_vel).max() < 1e-4


@pytest.mark.parametrize("prefix", ["robot/", "g1_"])
def test_names_with_a_prefix(fence, spec, prefix):
    scene = mujoco.MjSpec()
    scene.option.integrator = spec.option.integrator
    scene.attach(spec, prefix=prefix, frame=scene.worldbody.add_frame())
    assert play(fence, scene, 400) == pytest.approx(0.983, abs=0.002)
    env, plain = (sim.TrackingEnv(model, g1.FOLDER / "M_ShortMove13.npz", 1) for model in (scene, g1.MODEL))
    assert env.tracking.cfg.body_names == tuple(prefix + name for name in plain.tracking.cfg.body_names)
    assert env.tracking.cfg.anchor_body_name == f"{prefix}torso_link"
    assert env.state.contact_forces.shape == plain.state.contact_forces.shape


def test_a_policy_whose_names_have_a_prefix_plays_on_a_plain_robot(fence):
    names = {field: [f"robot/{name}" for name in getattr(fence, field)] for field in ("joint_names", "body_names")}
    assert play(dataclasses.replace(fence, anchor_body_name="robot/torso_link", **names), g1.MODEL, 100) > 0.97


def test_a_robot_with_no_actuators_gets_servos(fence, spec, data):
    for actuator in list(spec.actuators):
        spec.delete(actuator)
    spec.keys[0].ctrl = []
    with pytest.warns(RuntimeWarning, match="servos are added"):
        assert play(fence, spec, 400) > 0.97
    with pytest.warns(RuntimeWarning, match="servos are added"):
        knees = sim.TrackingEnv(
            spec, data / "B_Fence1.npz", 1, servos=sim.ServoCfg(stiffness={".*knee.*": 9}, damping={".*knee.*": 1})
        )
    assert knees.driven_joint_names == ("left_knee_joint", "right_knee_joint")
    dance = {"path": data.parent / "field/dance_102.onnx", "deploy": data.parent / "field/dance_102.deploy.yaml"}
    assert len(sim.load_policy(**dance, model=spec).joint_names) == 29
    for refused in (
        lambda: sim.TrackingEnv(spec, data / "B_Fence1.npz", 1),
        lambda: sim.load_policy(**dance, model=spec.compile()),
    ):
        with pytest.raises(ValueError, match=r"^model: the robot has no actuators"):
            refused()


@pytest.fixture
def deployed(data, tmp_path):
    def load(edit, model=g1.MODEL, extra=""):
        config = yaml.safe_load((data.parent / "field/dance_102.deploy.yaml").read_text())
        edit(config, config["actions"]["JointPositionAction"])
        (tmp_path / "deploy.yaml").write_text(yaml.safe_dump(config, sort_keys=False) + extra)
        return sim.load_policy(data.parent / "field/dance_102.onnx", deploy=tmp_path / "deploy.yaml", model=model)

    return load


@pytest.mark.parametrize("gains", [23, 27])
def test_motor_slots_with_gaps(deployed, spec, gains):
    slots = [0, 6, 12, 1, 7, 15, 22, 2, 8, 16, 23, 3, 9, 17, 24, 4, 10, 18, 25, 5, 11, 19, 26]
    spec.delete(spec.keys[0])
    for index, (joint, actuator) in enumerate(zip(spec.joints[1:], list(spec.actuators), strict=True)):
        if index not in slots:
            spec.delete(actuator)
            spec.delete(joint)

    def edit(config, action):
        by_slot = [100.0 + slot for slot in (sorted(slots) if gains == 23 else range(27))]
        config.update(joint_ids_map=slots, stiffness=by_slot, damping=[1.0] * gains, default_joint_pos=[0] * 23)
        action.update(scale=[1] * 23, offset=[0] * 23)

    policy = deployed(edit, spec)
    assert policy.joint_names[:3] == ["left_hip_pitch_joint", "right_hip_pitch_joint", "waist_yaw_joint"]
    assert policy.joint_stiffness == [100 + slot for slot in slots]


def test_an_actions_joint_names_are_applied_or_refused_and_so_is_a_repeated_key(deployed):
    def knees(config, action):
        action.update(joint_names=[".*knee.*"], scale=[0.3] * 2, offset=config["default_joint_pos"][9:11])

    assert deployed(knees).driven_joint_names == ["left_knee_joint", "right_knee_joint"]
    with pytest.raises(ValueError, match="joint_names select 2 joints"):
        deployed(lambda config, action: action.update(joint_names=[".*knee.*"]))
    with pytest.raises(ValueError, match="stiffness is given twice"):
        deployed(lambda config, action: None, extra="stiffness: [1]\n")


@pytest.mark.parametrize("top", ["head", "top"])
def test_a_head_is_an_undesired_contact_and_hands_and_feet_are_not(top):
    places = {top: "0 0 .4", "a": "0 .2 .3", "b": "0 -.2 .3", "c": "0 .1 -.4", "d": "0 -.1 -.4"}
    limbs = "".join(
        f'<body name="{name}" pos="{pos}"><joint/><geom size=".05"/></body>' for name, pos in places.items()
    )
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><worldbody><body name="trunk"><freejoint/><geom size=".1"/>{limbs}</body></worldbody></mujoco>'
    )
    assert _scene.inner_bodies(Robot(model), model.qpos0) == ["trunk", top]


def test_damping_that_an_actuator_adds_to_its_joint_is_not_doubled():
    env, spec = leg_env('<position name="hip" joint="hip" kp="5" damping="1.9"/>')
    policy = sim.Policy(
        act=None, joint_names=["hip"], default_joint_pos=[0], action_scale=[1], observations=["actions"],
        anchor_body_name="base", body_names=["base"], joint_stiffness=[5], joint_damping=[2],
    )  # fmt: skip
    assert policy.make_env(spec, env.clip, 1).model.actuator_biasprm[0, 2] == 0


def test_a_light_leg_under_rk4_does_not_diverge():
    with pytest.warns(RuntimeWarning, match="under the RK4 integrator"):
        env, _ = leg_env(extra='<option integrator="RK4"/>', servos=sim.ServoCfg(stiffness=50, damping=50))
    env.step(np.ones((2, 2), np.float32))
    assert np.abs(idle(env, 2).state.joint_vel).max() < 5 and not env.tracking.non_finite_count


def test_a_props_adhesion_is_left_alone_and_a_pid_actuator_is_named():
    env, _ = leg_env(SERVOS + '<adhesion body="ball" ctrlrange="0 1"/>')
    assert idle(env).driven_joint_names == ("hip", "knee")
    if hasattr(mujoco.mjtGain, "mjGAIN_PID"):
        with pytest.raises(ValueError, match="<pid> actuator"):
            leg_env('<pid joint="hip" kp="10" input="pos"/>')


@pytest.mark.skipif(not hasattr(mujoco.MjModel, "flex_ipc"), reason="this MuJoCo has no such flex")
def test_a_flex_with_ipc(humanoid):
    cloth = mujoco.MjSpec.from_string("""<mujoco><option integrator="discrete" solver="CG"/><worldbody>
      <flexcomp name="cloth" type="grid" count="3 3 1" spacing=".1 .1 .1" dim="2" pos="2 0 1">
        <contact ipc="true"/><edge equality="true"/></flexcomp>
      <geom type="plane" size="0 0 1"/>
      <body name="base" pos="0 0 1"><freejoint/><geom size=".1"/><body><joint name="j"/><geom size=".1"/></body></body>
    </worldbody><actuator><position joint="j"/></actuator></mujoco>""")
    robot = Robot(cloth.compile())
    pos, quat = robot.poses(np.tile([0, 0, 1], (2, 1)), np.tile([1, 0, 0, 0], (2, 1)), np.zeros((2, 1)))
    still = np.zeros((2, 1), np.float32)
    clip = native.motion.Clip(50, robot.joint_names, robot.body_names, still, still, pos, quat, 0 * pos, 0 * pos)
    env = sim.TrackingEnv(cloth, clip, 2)
    env.reset()
    assert idle(env).batch.persistent and not env.tracking.non_finite_count


def test_a_missing_body_names_the_flag_that_helps(spec, data, tmp_path, capsys):
    spec.body("left_knee_link").name = "left_shin"
    mujoco.mj_saveModel(spec.compile(), str(tmp_path / "robot.mjb"))
    files = "--model", tmp_path / "robot.mjb", "--motion", data / "B_Fence1.npz", "--policy", data / "B_Fence1.onnx"
    arguments = ["run", *map(str, files), "--envs", "1", "--steps", "50"]
    assert cli.main(arguments) == 2
    assert "'left_knee_link', which the model lacks. Choose the bodies with --bodies" in capsys.readouterr().err
    assert cli.main([*arguments, "--bodies", "pelvis,torso_link,left_shin"]) == 0


def test_an_integer_mask_gets_a_warning(humanoid):
    manager = sim.TrackingEnv(*humanoid, 64).action_manager
    with pytest.warns(RuntimeWarning, match="For a mask, use the dtype bool"):
        manager.reset((np.arange(64) == 40).astype(int))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        manager.reset([0, 1])


def test_a_checkpoint_that_has_lost_a_model_field_is_refused(humanoid):
    env = sim.TrackingEnv(
        *humanoid, 2, randomization=sim.RandomizationCfg(mass_scale=(0.8, 1.2), friction_scale=(1, 2))
    )
    env.reset()
    saved = env.state_dict()
    fields = [key for key in saved if key.startswith("model/")]
    assert len(fields) > 2
    for lost in fields:
        with pytest.raises(ValueError, match=f"lost the key '{lost}'"):
            env.load_state_dict({key: value for key, value in saved.items() if key != lost})
