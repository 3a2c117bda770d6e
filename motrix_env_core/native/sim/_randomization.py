"""Pushes, friction and mass that differ between envs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _random
from .._checks import finite_numbers, positive_number
from .._robot import Robot
from .._types import Array


@dataclass(frozen=True, kw_only=True)
class RandomizationCfg:
    """Each kind is off when None. Scales are drawn from (low, high) at the start of an episode."""

    push_interval_s: float | None = None
    """The mean time between pushes, which come at random steps."""
    push_velocity: tuple[float, float, float] = (0.5, 0.5, 0.2)
    """Half-widths of the change in the base's linear velocity."""
    friction_scale: tuple[float, float] | None = None
    """One factor for each env, on all sliding friction."""
    mass_scale: tuple[float, float] | None = None
    """One factor for each link, on its mass and inertia."""


class Randomizer:
    def __init__(self, cfg: RandomizationCfg, robot: Robot, batch: Any, ctrl_dt: float) -> None:
        self._robot, self._batch = robot, batch
        interval = cfg.push_interval_s
        self._push_chance = 0.0 if interval is None else ctrl_dt / positive_number("push_interval_s", interval)
        self._push_velocity = finite_numbers("push_velocity", cfg.push_velocity, (3,), lowest=0)
        self._friction = _scale_range("friction_scale", cfg.friction_scale)
        self._mass = _scale_range("mass_scale", cfg.mass_scale)
        self.streams = np.zeros(2, np.int64)

    def set_seed(self, seed: int) -> None:
        self.streams[:] = _random.stream_for(seed, "push"), _random.stream_for(seed, "model")

    def push(self, global_env_ids: Array, episodes: Array, steps: Array) -> None:
        if self._push_chance:
            draws = _random.uniform(self.streams[0], global_env_ids, (episodes << 32) + steps, 4)
            pushed = np.flatnonzero(draws[:, 0] < self._push_chance)
            change = (2 * draws[pushed, 1:] - 1) * self._push_velocity
            self._batch.qvel[pushed[:, None], self._robot.qvel_columns[:3]] += change

    def vary_model(self, ids: Array, global_env_ids: Array, episodes: Array) -> None:
        if self._friction is None and self._mass is None:
            return
        model, bodies = self._robot.model, self._robot.bodies
        draws = _random.uniform(self.streams[1], global_env_ids, episodes, 1 + len(bodies))
        if self._friction is not None:
            scale = np.interp(draws[:, :1], (0, 1), self._friction)
            self._batch.expand("geom_friction")[ids, :, 0] = model.geom_friction[:, 0] * scale
            if model.npair:
                self._batch.expand("pair_friction")[ids, :, :2] = model.pair_friction[:, :2] * scale[..., None]
        if self._mass is not None:
            scale = np.interp(draws[:, 1:], (0, 1), self._mass)
            self._batch.expand("body_mass")[ids[:, None], bodies] = model.body_mass[bodies] * scale
            self._batch.expand("body_inertia")[ids[:, None], bodies] = model.body_inertia[bodies] * scale[..., None]
            self._batch.set_const(ids)


def _scale_range(name: str, value: tuple[float, float] | None) -> Array | None:
    if value is None:
        return None
    bounds = finite_numbers(name, value, (2,))
    if not 0 < bounds[0] <= bounds[1]:
        raise ValueError(f"{name}: expected 0 < low <= high, got {value}")
    return bounds
