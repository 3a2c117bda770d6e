"""A made-up state of one env, shaped like the real env's and near a frame of its real clip."""

import zlib
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

_CLIP_FIELDS = (
    "reference_body_pos_w",
    "reference_body_quat_w",
    "tracked_bodies_lin_vel_w",
    "tracked_bodies_ang_vel_w",
)
_CLIP_VELOCITIES = {
    "tracked_body_linear_velocity": _CLIP_FIELDS[2],
    "tracked_body_angular_velocity": _CLIP_FIELDS[3],
}


class _Lookup:
    """A map whose entries are made on demand, and noted."""

    def __init__(self, make: Callable[[str], Any], touched: set[Any]) -> None:
        self._make, self._touched = make, touched

    def __getitem__(self, key: str) -> Any:
        self._touched.add(key)
        return self._make(key)


class ProbeState:
    """The same seed gives the same numbers in any order of reading. `spread` scales every error.

    `poison` is put in one number of each simulator array and action.
    """

    def __init__(
        self,
        build: Any,
        shapes: dict[Any, Any],
        metric_names: Sequence[str],
        seed: int,
        spread: float,
        poison: Any,
    ) -> None:
        self._build, self._shapes = build, shapes
        self._seed, self._spread, self._poison = seed, spread, poison
        self.touched: set[Any] = set()
        self.context = SimpleNamespace(
            sim=_Lookup(self._sim, self.touched),
            commands=_Lookup(self._command, self.touched),
            actions=_Lookup(self._action, self.touched),
            metrics={name: np.zeros(1, np.float32) for name in metric_names},
        )

    def read(self, query: Any) -> Any:
        self.touched.add(query)
        return self._near(np.zeros(self._shape_of(query)), repr(query))

    def _random(self, label: str) -> np.random.Generator:
        return np.random.default_rng([self._seed, zlib.crc32(label.encode())])

    def _near(self, centre: Any, label: str, unit: bool = False) -> Any:
        random = self._random(label)
        # quaternions stay well short of half a turn, where float32 asin is too coarse to compare
        spread = np.tanh(self._spread) / 3 if unit else self._spread
        values = centre + spread * random.uniform(-1, 1, centre.shape)
        if unit:
            values *= random.choice([-1, 1], (len(values), 1)) / np.linalg.norm(values, axis=-1, keepdims=True)
        if self._poison is not None and values.size and not (unit and np.isinf(self._poison)):
            values.flat[random.integers(values.size)] = self._poison
        return values.astype(np.float32)

    def _shape_of(self, query: Any) -> Any:
        if query not in self._shapes:
            # the host compiles its reads after its terms, so ask the backend for this one
            row = self._build._env.sim.compile_reads({"probe": query}).view("probe")[0]
            if row.dtype != np.float32 or not row.flags.c_contiguous:
                raise TypeError(f"{query} is not read as packed float32 rows")
            self._shapes[query] = row.shape
        return self._shapes[query]

    def _sim(self, key: str) -> Any:
        shape = self._shape_of(self._build.cfg.queries.data[key])
        centre = np.zeros(shape)
        if key in ("tracked_body_pos", "tracked_body_quat"):
            motion = self._command("motion")
            unit = key == "tracked_body_quat"
            targets = motion.target_body_orientation_relative if unit else motion.target_body_position_relative
            return self._near(centre + targets, key, unit)
        if key in _CLIP_VELOCITIES:
            motion = self._command("motion")
            centre = centre + getattr(motion.clip, _CLIP_VELOCITIES[key])[motion.steps[0]]
        return self._near(centre, key)

    def _command(self, name: str) -> Any:
        real, random = self._build.command_terms[name], self._random(name)
        if name != "motion":
            return SimpleNamespace(penalty_scale=random.uniform(0.5, 1, 1).astype(np.float32))
        clip = SimpleNamespace(**{field: getattr(real.clip, field) for field in _CLIP_FIELDS})
        frames = len(clip.reference_body_pos_w)
        frame = (0, frames - 1)[self._seed % 2] if self._seed % 8 < 2 else random.integers(frames)
        positions, orientations = (
            random.normal(size=targets.shape[1:]).astype(targets.dtype)
            for targets in (real.target_body_position_relative, real.target_body_orientation_relative)
        )
        orientations /= np.linalg.norm(orientations, axis=-1, keepdims=True)
        # near the clip's anchor, but not on it: the two must not pass for each other
        positions[real.reference_index] = clip.reference_body_pos_w[frame] + self._spread * random.normal(size=3) / 4
        anchor = clip.reference_body_quat_w[frame] + np.tanh(self._spread) * random.normal(size=4) / 16
        orientations[real.reference_index] = anchor / np.linalg.norm(anchor)
        return SimpleNamespace(
            clip=clip,
            steps=np.array([frame]),
            reference_index=real.reference_index,
            target_body_position_relative=positions,
            target_body_orientation_relative=orientations,
        )

    def _action(self, name: str) -> Any:
        real = self._build.action_terms[name].state
        if real.action_queue.dtype != np.float32:
            raise TypeError(f"action {name!r} does not keep a float32 history")
        previous = self._random(name).normal(size=real.action_queue.shape[2]).astype(np.float32)
        current = self._near(previous, f"{name}/current")
        limits = {field: getattr(real, field) for field in ("joint_lower", "joint_upper") if hasattr(real, field)}
        return SimpleNamespace(current=lambda: current, previous=lambda: previous, **limits)
