"""Compares a host's env as stock and as swapped: the same state at every step, and then the time that steps take.

This serves `motrix-native compare`, the benchmarks and the tests. It is not public.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypedDict

import numpy as np

from .._types import Array
from ._causes import cause_of
from ._parts import BUG, IN_C, NOT_CALLED

__all__ = ["BUG", "IN_C", "NOT_CALLED", "cause_of"]  # which the command needs too

TOLERANCE = 1e-5
"""Relative and absolute, for floats. Anything else must be equal."""
SIDES = "stock", "swapped"
DRAWS = "random state"
MOST_TIMED_STEPS = 30
_ILL_CONDITIONED = "float32 cannot settle it: stock's own result has as much rounding noise"
_UNREPEATABLE = "two stock envs differ in it too"


@dataclass
class Difference:
    """For one term or array, over all steps. `first_step` is where it first went beyond the tolerance.

    `used_slack` says that it once did so only where rounding alone moves it as far.
    """

    largest: float = 0.0
    first_step: int | None = None
    is_flag: bool = False
    used_slack: bool = False


@dataclass
class Differences:
    """`left_out` has the reason for each name whose numbers say nothing."""

    tolerance: float = TOLERANCE
    by_name: dict[str, Difference] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    step: int = 0
    resets: int = 0

    def add(
        self, name: str, swapped: object, stock: object, slack: Array | None = None, sizes: Array | None = None
    ) -> None:
        """`slack` is how far each number may be off beyond the tolerance without counting as a difference.

        The tolerance is relative to `sizes`, or else to stock's numbers.
        """
        swapped, stock = np.asarray(swapped), np.asarray(stock)
        found = self.by_name.setdefault(name, Difference())
        found.is_flag |= stock.dtype.kind == "b"
        gaps, allowed = self._gaps(swapped, stock, sizes)
        found.largest = max(found.largest, float(gaps.max(initial=0)))
        if (gaps <= allowed).all():
            return
        if slack is not None and (gaps <= allowed + slack).all():
            found.used_slack = True
        elif found.first_step is None:
            found.first_step = self.step

    def are_close(self, swapped: Array, stock: Array) -> bool:
        gaps, allowed = self._gaps(swapped, stock)
        return bool((gaps <= allowed).all())

    @property
    def wrong(self) -> dict[str, Difference]:
        found = self.by_name.items()
        return {name: each for name, each in found if each.first_step is not None and name not in self.left_out}

    def doubt(self, name: str) -> str:
        """Why the numbers under this name neither agree nor differ, or ""."""
        if name in self.left_out or name in self.wrong:
            return self.left_out.get(name, "")
        if name not in self.by_name:
            return "it gave no numbers of its own"
        return _ILL_CONDITIONED if self.by_name[name].used_slack else ""

    def _gaps(self, swapped: Array, stock: Array, sizes: Array | None = None) -> tuple[Array, Array | float]:
        """How far apart each pair of numbers is, and how far it may be. NaN is infinitely far from a number."""
        if (swapped.shape, swapped.dtype) != (stock.shape, stock.dtype):
            return np.array(np.inf), 0
        if stock.dtype.kind != "f":
            return np.asarray(swapped != stock, float), 0
        same = (swapped == stock) | (np.isnan(swapped) & np.isnan(stock))
        with np.errstate(invalid="ignore"):
            gaps = np.where(same, 0, np.nan_to_num(np.abs(swapped.astype(float) - stock), nan=np.inf, posinf=np.inf))
        sizes = np.abs(stock if sizes is None else sizes, dtype=float)
        return gaps, self.tolerance * (1 + np.nan_to_num(sizes, nan=0, posinf=0))


class Times(TypedDict):
    """As the report of `compare` has them. `quartiles` are for each side, and for the `ratio` of their steps."""

    seconds: dict[str, dict[str, float]]
    quartiles: dict[str, dict[str, list[float]]]
    timed_steps: int


class Host(Protocol):
    """What a comparison needs from each adapter. STEPS_BOTH_ENVS is False where ours runs on stock's state."""

    STEPS_BOTH_ENVS: bool

    def build(self, make_env: Callable[[], Any], *, swapped: bool, tune_physics: bool = False) -> Any:
        """An env that is ready to step."""

    def step_all(self, stock: Any, followers: Sequence[tuple[Any, Differences]], actions: Array, to_end: Array) -> None:
        """One step of the stock env, and the same work by each follower from the same state.

        The episodes of the envs `to_end` time out in it.
        """

    def report(self, env: object) -> Mapping[str, str]:
        """`hosts.report`, for an env from `build`."""

    def timed_step(self, env: Any, actions: Array) -> Mapping[str, float]:
        """The seconds of each phase, among them "whole step" and "outside physics"."""


class Comparison:
    """`progress` is told what is happening, and how many of how many steps are done.

    With `tune_physics` or `make_swapped`, the two sides' physics differ, so `differences` has no meaning.
    `inspect` gets the swapped env before the stock one is built, which may take minutes.
    """

    def __init__(
        self,
        host: Host,
        make_env: Callable[[], Any],
        progress: Callable[[str, int, int], None] = lambda *_: None,
        *,
        tune_physics: bool = False,
        make_swapped: Callable[[], object] | None = None,
        inspect: Callable[[object], None] = lambda _: None,
    ) -> None:
        self._host, self._make_env, self._progress = host, make_env, progress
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
            if swapped:
                inspect(self.envs[side])

    def report(self) -> Mapping[str, str]:
        """Of the swapped env."""
        return self._host.report(self.envs["swapped"])

    def _actions(self, step: int) -> Array:
        """Mostly gentle, and now and then wild, so that episodes also end."""
        env = self.envs["stock"]
        size = 3.0 if step % 25 >= 20 else 0.4
        return self._random.normal(0, size, (env.num_envs, *env.action_space.shape)).astype(np.float32)

    def differences(self, steps: int, tolerance: float = TOLERANCE, *, with_control: bool = False) -> Differences:
        """Halfway, every other env is reset, so that what runs only then is always seen.

        A term may have a generator of its own, or a counter that all envs share. `with_control`, a second stock env
        steps along to show that.
        """
        stock, found, control = self.envs["stock"], Differences(tolerance), Differences(tolerance)
        followers = [(self.envs["swapped"], found)]
        if with_control and self._host.STEPS_BOTH_ENVS:
            self._progress("building a second stock env", 0, 0)
            followers.append((self._host.build(self._make_env, swapped=False), control))
        for found.step in range(steps):
            self._progress("comparing", found.step, steps)
            to_end = np.arange(0, stock.num_envs if found.step == steps // 2 else 0, 2)
            self._host.step_all(stock, followers, self._actions(found.step), to_end)
        found.left_out.update(dict.fromkeys(control.wrong, _UNREPEATABLE))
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

    def times(self, steps: int) -> Times:
        seconds = self.seconds(steps)
        phases = {"outside_physics": seconds["outside physics"], "whole_step": seconds["whole step"]}
        medians = {
            side: {
                "start": self.start_seconds[side],
                **{key: float(np.median(each[side])) for key, each in phases.items()},
            }
            for side in SIDES
        }
        samples = {side: {key: each[side] for key, each in phases.items()} for side in SIDES}
        samples["ratio"] = {key: each["stock"] / each["swapped"] for key, each in phases.items()}
        quartiles = {
            side: {key: np.percentile(each, [25, 50, 75]).tolist() for key, each in by_phase.items()}
            for side, by_phase in samples.items()
        }
        return {"seconds": medians, "quartiles": quartiles, "timed_steps": steps}
