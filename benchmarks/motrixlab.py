"""Our lanes and action term in MotrixLab, on the stand-in tasks of tests/motrixlab."""

import functools
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path
from typing import Any

import numba
import numpy as np
from motrix_env_core.manager import ManagerEnv
from motrix_env_core.manager.math.quaternion import rotation_distance
from motrix_env_core.numba.kernel_data.map import map_proxy
from motrix_env_core.sim import SimDataQuery
from numba.extending import register_jitable

from motrix_env_core.native.hosts import _guarded_lanes, lanes, motrixlab

from .timing import Report, race

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/motrixlab/tasks"))
from motrix_envs import configs

ENVS = 4096
Context = namedtuple("Context", "sim commands actions metrics")
Motion = namedtuple("Motion", "clip steps reference_index target_body_position_relative")
Clip = namedtuple("Clip", "reference_body_pos_w reference_body_quat_w")
Limits = namedtuple("Limits", "joint_lower joint_upper")


@numba.njit(inline="always")
def scalar_vector(a, b, sigma):
    total = np.float32(0)
    for body in range(len(a)):
        x, y, z = a[body, 0] - b[body, 0], a[body, 1] - b[body, 1], a[body, 2] - b[body, 2]
        total += x * x + y * y + z * z
    return math.exp(-total / (np.float32(len(a)) * sigma * sigma))


@numba.njit(inline="always")
def scalar_orientation(a, b, sigma):
    total = 0.0
    for body in range(len(a)):
        total += rotation_distance(a[body], b[body]) ** 2
    return math.exp(-total / (len(a) * sigma * sigma))


def unchecked(lane: Any) -> Any:
    return numba.njit(inline="always")(lambda a, b, sigma: lane(a, b, sigma)[0])


def over_envs(lane: Any, a: Any, b: Any) -> Any:
    @numba.njit(parallel=True)
    def loop(a, b, out):
        for env in numba.prange(len(out)):
            out[env] = lane(a[env], b[env], np.float32(0.4))

    return functools.partial(loop, a, b, np.empty(len(a), np.float32))


def stepper(cfg: Any) -> tuple[Any, Any]:
    env, actions = (
        ManagerEnv(cfg, num_envs=ENVS, seed=1),
        np.random.default_rng(0).normal(size=(ENVS, 29)).astype(np.float32),
    )
    for _ in range(3):
        env.step(actions)
    return env, functools.partial(env.step, actions)


def tasks(report: Report) -> None:
    for name in ("wbt", "walk", "ball_balance"):
        cfg = getattr(configs, name)()
        sides = {"swapped": stepper(motrixlab.accelerate(cfg)), "original": stepper(cfg)}
        envs = {side: env for side, (env, _) in sides.items()}
        report.add(
            f"{name}: whole step",
            race({side: step for side, (_, step) in sides.items()}, 21, before=lambda: None),
        )
        actions = np.ones((ENVS, 29), np.float32)
        report.add(
            f"{name}: action term",
            race(
                {
                    side: functools.partial(env.action_terms["joint_position"].process, actions)
                    for side, env in envs.items()
                }
            ),
        )
        if name == "wbt":
            motion, sim = envs["original"].command_terms["motion"], envs["original"].sim_data
            for label, theirs, pair in (
                (
                    "vector",
                    scalar_vector,
                    (motion.target_body_position_relative, sim.view("tracked_body_pos")),
                ),
                (
                    "orientation",
                    scalar_orientation,
                    (motion.target_body_orientation_relative, sim.view("tracked_body_quat")),
                ),
            ):
                contenders = {
                    "ours, as a term calls it": unchecked(getattr(_guarded_lanes, f"{label}_reward")),
                    "ours, public": getattr(lanes, f"{label}_reward"),
                    "scalar Numba": theirs,
                }
                report.add(
                    f"{label} lane", race({key: over_envs(lane, *pair) for key, lane in contenders.items()}, 101)
                )
            each_term(report, envs)
        report.add(
            f"{name}: evaluate kernel",
            race(
                {
                    side: functools.partial(env._execute_evaluate_kernel, env._kernel_inputs)
                    for side, env in envs.items()
                }
            ),
        )


def each_term(report: Report, envs: dict[str, Any]) -> None:
    """The terms that the host writes as scalar code, each alone in a loop over the real env's arrays."""
    env = envs["original"]
    motion, state = env.command_terms["motion"], env.action_terms["joint_position"].state
    sim_keys = "tracked_body_pos", "tracked_body_quat", "robot_dof_pos", "undesired_contact_forces"
    views = tuple(env.sim_data.view(key) for key in sim_keys)
    clip = Clip(motion.clip.reference_body_pos_w, motion.clip.reference_body_quat_w)
    limits = Limits(state.joint_lower, state.joint_upper)
    metric_keys = tuple(env.metrics)
    sims, metrics, commands, actions = (
        map_proxy("bench", keys, module_name=__name__)
        for keys in (sim_keys, metric_keys, ("motion",), ("joint_position",))
    )

    def looped(term: Any) -> Any:
        lane = register_jitable(term.dispatch)
        args = tuple(views[2][0] if isinstance(arg, SimDataQuery) else arg for arg in term.args)
        first, second = args[0], args[-1]
        call = numba.njit(inline="always")(
            (lambda c, a, b: lane(c, a)) if len(args) == 1 else (lambda c, a, b: lane(c, a, b))
        )

        @numba.njit(parallel=True)
        def loop(pos, quat, dof, forces, clip_pos, clip_quat, steps, targets, lower, upper, out):
            for e in numba.prange(len(out)):
                row, command = out[e], Motion(Clip(clip_pos, clip_quat), steps[e], 7, targets[e])
                sim = sims(pos[e], quat[e], dof[e], forces[e])
                row[0] = call(
                    Context(
                        sim,
                        commands(command),
                        actions(Limits(lower, upper)),
                        metrics(row, row, row, row, row),
                    ),
                    first,
                    second,
                )

        return functools.partial(
            loop,
            *views,
            *clip,
            motion.steps,
            motion.target_body_position_relative,
            *limits,
            np.zeros((ENVS, 1), np.float32),
        )

    terms = {side: {**each._reward_terms, **each.termination_manager.terms} for side, each in envs.items()}
    for name in (
        "motion_global_ref_orientation_error_exp",
        "undesired_contacts",
        "bad_ref_z",
        "bad_dof_pos",
        "bad_dof_vel",
    ):
        report.add(name, race({side: looped(found[name]) for side, found in terms.items()}, 101))


def cold_compile(report: Report) -> None:
    code = "from benchmarks.motrixlab import *; ManagerEnv(configs.wbt(), num_envs=8).init_state()"
    for side, host in (("original", ""), ("swapped", "motrixlab")):
        with tempfile.TemporaryDirectory() as cache:
            seconds = []
            for _ in range(2):
                start = time.perf_counter()
                variables = {**os.environ, "NUMBA_CACHE_DIR": cache, "MOTRIX_NATIVE_HOST": host}
                subprocess.run([sys.executable, "-c", code], env=variables, check=True, capture_output=True)
                seconds.append(round(time.perf_counter() - start, 1))
        report.note(f"wbt: start-up, {side}", cold_s=seconds[0], cached_s=seconds[1])


if __name__ == "__main__":
    results = Report("motrixlab", numba=numba.__version__, numba_threads=numba.get_num_threads())
    tasks(results)
    cold_compile(results)
