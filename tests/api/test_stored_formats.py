"""Checkpoints written by a release open in every later one. Never regenerate these files: add new ones."""

from pathlib import Path

import numpy as np
import pytest

import motrix_env_core.native as native


def make_env(humanoid):
    action = native.JointPositionActionCfg(action_delay_steps=(0, 2), reset_fill="first_action")
    randomization = native.sim.RandomizationCfg(push_interval_s=0.1, friction_scale=(0.5, 1.5))
    return native.sim.TrackingEnv(*humanoid, num_envs=2, action=action, randomization=randomization)


@pytest.mark.filterwarnings("error")
def test_format_1_of_the_env_and_of_its_two_parts(humanoid):
    env = make_env(humanoid)
    with np.load(Path(__file__).with_name("env_format_1.npz")) as stored:
        env.load_state_dict(stored)
        kept = {key: env.state_dict()[key] for key in stored}
        np.testing.assert_equal(kept, {**stored, "format_version": 2})
    env.step(np.zeros((2, 29), np.float32))
    assert env.tracking.episode_steps.tolist() == [4, 4]
