"""The kernels' formulas in NumPy. Call them with float64 arrays for the reference values."""

from typing import NamedTuple

import numpy as np


class State(NamedTuple):
    """A robot's bodies and joints, or a motion's."""

    pos: np.ndarray
    quat: np.ndarray
    lin_vel: np.ndarray
    ang_vel: np.ndarray
    joint_pos: np.ndarray
    joint_vel: np.ndarray


def multiply(a, b):
    (aw, ax, ay, az), (bw, bx, by, bz) = np.moveaxis(a, -1, 0), np.moveaxis(b, -1, 0)
    return np.stack(
        [
            aw * bw - ax * bx - ay * by - az * bz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
        ],
        axis=-1,
    )


def conjugate(q):
    return q * np.array([1, -1, -1, -1], q.dtype)


def yaw_turn(yaw):
    yaw = np.asarray(yaw)
    return np.stack([np.cos(yaw / 2), np.zeros_like(yaw), np.zeros_like(yaw), np.sin(yaw / 2)], axis=-1)


def angle(a, b):
    r = multiply(b, conjugate(a))
    return 2 * np.arctan2(np.linalg.norm(r[..., 1:], axis=-1), np.minimum(np.abs(r[..., 0]), 1))


def distance(a, b):
    return np.linalg.norm(a - b, axis=-1)


def into_frame(q, v):
    u = -q[..., 1:]
    t = 2 * np.cross(u, v)
    return v + q[..., :1] * t + np.cross(u, t)


def six(q, layout="columns"):
    w, x, y, z = np.moveaxis(q, -1, 0)
    r00, r01, r10, r11 = (
        1 - 2 * (y * y + z * z),
        2 * (x * y - w * z),
        2 * (x * y + w * z),
        1 - 2 * (x * x + z * z),
    )
    if layout == "rows":
        return np.stack([r00, r01, 2 * (x * z + w * y), r10, r11, 2 * (y * z - w * x)], axis=-1)
    return np.stack([r00, r01, r10, r11, 2 * (x * z - w * y), 2 * (y * z + w * x)], axis=-1)


def body_reward(reference, actual, ids, std):
    a, b = reference[:, ids], actual[:, ids]
    squared = angle(a, b) ** 2 if a.shape[-1] == 4 else np.sum((a - b) ** 2, axis=-1)
    return np.exp(-squared.sum(axis=1) / (len(ids) * float(std) ** 2))


def anchor_height(reference, actual, anchor, threshold):
    return np.abs(reference[:, anchor, 2] - actual[:, anchor, 2]) > threshold


def yaw_arguments(motion_quat, robot_quat):
    w, x, y, z = np.moveaxis(multiply(robot_quat, conjugate(motion_quat)), -1, 0)
    return 2 * (w * z + x * y), 1 - 2 * (y * y + z * z)


def relative_state(anchor, local, world, motion_quat, pos, quat, layout="columns"):
    a = [anchor]
    yaw = np.arctan2(*yaw_arguments(motion_quat[:, a], quat[:, a]))
    dx, dy, _ = np.moveaxis(local - local[:, a], -1, 0)
    x, y = (
        np.cos(yaw) * dx - np.sin(yaw) * dy + pos[:, a, 0],
        np.sin(yaw) * dx + np.cos(yaw) * dy + pos[:, a, 1],
    )
    return [
        np.stack([x, y, local[..., 2]], axis=-1),
        multiply(yaw_turn(yaw), motion_quat),
        into_frame(quat[:, anchor], world[:, anchor] - pos[:, anchor]),
        six(multiply(conjugate(quat[:, anchor]), motion_quat[:, anchor]), layout),
        into_frame(quat[:, a], pos - pos[:, a]),
        six(multiply(conjugate(quat[:, a]), quat), layout),
    ]


def metrics(anchor, motion, robot, relative_pos, relative_quat):
    lin_vel, ang_vel = distance(motion.lin_vel, robot.lin_vel), distance(motion.ang_vel, robot.ang_vel)
    in_world = distance(motion.pos, robot.pos), angle(motion.quat, robot.quat), lin_vel, ang_vel
    aligned = distance(relative_pos, robot.pos), angle(relative_quat, robot.quat), lin_vel, ang_vel
    return [
        *(errors[:, anchor] for errors in in_world),
        *(errors.mean(axis=1) for errors in aligned),
        distance(motion.joint_pos, robot.joint_pos),
        distance(motion.joint_vel, robot.joint_vel),
    ]


def object_state(origin, frame, pos, quat, velocity):
    return np.hstack(
        [into_frame(frame, pos - origin), six(multiply(conjugate(frame), quat)), into_frame(frame, velocity)]
    )


def link_state(xpos, xquat, cvel, subtree_com, roots, ids):
    linear = cvel[..., 3:] + np.cross(cvel[..., :3], xpos - subtree_com[:, roots])
    return [array[:, ids] for array in (xpos, xquat, linear, cvel[..., :3])]


def action_step(actions, queue, cursor, delays, scales, defaults, raw=None, target=None):
    """MotrixLab's step, in the dtypes given. Updates the queue and the cursor."""
    cursor[0] = slot = (int(cursor[0]) + 1) % queue.shape[1]
    queue[:, slot] = actions
    if delays is not None:
        actions = np.take_along_axis(queue, ((slot - delays) % queue.shape[1])[:, None, None], axis=1)[:, 0]
    targets = (actions if raw is None else np.clip(actions, *raw)) * scales + defaults
    return targets if target is None else np.clip(targets, *target)


def action_rate(current, previous):
    return np.sum((current - previous) ** 2, axis=1)


def joint_limit(position, lower, upper, soft_limit, cap):
    excess = np.abs(position - (lower + upper) / 2) - (upper - lower) / 2 * soft_limit
    return np.minimum(np.maximum(excess, 0).sum(axis=1), cap)


def splitmix(key, word):
    z = (key ^ word) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def uniform(stream, envs, counters, count):
    key = np.zeros((len(envs), 1), np.uint64)
    for word in (np.full(len(envs), stream), envs, counters):
        key = splitmix(key, word.astype(np.uint64)[:, None])
    return (splitmix(key, np.arange(count, dtype=np.uint64)) >> np.uint64(11)) * 2.0**-53
