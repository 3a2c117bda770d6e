"""MotrixLab's tasks, stock against swapped: the numbers, the start, and the work between physics steps."""

import argparse
import functools
import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from motrix_env_core import manager, registry
from motrix_env_core.native import hosts
from motrix_env_core.native.hosts.comparison import SIDES, Comparison
from motrix_env_core.native.hosts.motrixlab import comparison
from motrix_env_core.native.hosts.motrixlab.simulator_comparison import SimulatorComparison

from .motrixlab_edits import EDITS
from .timing import Report, race

ROOT = Path(__file__).parents[1]
PACKAGE = "motrix_env_core/native"
MODULES = {
    "g1-wbt-dance": "wbt.g1.dance",
    "g1-walk-flat": "humanoid.g1",
    "g1-walk-rough": "humanoid.g1",
    "g1-walk-stairs": "humanoid.g1_stairs",  # it has no stand-in
    "microduck-ball-balance": "ball_balance.microduck",
}
COMPARED_STEPS, TIMED_STEPS, TIMED_STARTS = 150, 25, 7
MORE_THAN_THE_CACHES = 80 << 20


class Case(NamedTuple):
    task: str
    edit: str
    envs: int

    def __str__(self) -> str:
        return f"{self.task}, edit: {self.edit}, {self.envs} envs"

    def config(self) -> Any:
        importlib.import_module(f"motrix_envs.locomotion.{MODULES[self.task]}")
        cfg = registry.make_env_config(self.task)
        EDITS[self.edit](cfg)
        return cfg

    def make_env(self, simulator: str | None = None) -> Any:
        return manager.ManagerEnv(self.config(), num_envs=self.envs, seed=1, backend=simulator)

    def build(self, swapped: bool) -> Any:
        return comparison.build(self.make_env, swapped=swapped)


