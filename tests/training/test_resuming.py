"""`--resume` and `--init`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from motrix_env_core.native import motion, sim
from motrix_env_core.native.sim._humanoid import humanoid_spec

from .command import contents, stored, train

RELEASED = Path(__file__).with_name("format_1")
"""Release 0.3 wrote the checkpoint there, in 2 iterations with the arguments below. Never write it again."""
ARGUMENTS_OF_RELEASED = "--model", RELEASED / "hopper.xml", "--motion", RELEASED / "hop.csv", "--fps=50", "--envs=4"
ARGUMENTS_OF_RELEASED += "--delay", 0, 1, "--stiffness=30"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The built-in humanoid and its clip, one with doubled masses, and another clip of the same length."""
    folder, spec = tmp_path_factory.mktemp("files"), humanoid_spec()
    (folder / "same.xml").write_text(spec.to_xml())
    clip = sim.humanoid_clip(spec.compile(), fps=50)
    motion.save_clip(folder / "same.npz", clip, "mjlab")
    motion.save_clip(folder / "other.npz", sim.humanoid_clip(spec.compile(), fps=50, seconds=3), "mjlab")
    for geom in spec.geoms:
        geom.density *= 2
    spec.compile()
    (folder / "heavy.xml").write_text(spec.to_xml())
    return folder


def test_resume_alone_takes_the_runs_settings(tmp_path):
    (tmp_path / "mine.yaml").write_text("ppo: {actor_hidden_dims: [16], gamma: 0.9}\nrewards: {action_rate_l2: -1}")
    options = "--envs=5", "--delay", 0, 2, "--stiffness=80", "--seed=3", "--config", tmp_path / "mine.yaml"
    assert train(tmp_path / "whole", 3, *options) == train(tmp_path / "cut", 1, *options) == 0
    assert train(tmp_path / "cut", 1, "--resume") == train(tmp_path / "cut", 1, *options, "--resume") == 0
    for key in ("iter", "actor_state_dict", "shards"):
        torch.testing.assert_close(stored(tmp_path / "cut")[key], stored(tmp_path / "whole")[key], rtol=0, atol=0)


def test_a_run_that_differs_is_refused_with_the_flag_and_the_way_to_fine_tune(trained, files, capsys):
    before = contents(trained)
    (files / "other.yaml").write_text("ppo: {gamma: 0.5}")
    for options, name in (
        (["--envs=9"], "--envs"),
        (["--delay", 0, 2], "--delay"),
        (["--no-tune-physics"], "--tune-physics"),
        (["--damping=3"], "--damping"),
        (["--config", files / "other.yaml"], "ppo.gamma in --config"),
        (["--motion", files / "other.npz"], "--motion"),
        (["--model", files / "heavy.xml", "--motion", files / "same.npz"], "--model"),
    ):
        assert train(trained, 1, "--resume", *options) == 2
        assert f"this differs: {name}. To fine-tune with other settings, give --init" in capsys.readouterr().err
    assert contents(trained) == before


def test_a_damaged_checkpoint_is_refused_and_kept(trained, tmp_path, capsys):
    whole = (trained / "checkpoint.pt").read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (whole[:middle] + bytes(4096) + whole[middle + 4096 :], flipped, whole[:1000], b"", b"text"):
        (tmp_path / "checkpoint.pt").write_bytes(content)
        for options in (["--resume"], ["--init", tmp_path / "checkpoint.pt"]):
            assert train(tmp_path, 1, *options) == 2 and "a damaged one" in capsys.readouterr().err
        assert contents(tmp_path) == {"checkpoint.pt": content}
    assert train(tmp_path / "none", 1, "--resume") == 2 and "No such file" in capsys.readouterr().err
    torch.save(stored(trained) | {"format_version": 3}, tmp_path / "checkpoint.pt")
    assert train(tmp_path, 1, "--resume") == 2 and "format 3" in capsys.readouterr().err


