"""Interleaved timing, and the results as JSON."""

import json
import platform
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import motrix_env_core.native as native

RESULTS = Path(__file__).parents[1] / "build/bench"
Work = Callable[[], object]


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    # A VM may hide the product name, and one family spans two generations.
    numbers = f", family {facts['cpu family']}, model {facts['model']}" if "cpu family" in facts else ""
    return facts.get("model name", platform.processor()) + numbers


def race(contenders: Mapping[str, Work], rounds: int = 31, before: Work | None = None) -> dict[str, Any]:
    """Seconds per call in each round. Every round times every contender, in a new random order.

    Three untimed calls warm the caches first, unless `before` is given to run in their place.
    """
    repeats = {}
    for name, work in contenders.items():
        work()
        repeats[name] = 1 if before else int(np.clip(3e-4 / _seconds(work, 1), 1, 200))
    names = list(contenders)
    times: dict[str, list[float]] = {name: [] for name in names}
    random = np.random.default_rng(0)
    for _ in range(rounds):
        for name in random.permutation(names):
            for prepare in [before] if before else [contenders[name]] * 3:
                prepare()
            times[name].append(_seconds(contenders[name], repeats[name]))
    return {name: np.array(values) for name, values in times.items()}


def _seconds(work: Work, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - start) / repeats


class Report:
    """Prints each row, and keeps all of them in build/bench/NAME.json."""

    def __init__(self, name: str, **facts: Any) -> None:
        self._path = RESULTS / f"{name}.json"
        self._rounds: dict[str, dict[str, Any]] = {}
        self._data: dict[str, Any] = {
            "format_version": 1,
            "cpu": cpu_name(),
            **native.info(),
            **facts,
            "rows": {},
        }
        print({key: value for key, value in self._data.items() if key != "rows"})

    def add(self, title: str, times: Mapping[str, Any], **facts: Any) -> None:
        """Ratios are each contender's time over the first's, round by round: median and quartiles.

        Rounds added under one title are pooled.
        """
        earlier = self._rounds.get(title, {})
        times = self._rounds[title] = {name: np.r_[earlier.get(name, []), values] for name, values in times.items()}
        first = next(iter(times.values()))
        row = {
            name: {
                "ms": 1e3 * np.median(values),
                "ratio": np.percentile(values / first, [50, 25, 75]).tolist(),
            }
            for name, values in times.items()
        }
        self.note(title, **facts)
        self._data["rows"][title]["times"] = row
        for name, result in row.items():
            print(
                f"    {name:34}{result['ms']:11.4f} ms",
                "{:8.2f}x ({:.2f} to {:.2f})".format(*result["ratio"]),
                flush=True,
            )
        self._save()

    def note(self, title: str, **facts: Any) -> None:
        print(title, facts or "")
        self._data["rows"][title] = facts
        self._save()

    def _save(self) -> None:
        RESULTS.mkdir(parents=True, exist_ok=True)
        self._path.write_text(json.dumps(self._data, indent=1))
