import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_env_core.numba.kernel_data import Map
from motrix_envs.common import amplitudes
from motrix_envs.declare import reset
from motrix_envs.jitter import base_reset, body_writes, joint_writes, shifted, turned


@base_reset("BodyPosResetCfg", "position", (0.02, 0.02, 0.005), lambda cfg: [cfg.spawn], spawn=(0.0, 0.0, 0.4))
def position(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray, spawn: tuple) -> None:
    shifted(ctx, writes["position"][0], spawn, noise)


@base_reset("BodyRotResetCfg", "rotation", (0.05, 0.05, 0.05))
def rotation(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    turned(ctx, writes["rotation"][0], np.array([0, 0, 0, 1], np.float32), noise)


@base_reset("BodyLinVelResetCfg", "linear_velocity", (0.1, 0.1, 0.05))
def speed(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    shifted(ctx, writes["linear_velocity"][0], (0, 0, 0), noise)


@base_reset("BodyRotVelResetCfg", "angular_velocity", (0.2, 0.2, 0.2))
def spin(ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray) -> None:
    shifted(ctx, writes["angular_velocity"][0], (0, 0, 0), noise)


def _pose(cfg, ctx):
    return amplitudes(cfg), ctx.model.bodies["robot"].init_joint_pos, *ctx.model.others["robot_joint_position_limits"]


@reset("BodyDofPosResetCfg", lambda cfg, ctx: joint_writes(ctx), _pose, noise=0.05, noise_scale=1.0)
def joints(
    ctx: ManagerContext, writes: Map[np.ndarray], noise: np.ndarray, pose: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    shifted(ctx, writes["position"], pose, noise)
    writes["position"][:] = np.minimum(np.maximum(writes["position"], low), high)
    writes["velocity"][:] = 0


@reset(
    "BallResetCfg",
    lambda cfg, ctx: body_writes(cfg.ball_link_name, "position", "linear_velocity", "angular_velocity"),
    lambda cfg, ctx: (cfg.spawn, np.column_stack([amplitudes(cfg), amplitudes(cfg, "velocity_noise")]).ravel()),
    ball_link_name="basketball",
    spawn=(0.0, 0.0, 0.14),
    noise=(0.01, 0.01, 0.0),
    velocity_noise=(0.05, 0.05, 0.0),
    noise_scale=1.0,
)
def ball(ctx: ManagerContext, writes: Map[np.ndarray], spawn: tuple, noise: np.ndarray) -> None:
    drawn = np.zeros(6, np.float32)
    shifted(ctx, drawn, drawn, noise)
    writes["position"][0], writes["linear_velocity"][0] = drawn[::2] + np.array(spawn), drawn[1::2]
    writes["angular_velocity"][:] = 0
