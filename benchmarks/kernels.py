"""python -m benchmarks.kernels [SECTION ...]: the kernels against their peers. wiki/performance.md has the method."""

import dataclasses
import functools
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch

import motrix_env_core.native as native
from motrix_env_core.native import _core, kernels
from tests import g1
from tests.kernels.awkward import LAYOUTS
from tests.kernels.calls import all_calls

from . import fastmath, peers, step_peers, workload
from .timing import Report, race
from .workload import Workload

ENVS = 8192
SIZES = (1, 8, 64, 512, 2048, 8192, 32768, 81920)


def on(work: Any, isa: str | None = None, threads: int | None = 1) -> Any:
    best = _core.isa()

    def run() -> None:
        _core.select_isa(isa or best)
        native.set_num_threads(threads)
        work()
        _core.select_isa(best)
        native.set_num_threads(1)

    return run


def other_sets(work: Any) -> dict[str, Any]:
    return {f"ours, {isa}": on(work, isa) for isa in _core.isas() if isa != _core.isa()}


def five_terms(report: Report) -> None:
    for envs in SIZES:
        load = Workload(envs)
        pair = load.reference, load.actual
        ours = peers.five_terms(kernels, *pair)
        contenders = {
            "ours": ours,
            "UniLab (Numba)": peers.five_terms(peers.unilab(), *pair),
            "fastmath Numba": peers.five_terms(fastmath.KERNELS, *pair),
            "NumPy": peers.array_five_terms(np, *pair),
            "torch": peers.array_five_terms(torch, *pair),
            "reading the inputs": peers.reading_five_terms(*pair),
        }
        report.add(
            f"five terms, {envs} envs",
            race({**contenders, **(other_sets(ours) if envs == ENVS else {})}, 15 if envs > ENVS else 31),
            envs=envs,
        )


def layouts(report: Report) -> None:
    load = Workload(ENVS)
    pair = load.reference[:4], load.actual[:4]
    contenders = {
        "packed, all bodies": peers.five_terms(kernels, *pair),
        "4 bodies": peers.five_terms(kernels, *pair, [3, 6, 10, 13]),
        "14 bodies, reversed": peers.five_terms(kernels, *pair, range(13, -1, -1)),
        "row-strided": peers.five_terms(kernels, *([LAYOUTS["arena"](array) for array in side] for side in pair)),
        "one arena for each side": peers.five_terms(kernels, *map(_in_one_arena, pair)),
        "float64": peers.in_turn(
            [
                (
                    call.func,
                    *(a.astype(float) if getattr(a, "dtype", 0) == np.float32 and np.ndim(a) else a for a in call.args),
                )
                for call in peers.five_terms(kernels, *pair).calls
            ]
        ),
        "Fortran order": peers.five_terms(kernels, *([np.asfortranarray(array) for array in side] for side in pair)),
        "Fortran order, UniLab": peers.five_terms(
            peers.unilab(), *([np.asfortranarray(array) for array in side] for side in pair)
        ),
    }
    report.add("five terms by layout", race(contenders, 15))


def _in_one_arena(arrays: list[Any]) -> list[Any]:
    arena = np.hstack([array.reshape(len(array), -1) for array in arrays])
    parts = np.split(arena, np.cumsum([array[0].size for array in arrays[:-1]]), axis=1)
    return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]