def test_init_takes_the_learner_alone(trained, files, tmp_path):
    (tmp_path / "still.yaml").write_text("ppo: {learning_rate: 1e-12, schedule: fixed}")
    options = "--envs=5", "--delay", 1, 2, "--motion", files / "other.npz", "--config", tmp_path / "still.yaml"
    assert train(tmp_path / "tuned", 1, "--init", trained / "checkpoint.pt", *options) == 0
    tuned, source = stored(tmp_path / "tuned"), stored(trained)
    assert tuned["iter"] == 0 and len(tuned["shards"][0]["env"]["physics"]) == 5
    for network in ("actor_state_dict", "critic_state_dict"):
        torch.testing.assert_close(tuned[network]["mlp.2.weight"], source[network]["mlp.2.weight"], rtol=0, atol=1e-8)
    assert train(tmp_path / "tuned", 1, "--init", trained / "checkpoint.pt", *options, "--resume") == 0
    assert stored(tmp_path / "tuned")["iter"] == 1


def test_init_from_another_robot_is_refused(tmp_path, capsys):
    assert train(tmp_path / "logs", 1, "--envs=4", "--init", RELEASED / "checkpoint.pt") == 2
    assert "trained on other joints" in capsys.readouterr().err and not (tmp_path / "logs").exists()


def test_a_checkpoint_that_rsl_rl_saved_on_a_gpu_loads(trained, tmp_path, monkeypatch, capsys):
    """This machine has none, so we write the file as torch would there."""
    own = {key: value for key, value in stored(trained).items() if key not in ("format_version", "shards", "settings")}
    own["optimizer_state_dict"]["param_groups"][0].update(capturable=True, lr=torch.tensor(1e-3))
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(own, tmp_path / "model_3.pt")
    assert b"cuda:0" in (tmp_path / "model_3.pt").read_bytes()
    assert train(tmp_path / "logs", 1, "--envs=4", "--resume", tmp_path / "model_3.pt") == 0
    assert "holds the learner alone" in capsys.readouterr().err and stored(tmp_path / "logs")["iter"] == 4


@pytest.mark.parametrize("flags", [ARGUMENTS_OF_RELEASED, [*ARGUMENTS_OF_RELEASED[:5], "--stiffness=30"]])
def test_a_checkpoint_of_0_3_goes_on_with_that_releases_network_task_and_physics(flags, tmp_path, capsys):
    shutil.copy(RELEASED / "checkpoint.pt", tmp_path)
    before = stored(tmp_path)
    assert train(tmp_path, 1, *flags, "--resume", "--stiffness=31") == 2
    assert "this differs: --stiffness" in capsys.readouterr().err
    assert before["format_version"] == 1 and train(tmp_path, 1, *flags, "--resume") == 0
    after = stored(tmp_path)
    settings, (old, new) = json.loads(after["settings"]), (each["shards"][0]["env"] for each in (before, after))
    assert (settings["randomization"], settings["start_noise"]["soft_limit"], settings["delay"]) == (None, 1, [0, 1])
    assert (settings["ppo"]["actor_hidden_dims"], settings["ppo"]["desired_kl"], after["iter"]) == ([256, 128], 0.05, 2)
    old_options, new_options = (json.loads(env["settings"].numpy().tobytes())["tuned physics"] for env in (old, new))
    assert old_options == new_options != []  # which today's rules would not choose for so few iterations
    assert (new["tracking/counters"][:, 2] >= old["tracking/counters"][:, 2]).all()
    assert after["optimizer_state_dict"]["state"][0]["step"] == 1.5 * before["optimizer_state_dict"]["state"][0]["step"]
    assert train(tmp_path, 1, *ARGUMENTS_OF_RELEASED[:5], "--resume") == 0