def start(case: Case, stock_cache: str, *, swapped: bool) -> float:
    """Seconds for a new process to import and build. Only the stock side keeps Numba's cache."""
    with tempfile.TemporaryDirectory() as empty:
        command = sys.executable, "-c", f"from benchmarks.motrixlab import Case; {case!r}.build({swapped})"
        variables = {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": empty if swapped else stock_cache}
        began = time.perf_counter()
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        return time.perf_counter() - began


def starts(report: Report, case: Case) -> None:
    # Tasks share some kernels, so one task's cache would shorten the next one's first start.
    with tempfile.TemporaryDirectory() as cache:
        report.note(f"{case}: stock, first start", seconds=round(start(case, cache, swapped=False), 1))
        rounds = [(start(case, cache, swapped=True), start(case, cache, swapped=False)) for _ in range(TIMED_STARTS)]
    report.add(f"{case}: start", dict(zip(("swapped, cold", "stock, warm"), np.transpose(rounds), strict=True)))


def numbers(report: Report, case: Case) -> None:
    both = Comparison(comparison, case.make_env)
    found = both.differences(COMPARED_STEPS)
    left = [name for name, reason in hosts.report(both.envs["swapped"]).items() if reason != "runs in C"]
    largest = max(each.largest for each in found.by_name.values())
    report.note(f"{case}: numbers", differ=list(found.wrong), largest=largest, resets=found.resets, not_in_c=left)


def steps(report: Report, case: Case) -> None:
    both = Comparison(comparison, case.make_env)
    for phase, seconds in both.seconds(TIMED_STEPS).items():
        report.add(f"{case}: {phase}", {side: seconds[side] for side in SIDES[::-1]})
    report.add(f"{case}: evaluate and observe, warm caches", race(kernels_of(dict(reversed(both.envs.items())))))


def simulators(report: Report, case: Case) -> None:
    both = SimulatorComparison(case.make_env, "mujoco-batch")
    statistics = {side: each._asdict() for side, each in both.statistics(COMPARED_STEPS).items()}
    report.note(f"{case}: simulators", first_observations=both.first_observation_difference, **statistics)
    for phase, seconds in both.seconds(TIMED_STEPS).items():
        report.add(f"{case}: {phase}, by simulator", {"mujoco-batch": seconds["swapped"], "stock": seconds["stock"]})


def kernels_of(envs: dict[str, Any]) -> dict[str, Any]:
    return {side: functools.partial(env._execute_task_kernel, env._kernel_inputs) for side, env in envs.items()}


@functools.cache
def other_release(checkout: Path) -> ModuleType:
    """The package in another checkout, beside ours. Its marks get other names, or each copy would take the other's."""
    spec = importlib.util.spec_from_file_location("other_release", checkout / PACKAGE / "__init__.py")
    other = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(other)
    hooks = importlib.import_module(f"{spec.name}.hosts.motrixlab._hooks")
    for mark in ("_REQUEST", "_ATTACHMENT", "_WRAPPED"):
        setattr(hooks, mark, f"{getattr(hooks, mark)}_by_{spec.name}")
    return other


def packages_that_run(work: Callable[[], object]) -> set[Path]:
    """The folders of the extensions that run a program during this work."""
    folders = set()

    def note(frame: FrameType, event: str, function: object) -> None:
        if event == "c_call" and function.__name__ == "run_program":
            folders.add(Path(function.__self__.__file__).resolve().parent)

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return folders


def against_release(report: Report, case: Case, checkout: Path) -> None:
    """Evaluate and observe against another checkout of this project, whose extension is built in place."""
    cfg = other_release(checkout).hosts.motrixlab.accelerate(case.config())
    envs = {
        "the other release": manager.ManagerEnv(cfg, num_envs=case.envs, seed=1),
        "this checkout": case.build(swapped=True),
    }
    for env in envs.values():
        env.step(np.random.default_rng(0).normal(0, 0.3, (case.envs, *env.action_space.shape)).astype(np.float32))
    for (side, work), root in zip(kernels_of(envs).items(), (checkout, ROOT), strict=True):
        expected, ran = (root / PACKAGE).resolve(), packages_that_run(work)
        if ran != {expected}:
            raise RuntimeError(f"{side}: expected {expected} to run, got {', '.join(map(str, ran)) or 'Numba'}")
        report.note(f"{case}: {side}", ran=str(expected))
    filler = np.zeros(MORE_THAN_THE_CACHES, np.uint8)
    for caches, before in (("warm", None), ("cold", functools.partial(np.add, filler, 1, out=filler))):
        report.add(f"{case}: evaluate and observe, {caches} caches, by release", race(kernels_of(envs), 101, before))


def is_in(folder: Path, task: str) -> bool:
    module = folder.joinpath("motrix_envs/locomotion", *MODULES[task].split("."))
    return module.is_dir() or module.with_suffix(".py").is_file()


def main() -> None:
    measures = {measure.__name__: measure for measure in (starts, numbers, steps, simulators)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default=ROOT / "tests/motrixlab/tasks", help="the one that holds motrix_envs")
    parser.add_argument("--tasks", nargs="+", choices=MODULES, help="by default, all that the folder has")
    parser.add_argument("--edit", default="none", choices=EDITS)
    parser.add_argument("--envs", type=int, default=1024)
    parser.add_argument("--cores", type=int, default=1, help="also set NUMBA_NUM_THREADS and OMP_NUM_THREADS to this")
    parser.add_argument("--measures", nargs="*", default=list(measures), choices=measures)
    parser.add_argument("--release", type=Path, help="a built checkout of another release to race against")
    options = parser.parse_args()
    sys.path.insert(0, str(options.folder))
    present = [task for task in MODULES if is_in(Path(options.folder), task)]
    if missing := [task for task in options.tasks or () if task not in present]:
        parser.error(f"{options.folder} does not have {', '.join(missing)}")
    if not present:
        parser.error(f"{options.folder} has none of the tasks")
    if options.release and not (options.release / PACKAGE / "_core.abi3.so").is_file():
        parser.error(f"--release: expected a checkout whose extension is built in place, got {options.release}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.cores :])  # MotrixSim obeys nothing else
    report = Report("motrixlab", cores=options.cores, numba_threads=importlib.import_module("numba").get_num_threads())
    for task in options.tasks or present:
        case = Case(task, options.edit, options.envs)
        for measure in options.measures:
            measures[measure](report, case)
        if options.release:
            against_release(report, case, options.release)


if __name__ == "__main__":
    main()