def each_kernel(report: Report) -> None:
    clip = "B_Fence1.npz" if g1.MODEL.exists() else None
    for name, call in all_calls(ENVS, clip=clip).items():
        if hasattr(peers.unilab(), name) and "copy" not in name:
            expected = call.expected()
            error = (
                max(float(np.abs(got - wanted).max()) for got, wanted in zip(call.run(), expected, strict=True))
                if "termination" not in name
                else 0
            )
            ours, theirs = (
                functools.partial(getattr(module, name), *call.arguments.values())
                for module in (kernels, peers.unilab())
            )
            report.add(name, race({"ours": ours, "UniLab (Numba)": theirs}), largest_error=error)
    sources = _in_one_arena([np.random.default_rng(0).random((ENVS, 30, width), np.float32) for width in (3, 4, 3, 3)])
    outputs = [np.empty((ENVS, 14, width), np.float32) for width in (3, 4, 3, 3)]
    for label, ids in (("scattered", g1.TRACKED), ("consecutive", np.arange(14))):
        ours, theirs = (
            functools.partial(module.copy_selected_body_state, *sources, ids, *outputs)
            for module in (kernels, peers.unilab())
        )
        report.add(f"body copy, {label}", race({"ours": ours, "UniLab (NumPy)": theirs}))
    one = all_calls(1)["reward_motion_body_pos_kernel"].arguments.values()
    serial = numba.njit(peers.unilab().reward_motion_body_pos_kernel.py_func)
    report.add(
        "one env",
        race(
            {
                "ours": functools.partial(kernels.reward_motion_body_pos_kernel, *one),
                "serial njit": functools.partial(serial, *one),
            },
            101,
        ),
    )


def actions(report: Report) -> None:
    load = Workload(ENVS)
    actuators = native.sim.actuators_from_model(load.model, "stand")
    shuffled = tuple(actuators[index].name for index in np.random.default_rng(0).permutation(29)[:23])
    for label, cfg in {
        "delays 0 to 2": native.JointPositionActionCfg(action_delay_steps=(0, 2)),
        "no delay": native.JointPositionActionCfg(),
        "permuted, clipped subset": native.JointPositionActionCfg(
            actuator_names=shuffled, action_delay_steps=(0, 2), raw_clip=5, target_clip=True
        ),
    }.items():
        manager = native.ActionManager({"a": cfg}, actuators, ENVS)
        term, state = manager.terms["a"], manager.terms["a"].state
        raw = np.ascontiguousarray(load.state.action[:, : len(state.action_scales)])
        args = (
            raw,
            state.action_queue,
            state.action_ptr,
            state.delay_steps if state.delay_hi else None,
            state.action_scales,
            state.default_angles,
        )
        options = {**term._options, "columns": manager._columns["a"]} if cfg.actuator_names else {}
        contenders = {
            "ours": functools.partial(kernels.joint_position_action_kernel, *args, manager.ctrl, **options),
            "ActionManager": functools.partial(manager.process, raw),
        }
        if not cfg.actuator_names:
            contenders["MotrixLab (NumPy)"] = peers.host_action_step(*args)
        if label == "delays 0 to 2":
            slots = np.zeros((3, *raw.shape), np.float32)
            contenders["best NumPy"] = peers.best_numpy_action_step(*args)
            contenders["copying its bytes"] = peers.in_turn(
                [(np.copyto, slots[0], raw), (np.copyto, slots[1], slots[2])]
            )
            contenders.update(other_sets(contenders["ours"]))
        report.add(f"action step, {label}", race(contenders, 61))


def one_pass(report: Report) -> None:
    load = Workload(ENVS)
    quiet = dataclasses.replace(
        workload.CFG,
        policy_observations=tuple(getattr(item, "name", item) for item in workload.CFG.policy_observations),
    )
    steps = [load.tracking_step(quiet) for _ in range(3)]
    steps[0].step(load.state)
    for step, peer in zip(steps[1:], (step_peers.UniLabsWay, step_peers.Fused), strict=True):
        peer(step, load.clip, load.limits, load.defaults, noise=False)(load.state)
        for name in ("reward", "terminated", "policy_obs", "critic_obs"):
            np.testing.assert_allclose(
                getattr(step, name), getattr(steps[0], name), atol=1e-4, err_msg=f"{peer.__name__} {name}"
            )

    step = load.tracking_step()
    ours, large = load.replay(step, step.step), Workload(10 * ENVS)
    large_step = large.tracking_step()
    contenders = {
        "ours": ours,
        "UniLab's way": load.replay(step, step_peers.UniLabsWay(step, load.clip, load.limits, load.defaults)),
        "fused fastmath Numba": load.replay(step, step_peers.Fused(step, load.clip, load.limits, load.defaults)),
        "moving its bytes": peers.moving(
            [*load.state, step._task.arrays["clip"]],
            [step.policy_obs, step.critic_obs, step._values, step._errors],
        ),
        "ours, 10x the envs": large.replay(large_step, large_step.step),
    }
    report.add("one-pass step", race({**contenders, **other_sets(ours)}, 21))

    rewards = {name: term for name, term in workload.CFG.rewards.items() if "contacts" not in name}
    bare = load.tracking_step(dataclasses.replace(workload.CFG, rewards=rewards))
    empty = np.zeros((ENVS, 0, 3), np.float32)
    contenders = {
        "with contacts": ours,
        "no contact bodies": load.replay(step, lambda state: step.step(state._replace(contact_forces=empty))),
        "contact_forces=None": load.replay(bare, lambda state: bare.step(state._replace(contact_forces=None))),
    }
    report.add("one-pass step, by contacts", race(contenders, 21))


