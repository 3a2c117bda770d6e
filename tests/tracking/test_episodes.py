"""The adaptive sampler, the end of a clip, and totals that overflow."""

import numpy as np
import pytest

from motrix_env_core.native import tracking as t
from motrix_env_core.native.tracking._sampler import AdaptiveSampler

from .scene import state_near
from .test_step import CLIP, started


def test_the_sampler_forgets_old_failures():
    sampler = AdaptiveSampler(t.AdaptiveSamplingCfg(alpha=0.25), frames=120, fps=50)
    for counts in ([8, 0, 0], [0, 4, 0], [0, 0, 0]):
        sampler.learn(np.array(counts))
    np.testing.assert_allclose(sampler.history, [8 * 0.25 * 0.75**2, 4 * 0.25 * 0.75, 0])


def test_a_bin_that_holds_only_the_last_frame_is_never_drawn():
    sampler = AdaptiveSampler(t.AdaptiveSamplingCfg(), frames=4, fps=1)  # five bins, of which the last begins at 3.2
    sampler.learn(np.array([0, 0, 0, 0, 1000]))
    np.testing.assert_allclose(np.diff(sampler.cdf(), prepend=0), [0.25, 0.25, 0.25, 0.25, 0])


def test_an_env_that_is_truncated_at_its_clips_end_is_not_restarted_too():
    cfg = t.TrackingCfg(terminations={}, episode_length_s=0.04)
    step, *_ = started(cfg=cfg, envs=2, frames=CLIP.num_frames - 1)
    step.episode_steps[1] = 1
    step.step(state_near(CLIP, cfg, step.frames))
    restarted = []

    def place(start):
        restarted.extend(start.env_ids)
        return state_near(CLIP, cfg, step.frames)

    step.restart_ended_clips(place)
    assert step.truncated.tolist() == [False, True] and restarted == [0]


def test_a_total_that_overflows_ends_its_env(isa):
    huge = t.PythonRewardCfg(weight=1e38, function=lambda state, frames: np.array([0, 1e6, 0]))
    cfg = t.TrackingCfg(rewards={"huge": huge}, terminations={})
    step, *_ = started(cfg=cfg, envs=3)
    step.step(state_near(CLIP, cfg, step.frames))
    assert step.non_finite.tolist() == step.terminated.tolist() == [False, True, False]
    assert not step.reward.any()


@pytest.mark.parametrize(
    ("preset", "weights"),
    [
        (t.default_cfg, [1, 0.5, 2, 1, 1, 1, -0.5, -10, -0.1]),
        (t.beyondmimic_cfg, [0.5, 0.5, 1, 1, 1, 1, -0.1, -10, -0.1]),
    ],
)
def test_the_presets_have_their_authors_weights(preset, weights):
    rewards = preset().rewards
    assert [term.weight for term in rewards.values()] == weights
    assert [term.std for term in rewards.values() if hasattr(term, "std")] == [0.3, 0.4, 0.3, 0.4, 1.0, 3.14]
