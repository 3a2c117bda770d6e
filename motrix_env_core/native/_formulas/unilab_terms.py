"""UniLab's rewards and terminations, each for one env. They are traced into C, as a user's `jit` function is."""

import math

import numpy as np

from .._types import Array
from .robot import Flag, Real, height_error, into_frame, squared_distance, tilt_error

_PI, _TURN = np.float32(math.pi), np.float32(2 * math.pi)


def _squared_angle(a: Array, b: Array) -> Real:
    """Between two unit wxyz quaternions."""
    cosine = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
    x = a[0] * b[1] - a[1] * b[0] - a[2] * b[3] + a[3] * b[2]
    y = a[0] * b[2] + a[1] * b[3] - a[2] * b[0] - a[3] * b[1]
    z = a[0] * b[3] - a[1] * b[2] + a[2] * b[1] - a[3] * b[0]
    angle = 2.0 * math.atan2(math.sqrt(x * x + y * y + z * z), min(abs(cosine), 1.0))
    return angle * angle


def _bell(squared_error: Real, std: Real) -> Real:
    return math.exp(-squared_error / (std * std))


# Motion tracking. `bodies` and `joints` list the indices that a term scores.


def vector_reward(reference: Array, actual: Array, std: Real) -> Real:
    return _bell(squared_distance(reference, actual), std)


def orientation_reward(reference: Array, actual: Array, std: Real) -> Real:
    return _bell(_squared_angle(reference, actual), std)


def body_vector_reward(reference: Array, actual: Array, bodies: Array, std: Real) -> Real:
    error = np.float32(0)
    for body in bodies:
        error += squared_distance(reference[body], actual[body])
    return _bell(error / len(bodies), std)


def body_orientation_reward(reference: Array, actual: Array, bodies: Array, std: Real) -> Real:
    error: Real = 0.0
    for body in bodies:
        error += _squared_angle(reference[body], actual[body])
    return _bell(error / len(bodies), std)


def body_height_reward(reference: Array, actual: Array, bodies: Array, std: Real) -> Real:
    error = np.float32(0)
    for body in bodies:
        error += height_error(reference[body], actual[body]) ** 2
    return _bell(error / len(bodies), std)


def joint_reward(reference: Array, actual: Array, std: Real) -> Real:
    return _bell(squared_distance(reference, actual) / len(reference), std)


def squared_limit_excess(positions: Array, limits: Array, joints: Array) -> Real:
    zero = total = np.float32(0)
    for joint in joints:
        below = np.maximum(limits[joint, 0] - positions[joint], zero)
        above = np.maximum(positions[joint] - limits[joint, 1], zero)
        total += (below + above) ** 2
    return total


def low_body_count(positions: Array, bodies: Array, threshold: Real) -> Real:
    count = 0
    for body in bodies:
        count += positions[body, 2] < threshold
    return count


def any_body_low(positions: Array, bodies: Array, threshold: Real) -> Flag:
    return low_body_count(positions, bodies, threshold) > 0


def any_height_error_beyond(reference: Array, actual: Array, bodies: Array, threshold: Real) -> Flag:
    beyond: Flag = False
    for body in bodies:
        beyond |= height_error(reference[body], actual[body]) > threshold
    return beyond


def tilt_error_beyond(reference: Array, actual: Array, threshold: Real) -> Flag:
    return tilt_error(reference, actual) > threshold


def gravity_error_beyond(reference: Array, actual: Array, gravity: Array, threshold: Real) -> Flag:
    return height_error(into_frame(reference, gravity), into_frame(actual, gravity)) > threshold


# Locomotion. A command is a forward speed, a sideways speed and a rate of turn.


def planar_velocity_reward(command: Array, velocity: Array, sigma: Real) -> Real:
    return math.exp(-squared_distance(command[:2], velocity[:2]) / sigma)


def turn_rate_reward(command: Array, gyro: Array, sigma: Real) -> Real:
    return math.exp(-((command[2] - gyro[2]) ** 2) / sigma)


def squared_z(vector: Array) -> Real:
    return vector[2] ** 2


def squared_xy(vector: Array) -> Real:
    return vector[0] ** 2 + vector[1] ** 2


def squared_height_error(position: Array, target: Real) -> Real:
    return (position[2] - target) ** 2


def joint_deviation(positions: Array, defaults: Array) -> Real:
    return np.sum(np.abs(positions - defaults))


def weighted_pose_error(positions: Array, defaults: Array, weights: Array, joints: Array) -> Real:
    total = np.float32(0)
    for place, joint in enumerate(joints):
        total += weights[place] * (positions[joint] - defaults[joint]) ** 2
    return total


def _smoothstep(t: Real) -> Real:
    return t**3 + 3 * t**2 * (1 - t)


def _lift(phase: Real) -> Real:
    """How high a foot should be, from 1 at phase 0 to 0 at half a turn."""
    share = (phase + _PI) % _TURN / _TURN
    return _smoothstep(2 * share) if share <= 0.5 else 1 - _smoothstep(2 * share - 1)


def biped_phase_reward(
    left: Array, right: Array, velocity: Array, phases: Array, height: Real, sigma: Real, speed: Real
) -> Real:
    """Pays nothing below the forward `speed`."""
    left_error = left[2] - height * _lift(phases[0])
    right_error = right[2] - height * _lift(phases[1])
    is_fast_enough = np.maximum(velocity[0], 0) >= speed
    return math.exp(-(left_error**2 + right_error**2) / sigma) * is_fast_enough


def air_time_reward(
    forces: Array, before: Array, after: Array, command: Array, feet: tuple[Array, ...], limits: tuple[float, ...]
) -> Real:
    """Counts the feet whose time in the air is within the limits. `feet` has each foot's columns of `forces`."""
    contact_force, step_dt, shortest, longest, least_command = limits
    count = 0
    for foot, columns in enumerate(feet):
        touches = False
        for column in columns:
            touches |= forces[column] > contact_force
        seconds = np.float32(0) if touches else before[foot] + step_dt
        after[foot] = seconds
        count += int((seconds > shortest) & (seconds < longest))
    return count * (np.linalg.norm(command[:2]) + abs(command[2]) > least_command)


def contact_match(
    forces: Array, phases: Array, moving: bool, columns: Array, contact_force: Real, stance_end: Real
) -> Real:
    """The share of the feet that touch the ground just when they should. All should, in a robot that stands."""
    matches = 0
    for foot, column in enumerate(columns):
        should_touch = (phases[foot] < stance_end) | (not moving)
        matches += (forces[column] > contact_force) == should_touch
    return matches / len(columns)


def swing_height_reward(
    positions: Array, phases: Array, moving: bool, target: Real, width: Real, swing_start: Real
) -> Real:
    total = np.float32(0)
    for foot, phase in enumerate(phases):
        swings = (phase >= swing_start) & moving
        total += math.exp(-((positions[3 * foot + 2] - target) ** 2) / width) * swings
    return total / len(phases)


def is_below(position: Array, height: Real) -> Flag:
    return position[2] < height


def is_tilted(up: Array, limit: Real) -> Flag:
    return math.acos(np.minimum(np.maximum(up[2], -1), 1)) > limit


def is_body_tilted(quat: Array, gravity: Array, limit: Real) -> Flag:
    return is_tilted(-into_frame(quat, gravity), limit)
