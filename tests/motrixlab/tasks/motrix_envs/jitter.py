"""What the resets of WBT and ball balance share."""

import numba
import numpy as np
from motrix_env_core.numba.math.quaternion import from_euler, mul
from motrix_env_core.sim import write

from .common import amplitudes, base_of
from .declare import reset

_WRITES = {
    "position": write.BodyPositionWrite,
    "rotation": write.BodyRotationWrite,
    "linear_velocity": write.BodyLinearVelocityWrite,
    "angular_velocity": write.BodyAngularVelocityWrite,
}


def body_writes(link, *fields):
    return {field: _WRITES[field]((link,)) for field in fields or _WRITES}


def joint_writes(ctx, prefix=""):
    joints = ctx.model.bodies["robot"].joint_names
    return {
        f"{prefix}position": write.JointPositionWrite(joints),
        f"{prefix}velocity": write.JointVelocityWrite(joints),
    }


def base_reset(name, field, noise, more=lambda cfg: (), **fields):
    return reset(
        name,
        lambda cfg, ctx: body_writes(base_of(ctx), field),
        lambda cfg, ctx: (amplitudes(cfg), *more(cfg)),
        noise=noise,
        noise_scale=1.0,
        **fields,
    )


@numba.njit(inline="always")
def shifted(ctx, out, centre, noise):
    for index in range(len(out)):
        out[index] = centre[index] + noise[index % len(noise)] * ctx.rand.next_uniform()


@numba.njit(inline="always")
def turned(ctx, out, start, noise):
    angles = np.zeros(3, np.float32)
    shifted(ctx, angles, angles, noise)
    product = mul(from_euler(angles[0], angles[1], angles[2]), start)
    out[:] = product / np.sqrt(np.sum(product * product))
