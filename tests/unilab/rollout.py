"""Stock against swapped, side by side. As a command, prints what this release gets."""

import tempfile
import warnings

import numpy as np
import torch

from motrix_env_core.native import hosts
from motrix_env_core.native.hosts.comparison import BUG, SIDES, Comparison
from motrix_env_core.native.hosts.unilab import comparison

from . import own_terms
from .task import IS_NUMBA, RELEASE, VERSION, WALKERS, make_env

ENVS = 19
USUAL = "runs in C", "terms of this kind", "as fast", "listed apart", "no step has called it"


def swapped_env(*arguments, **options):
    hosts.unilab.install()
    return make_env(*arguments, **options)


def step(env, actions):
    actions = np.asarray(actions, np.float32)
    return env.step(actions if IS_NUMBA else torch.from_numpy(actions))


def left_to_the_host(env):
    """Without the terms that always are. It also checks that all the rest has really run in C."""
    is_compared = hasattr(env, comparison._KERNELS)
    report = comparison.report(env) if is_compared else hosts.report(env)
    idle = {name for name, reason in report.items() if reason == "no step has called it"} - never_called(env)
    assert idle <= (set() if is_compared else {"kernels.update_motion_metrics_kernel"}), idle  # only a reset calls it
    return {name for name, reason in report.items() if not any(words in reason for words in USUAL)}


def never_called(env):
    rewards = env.reward_manager
    names = {f"rewards.{name}" for name in rewards.active_terms if rewards.get_term_cfg(name).weight == 0}
    if "motion" not in env.command_manager.active_terms:
        return names
    if not IS_NUMBA:  # these take the poses that the step has left, and refresh them only together with the bodies
        return names | {"state.kinematics", "kernels.copy_selected_body_state", "kernels.relative_state"}
    terms = [f"reward_motion_body_{field}" for field in ("pos", "ori", "lin_vel", "ang_vel")]
    terms += [
        "termination_anchor_pos",
        *([] if "box" in str(env._cfg.scene.model_file) else ["update_object_relative_state"]),
    ]
    names |= {f"kernels.{name}_kernel" for name in terms}
    return names | (set() if env._backend.backend_type == "mujoco" else {"kernels.copy_selected_body_state"})


def as_under_a_curriculum(env):
    if "motion" not in env.command_manager.active_terms:
        env.reward_manager.get_term_cfg("tracking_lin_vel").weight = 0.4
        env.reward_manager.get_term_cfg("lin_vel_z").weight = 0.0
        return
    reward = env.reward_manager.get_term_cfg("motion_body_pos")
    reward.weight, reward.params["std"] = 0.4, 0.11
    env.termination_manager.get_term_cfg("anchor_pos").params["threshold"] = 0.1


def compare(folder, steps=200, envs=ENVS, **options):
    """Returns the swapped env. A weight and two parameters change midway."""
    both = Comparison(comparison, lambda: make_env(folder, envs, **options))
    before = both.differences(steps // 2)
    for env in both.envs.values():
        as_under_a_curriculum(env)
    after = both.differences(steps // 2)
    for found in (before, after):
        assert not found.wrong, found.wrong
        assert found.by_name["controls"].largest == found.by_name["reset state"].largest == 0
    assert before.resets + after.resets > ENVS + envs + 1  # beyond those that are forced
    stock, swapped = (sorted(both.envs[side].state.info["timing"]) for side in SIDES)
    assert swapped == stock
    return both.envs["swapped"]


def configs_of_this_release():
    yield {"edit": own_terms.every_tracking_term}
    if RELEASE == (1, 3, 3) or RELEASE >= (1, 5):
        yield from ({"task": task, "edit": own_terms.short_episodes} for task in WALKERS)


def print_outcome(env, options):
    report = comparison.report(env)
    in_c = list(report.values()).count("runs in C")
    print(f"UniLab {VERSION}, {options.get('task', 'tracking')}, agrees: {in_c} of {len(report)} in C")
    for name, reason in report.items():
        if not any(words in reason for words in USUAL):
            print(f"    {name}: {reason}")


if __name__ == "__main__":
    warnings.filterwarnings("error", BUG)
    for config in configs_of_this_release():
        with tempfile.TemporaryDirectory() as scratch:
            print_outcome(compare(scratch, **config), config)
