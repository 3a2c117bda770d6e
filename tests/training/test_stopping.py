"""However a run is stopped, its last finished iteration is saved and exported."""

import os
import signal
import time

import numpy as np
import onnxruntime
import pytest
import torch
from rsl_rl.algorithms import PPO

from .command import stored, train, training, two_ranks

SLOW_AFTER_ONE_ITERATION = """
import sys, time
from rsl_rl.algorithms import PPO
from motrix_env_core.native import cli

update, updates = PPO.update, []
def slow_update(alg):
    updates.append(None)
    if len(updates) > 1:
        time.sleep(300)
    return update(alg)
PPO.update = slow_update
sys.exit(cli.main())
"""


def assert_exports_its_actor(folder):
    weights = stored(folder)["actor_state_dict"]
    values = ((torch.ones(1) - weights["obs_normalizer._mean"]) / (weights["obs_normalizer._std"] + 1e-2)).float()
    for layer in (0, 2, 4):
        values = torch.nn.functional.linear(values, weights[f"mlp.{layer}.weight"], weights[f"mlp.{layer}.bias"])
        values = torch.nn.functional.elu(values) if layer < 4 else values
    ones = np.ones(weights["obs_normalizer._mean"].shape, np.float32)
    (actions,) = onnxruntime.InferenceSession(folder / "policy.onnx").run(None, {"obs": ones})
    np.testing.assert_allclose(actions, values, rtol=1e-4, atol=1e-5)


@pytest.fixture
def slow(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_AFTER_ONE_ITERATION)
    return tmp_path / "slow.py"


@pytest.mark.parametrize("signals", [[signal.SIGINT] * 3, [signal.SIGTERM] * 2, [signal.SIGHUP]], ids=str)
def test_a_signal_does_not_wait_for_a_long_iteration(tmp_path, slow, signals):
    with training(tmp_path / "logs", slow) as process:
        for each in signals:
            process.send_signal(each)
            time.sleep(0.02)
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 130 and "add --resume" in errors and stored(tmp_path / "logs")["iter"] == 0
    assert_exports_its_actor(tmp_path / "logs")


def test_ctrl_c_under_torchrun_saves_before_the_launcher_kills(tmp_path, slow):
    with training(tmp_path / "logs", *two_ranks(), slow) as process:
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=120)
    assert len(stored(tmp_path / "logs")["shards"]) == 2
    assert_exports_its_actor(tmp_path / "logs")


def in_update(monkeypatch, number, event):
    """After the networks have changed."""
    update, count = PPO.update, iter(range(100))

    def interrupted(alg):
        result = update(alg)
        if next(count) == number:
            event()
        return result

    monkeypatch.setattr(PPO, "update", interrupted)


def test_ctrl_c_in_the_last_iteration_keeps_the_one_before_and_resumes_to_the_bit(trained, tmp_path, monkeypatch):
    in_update(monkeypatch, 3, lambda: signal.raise_signal(signal.SIGINT))
    assert train(tmp_path, 4, "--envs=8") == 130 and stored(tmp_path)["iter"] == 2
    assert_exports_its_actor(tmp_path)
    assert train(tmp_path, 1, "--resume") == 0
    for key in ("iter", "actor_state_dict", "critic_state_dict", "shards"):
        torch.testing.assert_close(stored(tmp_path)[key], stored(trained)[key], rtol=0, atol=0)
    assert stored(trained)["shards"][0]["env"]["tracking/failure_history"].any()


def test_an_error_keeps_the_last_iteration_too(tmp_path, monkeypatch):
    in_update(monkeypatch, 1, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(tmp_path, 4, "--envs=8")
    assert stored(tmp_path)["iter"] == 0
    assert_exports_its_actor(tmp_path)


def test_a_hangup_is_still_ignored_under_nohup(tmp_path, monkeypatch):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    in_update(monkeypatch, 0, lambda: signal.raise_signal(signal.SIGHUP))
    try:
        assert train(tmp_path, 2, "--envs=8") == 0
    finally:
        signal.signal(signal.SIGHUP, before)
