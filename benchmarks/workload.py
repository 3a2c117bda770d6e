"""Recorded states of the G1 (or, without its data, of the built-in humanoid) following a clip."""

import functools
from typing import Any

import numpy as np

from motrix_env_core.native import JointPositionActionCfg, motion, sim, tracking
from motrix_env_core.native._model.loading import own_model
from tests import g1

CFG = tracking.TrackingCfg(rotation_6d="columns", start="uniform")
ROBOT = "G1" if g1.MODEL.exists() else "built-in humanoid"


def make_env(envs: int, derived_fields: bool = False, **options: Any) -> sim.TrackingEnv:
    if g1.MODEL.exists():
        model = own_model(g1.MODEL)
        clip = motion.load_clip(g1.FOLDER / "B_Fence1.npz", model, resample_fps=50)
    else:
        model = sim.humanoid_model()
        clip = sim.humanoid_clip(model, 50, 30)
    action = JointPositionActionCfg(action_delay_steps=(0, 2))
    options |= {"autoreset": "same_step", "copy": False, "derived_fields": derived_fields}
    env = sim.TrackingEnv(model, clip, envs, cfg=CFG, action=action, **options)
    env.reset()
    return env


def follow_clip(env: sim.TrackingEnv) -> Any:
    state = env._drive.term.state
    return (env.clip.joint_pos[env.tracking.frames] - state.default_angles) / state.action_scales


@functools.cache
def _recording() -> tuple[sim.TrackingEnv, list[Any]]:
    env, rows = make_env(512), []
    for _ in range(16):
        env.step(follow_clip(env))
        rows.append([array.copy() for array in (*env.state, env.tracking.frames)])
    return env, [np.concatenate(arrays) for arrays in zip(*rows, strict=True)]


class Workload:
    """8192 different states, repeated to any batch size."""

    def __init__(self, envs: int) -> None:
        env, arrays = _recording()
        *state, self.frames = (array[np.arange(envs) % len(array)] for array in arrays)
        self.state, self.clip, self.model = tracking.RobotState(*state), env.clip, env.model
        self.limits, self.defaults = env._robot.joint_limits, env._drive.term.state.default_angles
        self.actual = list(self.state[:6])
        bodies = [np.ascontiguousarray(getattr(env.clip, key)[:, g1.TRACKED][self.frames]) for key in g1.BODY_KEYS]
        self.reference = [*bodies, env.clip.joint_pos[self.frames], env.clip.joint_vel[self.frames]]

    def tracking_step(self, cfg: tracking.TrackingCfg = CFG) -> tracking.TrackingStep:
        step = tracking.TrackingStep(
            self.clip,
            cfg,
            num_envs=len(self.frames),
            joint_limits=self.limits,
            default_joint_pos=self.defaults,
        )
        step.frames[:] = self.frames
        return step

    def replay(self, step: tracking.TrackingStep, advance: Any) -> Any:
        """A callable that scores the recorded states at their own frames, every time."""

        def run() -> None:
            step.frames[:] = self.frames
            advance(self.state)

        return run
