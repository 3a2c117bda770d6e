"""The report says what ran, also when our own code is broken."""

import numpy as np
import pytest

from examples.motrixlab_task import pendulum
from motrix_env_core.native import _core, hosts, kernels
from motrix_env_core.native._compiler import kernel
from motrix_env_core.native.hosts.motrixlab import _hooks
from tests.motrixlab.envs import ENVS, assert_agree, pair, rest, swapped


def raising(error):
    def run(*arguments, **keywords):
        raise error("broken")

    return run


def test_a_term_runs_in_c_only_once_it_has_been_called(capsys):
    env = swapped(pendulum())
    assert set(hosts.report(env).values()) == {"no step has called it"}
    env.init_state()
    assert hosts.report(env)["rewards.smooth"] == "no step has called it" and not capsys.readouterr().err
    rest(env)
    assert set(hosts.report(env).values()) == {"runs in C"} and "7 of 7 terms" in capsys.readouterr().err


@pytest.mark.parametrize(("owner", "name"), [(_core, "run_program"), (kernel, "traced")])
def test_a_bug_fails_the_tests_and_gives_a_user_one_warning_and_stocks_numbers(owner, name, monkeypatch):
    healthy = swapped(pendulum())
    expected = [rest(healthy).reward.copy() for _ in range(3)]
    monkeypatch.setattr(owner, name, raising(TypeError))
    with pytest.raises(RuntimeWarning, match="motrix-native has a bug"):
        rest(swapped(pendulum()))
    with pytest.warns(RuntimeWarning, match="has a bug.*TypeError: broken") as caught:
        env = swapped(pendulum())
        np.testing.assert_allclose([rest(env).reward.copy() for _ in range(3)], expected, atol=1e-6)
    assert len(caught) == 1
    assert [name for name, reason in hosts.report(env).items() if "broken" not in reason] == ["actions.joint_position"]


@pytest.mark.filterwarnings("ignore:motrix-native has a bug")
@pytest.mark.parametrize("error", [_core.Refusal, TypeError])
@pytest.mark.parametrize("part", ["evaluate", "observe", "action"])
def test_breaking_each_part_in_turn_fails_the_check_of_the_parity_tests(part, error, monkeypatch):
    cfg = pendulum()
    cfg.max_episode_seconds = 0.1
    both = pair(cfg)
    assert_agree(both, 20)
    if part == "action":
        monkeypatch.setattr(kernels, "joint_position_action_kernel", raising(error))
    else:
        _hooks.attachment_of(both.envs["swapped"]).kernels[part]._run_traced = raising(error)
    assert not both.differences(2).wrong
    with pytest.raises(AssertionError):
        assert_agree(both, 20)
    kinds = {"evaluate": {"rewards", "terminations"}, "observe": {"observations"}, "action": {"actions"}}
    assert {name.partition(".")[0] for name, reason in both.report().items() if "broken" in reason} == kinds[part]


def test_an_error_in_a_users_term_is_theirs_and_not_a_bug():
    from tests.motrixlab.edited_pendulum import OverrunCfg

    cfg = pendulum()
    cfg.rewards["mine"] = OverrunCfg(weight=1)
    with pytest.raises(IndexError, match=r"edited_pendulum.py, line"):
        swapped(cfg).step(np.zeros((ENVS, 1), np.float32))
