"""Functions in the styles that people write for simulators and RL envs, for the tests and for benchmarks/drop_in.py."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numba import get_thread_id, prange

F = np.float32


class Case(NamedTuple):
    """`arguments` takes a generator and a number of envs. `options` are for Numba and for us alike."""

    function: Callable
    arguments: Callable
    options: dict
    draws: bool


CASES = {}


def case(arguments, *, draws=False, **options):
    def register(function):
        CASES[function.__name__] = Case(function, arguments, options, draws)
        return function

    return register


def normal(random, *shape, dtype=F):
    return random.normal(size=shape).astype(dtype)


def unit(random, *shape, dtype=F):
    values = normal(random, *shape, dtype=dtype)
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


@case(lambda r, n: (*normal(r, 3, n, 12), np.full(12, 40, F), np.ones(12, F), np.full(12, 33, F)))
def pd_torques(target, position, velocity, stiffness, damping, limit):
    torques = np.empty_like(target)
    for env in range(target.shape[0]):
        for joint in range(target.shape[1]):
            torque = stiffness[joint] * (target[env, joint] - position[env, joint])
            torque -= damping[joint] * velocity[env, joint]
            torques[env, joint] = min(max(torque, -limit[joint]), limit[joint])
    return torques


@case(
    lambda r, n: (normal(r, n, 3) * 8, unit(r, n, 4), normal(r, 187, 2), normal(r, 800, 800), 0.1, normal(r, n, 187)),
    parallel=True,
)
def height_scan(position, quat, points, field, cell, out):
    rows, columns = field.shape
    for env in prange(len(position)):
        w, x, y, z = quat[env]
        yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        cosine, sine = math.cos(yaw), math.sin(yaw)
        for point in range(len(points)):
            east = position[env, 0] + cosine * points[point, 0] - sine * points[point, 1]
            north = position[env, 1] + sine * points[point, 0] + cosine * points[point, 1]
            row = min(max(int(east / cell + rows / 2), 0), rows - 2)
            column = min(max(int(north / cell + columns / 2), 0), columns - 2)
            ground = min(field[row, column], field[row + 1, column], field[row, column + 1])
            out[env, point] = position[env, 2] - ground


@case(lambda r, n: (normal(r, n, 4, dtype=float) / 8, r.integers(0, 2, n), 0.02))
def cart_pole_step(state, push_right, dt):
    done = np.zeros(len(state), np.bool_)
    for env, (x, speed, angle, spin) in enumerate(state):
        force = 10.0 if push_right[env] else -10.0
        sine, cosine = math.sin(angle), math.cos(angle)
        share = (force + 0.05 * spin**2 * sine) / 1.1
        turning = (9.8 * sine - cosine * share) / (0.5 * (4 / 3 - 0.1 * cosine**2 / 1.1))
        state[env, 0] = x + dt * speed
        state[env, 1] = speed + dt * (share - 0.05 * turning * cosine / 1.1)
        state[env, 2] = angle + dt * spin
        state[env, 3] = spin + dt * turning
        done[env] = abs(state[env, 0]) > 2.4 or abs(state[env, 2]) > 0.21
    return done


@case(
    lambda r, n: (*normal(r, 2, n, 3), *normal(r, 2, n, 29), r.random(4), normal(r, n), np.zeros((4, 4))),
    parallel=True,
    fastmath=True,
)
def rewards_with_logs(command, velocity, action, last_action, weights, reward, logs):
    for env in prange(len(reward)):
        terms = (
            math.exp(-np.sum((command[env, :2] - velocity[env, :2]) ** 2) / 0.25),
            math.exp(-((command[env, 2] - velocity[env, 2]) ** 2) / 0.25),
            -0.01 * np.sum((action[env] - last_action[env]) ** 2),
            -0.01 * np.abs(action[env]).sum(),
        )
        total = 0.0
        for term in range(4):
            total += weights[term] * terms[term]
            logs[get_thread_id(), term] += weights[term] * terms[term]
        reward[env] = total


@case(lambda r, n: (np.zeros((n, 48), F), np.linspace(0.01, 1, 48, dtype=F)), draws=True, parallel=True)
def add_noise(observations, scales):
    for env in prange(observations.shape[0]):
        bias = np.random.uniform(-0.1, 0.1)
        for column in range(observations.shape[1]):
            observations[env, column] += bias + np.random.normal(0.0, scales[column])


@case(lambda r, n: (normal(r, 24, n), normal(r, 25, n), r.random((24, n)) < 0.05, 0.99, 0.95))
def advantages(rewards, values, dones, gamma, decay):
    result = np.empty_like(rewards)
    for env in range(rewards.shape[1]):
        running = 0.0
        for step in range(rewards.shape[0] - 1, -1, -1):
            if dones[step, env]:
                running = rewards[step, env] - values[step, env]
            else:
                running = (
                    rewards[step, env] + gamma * values[step + 1, env] - values[step, env] + gamma * decay * running
                )
            result[step, env] = running
    return (result - result.mean()) / (result.std() + 1e-8)


@case(lambda r, n: (*normal(r, 2, n, 12, dtype=float), r.uniform(0.1, 1, (n, 12))))
def gaussian_log_prob(action, mean, deviation):
    scores = (action - mean) / deviation
    return -np.sum(0.5 * scores**2 + np.log(deviation), axis=1) - 0.5 * action.shape[1] * math.log(2 * math.pi)


@case(lambda r, n: (normal(r, n, 4) * 2, np.abs(normal(r, n, 4)), 0.02, normal(r, n)), parallel=True)
def feet_air_time(force, air_time, dt, out):
    for env in prange(len(out)):
        contact = force[env] > 1.0
        air = air_time[env]
        air += dt
        out[env] = (air[contact] - 0.5).sum()
        air[contact] = 0


@case(lambda r, n: (normal(r, n, 2, dtype=float), normal(r, 40, 3, dtype=float)))
def nearest_obstacle(robots, obstacles):
    gaps, which = np.full(len(robots), np.inf), np.full(len(robots), -1)
    for robot, position in enumerate(robots):
        for number, (x, y, radius) in enumerate(obstacles):
            gap = math.sqrt((position[0] - x) ** 2 + (position[1] - y) ** 2) - abs(radius)
            if gap < gaps[robot]:
                gaps[robot], which[robot] = gap, number
    return gaps, which


@case(lambda r, n: (normal(r, n, 3), normal(r, n), r.random(n) < 0.3, r.integers(0, 10, n), np.zeros(10, np.int64)))
def episode_statistics(velocity, returns, done, level, ended_by_level):
    total, count, fastest, who = 0.0, 0, 0.0, -1
    for env in range(len(done)):
        speed = np.linalg.norm(velocity[env])
        if speed > fastest:
            fastest, who = speed, env
        if done[env]:
            total += returns[env]
            count += 1
            ended_by_level[level[env]] += 1
    return total / max(count, 1), fastest, who


@case(lambda r, n: (normal(r, n, 15, 96), normal(r, n, 96)), parallel=True)
def push_history(history, newest):
    for env in prange(len(history)):
        for age in range(history.shape[1] - 1):
            for column in range(history.shape[2]):
                history[env, age, column] = history[env, age + 1, column]
        history[env, -1] = newest[env]


@case(lambda r, n: (unit(r, n, 4, dtype=float),))
def euler_angles(quat):
    w, x, y, z = quat.T
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    pitch = np.arcsin(np.clip(2 * (w * y - z * x), -1.0, 1.0))
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    yaw[yaw < 0] += 2 * np.pi
    return np.stack((roll, pitch, yaw), axis=1)


@case(lambda r, n: tuple(normal(r, 2, n, 29)))
def total_squared_error(reference, actual):
    return np.sum((reference - actual) ** 2)


@numba.njit
def is_blocked(grid, x, y):
    return not (0 <= x < grid.shape[0] and 0 <= y < grid.shape[1]) or grid[int(x), int(y)]


@case(lambda r, n: (r.uniform(50, 150, (n, 2)), r.uniform(-3, 3, n), r.random((200, 200)) < 0.02), parallel=True)
def ray_march(origin, heading, grid):
    ranges = np.zeros(len(origin))
    for ray in prange(len(origin)):
        (x, y), dx, dy = origin[ray], math.cos(heading[ray]), math.sin(heading[ray])
        while not is_blocked(grid, x + ranges[ray] * dx, y + ranges[ray] * dy):
            ranges[ray] += 0.5
    return ranges
