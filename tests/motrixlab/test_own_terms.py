"""A user's own terms run at their place, between ours."""

import json

import pytest
from motrix_envs.locomotion.wbt.mdp import command

from motrix_env_core.native.hosts.motrixlab._foreign import ForeignSegment
from tests.motrixlab import own_terms as own
from tests.motrixlab.envs import left_to_the_host, swapped, wbt
from tests.motrixlab.lockstep import Lockstep
from tests.process import python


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
    counts = Lockstep(mixed).run()
    assert counts["terminated"] > 8 and counts["truncated"] > 8


def test_only_they_are_compiled_and_neighbours_share_a_kernel(mixed):
    env = swapped(mixed)
    env.warmup()
    assert left_to_the_host(env) == {
        "commands.motion.advance",
        "rewards.luck",
        "rewards.twin",
        "terminations.mishap",
        "observations.policy.hiss",
        "sim_reset.body_lin_vel",
    }
    kernels = [getattr(env._task_program, f"{kind}_kernel") for kind in ("evaluate", "observe", "reset")]
    assert [sum(isinstance(each, ForeignSegment) for each in kernel.segments) for kernel in kernels] == [3, 1, 1]


STEP = """
import json, user
from tests.motrixlab.envs import rest, swapped, wbt
cfg = wbt()
cfg.rewards["mine"] = user.MineCfg(weight=50)
env = swapped(cfg)
value = rest(env).reward_terms["mine"][0]
print(json.dumps([round(float(value), 4), len(env._task_program.evaluate_kernel.segments[1].kernel.stats.cache_hits)]))
"""
USER = """
from motrix_env_core.manager import ManagerContext
from motrix_envs.declare import reward

@reward("MineCfg")
def mine(ctx: ManagerContext) -> float:
    return {}
"""


def test_its_kernel_is_cached_never_stale_and_survives_a_damaged_cache(tmp_path):
    def step(value):
        (tmp_path / "mine/user.py").write_text(USER.format(value))
        variables = {"NUMBA_CACHE_DIR": tmp_path / "cache", "PYTHONDONTWRITEBYTECODE": 1}
        done = python(STEP.replace("json, user", "json\nfrom mine import user"), cwd=tmp_path, **variables)
        return json.loads(done.stdout.splitlines()[-1])

    (tmp_path / "mine").mkdir()
    assert [step(2.0), step(2.0), step(3.0)] == [[2, 0], [2, 1], [3, 0]]
    for path in (tmp_path / "cache").rglob("*.nb[ic]"):
        path.write_bytes(path.read_bytes()[:20])
    assert step(3.0) == [3, 0]
