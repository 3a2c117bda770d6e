"""The real env, stock against swapped, in every release."""

import re

import numpy as np
import pytest

from motrix_env_core.native import hosts

from . import own_terms
from .rollout import ENVS, compare, left_to_the_host, step, swapped_env
from .task import IS_NUMBA, WALKERS, make_env


@pytest.mark.parametrize("algo", ["ppo", "sac"])
@pytest.mark.parametrize("backend", ["mujoco", "motrix"])
def test_the_shipped_configs(folder, backend, algo):
    left = left_to_the_host(compare(folder, backend=backend, algo=algo))
    assert left <= ({"state.packet", "state.bodies"} if backend == "motrix" else set())


def test_the_real_g1_and_a_real_clip(folder, data):
    assert not left_to_the_host(compare(folder, on_g1=True))


def test_an_edited_config(folder):
    assert left_to_the_host(compare(folder, edit=own_terms.edit)) == {"rewards.height"}


def test_observation_history(folder):
    assert left_to_the_host(compare(folder, edit=own_terms.with_history)) == {"observations.actor"}


def spoil_clip(field):
    def spoil(env, actions):
        motion = env.command_manager.get_term("motion")
        np.asarray(getattr(motion, field))[3, 1] = np.nan

    return spoil


def spoil_action(value):
    return lambda env, actions: actions.__setitem__((5, 2), value)


def spoil_observation(change):
    def spoil(env, actions):
        cfg = env.observation_manager.get_term_cfg("critic", "body_pos")
        function = cfg.func
        cfg.func = lambda *args, **params: change(function(*args, **params))

    return spoil


def spoil_parameter(value):
    return lambda env, actions: env.reward_manager.get_term_cfg("motion_body_pos").params.update(std=value)


FAULTS = {
    "NaN in a target": spoil_clip("body_pos_relative_w"),
    "NaN in a joint's bias": spoil_clip("joint_default_bias"),
    "NaN action": spoil_action(np.nan),
    "infinite action": spoil_action(np.inf),
    "infinite observation": spoil_observation(lambda values: values * 1e38 * 1e38),
    "short observation": spoil_observation(lambda values: values[1:]),
    "narrow observation": spoil_observation(lambda values: values[:, 1:]),
    "observation as a list": spoil_observation(lambda values: values.tolist()),
    "negative std": spoil_parameter(-1.0),
    "std as text": spoil_parameter("wide"),
}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gives_the_hosts_own_error(folder, fault):
    errors, envs = [], 160
    for build in (make_env, swapped_env):
        env, actions = build(folder, envs), np.zeros((envs, 29))
        step(env, actions)
        assert build is make_env or not left_to_the_host(env)
        FAULTS[fault](env, actions)
        with pytest.raises(Exception) as caught:
            step(env, actions)
        errors.append((caught.type, str(caught.value)))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_reset_to_a_state_that_is_not_finite_gives_the_hosts_own_error(folder, value):
    errors = []
    for build in (make_env, swapped_env):
        env = build(folder, 160)
        env.reset()
        motion = env.command_manager.get_term("motion")
        joint_velocities = motion.motion.joint_vel if IS_NUMBA else motion._motion_features[:, 29:58]
        joint_velocities[:, 3] = value
        with pytest.raises(ValueError, match="joint velocity contains NaN or Inf") as caught:
            env.reset()
        errors.append(str(caught.value))
    assert errors[0] == errors[1]
    # The NumPy releases keep this check.
    assert IS_NUMBA or re.match(r"1 of \d\d? calls went back .* finite numbers", hosts.report(env)["finiteness scans"])


def test_the_nan_guard_flags_the_same_envs(folder):
    found = []
    for build in (make_env, swapped_env):
        env = build(folder, 160)
        state = step(env, np.zeros((160, 29)))
        assert env._nan_guard.check(state.obs, state.reward) is None
        state.obs["critic"][7], state.obs["obs"][9, 3] = np.nan, np.inf
        found.append(env._nan_guard.check(state.obs, state.reward).tolist())
    assert found[0] == found[1] == ([7, 9] if IS_NUMBA else [7])
    assert re.match(r"1 of \d\d? calls went back", hosts.report(env)["finiteness scans"])


@pytest.mark.parametrize("task", WALKERS)
def test_the_walking_tasks(tmp_path, task):
    env = compare(tmp_path, task=task, edit=own_terms.short_episodes)
    left = left_to_the_host(env)
    assert all(name.startswith(("rewards.", "terminations.")) for name in left) if IS_NUMBA else not left


def test_every_term_is_counted_and_listed(tmp_path, capsys):
    env = swapped_env(tmp_path, ENVS, task="g1_walk_flat")
    step(env, np.zeros((ENVS, 29))), step(env, np.zeros((ENVS, 29)))
    report = hosts.report(env)
    observations = [
        f"{group}.{name}" for group, names in env.observation_manager.active_terms.items() for name in names
    ]
    assert {f"observations.{name}" for name in observations} < report.keys()
    assert {f"rewards.{name}" for name in env.reward_manager.active_terms} < report.keys()
    assert report["commands.twist"] == report["events.reset.pd_gains"] == "we leave terms of this kind to the host"
    line = "1 of 33 terms and 4 of 4 other parts" if IS_NUMBA else "13 of 33 terms and 7 of 7 other parts"
    printed = capsys.readouterr().err
    assert printed.count(f"motrix-native: UniLab: {line} run in C") == 1
    assert "commands.twist, all 3 events" in printed and "all 15 observations" in printed


@pytest.mark.parametrize("through_the_class", [False, True])
def test_geometry_that_differs_between_envs_stays_the_backends(tmp_path, through_the_class):
    seen = []
    for build in (make_env, swapped_env):
        env = build(tmp_path, 4, task="g1_walk_flat")
        pool = env._backend._pool
        step(env, np.zeros((4, 29)))
        (type(pool).expand(pool, "body_pos") if through_the_class else pool.expand("body_pos"))[2, 5, 2] -= 0.05
        step(env, np.zeros((4, 29)))
        env._backend._sync_tracked_body_state()
        seen.append(env._backend._sensor_data.copy())
    np.testing.assert_allclose(*seen, atol=1e-5)
    assert hosts.report(env)["state.kinematics"] == "the envs' geometry differs"
