"""Each known term against the host's own, on states that a rollout does not reach."""

import numpy as np
import pytest

from motrix_env_core.native import hosts
from motrix_env_core.native._formulas import unilab_terms
from motrix_env_core.native.hosts.unilab import _bindings

from . import own_terms
from .rollout import left_to_the_host, step, swapped_env
from .task import IS_NUMBA, WALKERS

ENVS = 203
TASKS = ["g1_motion_tracking", *([] if IS_NUMBA else WALKERS)]


def state_arrays(env):
    arrays = [env.action_manager.action]
    if not IS_NUMBA:
        env.scene.read_plan.refresh()
        arrays.append(env.scene.read_plan._packet["qpos"]._base)
    if "motion" in env.command_manager.active_terms:
        motion = env.command_manager.get_term("motion")
        names = "body_pos_w", "body_lin_vel_w", "body_ang_vel_w", "body_quat_w"
        arrays += [getattr(motion, prefix + name) for name in names for prefix in ("", "robot_")]
        arrays += [motion.body_pos_relative_w, motion.body_quat_relative_w, motion.joint_pos, motion.joint_vel]
    return [np.asarray(array) for array in arrays]


def disturb(env, random):
    """By amounts from tiny to large, one for each env."""
    sizes = np.geomspace(1e-4, 3, ENVS)
    for array in state_arrays(env):
        array += (random.normal(size=array.shape).T * sizes).T
        if array.shape[2:] == (4,):
            array /= np.linalg.norm(array, axis=2, keepdims=True)


def outcome(call):
    try:
        return np.array(call().tolist())
    except ValueError as error:
        return str(error)


@pytest.mark.filterwarnings("ignore:invalid value", "ignore:overflow")
@pytest.mark.parametrize("spoiler", [None, np.nan, np.inf])
@pytest.mark.parametrize("task", TASKS)
def test_the_managers_give_what_their_own_loops_give(folder, isa, task, spoiler):
    edit = own_terms.short_episodes if task in WALKERS else own_terms.every_tracking_term
    env, random = swapped_env(folder, ENVS, task=task, edit=edit), np.random.default_rng(0)
    step(env, np.zeros((ENVS, *env.action_space.shape)))
    disturb(env, random)
    if spoiler is not None:
        for array in state_arrays(env):
            array.flat[random.integers(array.size, size=40)] = spoiler
    rewards, terminations = env.reward_manager, env.termination_manager
    stateful = [cfg.func for cfg in rewards._term_cfgs if hasattr(cfg.func, "_air_time")]
    results = []
    for compute in (lambda manager: manager.compute, lambda manager: type(manager).compute.__get__(manager)):
        for term in stateful:
            term._air_time[:] = term._air_time.new_tensor(np.arange(ENVS) % 30 * 0.02)[:, None]
        total, done = outcome(lambda: compute(rewards)(env.step_dt)), outcome(compute(terminations))  # noqa: B023
        flags = [terminations.get_term(name).tolist() for name in terminations.active_terms]
        results.append((total, np.array(rewards._step_reward.tolist()), done, flags))
    (total, values, done, flags), (their_total, their_values, their_done, their_flags) = results
    np.testing.assert_equal((done, flags), (their_done, their_flags))
    if spoiler is None:
        np.testing.assert_allclose(values, their_values, rtol=1e-5, atol=1e-5)
        assert 0 < done.sum() < ENVS and not left_to_the_host(env)
    else:
        assert isinstance(total, str) and total == their_total
        assert hosts.report(env)[f"rewards.{rewards.active_terms[0]}"] == "runs in C"


@pytest.mark.parametrize(
    ("formula", "width", "operation"),
    [
        (unilab_terms.body_vector_reward, 3, "squared_difference"),
        (unilab_terms.body_orientation_reward, 4, "squared_angles"),
    ],
)
def test_the_body_rewards_reach_the_tuned_code(formula, width, operation):
    rows = tuple(np.ones((2, 32, 14, width), np.float32))
    arguments = 32, (rows,), ((np.arange(14), np.float32(0.3)),), (np.empty(32, np.float32),)
    assert operation in str(_bindings.kernel_for((formula,)).variant_for(*arguments))
