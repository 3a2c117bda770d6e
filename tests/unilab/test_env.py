"""The real env, stock against swapped, in every release."""

import traceback

import numpy as np
import pytest

from motrix_env_core.native import hosts
from motrix_env_core.native.hosts.unilab import _scans, _terms

from . import own_terms
from .rollout import ENVS, compare, left_to_the_host, step, swapped_env
from .task import IS_NUMBA, make_env

pytestmark = pytest.mark.filterwarnings("error:.*stays UniLab's")
CHEAP = {"terminations.time_out", "terminations.motion_clip_end"}


@pytest.mark.parametrize("algo", ["ppo", "sac"])
@pytest.mark.parametrize("backend", ["mujoco", "motrix"])
def test_the_shipped_configs(folder, backend, algo):
    left = left_to_the_host(compare(folder, backend=backend, algo=algo)) - CHEAP
    assert left <= ({"state.packet", "state.bodies"} if backend == "motrix" else set())


def test_an_edited_config(folder):
    assert left_to_the_host(compare(folder, edit=own_terms.edit)) - CHEAP == {"rewards.height"}


def test_observation_history(folder):
    assert left_to_the_host(compare(folder, edit=own_terms.with_history)) - CHEAP == {"observations.actor"}


def test_probing_leaves_no_made_up_state_in_the_command(folder):
    env = make_env(folder, ENVS)
    step(env, np.zeros((ENVS, 29)))
    motion = env.command_manager.get_term("motion")

    def arrays():
        return {name: np.array(value.tolist()) for name, value in vars(motion).items() if hasattr(value, "tolist")}

    before = arrays()
    assert _terms.take_all(env, motion)["rewards.joint_limit"] == "runs in C"
    np.testing.assert_equal(arrays(), before)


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
    errors, envs = [], 160  # enough for the scans to run in C
    for build in (make_env, swapped_env):
        env, actions = build(folder, envs), np.zeros((envs, 29))
        step(env, actions)
        FAULTS[fault](env, actions)
        with pytest.raises(Exception) as caught:
            step(env, actions)
        errors.append((caught.type, str(caught.value)))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_reset_to_a_state_that_is_not_finite_gives_the_hosts_own_error(folder, value, monkeypatch):
    scan, scanned, errors = _scans.all_finite, [], []

    def record(array):
        in_reset_state = any(frame.filename.endswith("reset_state.py") for frame in traceback.extract_stack())
        scanned.append((in_reset_state, scan(array)))
        return scan(array)

    monkeypatch.setattr(_scans, "all_finite", record)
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
    assert {finite for in_reset_state, finite in scanned if in_reset_state} == {True, False}


def test_the_nan_guard_flags_the_same_envs(folder):
    found = []
    for build in (make_env, swapped_env):
        env = build(folder, 160)
        state = step(env, np.zeros((160, 29)))
        assert env._nan_guard.check(state.obs, state.reward) is None
        state.obs["critic"][7], state.obs["obs"][9, 3] = np.nan, np.inf
        found.append(env._nan_guard.check(state.obs, state.reward).tolist())
    assert found[0] == found[1] == ([7, 9] if IS_NUMBA else [7])


def test_a_task_that_is_not_tracking_gets_the_scans_and_the_action(folder, capsys):
    def without_foot_sensors(cfg):
        cfg.reward = {name: term for name, term in cfg.reward.items() if "feet" not in name}

    results = []
    for build in (make_env, swapped_env):
        env = build(folder, ENVS, task="g1_walk_flat", edit=without_foot_sensors)
        random = np.random.default_rng(0)
        results.append([np.array(step(env, random.normal(size=(ENVS, 29))).obs["obs"].tolist()) for _ in range(30)])
    np.testing.assert_array_equal(*results)
    assert dict(hosts.report(env)) == {"finiteness scans": "runs in C", "actions.joint_pos": "runs in C"}
    assert capsys.readouterr().err.count("motrix-native: UniLab: 2 of 2 terms run in C") == 1
