"""A user's per-env functions in the step's own program, and terms whose numbers change while it runs."""

import dataclasses
import pickle
import sys

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native import tracking

pytest.importorskip("mujoco")  # the wheels are tested without it
ENVS = 70
STIFFNESS = np.linspace(1, 2, 29)


@native.jit
def pose_error(state, frame, reference):
    if 10 <= frame < 50:
        return 0.0
    return np.sum(STIFFNESS * (state.joint_pos - reference.joint_pos) ** 2) + STIFFNESS[frame % 29]


@native.jit
def too_hard(state, frame):
    return np.max(np.abs(state.contact_forces)) > 30 or frame == 60


@native.jit
def heights(state, frame, reference):
    return state.body_pos[0, 2], reference.body_pos[0, 2], frame


def with_terms(reward, termination, observation):
    cfg = tracking.TrackingCfg()
    seen = tracking.ObservationCfg("heights", 0.1, function=observation, size=3, history=2)
    return dataclasses.replace(
        cfg,
        rewards={**cfg.rewards, "pose": tracking.PythonRewardCfg(weight=-0.1, function=reward)},
        terminations={**cfg.terminations, "hard": tracking.PythonTerminationCfg(function=termination)},
        policy_observations=(seen, *cfg.policy_observations),
    )


def started(humanoid, cfg=None, envs=ENVS):
    env = native.sim.TrackingEnv(*humanoid, num_envs=envs, cfg=cfg)
    env.reset(seed=0)
    return env


def step(env, seed=0):
    return env.step(np.random.default_rng(seed).normal(size=(env.num_envs, 29)).astype(np.float32))


def test_traced_terms_give_what_batched_ones_give(humanoid):
    clip = humanoid[1]

    def batched_pose(state, frames):
        errors = np.sum(STIFFNESS * (state.joint_pos - clip.joint_pos[frames]) ** 2, axis=1) + STIFFNESS[frames % 29]
        return np.where((frames >= 10) & (frames < 50), 0, errors)

    def batched_hard(state, frames):
        return (np.abs(state.contact_forces).max(axis=(1, 2)) > 30) | (frames == 60)

    def batched_heights(state, frames):
        return np.column_stack([state.body_pos[:, 0, 2], clip.body_pos_w[frames, 0, 2], frames])

    traced = started(humanoid, with_terms(pose_error, too_hard, heights))
    batched = started(humanoid, with_terms(batched_pose, batched_hard, batched_heights))
    fired = 0
    for seed in range(20):
        for got, expected in zip(step(traced, seed)[:4], step(batched, seed)[:4], strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-6)
        fired += traced.tracking.values["hard"].sum()
    assert fired > 5


def test_no_python_of_the_users_runs_at_step_time(humanoid):
    env, called = started(humanoid, with_terms(pose_error, too_hard, heights)), set()
    sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_filename))
    try:
        step(env)
    finally:
        sys.setprofile(None)
    assert called and not [name for name in called if "_compiler/" in name]
    copy = pickle.loads(pickle.dumps(env.tracking.cfg))
    assert copy.rewards["pose"].function is pose_error


@native.jit
def spoilt(state, frame):
    return np.full(3, np.nan if frame == 6 else 1.0)


def test_a_traced_observation_that_is_not_finite_ends_its_env(humanoid):
    env = started(humanoid, with_terms(pose_error, too_hard, spoilt), envs=2)
    env.reset(options={"frames": [5, 20]})
    observations, reward, terminated, *_ = step(env)
    assert terminated.tolist() == [True, False] and reward[0] == 0 and np.isfinite(observations).all()


@native.jit
def writes_the_state(state, frame):
    state.joint_pos[0] = 0
    return 0.0


@pytest.mark.parametrize(
    ("function", "reason"), [(writes_the_state, "may only read joint_pos"), (heights, "return 1 number")]
)
def test_a_term_that_cannot_be_traced_names_its_line(humanoid, function, reason):
    with pytest.raises(native.TraceError, match=f"test_traced_terms.py, line .*{reason}"):
        started(humanoid, with_terms(function, too_hard, heights))


def test_a_weight_a_std_and_a_threshold_can_change_while_training(humanoid):
    def edit(cfg):
        cfg.rewards["motion_body_pos"] = dataclasses.replace(cfg.rewards["motion_body_pos"], weight=7.0, std=0.01)
        cfg.terminations["bad_dof_vel"] = dataclasses.replace(cfg.terminations["bad_dof_vel"], threshold=4.0)
        return cfg

    given = tracking.TrackingCfg()
    changed, untouched = started(humanoid, given), started(humanoid, given)
    edit(changed.tracking.cfg)
    expected = step(started(humanoid, edit(tracking.TrackingCfg())))
    np.testing.assert_equal(step(changed)[:4], expected[:4])
    assert given == tracking.TrackingCfg() and not np.allclose(step(untouched)[1], expected[1])


@pytest.mark.parametrize(
    ("name", "term", "message"),
    [
        ("added", tracking.ActionRateRewardCfg(weight=1), r"cfg.rewards\['added'\] has changed"),
        ("limits_dof_pos", tracking.JointLimitRewardCfg(weight=-10, cap=1), "build a new step"),
        ("undesired_contacts", tracking.UndesiredContactsRewardCfg(weight=-0.1, threshold=9), "build a new step"),
        ("motion_ref_pos", tracking.ReferencePositionRewardCfg(weight=1, std=0), "motion_ref_pos.std"),
    ],
)
def test_any_other_edit_of_a_built_config_raises(humanoid, name, term, message):
    env = started(humanoid, envs=2)
    env.tracking.cfg.rewards[name] = term
    with pytest.raises(ValueError, match=message):
        env.tracking.step(env.state)


def test_the_stated_numbers_of_python_terms_fit(humanoid):
    rewards = {
        f"r{i}": tracking.PythonRewardCfg(weight=1, function=lambda state, frames: frames * 0 + 1) for i in range(64)
    }
    seen = [tracking.ObservationCfg(f"o{i}", function=lambda state, frames: frames[:, None], size=1) for i in range(16)]
    env = started(humanoid, tracking.TrackingCfg(rewards=rewards, terminations={}, policy_observations=tuple(seen)), 2)
    np.testing.assert_allclose(step(env)[1], 64 * 0.02, rtol=1e-5)
