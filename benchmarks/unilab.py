"""UniLab's real env, stock against swapped, in its own timers. Each side has a process, and they take turns."""

import argparse
import multiprocessing
import os
import tempfile
import time
from typing import Any

import numpy as np

from .timing import Report

WARM_UP, ROUNDS = 6, 21
THREAD_VARIABLES = "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"


def serve(pipe: Any, swapped: bool, options: argparse.Namespace) -> None:
    from tests.unilab import own_terms, rollout

    edit = {"edit": own_terms.edit} if options.edited else {}
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        env = (rollout.swapped_env if swapped else rollout.make_env)(folder, options.envs, algo=options.algo, **edit)
        pipe.send(time.process_time() - began)
        random = np.random.default_rng(0)
        while pipe.recv():
            timing = rollout.step(env, random.normal(size=(options.envs, 29))).info["timing"]
            milliseconds = {
                "update_state": timing["update_state_ms"],
                "reset_done less set_state": timing["reset_done_ms"] - timing.get("dr_reset_set_state_ms", 0),
                "apply_action": timing["apply_action_ms"],
                "whole step": timing["env_step_total_ms"],
            }
            pipe.send({phase: value / 1e3 for phase, value in milliseconds.items()})


def compare(report: Report, title: str, options: argparse.Namespace) -> None:
    context, pipes = multiprocessing.get_context("spawn"), {}
    for side in ("swapped", "stock"):
        pipes[side], theirs = context.Pipe()
        context.Process(target=serve, args=(theirs, side == "swapped", options), daemon=True).start()
        theirs.close()
        report.note(f"{title}: building, {side}", cpu_seconds=round(pipes[side].recv(), 1))
    rows: dict[str, list[dict[str, float]]] = {side: [] for side in pipes}
    for index in range(WARM_UP + ROUNDS):
        for side in list(pipes)[:: 1 if index % 2 else -1]:
            pipes[side].send(True)
            rows[side].append(pipes[side].recv())
    for pipe in pipes.values():
        pipe.send(False)
    for phase in rows["stock"][0]:
        report.add(f"{title}: {phase}", {side: [row[phase] for row in each[WARM_UP:]] for side, each in rows.items()})


if __name__ == "__main__":
    from tests.unilab.task import VERSION

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=2048)
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--edited", action="store_true", help="other weights, and a user's reward and observation")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 0], help="0 is each side's default")
    arguments = parser.parse_args()
    results = Report(f"unilab-{VERSION}{'-edited' * arguments.edited}", envs=arguments.envs)
    cpus = sorted(os.sched_getaffinity(0))
    for threads in arguments.threads:
        for name in THREAD_VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(dict.fromkeys(THREAD_VARIABLES if threads else (), str(threads)))
        # the backend's pool too, which does a part of update_state
        os.sched_setaffinity(0, cpus[: threads or None])
        compare(results, f"threads {threads or 'by default'}", arguments)
