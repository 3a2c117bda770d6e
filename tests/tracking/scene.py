"""A made-up clip and states near it, for tests that need no simulator."""

import numpy as np

from motrix_env_core.native import motion, tracking
from motrix_env_core.native._model.g1 import G1_BODIES
from tests.kernels.calls import random_states, unit
from tests.oracles import formulas as f
from tests.oracles.tracking import tracked


def random_clip(frames=120, body_names=G1_BODIES, joints=29, clip_starts=(0,)):
    *bodies, joint_pos, joint_vel = random_states(frames, len(body_names), joints, np.float32, 5)[0]
    return motion.Clip(
        50.0,
        tuple(f"j{i}" for i in range(joints)),
        body_names,
        joint_pos / 4,
        joint_vel,
        *bodies,
        clip_starts,
    )


def make_step(clip, cfg=None, envs=37, **options):
    joints = len(clip.joint_names)
    limits, defaults = np.tile([-1.0, 1.25], (joints, 1)), np.arange(joints) / 16
    return (
        tracking.TrackingStep(clip, cfg, num_envs=envs, joint_limits=limits, default_joint_pos=defaults, **options),
        limits,
        defaults,
    )


def state_near(clip, cfg, frames, spread=0.1, seed=0):
    """The clip's frames, turned to another heading, with errors of about `spread`."""
    random = np.random.default_rng(seed)
    pos, quat, lin_vel, ang_vel = tracked(clip, cfg, frames)
    quat = f.multiply(f.yaw_turn(30 * spread * random.normal(size=(len(frames), 1))), quat)
    joints = clip.joint_pos[frames], clip.joint_vel[frames], *[np.zeros_like(clip.joint_pos[frames])] * 2
    scales = 1, 1, 5, 10, 5, 10, 5, 5, 8
    centres = pos, quat, lin_vel, ang_vel, *joints, np.zeros((len(frames), 19, 3))
    arrays = [
        centre + spread * scale * random.normal(size=centre.shape)
        for centre, scale in zip(centres, scales, strict=True)
    ]
    arrays[1] = unit(arrays[1])
    return tracking.RobotState(*(array.astype(np.float32) for array in arrays))
