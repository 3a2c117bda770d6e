"""The best that we could get from Numba: float32 throughout, fastmath, no allocation, no libm atan2."""

import math
from types import SimpleNamespace

import numba
import numpy as np

F = np.float32
jit = numba.njit(fastmath=True, cache=True, error_model="numpy")
inline = numba.njit(fastmath=True, inline="always", error_model="numpy")
# the polynomial of csrc/simd/math.h, so that LLVM can vectorise the angle
SERIES = tuple(
    map(
        F,
        (
            0.0103000054,
            -0.0573778779,
            0.149383342,
            -0.253758051,
            0.340227793,
            -0.416129884,
            0.510864364,
            -0.666659373,
            1,
        ),
    )
)
ZERO, HALF, ONE, TWO = F(0), F(0.5), F(1), F(2)


@inline
def quat(row, body):
    return row[4 * body], row[4 * body + 1], row[4 * body + 2], row[4 * body + 3]


@inline
def vector(row, body):
    return row[3 * body], row[3 * body + 1], row[3 * body + 2]


@inline
def minus(a, b):
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def inverse_times(a, b):
    return (
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3],
        a[0] * b[1] - a[1] * b[0] - a[2] * b[3] + a[3] * b[2],
        a[0] * b[2] - a[2] * b[0] - a[3] * b[1] + a[1] * b[3],
        a[0] * b[3] - a[3] * b[0] - a[1] * b[2] + a[2] * b[1],
    )


@inline
def angle_squared(a, b):
    w, x, y, z = inverse_times(a, b)
    sine, cosine = x * x + y * y + z * z, min(abs(w), ONE)
    adjacent = math.sqrt(sine + cosine * cosine) + cosine
    u, s = sine / (adjacent * adjacent), SERIES
    return (
        F(16)
        * u
        * ((((((((s[0] * u + s[1]) * u + s[2]) * u + s[3]) * u + s[4]) * u + s[5]) * u + s[6]) * u + s[7]) * u + s[8])
    )


@inline
def squared_gap(a, b):
    total = ZERO
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


@jit
def vector_reward(reference, actual, ids, std, out):
    """All bodies only: without the indirection the loop vectorises."""
    a, b = reference.reshape(len(out), -1), actual.reshape(len(out), -1)
    for env in range(len(out)):
        out[env] = math.exp(-squared_gap(a[env], b[env]) / (F(len(ids)) * std * std))


@jit
def orientation_reward(reference, actual, ids, std, out):
    """Angles for 64 envs at a time in one flat loop, which vectorises, and then the sums."""
    a, b, bodies = reference.reshape(-1), actual.reshape(-1), len(ids)
    angles = np.empty(64 * bodies, F)
    for first in range(0, len(out), 64):
        count, p, q = min(64, len(out) - first), a[4 * bodies * first :], b[4 * bodies * first :]
        for i in range(count * bodies):
            angles[i] = angle_squared(quat(p, i), quat(q, i))
        for env in range(count):
            out[first + env] = math.exp(-angles[env * bodies : (env + 1) * bodies].sum() / (F(bodies) * std * std))


@jit
def anchor_height(reference, actual, anchor, threshold, out):
    for env in range(len(out)):
        out[env] = abs(reference[env, anchor, 2] - actual[env, anchor, 2]) > threshold


KERNELS = SimpleNamespace(
    termination_anchor_pos_kernel=anchor_height,
    reward_motion_body_pos_kernel=vector_reward,
    reward_motion_body_ori_kernel=orientation_reward,
    reward_motion_body_lin_vel_kernel=vector_reward,
    reward_motion_body_ang_vel_kernel=vector_reward,
)


@inline
def put_in_frame(out, at, q, v):
    tx, ty, tz = (
        TWO * (v[1] * q[3] - v[2] * q[2]),
        TWO * (v[2] * q[1] - v[0] * q[3]),
        TWO * (v[0] * q[2] - v[1] * q[1]),
    )
    out[at] = v[0] + q[0] * tx + ty * q[3] - tz * q[2]
    out[at + 1] = v[1] + q[0] * ty + tz * q[1] - tx * q[3]
    out[at + 2] = v[2] + q[0] * tz + tx * q[2] - ty * q[1]


@inline
def put_six(out, at, q):
    w, x, y, z = q
    out[at], out[at + 1], out[at + 2] = (
        ONE - TWO * (y * y + z * z),
        TWO * (x * y - w * z),
        TWO * (x * y + w * z),
    )
    out[at + 3], out[at + 4], out[at + 5] = (
        ONE - TWO * (x * x + z * z),
        TWO * (x * z - w * y),
        TWO * (y * z + w * x),
    )


@inline
def put_noisy(out, at, source, start, count, amplitude, key):
    for i in range(count):
        x = np.uint32(np.uint32(at + i) * np.uint32(0x9E3779B9) + key)
        x = np.uint32(np.uint32(x ^ (x >> np.uint32(16))) * np.uint32(0x7FEB352D))
        x = np.uint32(np.uint32(x ^ (x >> np.uint32(15))) * np.uint32(0x846CA68B))
        out[np.uint64(at + i)] = source[np.uint64(start + i)] + amplitude * F(np.int32(x)) * F(2.0**-31)


