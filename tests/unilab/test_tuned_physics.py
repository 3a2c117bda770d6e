"""MuJoCo's tuned options in UniLab."""

import copy
import os

import mujoco
import numpy as np
import pytest

from benchmarks import physics_options
from motrix_env_core.native import hosts
from motrix_env_core.native.hosts.unilab import _env
from tests.process import python

from .rollout import step, swapped_env
from .task import IS_NUMBA, WALKERS, make_env

TUNED = "tuned: islands off, midphase off"  # for our humanoid


def is_tuned(env):
    return bool(env._backend._model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_MIDPHASE)


def test_it_is_off_unless_asked_for(folder):
    env = swapped_env(folder, 4)
    assert not is_tuned(env) and "physics" not in hosts.report(env)


@pytest.mark.parametrize("task", ["g1_motion_tracking", *WALKERS])
def test_a_step_agrees_with_stock_and_the_line_says_what_changed(folder, task, capsys):
    stock = make_env(folder, 16, task=task)
    hosts.unilab.install(tune_physics=True)
    tuned = make_env(folder, 16, task=task)
    changes = "tuned: sparse Jacobian, islands off, midphase off" if task in WALKERS else TUNED
    assert hosts.report(tuned)["physics"] == changes
    actions = np.random.default_rng(0).normal(0, 0.5, (16, *stock.action_space.shape))
    for env in (stock, tuned):
        np.random.seed(0)
        step(env, actions)
    assert is_tuned(tuned) and not is_tuned(stock) and f"; physics {changes}" in capsys.readouterr().err
    np.testing.assert_allclose(tuned._backend._qvel_view, stock._backend._qvel_view, atol=1e-4)


@pytest.mark.parametrize("task", WALKERS)
def test_on_its_own_robots_only_the_last_bits_of_a_substep_change(folder, task):
    stock = copy.copy(make_env(folder, 1, task=task)._backend._model)
    hosts.unilab.install(tune_physics=True)
    env = make_env(folder, 1, task=task)
    assert is_tuned(env)
    sides = [(model, mujoco.MjData(model)) for model in (stock, env._backend._model)]
    for state in physics_options.visited_states(stock, 0.5):
        for model, data in sides:
            mujoco.mj_setState(model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
            mujoco.mj_step(model, data)
        np.testing.assert_allclose(sides[0][1].qvel, sides[1][1].qvel, rtol=0, atol=1e-9)


def test_a_model_with_few_iterations_is_not_tuned_and_the_report_says_why(folder, tmp_path):
    def with_few_iterations(cfg):
        spec = mujoco.MjSpec.from_file(cfg.env.scene.model_file)
        spec.option.iterations = 5
        cfg.env.scene.model_file = str(tmp_path / "few.xml")
        (tmp_path / "few.xml").write_text(spec.to_xml())

    hosts.unilab.install(tune_physics=True)
    env = make_env(folder, 1, edit=with_few_iterations)
    assert not is_tuned(env) and hosts.report(env)["physics"].startswith('not tuned: with iterations="5"')


def test_an_env_on_a_gpu_is_tuned_too(folder, monkeypatch):
    monkeypatch.setattr(_env, "is_on_cpu", lambda env: False)
    monkeypatch.setenv("MOTRIX_NATIVE_PHYSICS", "tuned")
    if IS_NUMBA:  # its envs have no device
        monkeypatch.setattr("unilab.envs.manager_based_rl_env.ManagerBasedRlEnv.device", "cuda", raising=False)
    env = swapped_env(folder, 4)
    report = hosts.report(env)
    assert is_tuned(env) and report["physics"] == TUNED and "runs in C" not in report.values()


def test_the_argument_overrides_the_variable_and_reaches_workers(folder, monkeypatch):
    monkeypatch.setenv("MOTRIX_NATIVE_PHYSICS", "tuned")
    hosts.unilab.install(tune_physics=False)
    assert not is_tuned(make_env(folder, 4))
    monkeypatch.delenv("MOTRIX_NATIVE_PHYSICS")
    hosts.unilab.install(tune_physics=True)
    inherited = {name: value for name, value in os.environ.items() if name.startswith("MOTRIX_NATIVE")}
    worker = python(
        f"from tests.unilab.rollout import *; step(make_env({str(folder)!r}, 4), [[0] * 29] * 4)", **inherited
    )
    assert TUNED in worker.stderr


def test_another_backend_says_that_it_is_not_tuned(folder):
    hosts.unilab.install(tune_physics=True)
    assert hosts.report(make_env(folder, 4, backend="motrix"))["physics"].startswith("not tuned")


def test_a_bad_value_swaps_nothing(monkeypatch):
    monkeypatch.setenv("MOTRIX_NATIVE_PHYSICS", "fast")
    with pytest.raises(ValueError, match="MOTRIX_NATIVE_PHYSICS: expected"):
        hosts.unilab.install()
    assert "MOTRIX_NATIVE_HOST" not in os.environ
