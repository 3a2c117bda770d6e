"""The stand-in tasks, and envs built from them."""

import json

import numpy as np
from motrix_env_core.manager import ManagerEnv
from motrix_envs.locomotion.ball_balance.microduck import ball_balance
from motrix_envs.locomotion.humanoid.g1 import flat, rough
from motrix_envs.locomotion.wbt.g1.dance import EXTREMITIES, dance
from motrix_envs.locomotion.wbt.mdp import rewards, terminations

from motrix_env_core.native import hosts
from motrix_env_core.native.hosts.comparison import Comparison
from motrix_env_core.native.hosts.motrixlab import _hooks, comparison
from tests.process import python

ENVS = 8


def wbt(**command):
    """With the optional terms."""
    cfg = dance()
    vars(cfg.commands["motion"]).update(command)
    cfg.rewards["ends"] = rewards.EeBodyPosRewardCfg(weight=3, body_names=EXTREMITIES)
    cfg.terminations["far"] = terminations.BadMotionBodyPositionTerminationCfg(body_names=EXTREMITIES[1:])
    return cfg


TASKS = {"wbt": wbt, "flat": flat, "rough": rough, "ball": ball_balance}


def swapped(cfg):
    np.random.seed(0)
    return ManagerEnv(hosts.motrixlab.accelerate(cfg), num_envs=ENVS, seed=1)


def pair(cfg):
    """Stock beside swapped. Numba takes about a minute for each new stock task."""
    return Comparison(comparison, lambda: ManagerEnv(cfg, num_envs=ENVS, seed=1))


def assert_agree(both, steps=150, in_numba=()):
    """And every other term has run in C."""
    differences = both.differences(steps)
    assert not differences.wrong and not any(map(differences.doubt, differences.by_name))
    assert differences.resets > ENVS * 3 // 2  # half of the envs are forced
    assert {name for name, reason in both.report().items() if reason != "runs in C"} == set(in_numba)


def kernels_of(env):
    hosts.report(env)
    return _hooks.attachment_of(env).kernels


def left_to_the_host(env):
    """After a step, which shows it."""
    rest(env)
    return {name for name, reason in hosts.report(env).items() if reason != "runs in C"}


def rest(env):
    return env.step(np.zeros((env.num_envs, *env.action_space.shape), np.float32))


def diverge(env, diverged):
    """In the next step, all that the terms read of one env is NaN. MotrixSim itself would not step such a state."""

    def read_once(*arguments):
        del env._refresh_sim_reads
        env._refresh_sim_reads(*arguments)
        for key in env.sim_data.keys:
            values = env.sim_data[key].view()
            if values.dtype.kind == "f" and "colliding" not in repr(env.sim_data.query(key)).lower():
                values.flags.writeable = True
                values[diverged] = np.nan

    env._refresh_sim_reads = read_once


FIRST_STEP = """
import json
from mine import user
from numba.core import event
from tests.motrixlab.envs import rest, swapped, wbt
cfg = wbt()
cfg.rewards["mine"] = user.MineCfg(weight=50)
env = swapped(cfg)
with event.install_recorder("numba:compile") as compiled:
    value = rest(env).reward_terms["mine"][0]
print(json.dumps([round(float(value), 4), bool(compiled.buffer)]))
"""


def reward_in_a_new_process(folder, **variables):
    """That of the term in mine/user.py, and whether Numba had to compile it."""
    done = python(FIRST_STEP, cwd=folder, NUMBA_CACHE_DIR=folder / "cache", PYTHONDONTWRITEBYTECODE=1, **variables)
    return json.loads(done.stdout.splitlines()[-1])
