"""UniLab's real env, stock against swapped, in its own timers. The sides take turns."""

import argparse
import multiprocessing
import os
import tempfile

from .timing import Report

WARM_UP, ROUNDS = 6, 21
THREAD_VARIABLES = "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"


def compare(threads: int, options: argparse.Namespace) -> None:
    from motrix_env_core.native.hosts.comparison import SIDES, Comparison
    from motrix_env_core.native.hosts.unilab import comparison
    from tests.unilab import own_terms, task

    variant = "-edited" * options.edited + "-tuned" * options.tune_physics
    name = f"unilab-{task.VERSION}-{options.task}{variant}-threads-{threads or 'default'}"
    report = Report(name, envs=options.envs)
    settings = {"task": options.task, "algo": options.algo} | ({"edit": own_terms.edit} if options.edited else {})
    with tempfile.TemporaryDirectory() as folder:
        both = Comparison(
            comparison, lambda: task.make_env(folder, options.envs, **settings), tune_physics=options.tune_physics
        )
        report.note("building", **{f"{side}_seconds": round(both.start_seconds[side], 1) for side in SIDES})
        for phase, seconds in both.seconds(ROUNDS, WARM_UP).items():
            report.add(phase, {side: seconds[side] for side in SIDES[::-1]})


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
