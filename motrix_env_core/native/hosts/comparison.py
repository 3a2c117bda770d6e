"""Compares a host's env as stock and as swapped: the same state at every step, and then the time that steps take.

This serves `motrix-native compare`, the benchmarks and the tests. It is not public.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from .._types import Array

TOLERANCE = 1e-5
"""Relative and absolute, for floats. Anything else must be equal."""
SIDES = "stock", "swapped"
DRAWS = "random state"
MOST_TIMED_STEPS = 30


@dataclass
class Difference:
    """For one term or array, over all steps. `first_step` is where it first went beyond the tolerance."""

    largest: float = 0.0
    first_step: int | None = None
    is_flag: bool = False


@dataclass
class Differences:
    by_name: dict[str, Difference] = field(default_factory=dict)
    step: int = 0
    resets: int = 0

    def add(self, name: str, swapped: Any, stock: Any) -> None:
        swapped, stock = np.asarray(swapped), np.asarray(stock)
        found = self.by_name.setdefault(name, Difference())
        found.is_flag |= stock.dtype.kind == "b"
        gaps, wrong = _gaps(swapped, stock)
        found.largest = max(found.largest, float(gaps.max(initial=0)))
        if wrong and found.first_step is None:
            found.first_step = self.step

    @property
    def wrong(self) -> dict[str, Difference]:
        return {name: each for name, each in self.by_name.items() if each.first_step is not None}


def _gaps(swapped: Array, stock: Array) -> tuple[Array, bool]:
    """How far apart each pair of numbers is, and whether any is too far. NaN is infinitely far from a number."""
    if (swapped.shape, swapped.dtype) != (stock.shape, stock.dtype):
        return np.array(np.inf), True
    if stock.dtype.kind != "f":
        return (swapped != stock).astype(float), bool((swapped != stock).any())
    same = (swapped == stock) | (np.isnan(swapped) & np.isnan(stock))
    with np.errstate(invalid="ignore"):
        gaps = np.where(same, 0, np.nan_to_num(np.abs(swapped.astype(float) - stock), nan=np.inf, posinf=np.inf))
    return gaps, not np.allclose(swapped, stock, TOLERANCE, TOLERANCE, equal_nan=True)


class Host(Protocol):
    """What a comparison needs from each adapter."""

    def build(self, make_env: Callable[[], Any], *, swapped: bool, tune_physics: bool = False) -> Any:
        """An env that is ready to step."""

    def step_both(self, stock: Any, swapped: Any, actions: Array, differences: Differences) -> None:
        """One step of the stock env, and the same work by the swapped one from the same state."""

    def timed_step(self, env: Any, actions: Array) -> Mapping[str, float]:
        """The seconds of each phase, among them "whole step" and "outside physics"."""


class Comparison:
    """`progress` is told what is happening, and how many of how many steps are done.

    With `tune_physics` or `make_swapped`, the two sides' physics differ, so `differences` has no meaning.
    """

    def __init__(
        self,
        host: Host,
        make_env: Callable[[], Any],
        progress: Callable[[str, int, int], None] = lambda *_: None,
        *,
        tune_physics: bool = False,
        make_swapped: Callable[[], object] | None = None,
    ) -> None:
        self._host, self._progress = host, progress
        self._random = np.random.default_rng(0)
        self.envs: dict[str, Any] = {}
        self.start_seconds: dict[str, float] = {}
        for side in SIDES[::-1]:  # ours first, so that a mistake in the task shows before a long compile
            progress(f"building the {side} env", 0, 0)
            began = time.perf_counter()
            swapped = side == "swapped"
            make = make_swapped if swapped and make_swapped else make_env
            self.envs[side] = host.build(make, swapped=swapped, tune_physics=swapped and tune_physics)
            self.start_seconds[side] = time.perf_counter() - began

    def _actions(self, step: int) -> Array:
        """Mostly gentle, and now and then wild, so that episodes also end."""
        env = self.envs["stock"]
        size = 3.0 if step % 25 >= 20 else 0.4
        return self._random.normal(0, size, (env.num_envs, *env.action_space.shape)).astype(np.float32)

    def differences(self, steps: int) -> Differences:
        found = Differences()
        for found.step in range(steps):
            self._progress("comparing", found.step, steps)
            self._host.step_both(self.envs["stock"], self.envs["swapped"], self._actions(found.step), found)
        return found

    def seconds(self, steps: int, warm_up: int = 5) -> dict[str, dict[str, Array]]:
        """For each phase and side, the time of each step. The sides take turns, so a slow moment falls on both."""
        rows: dict[str, list[Mapping[str, float]]] = {side: [] for side in SIDES}
        for step in range(warm_up + steps):
            self._progress("timing", step, warm_up + steps)
            actions = self._actions(0)
            for side in SIDES[:: 1 if step % 2 else -1]:
                rows[side].append(self._host.timed_step(self.envs[side], actions))
        return {
            phase: {side: np.array([row[phase] for row in rows[side][warm_up:]]) for side in SIDES}
            for phase in rows["stock"][0]
        }

    def median_seconds(self, steps: int) -> dict[str, dict[str, float]]:
        """For each side, as the report of `compare` has them."""
        seconds = self.seconds(steps)
        return {
            side: {
                "start": self.start_seconds[side],
                "outside_physics": float(np.median(seconds["outside physics"][side])),
                "whole_step": float(np.median(seconds["whole step"][side])),
            }
            for side in SIDES
        }
