"""The figures of a run: gathered step by step, then printed or drawn."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import info, sim
from .._config.error_names import ERRORS
from .._types import Array
from . import _plot


class RunStatistics:
    """An episode finishes when it reaches the end of its clip, and fails when it terminates before that."""

    def __init__(self, env: sim.TrackingEnv, steps: int) -> None:
        self._env, self._steps = env, steps
        self._last_frames = env.clip.frame_clip_end
        self._values = {name: np.zeros(steps) for name in env.tracking.values}
        self._errors = dict.fromkeys(ERRORS, 0.0)
        self._finished = self._terminations = 0

    def add(self, step: int, frames: Array) -> None:
        """Count the step just taken from `frames`."""
        tracking = self._env.tracking
        for name, values in tracking.values.items():
            self._values[name][step] = values.mean(dtype=float)
        for name, term in ERRORS.items():
            self._errors[name] += tracking.errors[term].mean(dtype=float) / self._steps
        self._finished += int(np.count_nonzero((frames == self._last_frames[frames]) & ~tracking.terminated))
        self._terminations += int(np.count_nonzero(tracking.terminated))

    def report(self, seconds: float) -> dict[str, Any]:
        env, cfg = self._env, self._env.tracking.cfg
        ended = self._finished + self._terminations
        return {
            "isa": info()["isa"],
            "tuned_options": list(env.tuned_options),
            "untuned_reason": env.untuned_reason,
            "envs": env.num_envs,
            "steps": self._steps,
            "terminations": self._terminations,
            "terminations_by_term": {name: round(self._values[name].sum() * env.num_envs) for name in cfg.terminations},
            "finished": self._finished,
            "finished_share": self._finished / ended if ended else None,
            "non_finite": env.tracking.non_finite_count,
            "rewards": {name: self._values[name].mean() for name in cfg.rewards},
            "errors": self._errors,
            "phase_ms": {phase: 1e3 * total / self._steps for phase, total in env.phase_seconds.items()},
            "env_steps_per_s": env.num_envs * self._steps / seconds,
        }

    def draw(self, path: Path, delay: tuple[int, int]) -> None:
        rewards = self._env.tracking.cfg.rewards
        tracked = {name: self._values[name] for name in rewards if name.startswith("motion")}
        penalties = {name: self._values[name] for name in rewards if name not in tracked}
        title = f"{self._env.num_envs} env(s), delay {delay[0]} to {delay[1]}, {self._terminations} termination(s)"
        seconds = self._env.ctrl_dt * np.arange(1, self._steps + 1)
        _plot.draw(path, title, seconds, {"mean raw reward": tracked, "mean raw penalty": penalties})


def show(report: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(highlight=False)
    for left, right, rows, form in (
        ("Reward", "Mean raw value", report["rewards"], ".4f"),
        ("Tracking error", "Mean", report["errors"], ".4f"),
        ("Terminations", "Count", {**report["terminations_by_term"], "envs ended": report["terminations"]}, "d"),
        ("Phase", "ms per step", report["phase_ms"], ".3f"),
    ):
        table = Table(Column(left, min_width=22), Column(right, justify="right", min_width=14))
        for name, value in rows.items():
            table.add_row(name, format(value, form))
        console.print(table)
    for line in tuning_lines(report["tuned_options"], report["untuned_reason"]):
        console.print(line)
    if report["finished_share"] is None:
        console.print("No episode fell, and none has reached the end of its clip yet")
    else:
        ended = report["finished"] + report["terminations"]
        console.print(f"{report['finished']} of {ended} episodes finished their clip ({report['finished_share']:.0%})")
    console.print(
        f"{report['envs']} envs, {report['steps']} steps: {report['env_steps_per_s']:,.0f} env steps per second, "
        f"instruction set {report['isa']}"
    )


def tuning_lines(options: Sequence[str], untuned_reason: str) -> Iterator[str]:
    if options:
        yield f"Tuned physics: {', '.join(options)}"
    if untuned_reason:
        yield f"Physics not tuned: {untuned_reason}"
