"""Stock against swapped, side by side. As a command, prints what this release gets with an algorithm's config."""

import copy
import sys
import tempfile
import warnings

import numpy as np
import torch

from motrix_env_core.native import hosts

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


def generator_state(env):
    """The releases from 1.3.4 to 1.3.5 have NumPy's, torch's or both."""
    rngs = [getattr(env, name, None) for name in ("rng", "torch_rng")]
    states = [
        str(rng.bit_generator.state) if hasattr(rng, "bit_generator") else rng.get_state().tolist()
        for rng in rngs
        if rng
    ]
    assert states
    return hash(str(states))


def rollout(env, steps=200):
    """A weight and two parameters change midway, as under a curriculum."""
    history, motion = [], env.command_manager.get_term("motion")
    for index, actions in enumerate(np.random.default_rng(0).normal(0, 0.7, (steps, ENVS, *env.action_space.shape))):
        if index == steps // 2:
            reward = env.reward_manager.get_term_cfg("motion_body_pos")
            reward.weight, reward.params["std"] = 0.4, 0.11
            env.termination_manager.get_term_cfg("anchor_pos").params["threshold"] = 0.1
        state = step(env, actions)
        row = {"terminated": state.terminated, "truncated": state.truncated, "generator": generator_state(env)}
        row |= {"controls": env._control, "reward": state.reward, "terms": env.reward_manager._step_reward}
        row |= {**state.obs, **motion.metrics, **state.info["log"], "timers": str(sorted(state.info["timing"]))}
        history.append(
            {
                key: np.array(copy.deepcopy(value).tolist() if torch.is_tensor(value) else value)
                for key, value in row.items()
            }
        )
    return history


def compare(folder, steps=200, **options):
    """Returns the swapped env."""
    hosts.unilab.uninstall()
    expected = rollout(make_env(folder, ENVS, **options), steps)
    env = swapped_env(folder, ENVS, **options)
    assert sum(row["terminated"].sum() for row in expected) > ENVS
    for index, (ours, theirs) in enumerate(zip(rollout(env, steps), expected, strict=True)):
        assert list(ours) == list(theirs)
        for key, values in theirs.items():
            if values.dtype.kind == "f" and key != "controls":
                np.testing.assert_allclose(ours[key], values, rtol=1e-5, atol=1e-5, err_msg=f"{key}, step {index}")
            else:
                np.testing.assert_array_equal(ours[key], values, err_msg=f"{key}, step {index}")
    return env


if __name__ == "__main__":
    warnings.filterwarnings("error", ".*stays UniLab's")  # a release is no edited checkout
    with tempfile.TemporaryDirectory() as scratch:
        report = hosts.report(compare(scratch, algo=sys.argv[1]))
    left = {name: reason for name, reason in report.items() if reason != "runs in C"}
    print(f"UniLab {VERSION} agrees: {len(report) - len(left)} of {len(report)} in C; left: {left}")
