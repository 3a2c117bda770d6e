"""All that a deploy file of unitree_rl_lab declares is applied, or refused by name."""

import mujoco
import pytest
import yaml

from motrix_env_core.native import sim
from motrix_env_core.native._model.robot import Robot
from motrix_env_core.native.tracking import ObservationCfg as Obs
from tests import g1


@pytest.fixture
def deployed(data, g1_model, tmp_path):
    def load(edit):
        config = yaml.safe_load((data.parent / "field/dance_102.deploy.yaml").read_text())
        edit(config)
        (tmp_path / "deploy.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-16")
        return sim.load_policy(data.parent / "field/dance_102.onnx", deploy=tmp_path / "deploy.yaml", model=g1_model)

    return load


def test_a_deploy_files_orders_and_settings(deployed):
    def edit(config):
        config["observations"]["base_ang_vel"].update(scale=["2e-1"] * 3, clip=[-1, 1], history_length=5.0)
        config["actions"]["JointPositionAction"]["clip"] = [[-index, index] for index in range(29)]

    policy = deployed(edit)
    knee = policy.joint_names.index("left_knee_joint")
    assert (knee, policy.joint_stiffness[knee], policy.joint_damping[knee]) == (9, 99.1, 6.31)
    assert (policy.default_joint_pos[knee], policy.action_scale[knee]) == (0.672, 0.351)
    assert policy.target_clip["left_knee_joint"] == (-9, 9) and policy.ctrl_dt == 0.02
    assert policy.observations[2] == Obs("base_ang_vel", scale=(0.2,) * 3, clip=(-1, 1), history=5)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda c: c["observations"]["base_ang_vel"].update(clip=[None, 5]), "base_ang_vel.clip"),
        (lambda c: c["observations"]["base_ang_vel"].update(scale=["a"]), "base_ang_vel.scale"),
        (lambda c: c.pop("damping"), "lacks damping"),
        (lambda c: c["stiffness"].pop(), r"stiffness: expected shape \(29,\)"),
        (lambda c: c.update(joint_ids_map=[0, 0]), "joint_ids_map"),
        (lambda c: c.update(commands={"base_velocity": {"ranges": {}}}), "has commands"),
        (lambda c: c.update(observations=[1]), "observations: expected keys"),
        (lambda c: c["actions"].update(JointVelocityAction={"scale": 1}), "has JointVelocityAction"),
        (lambda c: c["actions"]["JointPositionAction"].update(offset=[0.0] * 29), "offset differs"),
        (lambda c: c["observations"].update(use_gym_history=True), "has use_gym_history"),
        (lambda c: c["observations"].update(joint_pos={"params": {}}), "has joint_pos"),
        (lambda c: c["observations"]["joint_pos_rel"].update(params={"asset_cfg": {"joint_ids": [1]}}), "asset_cfg"),
    ],
)
def test_what_a_deploy_file_asks_in_vain_is_refused_by_name(deployed, edit, words):
    with pytest.raises(ValueError, match=f"deploy.yaml: .*{words}"):
        deployed(edit)


def test_a_deploy_file_on_a_model_with_other_names_and_actuator_order(data, g1_model):
    files = {"path": data.parent / "field/dance_102.onnx", "deploy": data.parent / "field/dance_102.deploy.yaml"}
    spec = mujoco.MjSpec.from_file(str(g1.MODEL))
    spec.actuators[0].target, spec.actuators[20].target = spec.actuators[20].target, spec.actuators[0].target
    spec.actuators[0].inheritrange = spec.actuators[20].inheritrange = 0
    spec.body("left_knee_link").name = "left_shin"
    plain, other = (sim.load_policy(**files, model=model) for model in (g1_model, spec))
    assert (other.joint_names, other.anchor_body_name) == (plain.joint_names, "torso_link")


@pytest.fixture
def deploy_text(described, humanoid, tmp_path):
    """Loads a deploy file of the built-in humanoid, after an edit of its content and one of its text."""
    robot = Robot(humanoid[0])
    config = {
        "joint_ids_map": robot.breadth_first_joints().tolist(),
        "step_dt": 0.02,
        "stiffness": [40.2] + [30.5] * 28,
        "damping": [2.56] + [1.5] * 28,
        "default_joint_pos": [0.125] + [0.0] * 28,
        "actions": {"JointPositionAction": {"scale": [0.5] * 29, "offset": [0.125] + [0.0] * 28}},
        "observations": {name: {"params": {}} for name in ("motion_command", "base_ang_vel", "last_action")},
    }

    def load(replaced=(), sort_keys=False, metadata=(), description=(), **changes):
        text = yaml.dump(config | changes, sort_keys=sort_keys, default_flow_style=None)
        for old, new in dict(replaced).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "deploy.yaml").write_text(text)
        return described(dict(metadata), deploy=tmp_path / "deploy.yaml", model=humanoid[0], **dict(description))

    return load


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"sort_keys": True}, "sorted.*order of the observations is lost"),
        ({"replaced": {"40.2": "40,2"}}, "stiffness has 30 gains for 29 slots.*decimal comma"),
        ({"replaced": {"40.2": "40,2", "2.56": "2,56"}}, "30 gains for 29 slots.*decimal comma"),
        ({"replaced": {"40.2": "40,2"}, "stiffness": [40.2] + [0] * 28}, "30 gains and damping 29.*decimal comma"),
        ({"replaced": {"0.125": "0,125"}}, "default_joint_pos: expected 29 numbers, got 30.*decimal comma"),
        ({"replaced": {"40.2": "040"}}, "stiffness: YAML does not read 040 as a decimal"),
        ({"replaced": {"40.2": "40:2"}}, "stiffness: YAML does not read 40:2 as a decimal"),
        ({"replaced": {"2.56": "off"}}, "damping: expected numbers or names, got off"),
    ],
)
def test_a_deploy_file_that_would_be_misread_is_refused(deploy_text, fault, words):
    with pytest.raises(ValueError, match=f"deploy.yaml: .*{words}"):
        deploy_text(**fault)


@pytest.mark.parametrize(
    ("doubt", "words"),
    [
        ({"observations": {"base_ang_vel": {}, "last_action": {}, "motion_command": {}}}, "alphabetical order"),
        ({"joint_ids_map": [1, 0, *range(2, 29)]}, "neither Isaac's order"),
        ({"metadata": {"observation_names": "actions"}}, "describes itself"),
    ],
)
def test_a_doubtful_deploy_file_gets_a_warning(deploy_text, doubt, words):
    with pytest.warns(UserWarning, match=words):
        assert len(deploy_text(**doubt).observations) == 3


@pytest.mark.filterwarnings("error")
def test_sound_deploy_files_are_quiet(deploy_text):
    plain = deploy_text()
    assert [each.name for each in plain.observations] == ["motion_joint", "base_ang_vel", "actions"]
    spare_slots = deploy_text(stiffness=[40.2] + [30.5] * 28 + [0, 0], damping=[2.56] + [1.5] * 28 + [0, 0])
    assert (spare_slots.joint_stiffness, spare_slots.joint_damping) == (plain.joint_stiffness, plain.joint_damping)
    assert deploy_text(sort_keys=True, description={"observations": ["actions"]}).observations == ["actions"]
