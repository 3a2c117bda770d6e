"""TrackingEnv against the same env on Numba and NumPy terms, each with its default threads."""

import argparse
import functools
import os
from typing import Any

from mujoco.batch import Batch

from tests.oracles import formulas as f

from . import peers, phases, step_peers, workload
from .timing import Report, race


def on_numba_and_numpy(env: Any) -> Any:
    """Replaces the action, the state read and the terms. Resets stay ours on both sides."""
    physics, term, state = env._physics, env._drive.term, env._drive.term.state

    def push(actions: Any, out: Any, columns: Any) -> None:
        out[:] = f.action_step(
            actions,
            state.action_queue,
            state.action_ptr,
            state.delay_steps,
            state.action_scales,
            state.default_angles,
        )

    def read() -> None:
        xpos, xquat, cvel, centres = physics._links._derived
        ids = physics._links._body_ids
        links = f.link_state(
            xpos[:, ids], xquat[:, ids], cvel[:, ids], centres, env.model.body_rootid[ids], slice(None)
        )
        for out, values in zip(physics.bodies, links, strict=True):
            out[:] = values
        physics.joint_pos[:], physics.joint_vel[:] = physics.qpos[:, 7:], physics.qvel[:, 6:]
        contacts = physics.contacts
        contacts.forces.reshape(env.num_envs, -1)[:] = contacts._wrenches[:, contacts._columns]

    term._push, physics.read_after_step = push, read
    env.tracking.step = step_peers.UniLabsWay(env.tracking, env.clip, env._robot.joint_limits, state.default_angles)
    return env


def stepper(env: Any) -> phases.Step:
    def step() -> dict[str, float]:
        before = dict(env.phase_seconds)
        env.step(workload.follow_clip(env))
        return {phase: 1e3 * (seconds - before[phase]) for phase, seconds in env.phase_seconds.items()}

    return step


def physics_alone(report: Report, envs: int = 256) -> None:
    """From one state, with the same controls."""
    built = {
        "derived_fields=False": workload.make_env(envs),
        "by default": workload.make_env(envs, derived_fields=True),
    }
    env = built["by default"]
    env.step(workload.follow_clip(env))
    bare, start = Batch(env.model, envs), env.batch.state.copy()

    def rewind() -> None:
        for batch in (bare, *(each.batch for each in built.values())):
            batch.state[:] = start

    contenders = {name: functools.partial(each._physics.step, 4) for name, each in built.items()}
    report.add("physics", race({"a bare Batch.step": functools.partial(bare.step, nstep=4), **contenders}, 101, rewind))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=8192)
    envs = parser.parse_args().envs
    peers.unilab().configure_motion_kernel_runtime()
    report = Report("env", robot=workload.ROBOT)
    physics_alone(report)
    sides = {
        "ours": stepper(workload.make_env(envs)),
        "Numba and NumPy": stepper(on_numba_and_numpy(workload.make_env(envs, derived_fields=True))),
    }
    ours, theirs = phases.compare(report, "TrackingEnv", envs, sides).values()
    for cores in (16, 64):
        # the same physics on both sides, scaling perfectly; all else as measured
        physics = ours["physics"] * len(os.sched_getaffinity(0)) / cores
        serial = [side["action"] + side["update_state"] + side["reset_done"] for side in (ours, theirs)]
        report.note(f"projection for {cores} cores", gain=round((physics + serial[1]) / (physics + serial[0]), 3))
