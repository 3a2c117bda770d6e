"""MotrixLab's tasks, stock against swapped: the start, and the work between physics steps."""

import argparse
import collections
import functools
import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from motrix_env_core.config import configclass

import motrix_env_core.native as native
from motrix_env_core import manager, registry

from .timing import Report, race

ROOT = Path(__file__).parents[1]
MODULES = {
    "g1-wbt-dance": "wbt.g1.dance",
    "g1-walk-flat": "humanoid.g1",
    "g1-walk-rough": "humanoid.g1",
    "microduck-ball-balance": "ball_balance.microduck",
}
EDITS = "", "one added reward", "every other term subclassed"


@manager.dispatch
def joint_speed(ctx: manager.ManagerContext) -> float:
    total = 0.0
    for speed in ctx.sim["robot_dof_vel"]:
        total += speed * speed
    return total


@configclass(kw_only=True)
class JointSpeedCfg(manager.RewardTermCfg):
    def __call__(self, ctx: Any) -> Any:
        return manager.RewardTerm(joint_speed)


def every_other_subclassed(terms: dict[str, Any]) -> dict[str, Any]:
    for cfg in list(terms.values())[::2]:
        object.__setattr__(cfg, "__class__", type(type(cfg))("Own", (type(cfg),), {}))
    return terms


def build(task: str, edit: str, envs: int, swapped: bool) -> Any:
    importlib.import_module(f"motrix_envs.locomotion.{MODULES[task]}")
    cfg = registry.make_env_config(task)
    if edit == EDITS[1]:
        cfg.rewards = {**cfg.reward_cfgs(), "joint_speed": JointSpeedCfg(weight=-1e-4)}
    if edit == EDITS[2]:
        cfg.rewards, cfg.terminations = map(every_other_subclassed, (cfg.reward_cfgs(), cfg.termination_cfgs()))
        cfg.observations = {name: every_other_subclassed(group) for name, group in cfg.observation_cfgs().items()}
    env = manager.ManagerEnv(native.hosts.motrixlab.accelerate(cfg) if swapped else cfg, num_envs=envs, seed=1)
    env.init_state()
    return env


def start(*arguments: Any, cache: str | None = None) -> float:
    """Seconds for a new process to import and build, by default with an empty cache."""
    with tempfile.TemporaryDirectory() as empty:
        command = sys.executable, "-c", f"from benchmarks.motrixlab import build; build(*{arguments!r})"
        variables = {**os.environ, "NUMBA_CACHE_DIR": cache or empty, "PYTHONPATH": os.pathsep.join(sys.path)}
        began = time.perf_counter()
        subprocess.run(command, env=variables, check=True, capture_output=True)
        return time.perf_counter() - began


def starts(report: Report, title: str, *case: Any) -> None:
    cache = os.environ["NUMBA_CACHE_DIR"]
    report.note(f"{title}: stock, first start", seconds=round(start(*case, False, cache=cache), 1))
    rounds = [(start(*case, True), start(*case, False, cache=cache)) for _ in range(5)]
    report.add(f"{title}: start", dict(zip(("swapped, cold", "stock, warm"), np.transpose(rounds), strict=True)))


def timed_step(env: Any) -> Any:
    """A function that steps the env, and returns the seconds of each phase."""
    spent: dict[str, float] = collections.defaultdict(float)

    def timed(method: Any, phase: str, *arguments: Any) -> None:
        began = time.perf_counter()
        method(*arguments)
        spent[phase] += time.perf_counter() - began

    phases = {"physics_step": "physics", "_refresh_sim_reads": "MotrixSim's read"}
    phases |= dict.fromkeys(("_execute_evaluate_kernel", "_execute_observe_kernel"), "evaluate and observe")
    for name, phase in {**phases, "step": "whole step"}.items():
        setattr(env, name, functools.partial(timed, getattr(env, name), phase))
    random = np.random.default_rng(0)

    def step() -> dict[str, float]:
        spent.clear()
        env.step(random.normal(0, 0.3, (env.num_envs, *env.action_space.shape)).astype(np.float32))
        return {**spent, "outside physics": spent["whole step"] - spent["physics"]}

    return step


def steps(report: Report, title: str, *case: Any) -> None:
    envs = {"swapped": build(*case, True), "stock": build(*case, False)}
    steppers = {side: timed_step(env) for side, env in envs.items()}
    rows: dict[str, list[dict[str, float]]] = {side: [] for side in envs}
    for index in range(30):
        for side in list(envs)[:: 1 if index % 2 else -1]:
            rows[side].append(steppers[side]())
    for phase in ("evaluate and observe", "MotrixSim's read", "outside physics", "whole step"):
        report.add(f"{title}: {phase}", {side: [row[phase] for row in each[5:]] for side, each in rows.items()})
    kernels = {side: functools.partial(env._execute_task_kernel, env._kernel_inputs) for side, env in envs.items()}
    report.add(f"{title}: evaluate and observe, warm caches", race(kernels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default=ROOT / "tests/motrixlab/tasks", help="the one that holds motrix_envs")
    parser.add_argument("--tasks", nargs="+", default=list(MODULES), choices=MODULES)
    parser.add_argument("--edit", default="", choices=EDITS)
    parser.add_argument("--envs", type=int, default=1024)
    options = parser.parse_args()
    sys.path.insert(0, str(options.folder))
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # one thread each, in the simulator too
    report = Report("motrixlab", numba_threads=importlib.import_module("numba").get_num_threads())
    for task in options.tasks:
        for measure in (starts, steps):
            measure(report, f"{task} {options.edit}".strip(), task, options.edit, options.envs)


if __name__ == "__main__":
    importlib.import_module("benchmarks.motrixlab").main()  # the host finds terms by their module's name
