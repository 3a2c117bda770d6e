"""The usual locomotion rewards for an env of your own, with `native.jit` in the place of Numba.

python examples/locomotion_terms.py
"""

import math
from typing import Any, NamedTuple

import numpy as np

import motrix_env_core.native as native

JOINTS, FEET = 12, 4


class State(NamedTuple):
    """Each array has a row for each env. Velocities are in the base's frame."""

    command: Any  # forward speed, sideways speed and turning rate
    lin_vel: Any
    ang_vel: Any
    torque: Any
    foot_force: Any
    air_time: Any  # seconds since each foot left the ground


def velocity_tracking(command: Any, velocity: Any, sigma: float) -> float:
    error = command - velocity
    return math.exp(-np.sum(error * error) / sigma)


def feet_air_time(force: Any, air_time: Any, dt: float) -> float:
    """Pays a foot as it lands, for the time beyond half a second that it was in the air."""
    reward = 0.0
    for foot in range(len(force)):
        was_in_the_air = air_time[foot] > 0
        air_time[foot] += dt
        if force[foot] > 1.0:
            if was_in_the_air:
                reward += air_time[foot] - 0.5
            air_time[foot] = 0
    return reward


@native.jit
def score(state: State, sigma: float, dt: float, rewards: Any) -> None:
    for env in native.prange(len(rewards)):
        command = state.command[env]
        rewards[env, 0] = velocity_tracking(command[:2], state.lin_vel[env, :2], sigma)
        rewards[env, 1] = velocity_tracking(command[2:], state.ang_vel[env, 2:], sigma)
        rewards[env, 2] = np.sum(state.torque[env] ** 2)
        strides = feet_air_time(state.foot_force[env], state.air_time[env], dt)
        rewards[env, 3] = strides if np.linalg.norm(command[:2]) > 0.1 else 0.0


def random_state(envs: int) -> State:
    """In the place of your simulator."""
    random = np.random.default_rng(0)
    command, lin_vel, ang_vel = random.normal(0, 0.3, (3, envs, 3))
    foot_force, air_time = random.normal(0, 1, (2, envs, FEET)).clip(0)
    arrays = command, lin_vel, ang_vel, random.normal(0, 5, (envs, JOINTS)), 50 * foot_force, air_time
    return State(*[array.astype(np.float32) for array in arrays])


if __name__ == "__main__":
    state, rewards = random_state(4096), np.zeros((4096, 4), np.float32)
    score(state, 0.25, 0.02, rewards)
    print(score.program(state, 0.25, 0.02, rewards))
    print("mean rewards:", rewards.mean(axis=0))
