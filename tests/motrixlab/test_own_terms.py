"""A term that cannot be traced runs in Numba at its place, between the parts that run in C."""

import inspect
import warnings

import numba
import numpy as np
import pytest
from motrix_envs.locomotion.wbt.mdp import command

from motrix_env_core.native import hosts
from tests.motrixlab import own_terms as own
from tests.motrixlab.envs import assert_agree, left_to_the_host, pair, rest, reward_in_a_new_process, swapped, wbt

MIXED = {"commands.motion.advance", "rewards.luck", "terminations.mishap", "observations.policy.hiss"}
MIXED |= {"sim_reset.body_lin_vel"}


def only(terms, *names, **own_terms):
    """The stock kernels are slow to compile, so few terms."""
    return {name: own_terms.get(name) or terms[name] for name in names}


@pytest.fixture
def mixed(monkeypatch):
    monkeypatch.setattr(command, "OneClip", own.Dawdling)
    cfg = wbt()
    cfg.max_episode_seconds = 0.4
    added = {"luck": own.LuckCfg(weight=1), "twin": own.TwinCfg(weight=2)}
    cfg.rewards = only(cfg.rewards, "action_rate_l2", "luck", "twin", "limits_dof_pos", **added)
    cfg.terminations = only(cfg.terminations, "bad_ref_z", "mishap", "bad_dof_vel", mishap=own.MishapCfg())
    cfg.observations = {"policy": only(cfg.observations["policy"], "dof_pos", "hiss", "dof_vel", hiss=own.StaticCfg())}
    cfg.sim_reset.body_lin_vel = own.ShoveCfg()
    with pytest.warns(RuntimeWarning, match="commands.motion.advance"):
        yield cfg


def test_each_kind_gives_the_stock_numbers_and_draws(mixed):
    assert_agree(pair(mixed), in_numba=MIXED)


def test_only_they_are_left_and_the_report_gives_the_line(mixed):
    env = swapped(mixed)
    env.warmup()
    assert left_to_the_host(env) == MIXED
    lines, first = inspect.getsourcelines(own.luck)
    line = first + next(index for index, text in enumerate(lines) if "print" in text)
    assert f"own_terms.py, line {line}" in hosts.report(env)["rewards.luck"]


def test_a_term_that_draws_from_numpy_stays_in_numba_and_the_report_says_why():
    cfg = wbt()
    cfg.rewards = only(cfg.rewards, "action_rate_l2", "mine", mine=own.GamblingCfg(weight=1))
    with pytest.warns(RuntimeWarning, match=r"rewards\.mine stays MotrixLab's"):
        env = swapped(cfg)
        env.warmup()
    assert left_to_the_host(env) == {"rewards.mine"}
    assert "only Numba can give the draws of its own np.random" in hosts.report(env)["rewards.mine"]


def test_the_warning_is_raised_where_warnings_are_errors():
    cfg = wbt()
    cfg.rewards["luck"] = own.LuckCfg(weight=1)
    with warnings.catch_warnings(), pytest.raises(RuntimeWarning, match=r"rewards\.luck stays MotrixLab's"):
        warnings.simplefilter("error", RuntimeWarning)
        swapped(cfg).init_state()


@pytest.mark.parametrize(
    ("term", "line", "cause"),
    [(own.ForgetfulCfg, "def forgetful", "without a value"), (own.MeddlingCfg, "] = 0", "read-only")],
)
def test_a_term_that_cannot_run_is_named_with_its_line_and_the_cause(term, line, cause):
    cfg = wbt()
    cfg.rewards["mine"] = term(weight=1)
    number = max(n for n, text in enumerate(inspect.getsource(own).splitlines(), 1) if line in text)
    with (
        warnings.catch_warnings(),
        pytest.raises(RuntimeWarning, match=rf"rewards\.mine.*own_terms.py, line {number}: .*{cause}"),
    ):
        warnings.simplefilter("error", RuntimeWarning)
        swapped(cfg).init_state()


def test_a_reward_in_numba_that_returns_nothing_is_an_error_as_in_stock():
    cfg = wbt()
    cfg.rewards["mine"] = own.ChattyCfg(weight=1)
    with pytest.warns(RuntimeWarning, match="print"), pytest.raises(numba.TypingError, match="none"):
        rest(swapped(cfg))


def test_a_term_that_only_we_can_compile_says_how_to_debug_it_once_it_prints():
    cfg = wbt()
    cfg.rewards["mine"] = own.ClippedAndLoudCfg(weight=1)
    env = swapped(cfg)
    message = r"Numba cannot compile the term rewards\.mine.*clip.*own_terms.py, line \d+.*\n.*run_term\(env, 'rewards"
    with pytest.warns(RuntimeWarning, match="print"), pytest.raises(numba.TypingError, match=message):
        rest(env)
    assert hosts.motrixlab.run_term(env, "rewards.mine") == np.float32(0.5)


USER = """
from motrix_env_core.manager import ManagerContext
from motrix_envs.declare import reward

@reward("MineCfg")
def mine(ctx: ManagerContext) -> float:
    print('mine')
    return {}
"""


def test_its_kernel_is_cached_never_stale_and_survives_a_damaged_cache(tmp_path):
    def step(value):
        (tmp_path / "mine/user.py").write_text(USER.format(value))
        return reward_in_a_new_process(tmp_path)

    (tmp_path / "mine").mkdir()
    assert [step(2.0), step(2.0), step(3.0)] == [[2, True], [2, False], [3, True]]
    for path in (tmp_path / "cache").rglob("*.nb[ic]"):
        path.write_bytes(path.read_bytes()[:20])
    assert step(3.0) == [3, True]
