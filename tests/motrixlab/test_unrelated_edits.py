"""The kernel of a term that stays in Numba depends only on the term and on what it can reach."""

import json

import pytest

from tests.process import python

# With `print` for SAY these stay in Numba. With `abs` they run in C, which gives the values to expect.
TERMS = """
import numba, numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import CommandCfg, CommandTerm, ManagerContext, SharedArray, dispatch, kernel_data
from motrix_env_core.numba.kernel_data import Map
from motrix_envs import declare, jitter

@numba.njit(cache=True)
def joint(ctx, index):
    return ctx.sim["robot_dof_pos"][index]

@declare.reward("MineCfg", lambda cfg, ctx: ("joint_position", 2.0))
def mine(ctx: ManagerContext, name: str, gain: np.float32) -> float:
    SAY(gain)
    name = numba.literally(name)
    motion, action = ctx.commands["motion"], ctx.actions[name]
    return gain * joint(ctx, 3) + motion.steps[0] + action.current()[1] + ctx.commands["clock"].time()

@declare.termination("MishapCfg", "mishap_draw")
def mishap(ctx: ManagerContext) -> bool:
    SAY(1)
    ctx.metrics["mishap_draw"][0] = ctx.rand.next_uniform()
    return ctx.metrics["mishap_draw"][0] > 0.5

@declare.observation("StaticCfg", 2)
def static(ctx: ManagerContext, out: np.ndarray) -> None:
    SAY(2)
    out[0], out[1] = ctx.sim["robot_dof_vel"][4], ctx.sim["robot_dof_pos"][4] + len(out)

@jitter.base_reset("ShoveCfg", "linear_velocity", (0.3, 0.3, 0))
def shove(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    SAY(3)
    jitter.shifted(ctx, writes["linear_velocity"][0], noise, noise)

@kernel_data
class Idle(CommandTerm):
    def reset(self, ctx): pass
    @dispatch
    def update(self, ctx: ManagerContext) -> None: pass
    @dispatch
    def advance(self, ctx: ManagerContext) -> None: pass
    @dispatch
    def reset_env(self, ctx: ManagerContext) -> None: pass
    @dispatch
    def time(self) -> float: return IDLE_TIME

@kernel_data
class Clock(Idle):
    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        SAY(4)
        self.command[0] += ctx.dt
    @dispatch
    def time(self) -> float: return self.command[0] * CLOCK_RATE

@configclass(kw_only=True)
class TimeCfg(CommandCfg):
    kind: type = Clock
    def __call__(self, env): return self.kind(command=np.zeros((env.num_envs, 1), np.float32))
"""
START = """
import json, os, numpy as np
from mine import loud, quiet
from motrix_env_core import sim
from motrix_env_core.manager import ManagerResetCfg
from motrix_envs.declare import group
from numba.core import event
from tests.motrixlab import envs

def backwards(terms):
    return type(terms)(reversed(terms.items()))

def steps(user, left):
    cfg = envs.wbt()
    cfg.commands["clock"], cfg.rewards["mine"] = user.TimeCfg(), user.MineCfg(weight=1)
    cfg.terminations["mishap"], cfg.observations["policy"]["static"] = user.MishapCfg(), user.StaticCfg()
    cfg.sim_reset.body_lin_vel = user.ShoveCfg()
    exec(os.environ["EDIT"], globals(), locals())
    env = envs.swapped(cfg)
    assert len(envs.left_to_the_host(env)) == left
    seen = []
    for step in range(3):
        state = env.step(np.full((env.num_envs, *env.action_space.shape), step / 10, np.float32))
        seen += [state.reward_terms["mine"].copy(), state.terminated.copy(), state.obs.policy.flatten()]
    return np.concatenate(seen)

with event.install_recorder("numba:compile") as compiled:
    np.testing.assert_allclose(steps(loud, 5), steps(quiet, 0), rtol=1e-4, atol=1e-4)
names = [each.data["dispatcher"].py_func.__name__ for _, each in compiled.buffer if each.is_start]
print(json.dumps([name.split("_")[1] for name in names if name.startswith("generated_")] if names else None))
"""
REMOVED = """
del cfg.rewards["ends"], cfg.terminations["far"], cfg.observations["policy"]["base_ang_vel"]
cfg.sim_reset = group(ManagerResetCfg, **{k: v for k, v in vars(cfg.sim_reset).items() if k != "body_rot_vel"})
"""
ADDED = """
cfg.queries.data = {"knee": sim.JointPositionQuery(joints=("left_knee_joint",)), **cfg.queries.data}
cfg.commands = type(cfg.commands)(idle=user.TimeCfg(kind=user.Idle), **cfg.commands)
cfg.rewards = {"twin": cfg.rewards["ends"], **cfg.rewards}
"""
REORDERED = """
cfg.rewards, cfg.terminations, cfg.commands = map(backwards, (cfg.rewards, cfg.terminations, cfg.commands))
cfg.queries.data, cfg.observations["policy"] = backwards(cfg.queries.data), backwards(cfg.observations["policy"])
cfg.sim_reset = group(ManagerResetCfg, **backwards(vars(cfg.sim_reset)))
"""
RETUNED = """
envs.ENVS = 5
cfg.terminations["bad_body_z"].body_names = envs.EXTREMITIES[:2]
cfg.commands["motion"].hold_at_clip_end = True
"""


@pytest.fixture
def start(tmp_path):
    """Returns the kinds of the kernels that a new process compiles, or None if Numba compiles nothing at all."""

    def start(edit="", terms=TERMS, idle_time=0.0, clock_rate=10.0):
        terms = terms.replace("IDLE_TIME", str(idle_time)).replace("CLOCK_RATE", str(clock_rate))
        for module, say in ("loud", "print"), ("quiet", "abs"):
            (tmp_path / f"mine/{module}.py").write_text(terms.replace("SAY", say))
        done = python(START, cwd=tmp_path, EDIT=edit, NUMBA_CACHE_DIR=tmp_path / "cache", PYTHONDONTWRITEBYTECODE=1)
        return json.loads(done.stdout.splitlines()[-1])

    (tmp_path / "mine").mkdir()
    return start


def test_only_an_edit_that_a_term_can_reach_compiles_it_again(start):
    assert sorted(start()) == ["evaluate"] * 3 + ["observe", "reset"]
    assert start(REMOVED + RETUNED) is None
    assert start(REORDERED + ADDED, idle_time=1.0) is None

    # The reward calls the clock's method, and an observation that counts the queries depends on all of them.
    edited = {"terms": TERMS.replace("len(out)", "len(ctx.sim)"), "clock_rate": 20.0}
    assert sorted(start(**edited)) == ["evaluate", "observe"]
    assert start(ADDED, **edited) == ["observe"]
