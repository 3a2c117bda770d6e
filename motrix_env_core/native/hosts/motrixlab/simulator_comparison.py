"""A task as stock on MotrixSim, beside the same task in C on another simulator. Only statistics can be compared."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from motrix_env_core.manager import ManagerEnv

from ..._types import Array
from ..comparison import SIDES, Comparison
from . import comparison

_ACTION_SIZE = 0.4


class Statistics(NamedTuple):
    """Over all envs and steps. `termination_rate` is for each step of an env, and does not count time-outs."""

    mean_reward: float
    termination_rate: float
    divergences: int


class SimulatorComparison(Comparison):
    """`make_env` takes the name of a simulator."""

    def __init__(
        self,
        make_env: Callable[[str], ManagerEnv],
        simulator: str,
        progress: Callable[[str, int, int], None] = lambda *_: None,
    ) -> None:
        super().__init__(comparison, lambda: make_env("motrixsim"), progress, make_swapped=lambda: make_env(simulator))
        stock, swapped = (_observations(self.envs[side]) for side in SIDES)
        self.first_observation_difference = float(np.abs(stock - swapped).max())

    def statistics(self, steps: int) -> dict[str, Statistics]:
        """Both sides get the same random actions."""
        sums = {side: np.zeros(2) for side in SIDES}
        shape = self.envs["stock"].num_envs, *self.envs["stock"].action_space.shape
        for step in range(steps):
            self._progress("collecting statistics", step, steps)
            actions = self._random.normal(0, _ACTION_SIZE, shape).astype(np.float32)
            for side, env in self.envs.items():
                state = env.step(actions)
                sums[side] += state.reward.mean(), state.terminated.mean()
        return {
            side: Statistics(reward / steps, ends / steps, getattr(self.envs[side].sim, "divergences", 0))
            for side in SIDES
            for reward, ends in [sums[side].tolist()]
        }


def _observations(env: ManagerEnv) -> Array:
    return np.hstack([env.state.obs.policy, env.state.obs.value_or_policy])
