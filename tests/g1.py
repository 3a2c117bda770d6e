"""The shared G1 data, which is not part of the repository."""

import os
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ.get("MOTRIX_NATIVE_G1_DATA", Path(__file__).resolve().parents[2] / "shared/data/g1"))
MODEL = FOLDER / "g1_29dof_nomesh.xml"
# columns of the 14 tracked bodies in an mjlab clip
TRACKED = np.array([1, 3, 5, 7, 9, 11, 13, 16, 18, 20, 23, 25, 27, 30]) - 1
ANCHOR = 7
BODY_KEYS = ("body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w")


def require():
    """The folder. Without it the test skips, unless .ci/run expects the data: a fork's CI has none."""
    import pytest

    if not MODEL.exists():
        report = pytest.fail if os.environ.get("MOTRIX_NATIVE_REQUIRE_DATA") else pytest.skip
        report(f"the G1 data is not in {FOLDER}; set MOTRIX_NATIVE_G1_DATA")
    return FOLDER


def frames(name, count, seed):
    """Random frames of a clip: the tracked bodies' four arrays, then joint positions and velocities."""
    with np.load(FOLDER / name) as clip:
        rows = np.random.default_rng(seed).integers(len(clip["joint_pos"]) - 20, size=count)
        bodies = [clip[key][:, TRACKED] for key in BODY_KEYS]
        arrays = [*bodies, clip["joint_pos"], clip["joint_vel"]]
    # a robot that lags its reference by a few frames
    lag = np.random.default_rng(seed + 1).integers(20, size=count)
    return [np.ascontiguousarray(a[rows + lag]) for a in arrays], [np.ascontiguousarray(a[rows]) for a in arrays]
