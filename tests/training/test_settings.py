"""`--config`."""

import json

import onnx
import pytest
import torch

from motrix_env_core.native import cli
from motrix_env_core.native._model.g1 import G1_EXTREMITIES
from tests.docs.pages import PAGES, examples

from .command import stored, train
from .test_resuming import RELEASED

HOPPER = "--model", RELEASED / "hopper.xml", "--motion", RELEASED / "hop.csv", "--fps=50"
FOR_THE_HOPPER = """
envs: 4
bodies: [trunk, shin]
anchor: shin
default_pose: {knee: -0.3}
rewards:
  motion_body_pos: 3
  motion_body_ori: {std: 2e-1}
  undesired_contacts: null
terminations: {bad_ref_ori: null}
observations:
  policy: [motion_joint, {name: dof_pos, history: 2}, actions]
randomization: {friction: null, mass_scale: [0.5, 2]}
ppo: {actor_hidden_dims: [7], learning_rate: 3e-4, schedule: fixed, num_steps_per_env: 6}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_another_robot_needs_no_python_and_the_written_settings_give_the_same_run(encoding, tmp_path, capsys):
    (tmp_path / "hopper.yaml").write_text(FOR_THE_HOPPER, encoding, newline="\r\n")
    assert train(tmp_path / "a", 2, *HOPPER, "--config", tmp_path / "hopper.yaml", "--seed=5", "--delay", 0, 1) == 0
    log, first = capsys.readouterr().out, stored(tmp_path / "a")
    assert "undesired_contacts" not in log and "bad_ref_ori" not in log and "Total steps: 48" in log
    assert first["actor_state_dict"]["mlp.0.weight"].shape == (7, 4 + 4 + 2)
    assert first["optimizer_state_dict"]["param_groups"][0]["lr"] == 3e-4
    assert "model/body_mass" in first["shards"][0]["env"] and "model/geom_friction" not in first["shards"][0]["env"]
    rewards = json.loads(first["settings"])["rewards"]
    assert (rewards["motion_body_pos"]["weight"], rewards["motion_body_ori"]["std"]) == (3, 0.2)
    metadata = {each.key: each.value for each in onnx.load(tmp_path / "a/policy.onnx").metadata_props}
    assert (metadata["body_names"], metadata["anchor_body_name"]) == ("trunk,shin", "shin")
    assert float(metadata["default_joint_pos"].split(",")[1]) == pytest.approx(-0.3)

    assert (tmp_path / "a/config.yaml").read_text().startswith("format_version: 1\n")
    assert train(tmp_path / "b", 2, *HOPPER, "--config", tmp_path / "a/config.yaml") == 0
    for key in ("actor_state_dict", "shards"):
        torch.testing.assert_close(stored(tmp_path / "b")[key], first[key], rtol=0, atol=0)
    assert cli.main(["evaluate", *map(str, HOPPER), "--policy", str(tmp_path / "a/policy.onnx")]) == 0


def test_the_manuals_example_trains(tmp_path):
    (text,) = examples(next(page for page in PAGES if page.name == "policies.md"), "yaml")
    (tmp_path / "example.yaml").write_text(text)
    assert train(tmp_path / "logs", 1, "--envs=4", "--config", tmp_path / "example.yaml") == 0
    ends = json.loads(stored(tmp_path / "logs")["settings"])["terminations"]["bad_body_z"]["body_names"]
    assert ends == list(G1_EXTREMITIES)  # though the example names them by patterns


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bodys: [pelvis]", "bodys: there is no such setting"),
        ("ppo: {learning_rat: 1}", "ppo.learning_rat: there is no such setting"),
        ("rewards: {alive: 1}", "rewards.alive: there is no such setting"),
        ("rewards: {motion_body_pos: {sigma: 1}}", "rewards.motion_body_pos.sigma: there is no such setting"),
        ("randomization: {mass: [1, 2]}", "randomization.mass: there is no such setting"),
        ("observations: {policy: [{name: dof_pos, nois: 1}]}", "nois: there is no such setting"),
        ("observations: {policy: [gyro]}", "gyro"),
        ("ppo: {gamma: 0,9}", "ppo.9"),
        ("ppo:\n  gamma: 0,9", "ppo.gamma: Input should be a valid number"),
        ("ppo: {gamma: 1.5}", "ppo.gamma"),
        ("ppo: {learning_rate: .nan}", "ppo.learning_rate"),
        ("ppo: {num_mini_batches: 10000}", "ppo.num_mini_batches"),
        ("seed: 1\nseed: 2", "seed is given twice"),
        ("bodies: [pelvis, tail]", "tail"),
        ("default_pose: {tail_joint: 1}", "tail_joint"),
        ("bodies: [torso_link]", "the robot's base, 'pelvis'"),
        ("observations: {policy: []}", "observations.policy"),
        ("servos: {stiffness: true}", "servos.stiffness: expected a number"),
        ("delay: [no, yes]", "delay: expected numbers"),
        ("randomization: {friction_scale: [0.5, 1]}", "null in a file"),
        ("format_version: 2", "it has format 2"),
        ("- 1", "expected keys with their settings"),
        ("a: [", "not readable YAML"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(text, message, tmp_path, capsys):
    (tmp_path / "bad.yaml").write_text(text)
    assert train(tmp_path / "logs", 1, "--envs=4", "--config", tmp_path / "bad.yaml") == 2
    assert message in capsys.readouterr().err and not (tmp_path / "logs").exists()
