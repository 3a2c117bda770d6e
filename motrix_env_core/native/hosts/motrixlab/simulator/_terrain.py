"""Height fields: from their configs, as a grid for the task, and sampled at points."""

import importlib.util
from pathlib import Path
from typing import NamedTuple

import numpy as np
from motrix_env_core.config import scene as cfg

from ...._model.mujoco import mujoco
from ...._types import Array
from ._files import full_path

_DEPTH = 1.0  # of the solid under the lowest point, so that nothing falls through within a step


def add_height_field(spec: mujoco.MjSpec, name: str, asset: cfg.HFieldAssetCfg | cfg.ProceduralHFieldAssetCfg) -> None:
    """Both simulators stretch the samples to reach from 0 to `height_scale`."""
    half_x, half_y = (width / 2 for width in asset.size)
    if isinstance(asset, cfg.ProceduralHFieldAssetCfg):
        shape, top = tuple(asset.shape), asset.generator.height_scale
        samples = np.asarray(asset.generator.generate(asset.size, shape), np.float32)
        if samples.shape != shape or not np.isfinite(samples).all():
            raise ValueError(f"the generator of {name!r}: expected {shape} finite heights, got {samples.shape}")
    else:
        samples, top = _samples_in(full_path(asset.file)), asset.height_scale
    rows, columns = samples.shape
    spec.add_hfield(name=name, nrow=rows, ncol=columns, size=(half_x, half_y, top, _DEPTH), userdata=samples.ravel())


def _samples_in(file: Path) -> Array:
    """MuJoCo reads its own format and PNG files, but it would cut 16 bits down to 8."""
    with file.open("rb") as stream:
        header = stream.read(26)
    if not header.startswith(b"\x89PNG") or header[24:25] != b"\x10":
        alone = mujoco.MjSpec()
        alone.add_hfield(name=file.name, file=str(file), size=(1, 1, 1, 1))
        return np.array(alone.compile().hfield(0).data)
    if header[25:] != b"\x00" or importlib.util.find_spec("imageio") is None:
        raise ValueError(f"{file}: a picture with 16 bits must be plain grey, and reading it needs pip install imageio")
    import imageio.v3 as imageio

    return np.array(np.flipud(imageio.imread(file)), np.float32)


class Grid(NamedTuple):
    """The fields of a `HeightFieldDataQuery`. Rows go along y, and `origin` is the corner at the least x and y."""

    heights: Array
    origin: Array
    spacing: Array
    z0: Array

    def sample(self, xy: Array) -> Array:
        """Bilinear between the four nearest samples. Beyond the edge, the edge goes on."""
        last = np.array(self.heights.shape[::-1]) - 1
        place = np.clip((np.asarray(xy, float) - self.origin) / self.spacing, 0, last)
        corner = np.minimum(np.nan_to_num(place).astype(np.intp), last - 1)
        (column, row), (across, up) = np.moveaxis(corner, -1, 0), np.moveaxis(place - corner, -1, 0)
        near, far = (
            (1 - across) * self.heights[line, column] + across * self.heights[line, column + 1]
            for line in (row, row + 1)
        )
        return np.asarray(self.z0[0] + (1 - up) * near + up * far, np.float32)


def ground_position(model: mujoco.MjModel, geom: int) -> Array:
    """The world position of a geom that stands still and is level."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    body = model.geom_bodyid[geom]
    is_still = model.body_weldid[body] == 0 and model.body_mocapid[model.body_rootid[body]] < 0
    along_x, _, upward = data.geom_xmat[geom].reshape(3, 3).diagonal() > 1 - 1e-6
    is_level = upward and (along_x or not is_height_field(model, geom))
    if not is_still or not is_level:
        raise ValueError(f"the ground {model.geom(geom).name!r} must stand still, and be aligned with the world")
    return np.array(data.geom_xpos[geom])


def is_height_field(model: mujoco.MjModel, geom: int) -> bool:
    return bool(model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_HFIELD)


def grid_of(model: mujoco.MjModel, geom: int) -> Grid:
    if not is_height_field(model, geom):
        raise ValueError(f"the geom {model.geom(geom).name!r} has no height field")
    field, centre = model.hfield(model.geom_dataid[geom]), ground_position(model, geom)
    half = field.size[:2]
    spacing = 2 * half / (np.array(field.data.shape[::-1]) - 1)
    fields = field.data * field.size[2], centre[:2] - half, spacing, centre[2:]
    return Grid(*(np.array(values, np.float32) for values in fields))


def ground_of(model: mujoco.MjModel, geom: int) -> Grid:
    """Flat ground is a grid of one cell, at the height of the geom's origin, as in MotrixSim."""
    if is_height_field(model, geom):
        return grid_of(model, geom)
    return Grid(np.zeros((2, 2)), np.zeros(2), np.ones(2), ground_position(model, geom)[2:])
