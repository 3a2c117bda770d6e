"""Each array operation in NumPy, under its name in csrc/ops/list.h.

An oracle takes the operands that are read, in order, and returns those that are written. Floats come as float64 and
quaternions as wxyz. An operand has a row for each env, but a setting has none; it then has an axis of items unless its
length is fixed, and an axis of components if it has more than one. An operation that depends on
the clip gets it last, as one number for each frame.
"""

import numpy as np

from . import formulas as f


def unit(q):
    return q / np.linalg.norm(q, axis=-1, keepdims=True)


def large_squares(values):
    squares = np.sum(values**2, axis=1)
    return np.where(squares < 1e12, 0, squares)


def soft_limit_excess(position, lower, upper, soft_limit):
    return f.joint_limit(position, lower, upper, soft_limit, np.inf)


def largest_or_infinite(errors, values):
    return np.where(np.isfinite(values).all(axis=1), errors.max(axis=1, initial=0), np.inf)


def hard_limit_excess(position, lower, upper):
    return largest_or_infinite(np.maximum(lower - position, 0) + np.maximum(position - upper, 0), position)


def count_contacts(forces, width, threshold):
    if not 3 <= width <= forces.shape[1]:
        return np.zeros(len(forces))
    whole = forces[:, : forces.shape[1] // width * width].reshape(len(forces), -1, width)
    return np.sum(np.linalg.norm(whole[..., :3], axis=-1) > threshold, axis=1)


def squared_asin_angles(a, b):
    sine = np.linalg.norm(f.multiply(a, f.conjugate(b))[..., 1:], axis=-1)
    return ((2 * np.arcsin(np.minimum(sine, 1))) ** 2).sum(axis=1)


def moved(clip_anchor_pos, clip_anchor_quat, anchor_pos, anchor_quat, clip_pos, clip_quat):
    """The clip's bodies at the anchor's place and heading, and at their own heights."""
    yaw = np.arctan2(*f.yaw_arguments(clip_anchor_quat, anchor_quat))[:, None]
    dx, dy, _ = np.moveaxis(clip_pos - clip_anchor_pos[:, None], -1, 0)
    x = np.cos(yaw) * dx - np.sin(yaw) * dy + anchor_pos[:, :1]
    y = np.sin(yaw) * dx + np.cos(yaw) * dy + anchor_pos[:, 1:2]
    return np.stack([x, y, clip_pos[..., 2]], axis=-1), f.multiply(f.yaw_turn(yaw), clip_quat)


def measure_bodies(
    clip_anchor_pos,
    clip_anchor_quat,
    anchor_pos,
    anchor_quat,
    clip_pos,
    clip_quat,
    clip_lin_vel,
    clip_ang_vel,
    pos,
    quat,
    lin_vel,
    ang_vel,
    seen_next,
):
    target_pos, target_quat = moved(clip_anchor_pos, clip_anchor_quat, anchor_pos, anchor_quat, clip_pos, clip_quat)
    return (
        f.distance(target_pos, pos) ** 2,
        f.angle(target_quat, quat) ** 2,
        f.distance(clip_lin_vel, lin_vel) ** 2,
        f.distance(clip_ang_vel, ang_vel) ** 2,
        np.abs(target_pos[..., 2] - pos[..., 2]),
    )


def seen_from(frame, orientations):
    return f.multiply(f.conjugate(frame)[:, None], orientations)


def step_key(stream, env, episode, step):
    key = np.zeros(len(env), np.uint64)
    for word in (np.full(len(env), stream), env, episode, step):
        key = f.splitmix(key, word.astype(np.uint64))
    return key


def add_keyed_noise(values, key, first_column, amplitude):
    low, high = (half.astype(np.uint32)[:, None] for half in (key, key >> np.uint64(32)))
    x = (np.arange(values.shape[1]) + first_column).astype(np.uint32) * np.uint32(0x9E3779B9) + low
    x = (x ^ (x >> 16)) * np.uint32(0x7FEB352D) + high
    x = (x ^ (x >> 15)) * np.uint32(0x846CA68B)
    return values + amplitude * (x.view(np.int32) >> 8) * 2.0**-23


def add_splitmix_noise(values, state, amplitude, when):
    steps = np.arange(values.shape[1], dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    draws = (f.splitmix(state.view(np.uint64)[:, None] + steps, np.uint64(0)) >> np.uint64(40)) * 2.0**-23 - 1
    return np.where(when[:, None] != 0, values + draws * amplitude[:, None], values)


def keyed_shares(key, first, count):
    return (f.splitmix(key[:, None], np.arange(first, first + count, dtype=np.uint64)) >> np.uint64(11)) * 2.0**-53


def draw_start_frame(key, cdf, clip):
    choice, within = keyed_shares(key, 0, 2).T
    if not len(cdf):
        return (choice * (len(clip) - 1)).astype(int)
    bins = np.minimum(np.searchsorted(cdf, choice, side="right"), len(cdf) - 1)
    return ((bins + within) / len(cdf) * len(clip)).astype(int)


def settle_start_frame(frame, key, first, last, start_at_zero):
    return np.where(keyed_shares(key, 2, 1)[:, 0] < start_at_zero, first, frame - ((frame > 0) & (frame == last)))


def turn_by_euler(orientation, angles):
    for axis in range(3):
        half = angles[:, axis, None] / 2
        orientation = f.multiply(np.hstack([np.cos(half), np.sin(half) * np.eye(3)[axis]]), orientation)
    return unit(orientation)


def start_base(key, clip_base, noise):
    shifts = noise * (2 * keyed_shares(key, 3, 12) - 1)
    orientation = turn_by_euler(clip_base[:, 3:7], shifts[:, 3:6])
    return np.hstack([clip_base[:, :3] + shifts[:, :3], orientation, clip_base[:, 7:] + shifts[:, 6:]])


def start_joints(key, clip_position, lower, upper, noise):
    shifts = noise * (2 * keyed_shares(key, 15, len(lower)) - 1)
    return np.where(shifts == 0, clip_position, np.clip(clip_position + shifts, lower, upper))


def out_of_frame(q, v):
    return f.into_frame(f.conjugate(q), v)


def free_link(orientation, spin):
    return unit(orientation), out_of_frame(unit(orientation), spin)


def follow_joint(pos, quat, lin_vel, ang_vel, position, velocity, offset, rotation, axis, reference, slides):
    travel, speed, mounted = (position - reference)[:, None], velocity[:, None], f.multiply(quat, rotation)
    arm, direction = out_of_frame(quat, offset), out_of_frame(mounted, axis)
    if slides:
        arm = arm + travel * direction
        return pos + arm, mounted, lin_vel + speed * direction + np.cross(ang_vel, arm), ang_vel
    turned = f.multiply(mounted, np.hstack([np.cos(travel / 2), np.sin(travel / 2) * axis]))
    return pos + arm, turned, lin_vel + np.cross(ang_vel, arm), ang_vel + speed * direction


ORACLES = {
    **{name: value for name, value in globals().items() if callable(value)},
    "copy": np.copy,
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "at_most": lambda values, limit: np.where(values > limit, limit, values),
    "at_least": lambda values, limit: np.where(values < limit, limit, values),
    "scale": lambda values, factor: values * factor[:, None],
    "clear_where": lambda out, when: np.where(when[:, None] != 0, 0, out),
    "locate_frames": lambda frame, clip: clip[frame],
    "squared_difference": f.action_rate,
    "largest_magnitude": lambda values: largest_or_infinite(np.abs(values), values),
    "relative_orientation": lambda frame, orientation: f.multiply(f.conjugate(frame), orientation),
    "translate": lambda positions, shift: positions + shift[:, None],
    "squared_angles": lambda a, b: (f.angle(a, b) ** 2).sum(axis=1),
    "weighted_sum": lambda values, weights: np.where(weights > 0, values * weights, 0).sum(axis=1),
    "weighted_largest": lambda values, weights: np.fmax.reduce(
        np.where(weights > 0, values * weights, 0), axis=1, initial=0
    ),
    "positions_from": lambda origin, frame, positions: f.into_frame(frame[:, None], positions - origin[:, None]),
    "columns_from": lambda frame, orientations: f.six(seen_from(frame, orientations)),
    "rows_from": lambda frame, orientations: f.six(seen_from(frame, orientations), "rows"),
}
