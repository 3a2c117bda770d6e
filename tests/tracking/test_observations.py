"""Scale, clip, history and Python terms, against the plain observations put through NumPy."""

import dataclasses
import pickle

import numpy as np
import pytest

from motrix_env_core.native import tracking as t
from motrix_env_core.native.tracking import ObservationCfg as Obs

from .scene import make_step, random_clip, state_near

CLIP = random_clip(frames=12)


def cfg_of(*observations, **fields):
    return t.TrackingCfg(policy_observations=observations, terminations={}, start="uniform", **fields)


def started(cfg, **options):
    step = make_step(CLIP, cfg, **options)[0]
    state = state_near(CLIP, step.cfg, np.zeros(37, int))
    step.reset(None, lambda _: state)
    return step, state


def test_noise_then_clip_then_scale(isa):
    scale = np.linspace(-2, 2, 29).astype(np.float32)
    plain, state = started(cfg_of(Obs("dof_vel", 0.5), "base_ang_vel"))
    shaped, _ = started(cfg_of(Obs("dof_vel", 0.5, clip=(-0.3, 0.7), scale=scale), Obs("base_ang_vel", scale=0.25)))
    for _ in range(2):
        expected = np.hstack([np.clip(plain.policy_obs[:, :29], -0.3, 0.7) * scale, plain.policy_obs[:, 29:] / 4])
        np.testing.assert_array_equal(shaped.policy_obs, expected)
        for step in (plain, shaped):
            step.step(state)
    assert (plain.policy_obs[:, :29] > 0.7).any() and (plain.policy_obs[:, :29] < -0.3).any()


def test_a_history_shifts_once_a_step_and_is_filled_at_a_reset(isa):
    names = "motion_joint", "base_lin_vel"
    plain, state = started(cfg_of(*names, episode_length_s=0.14))
    long, _ = started(cfg_of(Obs(names[0], history=3), Obs(names[1], history=2), episode_length_s=0.14))
    past = np.stack([plain.policy_obs] * 3, axis=1)
    restarts = 0
    for turn in range(20):
        state = state_near(CLIP, plain.cfg, plain.frames, seed=turn)
        restarts += np.count_nonzero(plain.frames == 11)
        for step in (plain, long):
            step.step(state)
            step.restart_ended_clips(lambda _, state=state: state)
            done = step.truncated | (np.arange(37) == turn)
            step.reset(done, lambda _, state=state: state)
        past = np.concatenate([past[:, 1:], plain.policy_obs[:, None]], axis=1)
        past[done] = plain.policy_obs[done, None]
        expected = np.hstack([past[:, :, :58].reshape(37, -1), past[:, 1:, 58:].reshape(37, -1)])
        np.testing.assert_array_equal(long.policy_obs, expected)
    assert restarts > 20


def height_and_frame(state, frames):
    return np.column_stack([state.body_pos[:, 0, 2], frames])


def test_a_python_term_sees_the_frame_that_the_others_do():
    own = Obs("mine", function=height_and_frame, size=2, scale=(2, 1), history=2)
    step, state = started(cfg_of(own, "motion_joint", at_clip_end="hold", critic_observations=(own,)))
    for _ in range(13):
        before = step.policy_obs[:, 2:4].copy()
        step.step(state)
        np.testing.assert_array_equal(step.policy_obs[:, :4].T, [*before.T, 2 * state.body_pos[:, 0, 2], step.frames])
        np.testing.assert_array_equal(step.policy_obs[:, 4:33], CLIP.joint_pos[step.frames])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(step)).critic_obs, step.policy_obs[:, :4])


def test_a_python_term_that_is_not_finite_ends_its_env_even_when_clipped():
    values = np.zeros((37, 1))
    step, state = started(cfg_of(Obs("mine", function=lambda *_: values, size=1, clip=(-1, 1))))
    values[3] = np.nan
    step.step(state)
    assert np.flatnonzero(step.terminated).tolist() == [3] and not step.policy_obs.any()


def test_a_python_term_of_the_wrong_shape_changes_nothing():
    values = [np.zeros((37, 2))]
    step, state = started(cfg_of(Obs("mine", function=lambda *_: values[0], size=2)))
    before, values[0] = step.state_dict(), np.zeros(37)
    with pytest.raises(ValueError, match=r"mine: expected \(37, 2\)"):
        step.step(state)
    np.testing.assert_equal(step.state_dict(), before)


def test_other_trainers_names():
    theirs = "command", "motion_command", "motion_anchor_ori_b", "body_pos", "joint_pos_rel", "joint_vel", "last_action"
    ours = "motion_joint", "motion_joint", "motion_ref_ori_b", "robot_body_pos_b", "dof_pos", "dof_vel", "actions"
    np.testing.assert_array_equal(*(started(cfg_of(*names))[0].policy_obs for names in (theirs, ours)))


@pytest.mark.parametrize(
    ("observation", "words"),
    [
        (Obs("dof_pos", scale=(1, 2)), r"dof_pos.scale: expected shape \(29,\)"),
        (Obs("dof_pos", scale=np.nan), "dof_pos.scale"),
        (Obs("dof_pos", clip=(1, -1)), "low <= high"),
        (Obs("dof_pos", clip=3), "a pair"),
        (Obs("dof_pos", history=0), "at least 1"),
        (Obs("dof_pos", history=10**9), "at most 100"),
        (Obs("dof_pos", size=3), "expected 29"),
        (Obs("joint_pos", function=height_and_frame, size=2), "another observation has this name"),
        (Obs("mine", function=height_and_frame), "mine.size"),
        (Obs("mine"), "got 'mine'"),
    ],
)
def test_refusals(observation, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make_step(CLIP, cfg_of(observation))


def test_patterns_stand_for_the_names_that_they_match():
    def cfg(bodies, anchor, scored):
        rewards = {"feet": t.BodyPositionRewardCfg(weight=1, std=0.3, body_names=scored)}
        return cfg_of("robot_body_pos_b", body_names=bodies, anchor_body_name=anchor, rewards=rewards)

    feet = "left_ankle_roll_link", "right_ankle_roll_link"
    exact, state = started(cfg((*feet, "torso_link", "pelvis"), "torso_link", feet))
    matched, _ = started(cfg((".*ankle.*", "(pelvis|torso).*", "pelvis"), "torso.*", (".*_ankle_roll_link",)))
    assert matched.cfg.body_names == exact.cfg.body_names
    for step in (exact, matched):
        step.step(state)
    np.testing.assert_equal(matched.state_dict(), exact.state_dict())
    for fields, words in (
        ({"anchor_body_name": ".*ankle.*"}, "to match one tracked body"),
        ({"body_names": ("pelvis", "tail.*")}, "unknown body 'tail"),
        ({"joint_names": ("j(",)}, "no regular expression"),
    ):
        with pytest.raises(ValueError, match=words):
            make_step(CLIP, dataclasses.replace(exact.cfg, **fields))
