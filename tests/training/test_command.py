"""What `motrix-native train` writes, and what it never does."""

import json
import shutil
import sys
from pathlib import Path

import onnx
import rsl_rl
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from motrix_env_core.native import cli
from motrix_env_core.native.hosts import training as runner_module
from tests.process import ROOT, run

from .command import LOOPBACK, MODULE, contents, stored, train, training, two_ranks


def test_it_logs_the_tracking_errors_exports_and_tunes_the_physics(trained, capsys):
    events = EventAccumulator(str(trained)).Reload()
    errors = events.Scalars("Error/body_position_m")
    assert [event.step for event in errors] == [0, 1, 2, 3] and all(0.01 < event.value < 1 for event in errors)
    assert b"islands off" in stored(trained)["shards"][0]["env"]["settings"].numpy().tobytes()
    capsys.readouterr()
    assert cli.main(["evaluate", "--policy", str(trained / "policy.onnx"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["clips"][0]["share_reached"] > 0


def test_by_default_it_trains_with_pushes_and_randomised_friction_masses_and_joints(trained):
    env = stored(trained)["shards"][0]["env"]
    kinds = json.loads(env["settings"].numpy().tobytes())["randomization"]
    assert sorted(kinds) == ["com_offset", "encoder_bias", "friction", "pushes"]
    assert len(env["model/geom_friction"][:, 0, 0].unique()) == 8 and 0 < env["encoder_bias"].abs().max() <= 0.01
    assert (env["model/body_ipos"].std(dim=0) > 1e-9).sum() == 3  # the torso's
    assert json.loads(stored(trained)["settings"])["start_noise"]["soft_limit"] == 0.9


def test_the_policy_is_exported_with_each_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(runner_module, "_SAVE_INTERVAL", 2)
    log, seen = rsl_rl.utils.logger.Logger.log, []

    def look(logger, **figures):
        seen.append((tmp_path / "policy.onnx").read_bytes() if (tmp_path / "checkpoint.pt").exists() else None)
        log(logger, **figures)

    monkeypatch.setattr(rsl_rl.utils.logger.Logger, "log", look)
    assert train(tmp_path, 4, "--envs=8") == 0
    assert seen[0] is None and seen[1] == seen[2] != seen[3] == (tmp_path / "policy.onnx").read_bytes()


def test_an_export_that_fails_does_so_before_the_training(tmp_path, monkeypatch, capsys):
    def refuse(*arguments, **keywords):
        raise ImportError("no exporter")

    monkeypatch.setattr(torch.onnx, "export", refuse)
    assert train(tmp_path, 1, "--envs=8") == 2 and "Learning iteration" not in capsys.readouterr().out


def test_no_file_of_another_run_is_overwritten(trained, tmp_path, capsys):
    for name, content in (("policy.onnx", b"finished"), ("checkpoint.pt", b"old"), ("config.yaml", b"envs: 8  # mine")):
        folder = tmp_path / name
        folder.mkdir()
        (folder / name).write_bytes(content)
        for options in ((), ("--resume", trained / "checkpoint.pt"), ("--init", trained / "checkpoint.pt")):
            assert train(folder, 1, "--envs=8", *options) == 2
            assert f"{name} would be overwritten" in capsys.readouterr().err
        assert contents(folder) == {name: content}


def test_two_runs_cannot_share_a_folder(tmp_path, capsys):
    with training(tmp_path):
        assert train(tmp_path, 1, "--envs=8") == 2
        assert "another run is training" in capsys.readouterr().err


def test_no_diff_and_no_path_is_written_and_git_is_not_needed(tmp_path):
    """rsl-rl lies in a repository with an edit, as it does when the virtual environment is in one."""
    repository, logs = tmp_path / "private", tmp_path / "logs"
    shutil.copytree(Path(rsl_rl.__file__).parent, repository / "rsl_rl")
    (repository / "notes").write_text("old")
    for arguments in (["init"], ["add", "notes"], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "a"]):
        run("git", *arguments, cwd=repository)
    (repository / "notes").write_text("SECRET")
    command = sys.executable, *MODULE, "train", "--envs=8", "--iterations=1"
    run(*command, f"--log-dir={logs}", cwd=ROOT, PYTHONPATH=repository)
    files = contents(logs)
    assert {name.partition(".")[0] for name in files} == {"checkpoint", "config", "events", "policy"}
    for words in ("SECRET", str(tmp_path), str(ROOT), "site-packages"):
        assert not [name for name, content in files.items() if words.encode() in content]
    graph = onnx.load(logs / "policy.onnx").graph
    assert graph.node and not any(node.metadata_props or node.doc_string for node in graph.node)
    run(*command, f"--log-dir={tmp_path / 'without git'}", cwd=ROOT, PATH=tmp_path)


def test_two_ranks_share_the_envs_and_the_sampler(tmp_path, capsys):
    command = sys.executable, *two_ranks(), *MODULE, "train", "--envs=9", "--iterations=2", f"--log-dir={tmp_path}"
    for options in ((), ("--resume",)):
        run(*command, *options, cwd=ROOT, **LOOPBACK)
    envs = [shard["env"] for shard in stored(tmp_path)["shards"]]
    assert [env["tracking/counters"][:, 3].tolist() for env in envs] == [[0, 1, 2, 3], [4, 5, 6, 7, 8]]
    assert torch.equal(*[env["tracking/failure_history"] for env in envs]) and envs[0]["tracking/failure_history"].any()
    assert stored(tmp_path)["iter"] == 3 and (tmp_path / "policy.onnx").exists()
    assert train(tmp_path, 1, "--resume") == 2 and "this differs: the number of ranks" in capsys.readouterr().err
