"""Whole envs on the simulator: manager tasks, direct tasks, divergence and threads."""

import json
import os

import numpy as np
import pytest
from motrix_env_core.config.scene import SceneCfg
from motrix_env_core.manager import ManagerEnv
from motrix_env_core.sim import write as w

from motrix_env_core.native import cli, hosts
from motrix_env_core.native.hosts.motrixlab import comparison
from tests import g1
from tests.motrixlab.envs import TASKS, left_to_the_host, rest
from tests.motrixlab.simulator.direct import Fencing, Task, small_task
from tests.motrixlab.simulator.scenes import SIMULATORS, backend, scene_in, write, written
from tests.motrixlab.simulator.tasks import assert_alike, task_on
from tests.process import ROOT, python


def is_finite(state):
    return all(np.isfinite(each).all() for each in (state.reward, state.obs.policy, state.obs.value))


@pytest.mark.parametrize("task", TASKS)
def test_a_task_starts_the_same_and_goes_on_alike(task):
    """The built-in humanoid's light feet rattle on MuJoCo's softer contacts, so it falls more often there."""
    assert_alike(task, action_size=1, fall_factor=2)


def test_the_tasks_own_robots_fall_as_often():
    code = f"from {assert_alike.__module__} import *\nfor task in TASKS: assert_alike(task, 0.4, 1.1); print(task)"
    done = python(code, STAND_IN_FILES=g1.require().parent / "motrixlab", STAND_IN_RECORDED=1)
    assert done.stdout.split()[-4:] == list(TASKS)


def test_the_fencing_policy_finishes(simulator):
    gaps = Fencing(4, simulator).play(noise=0.01)
    assert np.abs(gaps[..., 2]).max() < 0.25
    assert np.linalg.norm(gaps - gaps[:, :, g1.ANCHOR, None], axis=-1).mean() < 0.05


def test_a_direct_task_steps_alike_until_something_touches(tmp_path):
    theirs, ours = (small_task(tmp_path, name) for name in SIMULATORS)
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (4, 4))
    start = ours.state.obs.policy.copy()
    for _ in range(10):
        expected, got = (env.step(actions).obs.policy[:, : env.num_dof_pos] for env in (theirs, ours))
    assert np.abs(got - start[:, : got.shape[1]]).max() > 0.15
    np.testing.assert_allclose(got, expected, atol=0.02)


def huge_velocity(env, actions):
    write(env.sim, {w.JointVelocityWrite(("a_wrist",)): 1e12}, np.array([2]))


def huge_acceleration(env, actions):
    write(env.sim, {w.BodyAngularVelocityWrite(("a_base",)): [3e8, 1e8, 2e8]}, np.array([2]))


def nan_position(env, actions):
    write(env.sim, {w.BodyPositionWrite(("ball",)): np.nan}, np.array([2]))


def nan_control(env, actions):
    actions[2, 2] = np.nan


@pytest.mark.parametrize("spoil", [huge_velocity, huge_acceleration, nan_position, nan_control])
def test_a_diverged_env_is_ended_and_counted_and_leaves_the_others_alone(tmp_path, spoil):
    calm, env = small_task(tmp_path), small_task(tmp_path)
    start, others = env.state.obs.policy[2].copy(), [0, 1, 3]
    for _ in range(3):
        rest(calm), rest(env)
    actions = np.zeros((4, 4))
    spoil(env, actions)
    env.data.execute()
    before = np.array(env.data["qpos"][2])
    with pytest.warns(RuntimeWarning, match="env 2 diverged"):
        state = env.step(actions)
    np.testing.assert_array_equal(env.scored[2], before)  # and not the pose to which MuJoCo resets it
    assert state.terminated.tolist() == state.metrics["sim_diverged"].tolist() == [False, False, True, False]
    assert state.reward.tolist() == [1, 1, 0, 1] and env.resets[1:] == [[2]] and env.sim.divergences == 1
    np.testing.assert_array_equal(state.obs.policy[2], start)
    np.testing.assert_array_equal(state.obs.policy[others], rest(calm).obs.policy[others])
    assert not rest(env).terminated.any() and env.sim.divergences == 1