@numba.njit(fastmath=True, cache=True, error_model="numpy", _nrt=False)
def tracking_step(clip, state, constants, frames, steps, noise, values, errors, reward, terminated, policy, critic):
    """The default G1 task with its sizes and terms compiled in. Arrays have their rows flattened."""
    clip_pos, clip_quat, clip_lin, clip_ang, clip_joints = clip
    lower, upper, defaults, weights, scales, thresholds = constants
    for env in range(len(frames)):
        frame, pos, quats, angles = frames[env], state[0][env], state[1][env], state[4][env]
        speeds, action, forces, seen, row = (
            state[5][env],
            state[6][env],
            state[8][env],
            critic[env],
            policy[env],
        )
        want_pos, want_quat = clip_pos[frame], clip_quat[frame]
        p, q, cp, cq = vector(pos, 7), quat(quats, 7), vector(want_pos, 7), quat(want_quat, 7)
        w, x, y, z = inverse_times((q[0], -q[1], -q[2], -q[3]), (cq[0], -cq[1], -cq[2], -cq[3]))
        sine, cosine = TWO * (w * z + x * y), ONE - TWO * (y * y + z * z)
        length = ONE / math.sqrt(sine * sine + cosine * cosine)
        sine, cosine = sine * length, cosine * length
        turn = (
            math.sqrt(max(HALF + HALF * cosine, ZERO)),
            ZERO,
            ZERO,
            -math.copysign(math.sqrt(max(HALF - HALF * cosine, ZERO)), sine),
        )

        distance = angle = height = soft = hard = fastest = touching = ZERO
        for body in range(14):
            dx, dy, _ = minus(vector(want_pos, body), cp)
            gap = minus(
                (cosine * dx - sine * dy + p[0], sine * dx + cosine * dy + p[1], want_pos[3 * body + 2]),
                vector(pos, body),
            )
            distance += gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2]
            angle += angle_squared(inverse_times(turn, quat(want_quat, body)), quat(quats, body))
        for body in range(14):
            put_in_frame(seen, 67 + 3 * body, q, minus(vector(pos, body), p))
        for body in range(14):
            put_six(seen, 109 + 6 * body, inverse_times(q, quat(quats, body)))
        for body in (3, 6, 10, 13):
            height = max(height, abs(want_pos[3 * body + 2] - pos[3 * body + 2]))
        for j in range(29):
            soft += max(abs(angles[j] - HALF * (lower[j] + upper[j])) - F(0.45) * (upper[j] - lower[j]), ZERO)
            hard = max(hard, max(lower[j] - angles[j], angles[j] - upper[j]))
            fastest = max(fastest, abs(speeds[j]))
        for body in range(len(forces) // 3):
            x, y, z = vector(forces, body)
            touching += F(x * x + y * y + z * z > ONE)

        gap = minus(cp, p)
        measures = (
            gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2], angle_squared(cq, q), distance / F(14), angle / F(14),
            squared_gap(clip_lin[frame], state[2][env]) / F(14), squared_gap(clip_ang[frame], state[3][env]) / F(14),
            squared_gap(action, state[7][env]), min(soft, F(5)), touching,
            abs(gap[2]), TWO * abs(cq[1] * cq[1] + cq[2] * cq[2] - q[1] * q[1] - q[2] * q[2]), height, hard, fastest,
        )  # fmt: skip
        total, ended = ZERO, False
        for k in range(6):
            values[env, k], errors[env, k] = math.exp(measures[k] * scales[k]), math.sqrt(measures[k])
        for k in range(6, 9):
            values[env, k] = errors[env, k] = measures[k]
        for k in range(9):
            total += weights[k] * values[env, k]
        for k in range(9, 14):
            values[env, k], errors[env, k] = measures[k] > thresholds[k - 9], measures[k]
            ended |= measures[k] > thresholds[k - 9]
        reward[env], terminated[env] = total, ended

        frames[env] = frame = min(frame + 1, len(clip_pos) - 1)
        steps[env] += 1
        for i in range(58):
            seen[i] = row[i] = clip_joints[frame, i]
        put_in_frame(seen, 58, q, minus(vector(clip_pos[frame], 7), p))
        put_six(seen, 61, inverse_times(q, quat(clip_quat[frame], 7)))
        put_in_frame(seen, 193, quat(quats, 0), vector(state[2][env], 0))
        put_in_frame(seen, 196, quat(quats, 0), vector(state[3][env], 0))
        for j in range(29):
            seen[199 + j], seen[228 + j], seen[257 + j], row[125 + j] = (
                angles[j] - defaults[j],
                speeds[j],
                action[j],
                action[j],
            )
        key = np.uint32(env * 0x85EBCA6B + steps[env] * 0xC2B2AE35)
        put_noisy(row, 58, seen, 61, 6, noise * F(0.05), key)
        put_noisy(row, 64, seen, 196, 3, noise * F(0.2), key)
        put_noisy(row, 67, seen, 199, 29, noise * F(0.01), key)
        put_noisy(row, 96, seen, 228, 29, noise * HALF, key)
