import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_env_core.numba.kernel_data import Map
from motrix_envs.common import amplitudes
from motrix_envs.declare import reset
from motrix_envs.jitter import base_reset, joint_writes, shifted, turned


@base_reset("BodyPosResetCfg", "position", (0.05, 0.05, 0.01))
def position(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    motion = ctx.commands["motion"]
    shifted(ctx, writes["position"][0], motion.clip.root_body_pos_w[motion.steps[0]], noise)


@base_reset("BodyRotResetCfg", "rotation", (0.1, 0.1, 0.2))
def rotation(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    motion = ctx.commands["motion"]
    turned(ctx, writes["rotation"][0], motion.clip.root_body_quat_w[motion.steps[0]], noise)


@base_reset("BodyLinVelResetCfg", "linear_velocity", (0.5, 0.5, 0.2))
def speed(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    motion = ctx.commands["motion"]
    shifted(ctx, writes["linear_velocity"][0], motion.clip.root_body_lin_vel_w[motion.steps[0]], noise)


@base_reset("BodyRotVelResetCfg", "angular_velocity", (0.52, 0.52, 0.78))
def spin(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    motion = ctx.commands["motion"]
    shifted(ctx, writes["angular_velocity"][0], motion.clip.root_body_ang_vel_w[motion.steps[0]], noise)


@reset(
    "BodyDofPosResetCfg",
    lambda cfg, ctx: joint_writes(ctx),
    lambda cfg, ctx: [amplitudes(cfg)],
    noise=0.1,
    noise_scale=1.0,
)
def joints(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    motion, state, angles = ctx.commands["motion"], ctx.actions["joint_position"], writes["position"]
    shifted(ctx, angles, motion.clip.joint_pos[motion.steps[0]], noise)
    angles[:] = np.minimum(np.maximum(angles, state.joint_lower), state.joint_upper)
    writes["velocity"][:] = motion.clip.joint_vel[motion.steps[0]]
