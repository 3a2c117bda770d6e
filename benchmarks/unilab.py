"""UniLab's real env, stock against swapped, in its own timers. The sides take turns."""

import argparse
import functools
import multiprocessing
import os
import tempfile
from typing import Any

import numpy as np

from .timing import Report, Work, race

WARM_UP, ROUNDS = 6, 21
THREAD_VARIABLES = "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"


def five_terms(env: Any) -> dict[str, Work]:
    """Our fixed kernels, and the adapter's programs for the same terms, on the env's state."""
    from motrix_env_core.native import kernels
    from motrix_env_core.native.hosts.unilab import _bindings, _terms, _watch

    fields = "pos", "ori", "lin_vel", "ang_vel"
    rewards = [env.reward_manager.get_term_cfg(f"motion_body_{field}") for field in fields]
    fixed, programs, steps = [], [], []
    for cfgs, example, functions in (
        (rewards, env.reward_manager._reward_buf, [getattr(kernels, f"reward_motion_body_{f}_kernel") for f in fields]),
        ([env.termination_manager.get_term_cfg("anchor_pos")], env.termination_manager.terminated, [None]),
    ):
        watch = _watch.Watch()
        bindings = dict(enumerate(_terms._Term(cfg.func, None).bind(watch, env, cfg) for cfg in cfgs))
        shapes = {place: _bindings.shapes_of(each, env.num_envs) for place, each in bindings.items()}
        steps += [watch.holds, _bindings.Neighbours(bindings, shapes, example).run]
        formulas = tuple(each.formula for each in bindings.values())
        rows = tuple(tuple(map(np.asarray, each.rows())) for each in bindings.values())
        settings = tuple(each.settings for each in bindings.values())
        outs = tuple(np.empty_like(np.asarray(example)) for _ in cfgs)
        programs.append(functools.partial(_bindings.kernel_for(formulas), env.num_envs, rows, settings, outs))
        for function, pair, (bodies, number), out in zip(functions, rows, settings, outs, strict=True):
            function, bodies = (function, bodies) if function else (kernels.termination_anchor_pos_kernel, bodies[0])
            fixed.append(functools.partial(function, *pair, bodies, number, out))
    works = {"our fixed kernels": fixed, "the adapter's programs": programs, "with their checks and reads": steps}
    return {name: lambda calls=calls: [call() for call in calls] for name, calls in works.items()}


def compare(threads: int, options: argparse.Namespace) -> None:
    from motrix_env_core.native.hosts.comparison import SIDES, Comparison
    from motrix_env_core.native.hosts.unilab import comparison
    from tests import g1
    from tests.unilab import own_terms, task

    variant = "-edited" * options.edited + "-tuned" * options.tune_physics
    name = f"unilab-{task.VERSION}-{options.task}{variant}-threads-{threads or 'default'}"
    report = Report(name, envs=options.envs)
    settings = {"task": options.task, "algo": options.algo, "on_g1": g1.MODEL.exists()} | (
        {"edit": own_terms.edit} if options.edited else {}
    )
    with tempfile.TemporaryDirectory() as folder:
        both = Comparison(
            comparison, lambda: task.make_env(folder, options.envs, **settings), tune_physics=options.tune_physics
        )
        report.note("building", **{f"{side}_seconds": round(both.start_seconds[side], 1) for side in SIDES})
        for phase, seconds in both.seconds(ROUNDS, WARM_UP).items():
            report.add(phase, {side: seconds[side] for side in SIDES[::-1]})
        if "tracking" in options.task and not options.edited:
            report.add("the five terms", race(five_terms(both.envs["swapped"])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=2048)
    parser.add_argument("--task", default="g1_motion_tracking", help="or g1_walk_flat, or go2_joystick_flat")
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--edited", action="store_true", help="other weights, and a user's reward and observation")
    parser.add_argument("--tune-physics", action="store_true", help="on the swapped side")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 0], help="0 is each side's default")
    arguments = parser.parse_args()
    cpus = sorted(os.sched_getaffinity(0))
    for count in arguments.threads:
        for variable in THREAD_VARIABLES:
            os.environ.pop(variable, None)
        os.environ.update(dict.fromkeys(THREAD_VARIABLES if count else (), str(count)))
        # the backend's pool too, which does a part of update_state
        os.sched_setaffinity(0, cpus[: count or None])
        # the libraries read these settings when they are imported
        process = multiprocessing.get_context("spawn").Process(target=compare, args=(count, arguments))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(process.exitcode)
