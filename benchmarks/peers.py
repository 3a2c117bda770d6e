"""What we are measured against: UniLab's own files, NumPy, torch, the best Numba, and bare memory."""

import ctypes
import functools
import importlib.metadata
import importlib.util
import math
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np

from .timing import RESULTS, race

STDS = {"pos": 0.3, "ori": 0.4, "lin_vel": 1.0, "ang_vel": 3.14}


def _by_path(distribution: str, file: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(
        Path(file).stem, importlib.metadata.distribution(distribution).locate_file(file)
    )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.cache
def unilab() -> ModuleType:
    """UniLab 1.3.3's kernels, on whichever threading layer runs them fastest here."""
    if "NUMBA_THREADING_LAYER" not in os.environ:
        trials = {}
        for layer in ("workqueue", "omp", "tbb"):
            trial = subprocess.run(
                [sys.executable, "-m", "benchmarks.peers"],
                env={**os.environ, "NUMBA_THREADING_LAYER": layer},
                capture_output=True,
            )
            trials[layer] = math.inf if trial.returncode else float(trial.stdout)
        os.environ["NUMBA_THREADING_LAYER"] = numba.config.THREADING_LAYER = min(trials, key=trials.get)
    module = _by_path("unilab", "unilab/tasks/motion_tracking/common/kernels.py")
    module.copy_selected_body_state = _by_path("unisim-core", "unisim/backend/body_state.py").copy_selected_body_state
    return module


@functools.cache
def floor() -> ctypes.CDLL:
    RESULTS.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        [
            "cc",
            "-O3",
            "-march=native",
            "-shared",
            "-fPIC",
            Path(__file__).with_name("floor.c"),
            "-o",
            RESULTS / "floor.so",
        ],
        check=True,
    )
    library = ctypes.CDLL(RESULTS / "floor.so")
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    library.read_pair.argtypes = pointer, pointer, size
    library.read_column.argtypes = pointer, pointer, size, size
    library.write_all.argtypes = pointer, size, ctypes.c_uint32
    return library


def in_turn(calls: list[tuple[Any, ...]]) -> Any:
    """One callable that makes these calls: (function, *arguments) each."""
    bound = [functools.partial(*call) for call in calls]

    def run() -> None:
        for call in bound:
            call()

    run.calls = bound
    return run


def five_terms(kernels: Any, reference: list[Any], actual: list[Any], ids: Any = None) -> Any:
    """With the argument types of UniLab's call sites."""
    ids = np.arange(reference[0].shape[1]) if ids is None else np.array(ids)
    envs = len(reference[0])
    calls = [
        (
            kernels.termination_anchor_pos_kernel,
            reference[0],
            actual[0],
            7,
            np.float32(0.25),
            np.empty(envs, bool),
        )
    ]
    for (name, std), a, b in zip(STDS.items(), reference, actual, strict=False):
        calls.append(
            (
                getattr(kernels, f"reward_motion_body_{name}_kernel"),
                a,
                b,
                ids,
                np.float32(std),
                np.empty(envs, np.float32),
            )
        )
    return in_turn(calls)


def reading_five_terms(reference: list[Any], actual: list[Any]) -> Any:
    height = 4 * (3 * 7 + 2)
    calls = [
        (
            floor().read_column,
            reference[0].ctypes.data + height,
            actual[0].ctypes.data + height,
            len(actual[0]),
            actual[0][0].size,
        )
    ]
    return in_turn(
        calls
        + [
            (floor().read_pair, a.ctypes.data, b.ctypes.data, a.nbytes)
            for a, b in zip(reference[:4], actual, strict=False)
        ]
    )


def moving(inputs: list[Any], outputs: list[Any]) -> Any:
    reads = [(floor().read_pair, a.ctypes.data, a.ctypes.data + a.nbytes // 2, a.nbytes // 2) for a in inputs]
    return in_turn(reads + [(floor().write_all, a.ctypes.data, a.nbytes, 1) for a in outputs])


def array_five_terms(xp: Any, reference: list[Any], actual: list[Any]) -> Any:
    """The five terms as whole-array operations, in NumPy or in eager torch."""
    reference, actual = ([xp.asarray(array) for array in side[:4]] for side in (reference, actual))

    def run() -> list[Any]:
        results = [abs(reference[0][:, 7, 2] - actual[0][:, 7, 2]) > 0.25]
        for std, a, b in zip(STDS.values(), reference, actual, strict=True):
            squared = array_angle(xp, a, b) ** 2 if a.shape[-1] == 4 else ((a - b) ** 2).reshape(len(a), -1)
            results.append(xp.exp(squared.sum(1) * (-1 / (a.shape[1] * std**2))))
        return results

    return run


def array_angle(xp: Any, a: Any, b: Any) -> Any:
    (aw, ax, ay, az), (bw, bx, by, bz) = ([q[..., i] for i in range(4)] for q in (a, b))
    x, y, z = (
        aw * bx - ax * bw + ay * bz - az * by,
        aw * by - ay * bw + az * bx - ax * bz,
        aw * bz - az * bw + ax * by - ay * bx,
    )
    return 2 * xp.arctan2(xp.sqrt(x * x + y * y + z * z), abs(aw * bw + ax * bx + ay * by + az * bz).clip(max=1))


def host_action_step(actions: Any, queue: Any, cursor: Any, delays: Any, scales: Any, defaults: Any) -> Any:
    from tests.oracles.formulas import action_step

    return functools.partial(action_step, actions, queue, cursor, delays, scales, defaults)


def best_numpy_action_step(actions: Any, queue: Any, cursor: Any, delays: Any, scales: Any, defaults: Any) -> Any:
    envs, width, count = queue.shape
    rows, out = queue.reshape(-1, count), np.empty_like(actions)
    indices = [np.arange(envs) * width + (slot - delays) % width for slot in range(width)]

    def run() -> None:
        cursor[0] = slot = (cursor[0] + 1) % width
        queue[:, slot] = actions
        np.take(rows, indices[slot], axis=0, out=out, mode="clip")
        np.add(np.multiply(out, scales, out=out), defaults, out=out)

    return run


if __name__ == "__main__":
    numba.set_num_threads(1)
    state = [np.random.default_rng(0).random((1024, 14, width), np.float32) for width in (3, 4, 3, 3)]
    print(np.median(race({"layer": five_terms(unilab(), state, state)})["layer"]))