@pytest.mark.parametrize("change", ["mirrored", "turned"])
def test_a_clip_with_the_same_magnitudes_is_another_clip(change, tmp_path, capsys):
    rows = np.loadtxt(RELEASED / "hop.csv", delimiter=",")
    if change == "mirrored":
        rows[:, 0] += 0.5
        np.savetxt(tmp_path / "first.csv", rows, delimiter=",")
        rows[:, 0] *= -1
    else:
        np.savetxt(tmp_path / "first.csv", rows, delimiter=",")
        rows[:, 3:7] = 0, 0, 0.6, 0.8
    np.savetxt(tmp_path / "second.csv", rows, delimiter=",")
    options = "--model", RELEASED / "hopper.xml", "--fps=50", "--envs=4", "--motion"
    assert train(tmp_path / "logs", 1, *options, tmp_path / "first.csv") == 0
    assert train(tmp_path / "logs", 1, "--resume", *options, tmp_path / "second.csv") == 2
    assert "this differs: --motion." in capsys.readouterr().err


def test_an_edited_config_is_not_passed_over(trained, tmp_path, capsys):
    config = shutil.copytree(trained, tmp_path / "logs") / "config.yaml"
    config.write_text(config.read_text().replace("gamma: 0.99", "gamma: 0.5"))
    before = contents(tmp_path / "logs")
    assert train(tmp_path / "logs", 1, "--resume") == 2 and "in ppo.gamma" in capsys.readouterr().err
    assert contents(tmp_path / "logs") == before


def test_going_on_elsewhere_does_not_write_through_a_link(trained, tmp_path, capsys):
    before = contents(trained)
    (tmp_path / "checkpoint.pt").symlink_to(trained / "checkpoint.pt")
    assert train(tmp_path, 1, "--resume", trained / "checkpoint.pt") == 2
    assert "would be overwritten" in capsys.readouterr().err and contents(trained) == before


def test_init_keeps_what_the_actions_mean_and_warns_of_a_change(tmp_path, capsys):
    hopper = *ARGUMENTS_OF_RELEASED[2:6], "--model"
    keyframe = '<keyframe><key name="home" qpos="0 0 1 1 0 0 0 0.2 -0.4"/></keyframe></mujoco>'
    (tmp_path / "posed.xml").write_text((RELEASED / "hopper.xml").read_text().replace("</mujoco>", keyframe))
    assert train(tmp_path / "a", 1, *hopper, tmp_path / "posed.xml", "--stiffness=70", "--ctrl-dt=0.04") == 0
    tuning = *hopper, RELEASED / "hopper.xml", "--init", tmp_path / "a/checkpoint.pt"
    assert train(tmp_path / "b", 1, *tuning) == 0 and "may do badly" not in capsys.readouterr().err
    settings = json.loads(stored(tmp_path / "b")["settings"])
    assert (settings["servos"]["stiffness"], settings["ctrl_dt"]) == (70, 0.04)
    assert list(settings["default_pose"].values()) == pytest.approx([0.2, -0.4])
    assert train(tmp_path / "c", 1, *tuning, "--stiffness=20") == 0
    assert "may do badly at first: --stiffness" in capsys.readouterr().err
    (tmp_path / "std.yaml").write_text("ppo: {init_std: 3}")
    assert train(tmp_path / "d", 1, *tuning, "--config", tmp_path / "std.yaml") == 2
    assert "would have no effect" in capsys.readouterr().err


def test_another_seed_is_refused_for_a_checkpoint_of_0_3(tmp_path, capsys):
    resume = *ARGUMENTS_OF_RELEASED, "--resume", RELEASED / "checkpoint.pt"
    assert train(tmp_path, 1, *resume, "--seed=7") == 2 and "this differs: --seed" in capsys.readouterr().err
    assert train(tmp_path, 1, *resume, "--seed=0") == 0


def test_weights_that_diverge_are_never_saved(tmp_path, capsys):
    (tmp_path / "wild.yaml").write_text(
        "ppo: {learning_rate: 1e6, schedule: fixed, num_learning_epochs: 1, num_mini_batches: 1}"
    )
    assert train(tmp_path / "logs", 1, "--envs=4", "--config", tmp_path / "wild.yaml") == 0
    assert train(tmp_path / "logs", 25, "--resume") == 2 and "has diverged" in capsys.readouterr().err
    for network in ("actor_state_dict", "critic_state_dict"):
        assert all(each.isfinite().all() for each in stored(tmp_path / "logs")[network].values())
