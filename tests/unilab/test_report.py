"""The report says what ran, and a parity test cannot pass on a part that did not."""

import numpy as np
import pytest

from motrix_env_core.native import _core, hosts
from motrix_env_core.native.hosts._parts import Part
from motrix_env_core.native.hosts.comparison import Comparison
from motrix_env_core.native.hosts.unilab import comparison

from . import own_terms
from .rollout import ENVS, compare, left_to_the_host, step, swapped_env
from .task import IS_NUMBA, WALKERS, make_env


def in_c(report):
    return {name for name, reason in report.items() if reason == "runs in C"}


def rest(env):
    return step(env, np.zeros((env.num_envs, *env.action_space.shape)))


def raising(error):
    def run(*arguments, **keywords):
        raise error("broken")

    return run


def test_a_part_runs_in_c_only_once_a_step_has_called_it(folder, capsys):
    env = swapped_env(folder, ENVS)
    assert hosts.report(env)["rewards.motion_body_pos"] == "no step has called it" and not capsys.readouterr().err
    rest(env)
    report = hosts.report(env)
    unused = "kernels.reward_motion_body_pos_kernel" if IS_NUMBA else "kernels.relative_state"
    assert report["rewards.motion_body_pos"] == "runs in C"
    assert report[unused] == report["rewards.motion_joint_pos"] == "no step has called it"
    counts = "11 of 34 terms and 7 of 7" if IS_NUMBA else "12 of 34 terms and 10 of 10"
    line = capsys.readouterr().err
    assert counts in line and line.endswith("; not called: rewards.motion_joint_pos, rewards.motion_joint_vel\n")


def test_each_env_counts_its_own_calls_of_the_shared_kernels(folder):
    stepped, idle = swapped_env(folder, 4), swapped_env(folder, 4)
    rest(stepped)
    kernels = {name for name in in_c(hosts.report(stepped)) if name.startswith("kernels.")}
    assert kernels and not kernels & in_c(hosts.report(idle))


def test_when_every_program_raises_the_tests_fail(folder, monkeypatch):
    monkeypatch.setattr(_core, "run_program", raising(TypeError))
    with pytest.raises(RuntimeWarning, match="motrix-native has a bug"):
        compare(folder, steps=2)


@pytest.mark.parametrize("task", ["g1_motion_tracking", "g1_walk_flat"])
def test_when_every_program_raises_a_user_gets_one_warning_and_stocks_numbers(folder, task, monkeypatch):
    monkeypatch.setattr(_core, "run_program", raising(TypeError))
    with pytest.warns(RuntimeWarning, match="has a bug.*TypeError: broken") as caught:
        both = Comparison(comparison, lambda: make_env(folder, ENVS, task=task))
        assert not both.differences(4).wrong
    assert sum("has a bug" in str(each.message) for each in caught) == 1
    report = both.report()
    assert all(name.startswith("kernels.") or name == "finiteness scans" for name in in_c(report))  # no programs
    assert report["rewards.action_rate" + "_l2" * (task not in WALKERS)].endswith("TypeError: broken")


@pytest.mark.filterwarnings("ignore:motrix-native has a bug")
@pytest.mark.parametrize("error", [_core.Refusal, TypeError])
@pytest.mark.parametrize("task", ["g1_motion_tracking", *WALKERS])
def test_breaking_each_part_in_turn_shows_in_the_check_of_the_parity_tests(folder, task, error, monkeypatch):
    run, parts, broken = Part.run, {}, set()

    def run_unless_broken(part, obstacle, ours, *others):
        parts[part] = None
        return run(part, obstacle, raising(error) if part in broken else ours, *others)

    edit = own_terms.short_episodes if task in WALKERS else own_terms.every_tracking_term
    both = Comparison(comparison, lambda: make_env(folder, ENVS, task=task, edit=edit))
    monkeypatch.setattr(Part, "run", run_unless_broken)
    both.differences(2)
    healthy, left = in_c(both.report()), left_to_the_host(both.envs["swapped"])
    for part in [part for part in parts if part._calls_in_c]:
        broken.add(part)
        assert not both.differences(1).wrong
        before, left = left, left_to_the_host(both.envs["swapped"])
        assert any(both.report()[name].endswith("broken") for name in left - before)
    assert healthy <= left and len(healthy) >= 5
