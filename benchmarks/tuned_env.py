"""Whole steps of TrackingEnv with tuned physics, against its defaults. The envs take turns step by step."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np

from motrix_env_core.native import motion, sim
from tests import g1

from . import workload
from .timing import Report, race

ROUNDS = 61
SETTINGS: dict[str, dict[str, bool]] = {
    "tuned, derived_fields=False": {"tune_physics": True, "derived_fields": False},
    "derived_fields=False": {"tune_physics": False, "derived_fields": False},
    "the defaults": {"tune_physics": False, "derived_fields": True},
}


def exploring(envs: int, settings: dict[str, bool]) -> Callable[[], object]:
    """Random actions, as at the start of training."""
    env, random = workload.make_env(envs, **settings), np.random.default_rng(0)
    return lambda: env.step(random.normal(0, 1, env.action_space.shape).astype(np.float32))


def playing(envs: int, settings: dict[str, bool]) -> Callable[[], object]:
    """A published policy without noise. Its actions are recorded first, so that the network is not timed."""
    policy = sim.load_policy(g1.FOLDER / "B_Fence1.onnx")
    model = workload.own_model(g1.MODEL)
    clip = motion.load_clip(g1.FOLDER / "B_Fence1.npz", model, resample_fps=50)
    env = policy.make_env(model, clip, num_envs=envs, **settings)
    observations, _ = env.reset(seed=0)
    recorded: list[Any] = []
    for _ in range(ROUNDS + 2):  # a race makes two calls before its rounds
        recorded.append(policy.act(observations, env.tracking.frames))
        observations, *_ = env.step(recorded[-1])
    env.reset(seed=0)
    actions = iter(recorded)
    return lambda: env.step(next(actions))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=256)
    envs = parser.parse_args().envs
    report = Report("tuned-env", robot=workload.ROBOT, envs=envs)
    for actions in (exploring, playing) if g1.MODEL.exists() else (exploring,):
        steps = {name: actions(envs, settings) for name, settings in SETTINGS.items()}
        report.add(actions.__name__, race(steps, ROUNDS, before=lambda: None))
