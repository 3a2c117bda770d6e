"""The stand-in tasks on either simulator."""

import numpy as np
from motrix_env_core.manager import ManagerEnv
from motrix_envs import robots

from motrix_env_core.native.hosts.motrixlab import comparison
from tests.motrixlab.envs import TASKS, left_to_the_host
from tests.motrixlab.simulator.scenes import SIMULATORS

ENVS, STEPS = 64, 200


def task_on(simulator, task, envs):
    cfg = TASKS[task]()
    if not robots.RECORDED:
        cfg.sim.dt = 0.005  # which the built-in humanoid's gains are made for
    if task == "ball" and not robots.RECORDED:  # it is made for a small robot, and would start ours inside the floor
        cfg.sim_reset.body_pos.spawn = 0.0, 0.0, 0.98
    return comparison.build(lambda: ManagerEnv(cfg, envs, seed=1, backend=simulator), swapped=True)


def assert_alike(task, action_size, fall_factor):
    theirs, ours = envs = [task_on(name, task, ENVS) for name in SIMULATORS]
    assert ours.sim.name == "mujoco-batch"
    for group in ("policy", "value"):
        np.testing.assert_allclose(getattr(ours.state.obs, group), getattr(theirs.state.obs, group), atol=1e-5)
    shape = STEPS, ENVS, *ours.action_space.shape
    actions = np.random.default_rng(0).normal(0, action_size, shape).astype(np.float32)
    (their_falls, *their_terms), (falls, *terms) = (
        np.mean([_outcome(env.step(each)) for each in actions], axis=0) for env in envs
    )
    assert their_falls * STEPS * ENVS > 80 and ours.sim.divergences == 0 and not left_to_the_host(ours)
    assert 1 / fall_factor < falls / their_falls < fall_factor, (falls, their_falls)
    # Bonuses and penalties nearly cancel, so the total is no yardstick.
    assert np.abs(np.subtract(terms, their_terms)).sum() < 0.1 * np.abs(their_terms).sum(), (terms, their_terms)


def _outcome(state):
    return [each.mean() for each in (state.terminated, *state.reward_terms.values())]
