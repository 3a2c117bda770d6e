"""Pushes, friction, masses, gains and encoder errors that differ between envs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _random
from .._config.checks import finite_numbers, positions_of, positive_number
from .._config.names import expand
from .._model.robot import Robot
from .._types import Array
from ._servos import joint_servos


@dataclass(frozen=True, kw_only=True)
class RandomizationCfg:
    """Each kind is off when None. All but pushes are drawn from (low, high) at the start of an episode."""

    push_interval_s: float | tuple[float, float] | None = None
    """One number is the mean time between pushes, which come at random steps. From (low, high), each wait is drawn."""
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
    push_angular_velocity: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Half-widths of a push's change in the base's angular velocity, about the world's axes."""
    friction: tuple[float, float] | None = None
    """One coefficient for each env, in the place of all sliding friction."""
    com_offset: tuple[float, float, float] | None = None
    """Half-widths of a shift of each centre of mass in `com_body_names`, in its link's frame."""
    com_body_names: tuple[str, ...] = ("torso_link",)


class _Pushes:
    """They have no state: an env's pushes follow from its id, its episode and its step."""

    def __init__(self, cfg: RandomizationCfg, ctrl_dt: float) -> None:
        interval: Any = cfg.push_interval_s
        self._waits = _range("push_interval_s", interval) / ctrl_dt if np.ndim(interval) else None  # in steps
        self._chance = 0.0 if np.ndim(interval) else ctrl_dt / positive_number("push_interval_s", interval)
        self._linear = finite_numbers("push_velocity", cfg.push_velocity, (3,), lowest=0)
        self._angular = finite_numbers("push_angular_velocity", cfg.push_angular_velocity, (3,), lowest=0)

    def apply(self, batch: Any, robot: Robot, stream: int, env_ids: Array, episodes: Array, steps: Array) -> None:
        draws = _random.uniform(stream, env_ids, (episodes << 32) + steps, 7)
        is_due = draws[:, 0] < self._chance if self._waits is None else self._is_due(stream, env_ids, episodes, steps)
        pushed = np.flatnonzero(is_due)[:, None]
        signed = 2 * draws[is_due, 1:] - 1
        change = signed[:, :3] * self._linear
        if self._angular.any():  # MuJoCo has it in the base's frame
            quats = batch.qpos[pushed, robot.qpos_columns[3:7]]
            change = Robot.own_qvel(quats, change, signed[:, 3:] * self._angular, np.empty((len(pushed), 0)))
        batch.qvel[pushed, robot.qvel_columns[: change.shape[1]]] += change

    def _is_due(self, stream: int, env_ids: Array, episodes: Array, steps: Array) -> Array:
        assert self._waits is not None
        most = int(steps.max() / max(self._waits[0], 1)) + 1
        waits = np.interp(_random.uniform(stream, env_ids, ~episodes, most), (0, 1), self._waits)
        is_due: Array = (np.ceil(waits).cumsum(axis=1) == steps[:, None]).any(axis=1)
        return is_due


class Randomizer:
    """`encoder_bias` is float32 (envs, joints), or None. `kinds` names what is switched on."""

    def __init__(self, cfg: RandomizationCfg, robot: Robot, ctrl_dt: float, num_envs: int, joints: int) -> None:
        self._robot = robot
        self._pushes = None if cfg.push_interval_s is None else _Pushes(cfg, ctrl_dt)
        if cfg.friction is not None and cfg.friction_scale is not None:
            raise ValueError("friction: expected it or friction_scale, got both. Set one to None, or to null in a file")
        shifted = () if cfg.com_offset is None else expand(cfg.com_body_names, robot.body_names, "body")
        self._shifted = np.asarray(robot.bodies)[positions_of(shifted, robot.body_names, "body")] if shifted else None
        self._servos = np.array(list(joint_servos(robot).values()), np.intp)
        # Every kind keeps its own draws, so switching one on leaves the others as they were.
        counts = {
            "friction_scale": 1,
            "mass_scale": len(robot.bodies),
            "stiffness_scale": len(self._servos),
            "damping_scale": len(self._servos),
            "encoder_bias": joints,
            "friction": 1,
            "com_offset": 3 * len(shifted),
        }
        ends = np.cumsum(list(counts.values())).tolist()
        self._draws = {kind: slice(end - counts[kind], end) for kind, end in zip(counts, ends, strict=True)}
        spans = {kind: getattr(cfg, kind) for kind in counts} | {"com_offset": (-1, 1) if shifted else None}
        self._ranges = {kind: _range(kind, span) for kind, span in spans.items() if span is not None}
        if cfg.com_offset is not None:
            self._com_offset = finite_numbers("com_offset", cfg.com_offset, (3,), lowest=0)
        self.kinds = [*self._ranges, *(["pushes"] if self._pushes else [])]
        self.encoder_bias = np.zeros((num_envs, joints), np.float32) if "encoder_bias" in self.kinds else None
        self.streams = np.zeros(2, np.int64)

    def set_seed(self, seed: int) -> None:
        self.streams[:] = _random.stream_for(seed, "push"), _random.stream_for(seed, "model")

    def push(self, batch: Any, global_env_ids: Array, episodes: Array, steps: Array) -> None:
        if self._pushes:
            self._pushes.apply(batch, self._robot, self.streams[0], global_env_ids, episodes, steps)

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
        if (friction := drawn.get("friction")) is not None:
            batch.expand("geom_friction")[ids, :, 0] = friction
            if model.npair:
                batch.expand("pair_friction")[ids, :, :2] = friction[..., None]
        if (scale := drawn.get("stiffness_scale")) is not None:
            stiffness = model.actuator_gainprm[servos, 0] * scale
            batch.expand("actuator_gainprm")[rows, servos, 0] = stiffness
            batch.expand("actuator_biasprm")[rows, servos, 1] = -stiffness
        if (scale := drawn.get("damping_scale")) is not None:
            batch.expand("actuator_biasprm")[rows, servos, 2] = model.actuator_biasprm[servos, 2] * scale
        if (scale := drawn.get("mass_scale")) is not None:
            batch.expand("body_mass")[rows, bodies] = model.body_mass[bodies] * scale
            batch.expand("body_inertia")[rows, bodies] = model.body_inertia[bodies] * scale[..., None]
        if (shift := drawn.get("com_offset")) is not None:
            offsets = shift.reshape(len(ids), -1, 3) * self._com_offset
            batch.expand("body_ipos")[rows, self._shifted] = model.body_ipos[self._shifted] + offsets
        if drawn.keys() & {"mass_scale", "com_offset"}:
            batch.set_const(ids)
        if self.encoder_bias is not None:
            self.encoder_bias[ids] = drawn["encoder_bias"]


def _range(kind: str, value: tuple[float, float]) -> Array:
    low, high = span = finite_numbers(kind, value, (2,))
    is_positive = kind not in ("encoder_bias", "com_offset")
    if low > high or (is_positive and low <= 0):
        raise ValueError(f"{kind}: expected {'0 < ' if is_positive else ''}low <= high, got {value}")
    return span