def cold(report: Report) -> None:
    """Between physics steps, with each side's default threads."""
    env, load, spill = workload.make_env(128), Workload(ENVS), np.zeros(2**25, np.float32)
    start, step = env.batch.state.copy(), load.tracking_step()
    for library in (numba, torch):  # torch's setting caps our default
        library.set_num_threads(numba.config.NUMBA_NUM_THREADS)

    def physics() -> None:
        env.batch.state[:] = start
        env.batch.step(nstep=4)

    # the small batch does not empty the caches as 8192 simulations would, so 128 MB are written too
    before = peers.in_turn([(np.add, spill, 1, spill), (physics,)])
    steps = {"default threads": on(load.replay(step, step.step), threads=None), "one": on(load.replay(step, step.step))}
    report.add("one-pass step, cold", race(steps, 21, before=before))
    times: dict[str, list[float]] = {name: [] for name in reversed(steps)}
    for name in list(steps) * 31:
        times[name].extend(race({name: physics}, 1, before=steps[name])[name])
    report.add("the physics after it", times)

    pair = load.reference, load.actual
    contenders = {
        "ours": on(peers.five_terms(kernels, *pair), threads=None),
        "UniLab (Numba)": peers.five_terms(peers.unilab(), *pair),
        "reading the inputs, one thread": peers.reading_five_terms(*pair),
    }
    report.add("five terms, cold, default threads", race(contenders, before=before))
    for library in (numba, torch):
        library.set_num_threads(1)


def start_up(report: Report) -> None:
    first_call = (
        "import numpy as np; from motrix_env_core.native import kernels; pos = np.ones((1, 1, 3));"
        "kernels.reward_motion_body_pos_kernel(pos, pos, np.arange(1), 1, np.ones(1))"
    )
    programs = {"NumPy and Gymnasium": "import numpy, gymnasium", "import and first call": first_call}
    report.add(
        "start-up",
        race(
            {
                name: functools.partial(subprocess.run, [sys.executable, "-c", code], check=True)
                for name, code in programs.items()
            },
            11,
        ),
    )


def clips(report: Report) -> None:
    load = Workload(1)
    with tempfile.TemporaryDirectory() as folder:
        contenders, peaks = {}, {}
        for copies in (1, 10):
            frames = np.resize(np.r_[0 : load.clip.num_frames], 1619 * copies)
            path = Path(folder, f"{copies}.npz")
            np.savez(
                path,
                fps=50,
                **{key: getattr(load.clip, key)[frames] for key in ("joint_pos", "joint_vel", *g1.BODY_KEYS)},
            )
            contenders[f"{len(frames)} frames"] = work = functools.partial(native.motion.load_clip, path, load.model)
            tracemalloc.start()
            work()
            peaks[f"peak_mb_{len(frames)}"] = round(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        report.add("loading a clip", race(contenders, 3), **peaks)


SECTIONS = {
    work.__name__: work for work in (five_terms, layouts, each_kernel, actions, one_pass, cold, start_up, clips)
}

if __name__ == "__main__":
    peers.unilab()
    for library in (native, numba, torch):
        library.set_num_threads(1)
    results = Report(
        "-".join(["kernels", *sys.argv[1:]]),
        robot=workload.ROBOT,
        numba=numba.__version__,
        layer=numba.threading_layer(),
    )
    # three passes, since on a shared machine the cache is contended for minutes at a time
    for section in 3 * list(sys.argv[1:] or SECTIONS):
        SECTIONS[section](results)
