"""Runs our kernels beside a stock env's, on copies of each call's arguments, and compares everything."""

import collections
import dataclasses

import numpy as np
from motrix_env_core.manager import ManagerEnv

from motrix_env_core.native.hosts.motrixlab._kernels import build_program


def _copy(value, done):
    """An array may be passed twice, as state and as a metric."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_copy(item, done) for item in value)
    if isinstance(value, np.ndarray) and value.flags.writeable:
        return done.setdefault((value.ctypes.data, value.shape), value.copy())
    return value


def _arrays(value):
    if isinstance(value, tuple):
        for item in value:
            yield from _arrays(item)
    elif isinstance(value, np.ndarray) and value.flags.writeable:
        yield value


class Lockstep:
    def __init__(self, cfg, num_envs=8):
        np.random.seed(0)
        self.env = env = ManagerEnv(cfg, num_envs=num_envs, seed=1)
        env.init_state()
        ours, self.reasons = build_program(env)
        self.counts = collections.Counter()
        names = "evaluate_kernel", "observe_kernel", "reset_kernel"
        pairs = {name: self._both(name, getattr(env._task_program, name), getattr(ours.task, name)) for name in names}
        env._task_program = dataclasses.replace(env._task_program, **pairs)

    def _both(self, name, theirs, ours):
        def call(*arguments):
            copies = _copy(arguments, {})
            ours(*copies)
            theirs(*arguments)
            for index, (got, expected) in enumerate(zip(_arrays(copies), _arrays(arguments), strict=True)):
                if expected.dtype.kind == "f":
                    np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5, err_msg=f"{name}, array {index}")
                else:
                    np.testing.assert_array_equal(got, expected, err_msg=f"{name}, array {index}")
            self.counts[name] += 1

        return call

    def run(self, steps=150):
        """Counts the kernels' calls, and the episodes that end in each way."""
        env, random = self.env, np.random.default_rng(0)
        for step in range(steps):
            size = 3 if step % 50 > 44 else 0.3
            state = env.step(random.normal(0, size, (env.num_envs, *env.action_space.shape)).astype(np.float32))
            self.counts["terminated"] += int(state.terminated.sum())
            self.counts["truncated"] += int(state.truncated.sum())
            self.counts["simulator only"] += int(env._sim_reset_requested.sum())
        return self.counts
