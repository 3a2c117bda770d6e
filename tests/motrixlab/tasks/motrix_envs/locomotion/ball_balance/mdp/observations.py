import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_env_core.manager.math.quaternion import rotate_inverse
from motrix_env_core.mdp.noise import add_uniform_noise
from motrix_envs.declare import QUIET, observation

from .rewards import gravity


@observation("ProjectedGravityObsCfg", 3, noise=QUIET)
def down(ctx: ManagerContext, out: np.ndarray, noise: np.float32) -> None:
    out[:] = gravity(ctx)
    add_uniform_noise(out, noise, ctx.rand.state)


@observation("BallRelativePositionObsCfg", 3, noise=QUIET)
def seen_place(ctx: ManagerContext, out: np.ndarray, noise: np.float32) -> None:
    rotate_inverse(ctx.sim["robot_base_quat"], ctx.sim["ball_pos"] - ctx.sim["robot_base_pos"], out)
    add_uniform_noise(out, noise, ctx.rand.state)


@observation("BallRelativeVelocityObsCfg", 3, noise=QUIET)
def seen_speed(ctx: ManagerContext, out: np.ndarray, noise: np.float32) -> None:
    rotate_inverse(ctx.sim["robot_base_quat"], ctx.sim["ball_lin_vel"], out)
    add_uniform_noise(out, noise, ctx.rand.state)


@observation("BallPositionObsCfg", 3)
def place(ctx: ManagerContext, out: np.ndarray) -> None:
    out[:] = ctx.sim["ball_pos"]


@observation("BallVelocityObsCfg", 3)
def speed(ctx: ManagerContext, out: np.ndarray) -> None:
    out[:] = ctx.sim["ball_lin_vel"]
