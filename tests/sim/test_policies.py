"""All that a policy's file declares is applied, or refused by name."""

import copy
import dataclasses
import json

import mujoco
import numpy as np
import onnx
import pytest

import motrix_env_core.native as native
from motrix_env_core.native import sim, tracking
from motrix_env_core.native._model.robot import Robot
from motrix_env_core.native.tracking import ObservationCfg as Obs
from tests import g1

from .leg import BODIES, leg_env

pytestmark = pytest.mark.filterwarnings("ignore::motrix_env_core.native.motion.ClipWarning")
OPEN = "-inf;inf"


@pytest.fixture(scope="module")
def fence(data):
    return {entry.key: entry.value for entry in onnx.load(data / "B_Fence1.onnx").metadata_props}


def seen(policy, model, clip, steps=3):
    env = policy.make_env(model, clip, 1)
    actions = np.random.default_rng(0).normal(size=(steps, *env.action_space.shape)).astype(np.float32)
    return np.vstack([env.reset()[0], *(env.step(action)[0] for action in actions)])


def test_scales_clips_and_histories_of_an_export(described, fence, data, g1_model):
    def with_keys(**keys):
        return seen(described({**fence, **keys}), g1_model, data / "B_Fence1.npz")

    plain = with_keys()
    expected = plain.copy()
    expected[:, 70:73] *= 0.25
    expected[:, 102:131] *= 0.05
    np.testing.assert_array_equal(with_keys(observation_terms_scale="1,1,1,1,0.25,1,0.05,1"), expected)
    expected = plain.copy()
    expected[:, 70:73] = np.clip(plain[:, 70:73], -0.1, 0.2) * np.float32([1, 2, 3])
    shaped = with_keys(
        observation_terms_scale="1,1,1,1,1.000;2.000;3.000,1,1,1",
        observation_terms_clip=",".join([OPEN] * 4 + ["-0.100;0.200"] + [OPEN] * 3),
        observation_terms_flatten_history_dim=",".join(["1.000"] * 8),
        observation_terms_history_length=",".join(["0.000"] * 8),
    )
    np.testing.assert_array_equal(shaped, expected)
    expected = np.hstack([plain[:, :131], plain[[0, 0, 1, 2], 131:], plain[:, 131:]])
    np.testing.assert_array_equal(with_keys(observation_terms_history_length="0,0,0,0,0,0,0,2.000"), expected)
    np.testing.assert_array_equal(with_keys(observation_history_lengths="1,1,1,1,1,1,1,2")[:, 70:], expected[:, 70:])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"observation_terms_delay": "1,1,1,1,1,1,1,1"}, "declares observation_terms_delay"),
        ({"observation_terms_scale": "1,1"}, "each of 8 observations"),
        ({"observation_terms_scale": "1,1,1,1,1,1,1,x"}, "observation_terms_scale: expected numbers"),
        ({"observation_terms_scale": "1;2,1,1,1,1,1,1,1"}, "motion_joint.scale"),
        ({"observation_terms_clip": "1,1,1,1,1,1,1,1"}, "low;high"),
        ({"observation_history_lengths": "1,1,1,1,1,1,1,inf"}, "a count for actions"),
        (
            {"observation_history_lengths": "1,1,1,1,1,1,1,2", "observation_terms_flatten_history_dim": "0," * 7 + "0"},
            "flatten_history_dim is off for actions",
        ),
        ({"observation_names": "command,height_scan"}, "observes 'height_scan'"),
        ({"joint_damping": "1,2"}, "joint_damping: expected shape"),
        ({"motrix_native": '{"format_version": 2}'}, "format 2, and this release reads 1"),
        ({"motrix_native": "[]"}, "damaged"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(described, fence, data, g1_model, keys, words):
    with pytest.raises(ValueError, match=words):
        described({**fence, **keys}).make_env(g1_model, data / "B_Fence1.npz", 1)


def test_a_walking_policy_is_refused(described):
    with pytest.raises(ValueError, match="follows the command 'twist'"):
        described({"command_names": "twist"})


def test_an_exports_gains_replace_other_ones_and_keep_the_models_digits(data, g1_model):
    policy, spec = sim.load_policy(data / "B_Fence1.onnx"), mujoco.MjSpec.from_file(str(g1.MODEL))
    spec.actuators[3].set_to_position(kp=500, kv=1)
    played = policy.make_env(spec, data / "B_Fence1.npz", 1).model
    assert played.actuator_biasprm[3, 1:3].tolist() == [-99.098, -6.309] and played.actuator_gainprm[3, 0] == 99.098
    np.testing.assert_array_equal(played.actuator_biasprm[4:], g1_model.actuator_biasprm[4:])
    mine = policy.make_env(spec, data / "B_Fence1.npz", 1, servos=sim.ServoCfg(stiffness=3)).model
    assert set(mine.actuator_gainprm[:, 0]) == {3}


@pytest.mark.parametrize(("stiffness", "damping"), [("1.000", "-0.000"), ("2.558", "2.558")])
def test_mjlabs_raw_actuator_parameters_are_not_taken_for_gains(described, fence, data, g1_model, stiffness, damping):
    policy = described({**fence, "joint_stiffness": stiffness, "joint_damping": damping})
    with pytest.warns(UserWarning, match="no true gains"):
        played = policy.make_env(g1_model, data / "B_Fence1.npz", 1).model
    np.testing.assert_array_equal(played.actuator_biasprm, g1_model.actuator_biasprm)


def test_damping_in_the_joints_is_not_doubled(data, g1_model):
    policy, model = sim.load_policy(data / "B_Fence1.onnx"), copy.copy(g1_model)
    model.dof_damping[6:], model.actuator_biasprm[:, 2] = -model.actuator_biasprm[:, 2], 0
    assert not policy.make_env(model, data / "B_Fence1.npz", 1).model.actuator_biasprm[:, 2].any()
    model.dof_damping[6:] /= 2
    with pytest.warns(UserWarning, match="outside its servo"):
        policy.make_env(model, data / "B_Fence1.npz", 1)


def test_a_user_completes_the_gains_of_a_motor(data):
    policy = sim.load_policy(data / "B_Fence1.onnx", joint_damping=None)
    files = data.parent / "field/unitree_g1_motors.xml", data / "B_Fence1.npz"
    model = policy.make_env(*files, 1, servos=sim.ServoCfg(damping=0.5)).model
    assert model.actuator_biasprm[3, 1:3].tolist() == [-99.098, -0.5]


@pytest.mark.parametrize("scale", ["0.500,0.500", "0.5"])
def test_a_passive_joint_is_observed_and_not_driven(described, scale):
    policy = described(
        {
            "joint_names": "hip,knee,spring",
            "default_joint_pos": "0.000,0.000,0.250",
            "joint_stiffness": "3.000,4.000",
            "joint_damping": "0.100,0.200",
            "action_scale": scale,
            "observation_names": "joint_pos,actions",
            "anchor_body_name": "base",
            "body_names": ",".join(BODIES),
        }
    )
    source, spec = leg_env()
    env = policy.make_env(spec, source.clip, 1)
    np.testing.assert_allclose(env.reset()[0], [[0.1, 0.2, 0.05, 0, 0]], atol=1e-6)
    assert env.driven_joint_names == ("hip", "knee") and env.model.actuator_gainprm[:2, 0].tolist() == [3, 4]
    with pytest.warns(UserWarning, match="where on the base"):
        dataclasses.replace(policy, observations=["base_lin_vel"]).make_env(spec, source.clip, 1)


def test_base_velocity_is_felt_where_the_trainer_felt_it(described, fence, data, g1_model):
    def felt(metadata, model):
        env = described({**metadata, "observation_names": "base_lin_vel"}).make_env(model, data / "B_Fence1.npz", 1)
        env.reset()
        obs = env.step(np.ones((1, 29), np.float32))[0][0]
        state = env.batch.get_data(0)
        mujoco.mj_forward(env.model, state)
        return obs, env.model, state

    obs, _, state = felt(fence, g1_model)
    np.testing.assert_allclose(obs, state.sensor("pelvis_local_linvel").data, atol=1e-5)
    bare = mujoco.MjSpec.from_file(str(g1.MODEL))
    bare.delete(bare.sensor("pelvis_local_linvel"))
    np.testing.assert_allclose(felt(fence, bare)[0], obs, atol=1e-6)

    order = Robot(g1_model).breadth_first_joints()
    isaac = {key: ",".join(np.array(text.split(","))[order]) for key, text in fence.items() if text.count(",") == 28}
    obs, model, state = felt({**fence, **isaac}, g1_model)
    centre = np.zeros(6)
    mujoco.mj_objectVelocity(model, state, mujoco.mjtObj.mjOBJ_BODY, 1, centre, 0)
    np.testing.assert_allclose(obs, centre[3:] @ state.xmat[1].reshape(3, 3), atol=1e-5)


def test_playback_says_what_it_replaces_in_a_config(data, g1_model, recwarn):
    policy, clip = sim.load_policy(data / "B_Fence1.onnx"), data.parent / "field/dance_102.npz"
    policy.make_env(g1_model, clip, 1, cfg=tracking.TrackingCfg(terminations={}, rotation_6d="columns"))
    assert not recwarn
    with pytest.warns(UserWarning, match="replaces the config's policy_observations, start, episode_length_s$"):
        cfg = tracking.TrackingCfg(start="uniform", episode_length_s=3, policy_observations=("dof_pos",))
        policy.make_env(g1_model, clip, 1, cfg=cfg)


def height(state, frames):
    return state.body_pos[:, 0, 2:]


UNUSUAL = {
    "cfg": tracking.TrackingCfg(
        joint_names=(".*knee.*", ".*hip.*"),
        anchor_body_name="pelvis",
        imu_pos=(0.1, 0, -0.2),
        imu_quat=(0, 1, 0, 0),
        policy_observations=(
            Obs("command", scale=1 / 3),
            Obs("body_ori", history=2),
            Obs("base_lin_vel", scale=np.array([1, 2, 3]) / 7, clip=(-0.01, np.inf)),
            Obs("height", function=height, size=1, history=3),
            "joint_pos",
            "actions",
        ),
    ),
    "action": native.JointPositionActionCfg(
        actuator_names=(".*hip.*", ".*elbow.*"),
        action_scale={".*hip.*": 1 / 3, ".*elbow.*": 0.7},
        action_delay_steps=(2, 2),
        raw_clip=1.5,
        target_clip={".*elbow.*": (-0.5, np.inf)},
        reset_fill="first_action",
    ),
    "servos": sim.ServoCfg(stiffness={".*(hip|wrist).*": 77.7}, damping=1.1, effort_limit={".*(hip|knee).*": 9}),
    "default_pose": {".*(shoulder_pitch|elbow).*": 0.123456789},
    "sim_dt": 0.004,
}
CLEAN = [
    dataclasses.replace(each, noise=0) if isinstance(each, Obs) else each
    for each in tracking.TrackingCfg().policy_observations
]


@pytest.mark.filterwarnings("ignore:playback replaces")
@pytest.mark.parametrize(
    "options", [{"cfg": tracking.TrackingCfg(policy_observations=(*CLEAN, "base_lin_vel"))}, UNUSUAL]
)
def test_playback_shows_the_bits_of_training(described, data, g1_model, options):
    cfg = dataclasses.replace(options["cfg"], start="zero", reset_noise=None, terminations={})
    training = sim.TrackingEnv(g1_model, data / "dance_isaac.npz", 1, **{**options, "cfg": cfg})
    playback = described(training.policy_metadata()).make_env(g1_model, training.clip, 1, cfg=cfg)
    np.testing.assert_array_equal(playback.reset()[0], training.reset()[0])
    for actions in np.random.default_rng(0).normal(size=(20, *training.action_space.shape)).astype(np.float32):
        np.testing.assert_array_equal(playback.step(actions)[0], training.step(actions)[0])
    np.testing.assert_array_equal(playback.batch.state, training.batch.state)


def test_our_metadata_is_mjlabs_where_it_has_a_key(fence, data, g1_model):
    ours = sim.TrackingEnv(g1_model, data / "dance_isaac.npz", 1, cfg=tracking.beyondmimic_cfg()).policy_metadata()
    for key in fence.keys() - {"run_path"}:
        if key.endswith(("name", "names")):
            assert ours[key] == fence[key]
        else:
            np.testing.assert_allclose(*(np.array(each[key].split(","), float) for each in (ours, fence)), atol=5.1e-4)
    assert json.loads(ours["motrix_native"])["format_version"] == 1


def test_a_limp_joint_can_be_exported(described, humanoid):
    training = sim.TrackingEnv(*humanoid, 1, servos=sim.ServoCfg(stiffness={".*wrist.*": 0}))
    played = described(training.policy_metadata()).make_env(*humanoid, 1).model
    np.testing.assert_array_equal(played.actuator_gainprm, training.model.actuator_gainprm)


def test_a_network_in_half_precision(tmp_path):
    obs, actions = (onnx.helper.make_tensor_value_info(name, 10, [1, 2]) for name in ("obs", "actions"))
    time = onnx.helper.make_tensor_value_info("time_step", onnx.TensorProto.INT64, [1, 1])
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Identity", ["obs"], ["actions"])], "g", [obs, time], [actions]
    )
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 18)])
    onnx.save(model, tmp_path / "half.onnx")
    fields = "joint_names", "default_joint_pos", "action_scale", "observations", "anchor_body_name", "body_names"
    acted = sim.load_policy(tmp_path / "half.onnx", **dict.fromkeys(fields, ())).act(np.eye(2), np.arange(2))
    assert acted.dtype == np.float32 and acted.tolist() == [[1, 0], [0, 1]]


