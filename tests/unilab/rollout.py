"""Stock against swapped, side by side. As a command, prints what this release gets with an algorithm's config."""

import sys
import tempfile
import warnings

import numpy as np
import torch

from motrix_env_core.native import hosts
from motrix_env_core.native.hosts.comparison import SIDES, Comparison
from motrix_env_core.native.hosts.unilab import comparison

from .task import IS_NUMBA, VERSION, make_env

ENVS = 19


def swapped_env(*arguments, **options):
    hosts.unilab.install()
    return make_env(*arguments, **options)


def step(env, actions):
    actions = np.asarray(actions, np.float32)
    return env.step(actions if IS_NUMBA else torch.from_numpy(actions))


def left_to_the_host(env):
    return {name for name, reason in hosts.report(env).items() if reason != "runs in C"}


def as_under_a_curriculum(env):
    reward = env.reward_manager.get_term_cfg("motion_body_pos")
    reward.weight, reward.params["std"] = 0.4, 0.11
    env.termination_manager.get_term_cfg("anchor_pos").params["threshold"] = 0.1


def compare(folder, steps=200, **options):
    """Returns the swapped env. A weight and two parameters change midway."""
    both = Comparison(comparison, lambda: make_env(folder, ENVS, **options))
    before = both.differences(steps // 2)
    for env in both.envs.values():
        as_under_a_curriculum(env)
    after = both.differences(steps // 2)
    for found in (before, after):
        assert not found.wrong
        assert found.by_name["controls"].largest == found.by_name["reset state"].largest == 0
    assert before.resets + after.resets > ENVS
    stock, swapped = (sorted(both.envs[side].state.info["timing"]) for side in SIDES)
    assert swapped == stock
    return both.envs["swapped"]


if __name__ == "__main__":
    warnings.filterwarnings("error", ".*stays UniLab's")  # a release is no edited checkout
    with tempfile.TemporaryDirectory() as scratch:
        report = hosts.report(compare(scratch, algo=sys.argv[1]))
    left = {name: reason for name, reason in report.items() if reason != "runs in C"}
    print(f"UniLab {VERSION} agrees: {len(report) - len(left)} of {len(report)} in C; left: {left}")
