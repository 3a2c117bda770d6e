"""A MuJoCo model from whatever the user has."""

import copy
import os
from typing import Any

from ._mujoco import mujoco


def own_model(source: Any) -> Any:
    """A model that we may change, from an MjModel, an MjSpec or a path."""
    if isinstance(source, mujoco.MjModel):
        return copy.copy(source)
    if isinstance(source, mujoco.MjSpec):
        spec = source.copy()
    elif isinstance(source, str | os.PathLike):
        os.stat(source)  # a plain error for a missing file
        if os.fspath(source).endswith(".mjb"):
            return mujoco.MjModel.from_binary_path(os.fspath(source))
        spec = mujoco.MjSpec.from_file(os.fspath(source))
    else:
        raise TypeError(f"model: expected an MjModel, an MjSpec or a path, got {type(source).__name__}")
    add_contact_sensor(spec)
    return spec.compile()


def add_contact_sensor(spec: Any) -> None:
    """MuJoCo sums the contact forces on each body only for a model with such a sensor."""
    spec.add_sensor(type=mujoco.mjtSensor.mjSENS_FRAMELINACC, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname="world")
