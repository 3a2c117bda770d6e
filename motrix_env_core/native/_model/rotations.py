"""Quaternion helpers for loading clips, on arrays of wxyz quaternions."""

import numpy as np

from .._types import Array

TO_WXYZ = {"wxyz": [0, 1, 2, 3], "xyzw": [3, 0, 1, 2]}
TO_XYZW = [1, 2, 3, 0]


def conjugate(q: Array) -> Array:
    return np.asarray(q * np.array([1, -1, -1, -1], q.dtype))


def multiply(a: Array, b: Array) -> Array:
    w = a[..., :1] * b[..., :1] - np.sum(a[..., 1:] * b[..., 1:], axis=-1, keepdims=True)
    xyz = a[..., :1] * b[..., 1:] + b[..., :1] * a[..., 1:] + np.cross(a[..., 1:], b[..., 1:])
    return np.concatenate([w, xyz], axis=-1)


def rotate(q: Array, v: Array) -> Array:
    twice = 2 * np.cross(q[..., 1:], v)
    return np.asarray(v + q[..., :1] * twice + np.cross(q[..., 1:], twice))


def about_fixed_axes(angles: Array) -> Array:
    """Turns about x, then y, then z, of the world."""
    half = angles[..., None] / 2
    x, y, z = np.moveaxis(np.concatenate([np.cos(half), np.sin(half) * np.eye(3)], axis=-1), -2, 0)
    return multiply(z, multiply(y, x))


def turn_between(a: Array, b: Array) -> Array:
    """The shortest rotation vector, in the world frame, that takes a to b."""
    turn = multiply(b, conjugate(a))
    sine = np.linalg.norm(turn[..., 1:], axis=-1, keepdims=True)
    angle = np.copysign(2 * np.arctan2(sine, np.abs(turn[..., :1])), turn[..., :1])
    return np.asarray(turn[..., 1:] * (angle / np.maximum(sine, 1e-30)))


def slerp(a: Array, b: Array, share: Array) -> Array:
    turn = turn_between(a, b) * share
    half = np.linalg.norm(turn, axis=-1, keepdims=True) / 2
    return multiply(np.concatenate([np.cos(half), turn / 2 * np.sinc(half / np.pi)], axis=-1), a)
