"""`motrix-native train`."""

import json
import signal
import socket
import subprocess
import sys

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from motrix_env_core.native import cli
from tests.process import ROOT, run

MODULE = "-m", "motrix_env_core.native.cli"


def train(folder, iterations, *options):
    return cli.main(["train", "--envs=8", f"--iterations={iterations}", f"--log-dir={folder}", *map(str, options)])


def stored(folder):
    return torch.load(folder / "checkpoint.pt", weights_only=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert train(folder, 4) == 0
    return folder


def test_it_logs_exports_and_tunes_the_physics(trained, capsys):
    events = EventAccumulator(str(trained)).Reload()
    assert [event.step for event in events.Scalars("Loss/value")] == [0, 1, 2, 3]
    assert b"islands off" in stored(trained)["shards"][0]["env"]["settings"].numpy().tobytes()
    capsys.readouterr()
    assert cli.main(["evaluate", "--policy", str(trained / "policy.onnx"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["clips"][0]["share_reached"] > 0


def test_a_resumed_run_is_the_uninterrupted_one(trained, tmp_path):
    assert train(tmp_path, 2) == train(tmp_path, 2, "--resume") == 0
    resumed, whole = stored(tmp_path), stored(trained)
    assert whole["shards"][0]["env"]["tracking/failure_history"].any()
    for key in ("iter", "actor_state_dict", "critic_state_dict", "shards"):
        torch.testing.assert_close(resumed[key], whole[key], rtol=0, atol=0)


def test_what_is_refused_changes_nothing(trained, tmp_path, capsys):
    before = (trained / "checkpoint.pt").read_bytes()
    (tmp_path / "cut.pt").write_bytes(before[:1000])
    for folder, options, words in (
        (trained, (), "would be overwritten"),
        (trained, ("--resume", "--envs=9"), "resume with the arguments of the run"),
        (trained, ("--resume", "--no-tune-physics"), "other tuned physics"),
        (tmp_path, ("--resume",), "No such file"),
        (tmp_path, ("--resume", tmp_path / "cut.pt"), "a damaged one"),
    ):
        assert train(folder, 1, *options) == 2
        assert words in capsys.readouterr().err
    assert (trained / "checkpoint.pt").read_bytes() == before


def test_ctrl_c_leaves_a_checkpoint_that_resumes(tmp_path):
    command = sys.executable, "-u", *MODULE, "train", "--envs=8", "--iterations=100000", f"--log-dir={tmp_path}"
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if "Learning iteration" in line)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 130 and "add --resume" in errors
    reached = stored(tmp_path)["iter"]
    assert train(tmp_path, 1, "--resume") == 0 and stored(tmp_path)["iter"] == reached + 1


def test_two_ranks_share_the_envs_and_the_sampler(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"
    command = sys.executable, *launch, *MODULE, "train", "--envs=9", "--iterations=2", f"--log-dir={tmp_path}"
    for options in ((), ("--resume",)):
        run(*command, *options, cwd=ROOT, GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo")
    envs = [shard["env"] for shard in stored(tmp_path)["shards"]]
    assert [env["tracking/counters"][:, 3].tolist() for env in envs] == [[0, 1, 2, 3], [4, 5, 6, 7, 8]]
    assert torch.equal(*[env["tracking/failure_history"] for env in envs]) and envs[0]["tracking/failure_history"].any()
    assert stored(tmp_path)["iter"] == 3 and (tmp_path / "policy.onnx").exists()