def test_an_env_whose_contacts_do_not_fit_in_memory_is_ended(tmp_path):
    boxes = (
        '<replicate count="6" offset="1 0 0"><body><freejoint/><geom type="box" size=".1 .1 .1"/></body></replicate>'
    )
    text = f'<mujoco><size memory="40K"/><worldbody><geom type="plane" size="9 9 1"/>{boxes}</worldbody></mujoco>'
    env = Task(SceneCfg(file=written(tmp_path, "boxes.xml", text)), 1, "mujoco-batch")
    with pytest.warns(RuntimeWarning, match="out of memory"):
        assert rest(env).terminated.all()


def test_a_manager_task_survives_a_nan_action():
    env = task_on("mujoco-batch", "wbt", 8)
    actions = np.zeros((8, 29), np.float32)
    actions[5, 3] = np.nan
    with pytest.warns(RuntimeWarning, match="env 5 diverged"):
        state = env.step(actions)
    assert state.terminated[5] and state.episode_steps.tolist() == [1] * 5 + [0, 1, 1]
    assert is_finite(state) and is_finite(rest(env))


def test_the_threads_follow_the_affinity_and_do_not_change_the_bits():
    cores, results = os.sched_getaffinity(0), {}
    for allowed in (cores, {min(cores)}):
        os.sched_setaffinity(0, allowed)
        try:
            env = task_on("mujoco-batch", "wbt", 33)
            actions = np.random.default_rng(0).normal(0, 1, (40, 33, 29)).astype(np.float32)
            steps = [np.c_[state.obs.value, state.reward] for state in map(env.step, actions)]
            results[env.sim._world.batch.nthread] = steps
        finally:
            os.sched_setaffinity(0, cores)
    assert len(results) == min(len(cores), 2) and 1 in results
    np.testing.assert_array_equal(results[1], results[max(results)])


def test_the_line_names_the_solver_settings_that_are_not_used(tmp_path, capfd):
    sim = backend("mujoco-batch", scene_in(tmp_path), solver_iterations=3, solver_tolerance=1e-4)
    line = capfd.readouterr().err
    assert "its own solver settings (implicitfast, newton, up to 100 iterations, tolerance 1e-08" in line
    assert "in place of sim.solver_iterations=3 and sim.solver_tolerance=0.0001" in line
    assert sim._world.batch.model.opt.iterations == 100


def test_compare_shows_stock_terms_on_one_simulator_and_ours_on_the_other(capfd, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    command = ["compare", "motrixlab", "pendulum", "--import", "examples.motrixlab_task", "--sim", "mujoco-batch"]
    assert cli.main([*command, "--envs", "16", "--json"]) == 0
    output = capfd.readouterr()
    report = json.loads(output.out)
    assert output.err.count("mujoco-batch: MuJoCo") == 1 and "agrees" not in report
    stock, ours = (report["statistics"][side]["mean_reward"] for side in ("stock", "swapped"))
    assert report["first_observation_difference"] < 1e-5 and ours != stock == pytest.approx(ours, rel=0.05)
    assert cli.main([*command, "--envs", "16", "--steps", "5"]) == 0
    text = " ".join(capfd.readouterr().out.split())
    assert "Whole step" in text and "later numbers are not equal" in text


def test_stock_terms_give_our_numbers_on_it():
    from examples.motrixlab_task import pendulum

    def make_env():
        return ManagerEnv(pendulum(), 8, seed=1, backend="mujoco-batch")

    stock, ours = (comparison.build(make_env, swapped=swapped) for swapped in (False, True))
    assert hosts.report(stock) == {"ManagerEnv": "was built without motrix-native"} and not left_to_the_host(ours)
    for actions in np.random.default_rng(0).normal(0, 1, (30, 8, 1)).astype(np.float32):
        np.testing.assert_allclose(ours.step(actions).reward, stock.step(actions).reward, atol=1e-5)
