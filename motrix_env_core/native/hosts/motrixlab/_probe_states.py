"""Made-up values for the slots that a term touches: near what is usual, far from it, and not finite."""

import zlib
from collections.abc import Mapping

import numpy as np

from ..._rotations import multiply
from ..._types import Array
from ._plan import Plan
from ._scene import FRAME, RANDOM_STATE, Usual


class ProbeStates:
    """`count` envs. Each has a fixed direction from its usual state, and goes as far as it is told."""

    def __init__(self, plan: Plan, used: Mapping[str, Usual | None], count: int) -> None:
        self._plan, self._count = plan, count
        self._frames = self._chosen_frames() if FRAME in plan.slots else np.zeros(count, int)
        self._fixed: dict[str, Array] = {}
        self._varied: dict[str, tuple[Array, Array]] = {}
        for name, usual in {**used, RANDOM_STATE: None}.items():
            slot, random = plan.slots[name], np.random.default_rng(zlib.crc32(name.encode()))
            if (values := self._special(name, random)) is not None:
                self._fixed[name] = values
                continue
            shape = (count, *slot.value.shape[1:])
            centre = usual(self._frames) if callable(usual) else usual
            if centre is None:
                centre = (0, 0, 0, 1) if self._is_quaternion(name) else 0
            self._varied[name] = np.broadcast_to(centre, shape), random.normal(size=shape)

    def at(self, spreads: Array) -> dict[str, Array]:
        arrays = {name: values.copy() if values.flags.writeable else values for name, values in self._fixed.items()}
        for name, (centre, direction) in self._varied.items():
            shift = (direction.T * spreads).T
            values = _turned(centre, shift[..., :3]) if self._is_quaternion(name) else centre + shift
            arrays[name] = values.astype(self._plan.slots[name].value.dtype, order="C")
        return arrays

    def spoilable(self) -> list[tuple[str, tuple[float, ...]]]:
        """The slots that a diverged simulation or policy reaches, and what it may put there."""
        names = [name for name in self._varied if name.startswith(("sim.", "actions.")) or ".target_" in name]
        return [(name, (np.nan,) if self._is_quaternion(name) else (np.nan, np.inf, -np.inf)) for name in names]

    def _is_quaternion(self, name: str) -> bool:
        kind = type(self._plan.env.sim_data.query(name[4:])).__name__ if name.startswith("sim.") else name
        return "Quaternion" in kind or "orientation_relative" in kind

    def _chosen_frames(self) -> Array:
        """Every other env is at or just before the end of a clip."""
        slots, random = self._plan.slots, np.random.default_rng(0)
        total = len(slots["commands.motion.clip.joint_pos"].value) if "commands.motion.clip.joint_pos" in slots else 1
        ends = (
            slots["commands.motion.clip.frame_clip_end"].value
            if "commands.motion.clip.frame_clip_end" in slots
            else [total - 1]
        )
        frames = random.integers(total, size=self._count)
        frames[1::2] = np.maximum(random.choice(ends, self._count) - (random.random(self._count) < 0.25), 0)[1::2]
        frames[:2] = 0, total - 1
        return frames

    def _special(self, name: str, random: np.random.Generator) -> Array | None:
        """Values for a slot that is not a measurement."""
        slot, (owner, _, field) = self._plan.slots[name], name.rpartition(".")
        value = slot.value
        if slot.scope == "frame":
            return np.broadcast_to(value, value.shape)  # read-only
        if slot.scope == "shared":
            return _shared(field, value, random)
        shape = (self._count, *value.shape[1:])
        if name == FRAME:
            return self._frames.reshape(shape).astype(value.dtype)
        if value.dtype.kind != "f":
            return random.integers(2 if value.dtype == bool else 2**64, size=shape, dtype=np.uint64).astype(value.dtype)
        if name.startswith("sim.") and "Colliding" in type(self._plan.env.sim_data.query(name[4:])).__name__:
            return (random.random(shape) < 0.7 / shape[-1]).astype(value.dtype)
        if field == "steps" and f"{owner}.resample_steps" in self._plan.slots:
            period = self._plan.slots[f"{owner}.resample_steps"].value
            counts = period * random.integers(1, 3, shape) - random.choice([0, 1, 1, 2, period // 2], shape)
            return np.asarray(counts, value.dtype)
        # Plain Python keeps float32 where Numba widens it, so a phase must not run up far.
        if field == "phase_step":
            period = self._plan.slots[f"{owner}.resample_steps"].value
            return np.asarray(random.uniform(0, 4, shape) / period, value.dtype)
        if field in ("phase", "phase_offset"):
            return random.uniform(-np.pi, np.pi, shape).astype(value.dtype)
        if slot.place is None or name.startswith("metrics."):
            return random.uniform(-1, 1, shape).astype(value.dtype)
        return None


def _shared(field: str, value: Array, random: np.random.Generator) -> Array:
    """What the host changes as it trains must not be probed at a value that hides it, such as 1."""
    if field == "sampling_cdf":
        steps = np.cumsum(random.random(value.shape))
        return np.asarray(steps / steps[-1:], value.dtype)
    if field == "penalty_scale":
        return np.full_like(value, 0.7)
    return value.copy()


def _turned(quaternions: Array, rotations: Array) -> Array:
    """xyzw, by rotation vectors. Half a turn and a quarter turn of pitch are singular, so it stops short of both."""
    length = np.linalg.norm(rotations, axis=-1, keepdims=True)
    axis = rotations / length
    angle = np.tanh(length / 2.6) * np.where(np.abs(axis[..., 1:2]) < 0.35, 2.6, 1.1)
    turn = np.concatenate([np.cos(angle / 2), np.sin(angle / 2) * axis], axis=-1)
    return np.roll(multiply(turn, np.roll(quaternions, 1, axis=-1)), -1, axis=-1)