@pytest.fixture(scope="module")
def exported(humanoid):
    return sim.TrackingEnv(*humanoid, 1).policy_metadata()


@pytest.mark.parametrize(
    ("key", "edit", "words"),
    [
        ("anchor_body_name", lambda text: f"pelvis,{text}", "expected one body"),
        ("joint_names", lambda text: text.replace("right_knee", "left_knee"), "'left_knee_joint' twice"),
        ("body_names", lambda text: f"{text},pelvis", "'pelvis' twice"),
        ("motrix_native", lambda text: '{"delay": [3, 3],' + text[1:], "delay is given twice"),
        ("motrix_native", lambda text: '{"action_filter": 0.5,' + text[1:], "has no action_filter"),
    ],
)
def test_metadata_that_would_be_misread_is_refused(described, exported, key, edit, words):
    with pytest.raises(ValueError, match=f"policy.onnx: .*{words}"):
        described({**exported, key: edit(exported[key])})


def test_another_trainers_metadata_that_would_be_misread(described, exported):
    theirs = {key: text for key, text in exported.items() if key != "motrix_native"}
    with pytest.raises(ValueError, match=r"joint_stiffness has 30 numbers for 29 joints.*decimal comma"):
        described({**theirs, "joint_stiffness": "40,2" + ",30" * 28, "action_scale": "0.5"})
    histories = ",".join("3" * len(theirs["observation_names"].split(",")))
    with pytest.raises(ValueError, match="observation_history_lengths differ"):
        described({**theirs, "observation_history_lengths": histories})
    with pytest.warns(UserWarning, match="declares action_offset, clip_actions, which playback does not apply"):
        described({**theirs, "clip_actions": "1.0", "action_offset": "0.1", "run_path": "local"})


def test_a_key_with_two_values_is_refused(described, exported, tmp_path):
    scales = described(exported).action_scale
    model = onnx.load(tmp_path / "policy.onnx")
    model.metadata_props.add(key="action_scale", value=exported["action_scale"])
    onnx.save(model, tmp_path / "alike.onnx")
    assert sim.load_policy(tmp_path / "alike.onnx").action_scale == scales
    model.metadata_props.add(key="action_scale", value="9")
    onnx.save(model, tmp_path / "unlike.onnx")
    with pytest.raises(ValueError, match=r"unlike\.onnx: .*action_scale twice"):
        sim.load_policy(tmp_path / "unlike.onnx")


def test_metadata_that_is_not_text_is_refused(described, exported, tmp_path):
    described({**exported, "run_path": "QQQQ"})
    (tmp_path / "bytes.onnx").write_bytes((tmp_path / "policy.onnx").read_bytes().replace(b"QQQQ", b"Q\xffQQ"))
    with pytest.raises(ValueError, match=r"bytes\.onnx: not a readable ONNX model"):
        sim.load_policy(tmp_path / "bytes.onnx")
