"""Velocities from poses, and how well stored velocities agree with them."""

import numpy as np

from .._model import rotations
from .._types import Array

POINTS = ("origin", "centre_of_mass", "beyondmimic")
VELOCITY_KEYS = ("joint_vel", "body_lin_vel_w", "body_ang_vel_w")
# Each body and joint of a sound clip is under 0.1, and zeros near 1.
DISAGREEMENT_LIMIT = 0.3
# Added to the speed, in m/s or rad/s, so that noise in a still pose is not a disagreement.
_STILL = 0.02


def from_poses(joint_pos: Array, pos: Array, quat: Array, fps: float) -> dict[str, Array]:
    """A clip's three velocity arrays by key, from `joint_pos` (T, J), `pos` (T, B, 3) and wxyz `quat` (T, B, 4).

    They are float32, (T, J) and twice (T, B, 3): central differences, and one-sided ones at the two ends.
    """
    return {key: _central(each, fps) for key, each in steps(joint_pos, pos, quat).items()}


def steps(joint_pos: Array, pos: Array, quat: Array) -> dict[str, Array]:
    """The T - 1 changes from frame to frame, keyed as the velocities that they give."""
    changes = np.diff(joint_pos, axis=0), np.diff(pos, axis=0), rotations.turn_between(quat[:-1], quat[1:])
    return dict(zip(VELOCITY_KEYS, changes, strict=True))


def _central(step: Array, fps: float) -> Array:
    return np.asarray(fps * np.concatenate([step[:1], (step[:-1] + step[1:]) / 2, step[-1:]]), np.float32)


def differences(step: Array, fps: float) -> list[Array]:
    """The central, backward and forward differences. Tools store any of them, and in a jerky clip they differ much."""
    padded = (fps * np.concatenate([step[:1], step, step[-1:]])).astype(np.float32)
    return [_central(step, fps), padded[:-1], padded[1:]]


def nearest(stored: Array, candidates: list[Array]) -> Array:
    """The candidate that agrees best with the stored velocities, or the first if none agrees."""
    return min(candidates, key=lambda candidate: min(disagreement(stored, candidate), DISAGREEMENT_LIMIT))


def disagreement(stored: Array, derived: Array) -> float:
    """The mean error between velocities of one shape, as a share of the mean speed.

    Means, since a few jerks would rule a sum of squares.
    """
    if not stored.size:
        return 0.0
    return float(np.abs(stored - derived).mean(dtype=float) / (np.abs(derived).mean(dtype=float) + _STILL))


def worst_disagreement(stored: Array, derived: Array) -> float:
    """The `disagreement` of the worst joint or body, for velocities (T, J) or (T, B, 3).

    Often only one is wrong: the base, say, stored in its own frame.
    """
    return max((disagreement(stored[:, i], derived[:, i]) for i in range(stored.shape[1])), default=0.0)


def wrong_time_scale(stored: Array, derived: Array) -> float | None:
    """The factor between velocities of one shape if they agree but for it, else None: the mark of a wrong rate."""
    speed = np.abs(derived).sum(dtype=float)
    factor = float(np.abs(stored).sum(dtype=float) / speed) if speed else 0.0
    off = disagreement(stored, derived)
    explained = 0.1 < factor < 10 and disagreement(stored / factor, derived) < off / 4
    return factor if off > 0.05 and explained else None


def centre_offsets(ang_vel: Array, quat: Array, centres_of_mass: Array) -> Array:
    """(T, B, 3): each centre of mass's velocity, less its link origin's.

    `ang_vel` (T, B, 3) and wxyz `quat` (T, B, 4) are in the world frame, and `centres_of_mass` (B, 3) in the links'.
    """
    return np.asarray(np.cross(ang_vel, rotations.rotate(quat, centres_of_mass.astype(np.float32))))


def readings(lin_vel: Array, ang_vel: Array, quat: Array, centres_of_mass: Array) -> dict[str, Array]:
    """The link origins' velocities (T, B, 3), for each of POINTS that the stored `lin_vel` (T, B, 3) may be at.

    `ang_vel` is (T, B, 3), `quat` (T, B, 4) and `centres_of_mass` (B, 3). BeyondMimic's converter gives Isaac the base
    origin's velocity as its centre of mass's, which shifts every body's.
    """
    offsets = centre_offsets(ang_vel, quat, centres_of_mass)
    return dict(zip(POINTS, (lin_vel, lin_vel - offsets, lin_vel - offsets + offsets[:, :1]), strict=True))


def best_reading(candidates: dict[str, Array], derived: list[Array]) -> str:
    """The key of the (T, B, 3) candidate nearest to one of `derived`, or the first key if none fits."""
    shares = {
        point: min(DISAGREEMENT_LIMIT, *(disagreement(values, each) for each in derived))
        for point, values in candidates.items()
    }
    return min(shares, key=shares.__getitem__)
