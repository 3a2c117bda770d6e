"""The one-pass step against its NumPy oracle and against the single kernels."""

import copy
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native import kernels
from motrix_env_core.native import tracking as t
from tests.kernels.calls import all_calls
from tests.oracles import tracking as oracle

from .scene import make_step, random_clip, state_near

CLIP = random_clip()
SIGHTS = [*t.TrackingCfg().critic_observations, "projected_gravity"]


def started(clip=CLIP, cfg=None, envs=37, frames=None, **options):
    step, limits, defaults = make_step(clip, cfg, envs, **options)
    step.reset(None, lambda start: state_near(clip, step.cfg, start.frames), frames=frames)
    return step, limits, defaults


def random_cfg(random, names):
    def some():
        return (
            {"body_names": tuple(random.choice(names, random.integers(1, 6)).tolist())} if random.random() < 0.7 else {}
        )

    def pick(options):
        return {
            f"{type(options[i]).__name__}{n}": options[i]
            for n, i in enumerate(random.integers(len(options), size=random.integers(25)))
        }

    weights = iter(random.normal(size=20))
    body_rewards = (
        t.BodyPositionRewardCfg,
        t.BodyOrientationRewardCfg,
        t.BodyLinearVelocityRewardCfg,
        t.BodyAngularVelocityRewardCfg,
    )
    rewards = [
        *(cls(weight=next(weights), std=random.uniform(0.3, 3), **some()) for cls in body_rewards),
        *(
            cls(weight=next(weights), std=random.uniform(0.3, 3))
            for cls in (t.ReferencePositionRewardCfg, t.ReferenceOrientationRewardCfg)
        ),
        t.ActionRateRewardCfg(weight=next(weights)),
        t.JointLimitRewardCfg(weight=next(weights), soft_limit=0.7, cap=1.5),
        t.UndesiredContactsRewardCfg(weight=next(weights), threshold=1.3),
        t.PythonRewardCfg(weight=next(weights), function=lambda state, frames: state.joint_pos[:, 0] + frames % 3),
    ]
    terminations = [
        t.ReferenceHeightTerminationCfg(threshold=0.2),
        t.ReferenceTiltTerminationCfg(threshold=0.4),
        t.BodyHeightTerminationCfg(threshold=0.25, **some()),
        t.BodyPositionTerminationCfg(threshold=0.8, **some()),
        t.JointPositionTerminationCfg(threshold=0.6),
        t.JointVelocityTerminationCfg(threshold=4.0),
        t.PythonTerminationCfg(function=lambda state, frames: frames % 11 == 0),
    ]
    policy, critic = (tuple(random.choice(SIGHTS, random.integers(12)).tolist()) for _ in range(2))
    return t.TrackingCfg(
        body_names=tuple(random.permutation(names).tolist()),
        anchor_body_name=str(random.choice(names)),
        rewards=pick(rewards),
        terminations=pick(terminations),
        policy_observations=policy,
        critic_observations=critic,
        rotation_6d=str(random.choice(["rows", "columns"])),
        imu_pos=(0.1, -0.2, 0.3),
        imu_quat=(0.5, -0.5, 0.5, 0.5),
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_term_sets_against_the_oracle(isa, seed):
    random = np.random.default_rng(seed)
    names = tuple(f"body{i}" for i in range([14, 1, 16, 17, 128, 5][seed % 6]))
    clip = random_clip(body_names=names, joints=1 + seed, clip_starts=(0, 7))
    cfg = random_cfg(random, names)
    step, limits, defaults = started(clip, cfg, frames=np.r_[6, 119, random.integers(120, size=35)])
    frames = step.frames.copy()
    state = state_near(clip, cfg, frames, seed=seed)
    step.step(state)

    total, values, errors = oracle.score(clip, cfg, frames, state, limits)
    close = {"rtol": 3e-6, "atol": 1e-5}
    np.testing.assert_allclose(step.reward, total, **close)
    for name in values:
        np.testing.assert_allclose(step.values[name], values[name], **close, err_msg=name)
        np.testing.assert_allclose(step.errors[name], errors[name], **close, err_msg=name)
    np.testing.assert_array_equal(
        step.terminated, np.any([np.zeros(37), *(values[name] for name in cfg.terminations)], axis=0)
    )
    np.testing.assert_array_equal(step.frames, frames + ~np.isin(frames, (6, 119)))
    for got, observations in (
        (step.policy_obs, cfg.policy_observations),
        (step.critic_obs, cfg.critic_observations),
    ):
        np.testing.assert_allclose(got, oracle.observe(clip, cfg, step.frames, state, defaults, observations), **close)


def test_against_the_single_kernels(isa):
    step, *_ = started()
    assert (step.policy_obs.shape[1], step.critic_obs.shape[1]) == (154, 286)
    reference = [array.astype(np.float32) for array in oracle.tracked(CLIP, step.cfg, step.frames)]
    state = state_near(CLIP, step.cfg, step.frames)
    step.step(state)
    aligned = list(all_calls()["update_motion_relative_state_kernel"].arguments.values())[7:]
    kernels.update_motion_relative_state_kernel(np.arange(37), 7, reference[0], *reference[:2], *state[:2], *aligned)
    out = np.empty(37, np.float32)
    for name, wanted, actual in zip(
        ("pos", "ori", "lin_vel", "ang_vel"), aligned[:2] + reference[2:], state, strict=False
    ):
        std = step.cfg.rewards[f"motion_body_{name}"].std
        getattr(kernels, f"reward_motion_body_{name}_kernel")(wanted, actual, np.arange(14), std, out)
        np.testing.assert_allclose(step.values[f"motion_body_{name}"], out, rtol=2e-6, atol=2e-7)
    np.testing.assert_array_equal(step.critic_obs[:, 67:109], aligned[4].reshape(37, -1))


@pytest.mark.parametrize("bad_value", [np.nan, np.inf, 1e30])
def test_a_non_finite_env_ends_with_finite_numbers(isa, bad_value):
    (clean, *_), (step, *_) = started(envs=17), started(envs=17)
    fresh = step.state_dict()
    for field in t.RobotState._fields:
        clean.load_state_dict(fresh)
        step.load_state_dict(fresh)
        state = state_near(CLIP, step.cfg, step.frames, spread=0.01)
        clean.step(state)
        getattr(state, field).reshape(17, -1)[[5, 16], [0, -1]] = bad_value
        step.step(state)
        assert np.flatnonzero(step.non_finite).tolist() == np.flatnonzero(step.terminated).tolist() == [5, 16], field
        assert step.non_finite_count == 2, field
        for name in ("reward", "policy_obs", "critic_obs"):
            ours, others = getattr(step, name), ~step.non_finite
            assert not ours[[5, 16]].any(), field
            np.testing.assert_array_equal(ours[others], getattr(clean, name)[others], field)
        assert np.isfinite([*step.values.values(), *step.errors.values()]).all(), field


@pytest.mark.parametrize("cls", [t.PythonRewardCfg, t.PythonTerminationCfg])
def test_nan_from_a_python_term_ends_its_env(cls):
    options = {"function": lambda state, frames: np.array([0, np.nan])}
    group = (
        {"rewards": {"mine": cls(weight=1, **options)}}
        if cls is t.PythonRewardCfg
        else {"terminations": {"mine": cls(**options)}}
    )
    step, *_ = started(cfg=t.TrackingCfg(**group), envs=2)
    step.step(state_near(CLIP, step.cfg, step.frames, spread=0))
    assert step.terminated.tolist() == step.non_finite.tolist() == [False, True]
    assert np.isfinite([step.reward, step.errors["mine"]]).all()


def test_noise_is_uniform_independent_and_new_at_each_step(isa):
    sights = (t.ObservationCfg("dof_vel", 0.5), t.ObservationCfg("robot_body_pos_b", 0.5))
    cfg = t.TrackingCfg(policy_observations=sights, critic_observations=sights)
    step, _, defaults = started(cfg=cfg, envs=3000)
    state = state_near(CLIP, cfg, step.frames)
    noise = []
    for _ in range(2):
        step.step(state)
        noise += [
            obs - oracle.observe(CLIP, cfg, step.frames, state, defaults, sights)
            for obs in (step.policy_obs, step.critic_obs)
        ]
    noise = np.hstack(noise)
    assert 0.499 < np.abs(noise).max() < 0.50001
    np.testing.assert_allclose(np.histogram(noise, 10)[0], noise.size / 10, rtol=0.02)
    assert np.abs(np.corrcoef(noise.T) - np.eye(noise.shape[1])).max() < 0.1


def test_results_do_not_depend_on_shards_or_threads(isa):
    state = state_near(CLIP, t.TrackingCfg(), np.arange(100))

    def results(rows, threads):
        native.set_num_threads(threads)
        step, *_ = make_step(CLIP, envs=rows.stop - rows.start, first_env_id=rows.start, seed=4)
        part, starts = t.RobotState(*(array[rows] for array in state)), []
        step.reset(None, lambda start: (starts.extend(start[1:]), part)[1])
        step.step(part)
        return [*starts, step.reward, step.policy_obs, step.critic_obs]

    for whole, *parts in zip(
        results(slice(0, 100), 3), results(slice(0, 7), 1), results(slice(7, 100), 1), strict=True
    ):
        np.testing.assert_array_equal(np.concatenate(parts), whole)


def starts_of(step, clip=CLIP):
    found = []
    step.reset(None, lambda start: (found.append(start), state_near(clip, step.cfg, start.frames))[1])
    return found[0]


def test_start_frames():
    library = random_clip(clip_starts=(0, 30))
    frames = {
        mode: starts_of(make_step(library, t.TrackingCfg(start=mode), 6000)[0]).frames for mode in ("zero", "uniform")
    }
    assert set(frames["zero"]) == {0, 30}
    assert set(frames["uniform"]) == set(range(120)) - {29, 119}
    sometimes = starts_of(make_step(CLIP, t.TrackingCfg(start_at_zero_prob=0.2), 6000)[0]).frames
    assert np.mean(sometimes == 0) == pytest.approx(0.207, abs=0.02)


@pytest.mark.parametrize(("kernel_size", "shares"), [(1, [1, 10, 1]), (2, [1 + 8, 10 + 0.8, 1 + 0.8])])
def test_adaptive_starts_follow_the_failures_of_all_shards(kernel_size, shares):
    def add_other_shards(counts):
        assert counts.tolist() == [0, 6000, 0]
        counts *= 3

    adaptive = t.AdaptiveSamplingCfg(alpha=0.5, uniform_ratio=3000, kernel_size=kernel_size)
    cfg = t.TrackingCfg(adaptive=adaptive, terminations={"all": t.JointVelocityTerminationCfg(threshold=0)})
    step, *_ = started(cfg=cfg, envs=6000, frames=60, reduce_failures=add_other_shards)
    step.step(state_near(CLIP, cfg, step.frames))
    np.testing.assert_allclose(
        np.bincount(starts_of(step).frames // 40) / 6000, np.divide(shares, sum(shares)), atol=0.02
    )


def test_reset_noise_fills_its_bounds():
    noise = t.ResetNoiseCfg(rotation=(0, 0, 0.2), joint_position=0.9)
    start = starts_of(make_step(CLIP, t.TrackingCfg(reset_noise=noise, start="zero"), 3000)[0])
    for got, centre, bound in (
        (start.base_pos, CLIP.body_pos_w, noise.position),
        (start.base_lin_vel, CLIP.body_lin_vel_w, noise.linear_velocity),
        (start.base_ang_vel, CLIP.body_ang_vel_w, noise.angular_velocity),
    ):
        np.testing.assert_allclose(
            [(got - centre[0, 0]).max(axis=0), (centre[0, 0] - got).max(axis=0)], [bound] * 2, rtol=0.01
        )
    turn = oracle.f.multiply(start.base_quat, oracle.f.conjugate(CLIP.body_quat_w[0, 0]))
    np.testing.assert_allclose(np.abs(turn).max(axis=0), [1, 0, 0, np.sin(0.1)], atol=1e-3)
    assert (start.joint_pos.min(), start.joint_pos.max()) == (-1, 1.25)
    assert (start.joint_vel == CLIP.joint_vel[0]).all()


@pytest.mark.parametrize(("at_clip_end", "frames"), [("hold", [119, 119, 119]), ("restart", [119, 0, 1])])
def test_the_clips_end_and_the_time_limit(at_clip_end, frames):
    cfg = t.TrackingCfg(at_clip_end=at_clip_end, start="zero", episode_length_s=0.06)
    step, *_ = started(cfg=cfg, envs=1, frames=118)
    for count, frame in enumerate(frames, 1):
        step.step(state_near(CLIP, cfg, step.frames, spread=0))
        step.restart_ended_clips(lambda start: state_near(CLIP, cfg, start.frames))
        assert (step.frames[0], step.episode_steps[0], step.truncated[0], step.terminated[0]) == (
            frame,
            count,
            count == 3,
            False,
        )
        np.testing.assert_array_equal(step.policy_obs[0, :29], CLIP.joint_pos[frame])


def test_bad_calls_change_nothing():
    cfg = t.TrackingCfg()
    cfg = replace(
        cfg,
        rewards={**cfg.rewards, "mine": t.PythonRewardCfg(weight=1, function=lambda state, frames: frames)},
    )
    step, *_ = started(cfg=cfg)
    state, before = state_near(CLIP, cfg, step.frames), step.state_dict()
    for call, error, message in (
        (lambda: step.step(state._replace(joint_vel=state.joint_vel[:, 1:])), ValueError, "joint_vel"),
        (lambda: step.step(state._replace(body_pos=state.body_pos.astype(float))), TypeError, "body_pos"),
        (lambda: step.step(state._replace(contact_forces=None)), ValueError, "contact_forces"),
        (lambda: step.reset([0], lambda start: state, frames=120), ValueError, "frames"),
        (lambda: step.reset([0], lambda start: None), TypeError, "RobotState"),
        (lambda: step.load_state_dict({**before, "num_frames": 5}), ValueError, "120 frames"),
    ):
        with pytest.raises(error, match=message):
            call()
        np.testing.assert_equal(step.state_dict(), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anchor_body_name": "nose"}, "valid names: pelvis"),
        ({"policy_observations": ("height",)}, "'dof_pos'"),
        ({"rewards": {"a": t.BodyPositionRewardCfg(weight=1, std=0)}}, r"a\.std"),
        ({"rewards": {"a": t.BodyPositionRewardCfg(weight=1, std=1, body_names=())}}, "at least one body"),
        ({"rewards": {"a": t.ReferenceTiltTerminationCfg(threshold=1)}}, "RewardCfg"),
        ({"rewards": {str(i): t.ActionRateRewardCfg(weight=1) for i in range(60)}}, "at most 64 terms"),
        ({"start": "random"}, "start"),
    ],
)
def test_bad_configs(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make_step(CLIP, t.TrackingCfg(**options))


def test_a_copy_goes_on_alone():
    step, *_ = started()
    twin, state = copy.deepcopy(step), state_near(CLIP, step.cfg, step.frames)
    twin.step(state)
    assert not step.episode_steps.any()
    step.step(state)
    np.testing.assert_equal([twin.frames, twin.terminated, twin.values], [step.frames, step.terminated, step.values])


def test_a_step_allocates_nothing_of_batch_size():
    step, *_ = started(envs=10_000)
    state = state_near(CLIP, step.cfg, step.frames, spread=0.01)
    tracemalloc.start()
    step.step(state)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000
