"""Pushes, friction, mass, gains and encoder errors that differ between envs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _random
from .._config.checks import finite_numbers, positive_number
from .._model.robot import Robot
from .._types import Array
from ._servos import joint_servos


@dataclass(frozen=True, kw_only=True)
class RandomizationCfg:
    """Each kind is off when None. All but pushes are drawn from (low, high) at the start of an episode."""

    push_interval_s: float | None = None
    """The mean time between pushes, which come at random steps."""
    push_velocity: tuple[float, float, float] = (0.5, 0.5, 0.2)
    """Half-widths of the change in the base's linear velocity."""
    friction_scale: tuple[float, float] | None = None
    """One factor for each env, on all sliding friction."""
    mass_scale: tuple[float, float] | None = None
    """One factor for each link, on its mass and inertia."""
    stiffness_scale: tuple[float, float] | None = None
    """One factor for each of the robot's servos."""
    damping_scale: tuple[float, float] | None = None
    """One factor for each of the robot's servos."""
    encoder_bias: tuple[float, float] | None = None
    """An error in each joint's measured position, in radians. The policy sees it, and the servo acts on it."""


class Randomizer:
    """`encoder_bias` is float32 (envs, joints), or None. `kinds` names what is switched on."""

    def __init__(self, cfg: RandomizationCfg, robot: Robot, ctrl_dt: float, num_envs: int, joints: int) -> None:
        self._robot = robot
        interval = cfg.push_interval_s
        self._push_chance = 0.0 if interval is None else ctrl_dt / positive_number("push_interval_s", interval)
        self._push_velocity = finite_numbers("push_velocity", cfg.push_velocity, (3,), lowest=0)
        self._servos = np.array(list(joint_servos(robot).values()), np.intp)
        # Every kind keeps its own draws, so switching one on leaves the others as they were.
        counts = {
            "friction_scale": 1,
            "mass_scale": len(robot.bodies),
            "stiffness_scale": len(self._servos),
            "damping_scale": len(self._servos),
            "encoder_bias": joints,
        }
        ends = np.cumsum(list(counts.values())).tolist()
        self._draws = {kind: slice(end - counts[kind], end) for kind, end in zip(counts, ends, strict=True)}
        self._ranges = {kind: _range(kind, getattr(cfg, kind)) for kind in counts if getattr(cfg, kind) is not None}
        self.kinds = [*self._ranges, *(["pushes"] if self._push_chance else [])]
        self.encoder_bias = np.zeros((num_envs, joints), np.float32) if "encoder_bias" in self.kinds else None
        self.streams = np.zeros(2, np.int64)

    def set_seed(self, seed: int) -> None:
        self.streams[:] = _random.stream_for(seed, "push"), _random.stream_for(seed, "model")

    def push(self, batch: Any, global_env_ids: Array, episodes: Array, steps: Array) -> None:
        if self._push_chance:
            draws = _random.uniform(self.streams[0], global_env_ids, (episodes << 32) + steps, 4)
            pushed = np.flatnonzero(draws[:, 0] < self._push_chance)
            change = (2 * draws[pushed, 1:] - 1) * self._push_velocity
            batch.qvel[pushed[:, None], self._robot.qvel_columns[:3]] += change

    def vary(self, batch: Any, ids: Array, global_env_ids: Array, episodes: Array) -> None:
        if not self._ranges:
            return
        model, bodies, servos, rows = self._robot.model, self._robot.bodies, self._servos, ids[:, None]
        count = max(self._draws[kind].stop for kind in self._ranges)
        draws = _random.uniform(self.streams[1], global_env_ids, episodes, count)
        drawn = {kind: np.interp(draws[:, self._draws[kind]], (0, 1), span) for kind, span in self._ranges.items()}
        if (scale := drawn.get("friction_scale")) is not None:
            batch.expand("geom_friction")[ids, :, 0] = model.geom_friction[:, 0] * scale
            if model.npair:
                batch.expand("pair_friction")[ids, :, :2] = model.pair_friction[:, :2] * scale[..., None]
        if (scale := drawn.get("stiffness_scale")) is not None:
            stiffness = model.actuator_gainprm[servos, 0] * scale
            batch.expand("actuator_gainprm")[rows, servos, 0] = stiffness
            batch.expand("actuator_biasprm")[rows, servos, 1] = -stiffness
        if (scale := drawn.get("damping_scale")) is not None:
            batch.expand("actuator_biasprm")[rows, servos, 2] = model.actuator_biasprm[servos, 2] * scale
        if (scale := drawn.get("mass_scale")) is not None:
            batch.expand("body_mass")[rows, bodies] = model.body_mass[bodies] * scale
            batch.expand("body_inertia")[rows, bodies] = model.body_inertia[bodies] * scale[..., None]
            batch.set_const(ids)
        if self.encoder_bias is not None:
            self.encoder_bias[ids] = drawn["encoder_bias"]


def _range(kind: str, value: tuple[float, float]) -> Array:
    low, high = span = finite_numbers(kind, value, (2,))
    is_scale = kind != "encoder_bias"
    if low > high or (is_scale and low <= 0):
        raise ValueError(f"{kind}: expected {'0 < ' if is_scale else ''}low <= high, got {value}")
    return span
