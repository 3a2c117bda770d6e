"""The examples that need torch."""

import json
import socket
import sys

import numpy as np
import torch

from examples import sharded, train_ppo
from tests.process import ROOT, run


def test_ppo_trains_resumes_and_exports(data, tmp_path):
    field = data.parent / "field"
    files = "--model", field / "unitree_g1_motors.xml", "--motion", data / "B_Fence1.npz", data / "dance_isaac.npz"
    command = sys.executable, ROOT / "examples/train_ppo.py", *files, "--stiffness=40", "--damping=2", "--envs=8"
    first = run(*command, "--iterations=2", "--log-dir", tmp_path / "a").stdout
    assert "Episode_Reward/motion_body_pos" in first and "Episode_Termination/bad_body_z" in first
    run(*command, "--iterations=1", "--log-dir", tmp_path / "b", "--resume", tmp_path / "a/model_1.pt")
    assert [path.name for path in (tmp_path / "b").glob("*.pt")] == ["model_2.pt"]
    played = "run", *files, "--resample=50", "--policy", tmp_path / "b/policy.onnx", "--envs=3", "--steps=5", "--json"
    assert json.loads(run(sys.executable, "-m", "motrix_env_core.native.cli", *played).stdout)["non_finite"] == 0


def test_training_changes_the_policy():
    runner = train_ppo.train(envs=16, iterations=1)
    before = [parameter.clone() for parameter in runner.alg.actor.parameters()]
    runner.learn(2)
    for old, new in zip(before, runner.alg.actor.parameters(), strict=True):
        assert torch.isfinite(new).all() and not torch.equal(old, new)


def test_two_gloo_ranks_reproduce_one_process(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = (
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    )
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    run(
        sys.executable,
        *launch,
        ROOT / "examples/sharded.py",
        "--envs=15",
        "--out",
        tmp_path,
        GLOO_SOCKET_IFNAME=loopback,
    )
    whole = sharded.rollout(15, 150, 0, 1)
    assert whole[..., -1].sum() > 15
    np.testing.assert_array_equal(np.hstack([np.load(tmp_path / f"rank{rank}.npy") for rank in (0, 1)]), whole)
    # and the shared counts are what made it so
    assert not np.array_equal(sharded.rollout(7, 150, 0, 1), whole[:, :7])
