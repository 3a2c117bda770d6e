"""The end-to-end protocol: 10 warm-up steps, 100 measured, three runs a side, the median of run means."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from .timing import Report

Step = Callable[[], Mapping[str, float]]
"""Takes one step, and returns the milliseconds of each phase."""


def compare(report: Report, title: str, envs: int, sides: Mapping[str, Step]) -> dict[str, dict[str, float]]:
    """The sides take turns step by step, so that a slow minute falls on both."""
    means: dict[str, list[dict[str, float]]] = {side: [] for side in sides}
    for _ in range(3):
        rows: dict[str, list[dict[str, float]]] = {side: [] for side in sides}
        for index in range(110):
            for side in list(sides)[:: 1 if index % 2 else -1]:
                start = time.perf_counter()
                phases = sides[side]()
                rows[side].append({**phases, "step": 1e3 * (time.perf_counter() - start)})
        for side, steps in rows.items():
            means[side].append({phase: np.mean([step[phase] for step in steps[10:]]) for phase in steps[0]})
    medians = {
        side: {phase: float(np.median([run[phase] for run in runs])) for phase in runs[0]}
        for side, runs in means.items()
    }
    for side, phases in medians.items():
        report.note(
            f"{title}, {envs} envs, {side}",
            **{f"{phase}_ms": round(ms, 3) for phase, ms in phases.items()},
            env_steps_per_s=round(1e3 * envs / phases["step"]),
            run_means_ms=[round(float(run["step"]), 1) for run in means[side]],
        )
    return medians
