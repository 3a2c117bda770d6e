"""The examples that need torch."""

import socket
import sys

import numpy as np
import torch

from examples import sharded, train_ppo
from tests.process import ROOT, run


def test_ppo_trains_on_views_of_the_envs_buffers():
    runner = train_ppo.train(envs=16, iterations=1)
    before = [parameter.clone() for parameter in runner.alg.actor.parameters()]
    runner.learn(2)
    for old, new in zip(before, runner.alg.actor.parameters(), strict=True):
        assert torch.isfinite(new).all() and not torch.equal(old, new)
    assert runner.env.observations["policy"].data_ptr() == runner.env.env.tracking.policy_obs.ctypes.data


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
