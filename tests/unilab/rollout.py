"""python -m tests.unilab.rollout FOLDER BACKEND NAME: 200 steps of the real env, saved as NAME.npz."""

import sys
from pathlib import Path

import numpy as np
import torch

from motrix_env_core.native import _core

from .task import IS_NUMBA, make_env

ENVS = 8


def main(folder, backend, name):
    torch.manual_seed(0)
    env = make_env(folder, ENVS, backend)
    command = env.command_manager.get_term("motion")
    calls = set()

    def note(frame, event, function):
        if event == "c_return" and getattr(function, "__self__", None) is _core:
            calls.add(function.__name__)

    steps = []
    for step, actions in enumerate(np.random.default_rng(0).normal(size=(200, ENVS, 29)).astype(np.float32)):
        sys.setprofile(note if 2 <= step < 60 else None)  # long enough for a reset, which the metrics wait for
        state = env.step(actions if IS_NUMBA else torch.from_numpy(actions))
        values = {"reward": state.reward, "terminated": state.terminated, **state.obs, **command.metrics}
        steps.append({key: np.asarray(value).copy() for key, value in values.items()})
    pool_started = "numba" in sys.modules and sys.modules["numba"].np.ufunc.parallel._is_initialized
    arrays = {key: np.array([step[key] for step in steps]) for key in steps[0]}
    np.savez(Path(folder) / f"{name}.npz", calls=sorted(calls), pool_started=pool_started, **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
