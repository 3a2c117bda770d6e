"""The height of a model's ground under some points."""

from typing import Any

import numpy as np

from .._types import Array

_DOWN = np.array([0.0, 0.0, -1.0])
_SKY_M = 1e3


def ground_heights(model: Any, points: Array) -> Array:
    """(N,) from (N, 3): the top of the scene's fixed, solid shapes below each point, or 0 where there is none.

    A plane or a height field is the ground even if it is above the point. Another shape up there is a ceiling.
    """
    from .._model.mujoco import mujoco

    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    is_solid = (model.geom_contype | model.geom_conaffinity) != 0
    is_solid[np.r_[model.pair_geom1, model.pair_geom2]] = True
    heights = np.full(len(points), -np.inf)
    for geom in np.flatnonzero(is_solid & (model.body_weldid[model.geom_bodyid] == 0)):
        kind = mujoco.mjtGeom(int(model.geom_type[geom])).name.removeprefix("mjGEOM_")
        is_near = np.linalg.norm(points[:, :2] - data.geom_xpos[geom, :2], axis=1) <= model.geom_rbound[geom]
        for index in np.flatnonzero(is_near | (kind == "PLANE")):
            start = np.array([*points[index, :2], _SKY_M if kind in ("PLANE", "HFIELD") else points[index, 2]])
            distance = _distance_down(model, data, int(geom), kind, start)
            if distance >= 0:
                heights[index] = max(heights[index], start[2] - distance)
    return np.where(np.isfinite(heights), heights, 0)


def _distance_down(model: Any, data: Any, geom: int, kind: str, start: Array) -> float:
    """Negative if the ray misses the shape."""
    from .._model.mujoco import mujoco

    if kind == "HFIELD":
        return float(mujoco.mj_rayHfield(model, data, geom, start, _DOWN))
    if kind in ("MESH", "SDF"):
        return float(mujoco.mj_rayMesh(model, data, geom, start, _DOWN)) if kind == "MESH" else -1
    size = np.zeros(3) if kind == "PLANE" else model.geom_size[geom]  # a plane collides beyond the size that is drawn
    return float(
        mujoco.mju_rayGeom(data.geom_xpos[geom], data.geom_xmat[geom], size, start, _DOWN, model.geom_type[geom])
    )
