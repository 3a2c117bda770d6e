"""The net contact force on chosen bodies, for any model."""

import warnings
from typing import Any

import numpy as np

from .. import _core
from .._model.mujoco import mujoco
from .._types import Array

# MuJoCo sums the external forces on each body only for a model with one of these.
_FORCE_SENSORS = [
    int(getattr(mujoco.mjtSensor, f"mjSENS_{name}"))
    for name in ("ACCELEROMETER", "FORCE", "TORQUE", "FRAMELINACC", "FRAMEANGACC")
]


class Contacts:
    """From `cfrc_ext`, less what else it holds: applied forces, and those of connects and welds."""

    def __init__(self, batch: Any, body_ids: Array, num_envs: int) -> None:
        self._batch, self._body_ids = batch, body_ids
        self._columns = (6 * body_ids[:, None] + np.arange(3, 6)).ravel()
        self.forces = np.zeros((num_envs, len(body_ids), 3), np.float32)
        self._wrenches = None
        if not body_ids.size:
            return
        if np.isin(_tied_bodies(batch.model), body_ids).any():
            _warn_of_slow_path(
                "a connect or weld acts on a body whose contacts count", "Drop it from contact_body_names"
            )
        elif not _has_force_sensor(batch.model):
            _warn_of_slow_path(
                "this compiled model has no acceleration or force sensor that is read at every step",
                "Pass its path or MjSpec",
            )
        else:
            self._wrenches = batch.bind("cfrc_ext").reshape(num_envs, -1)

    def read(self) -> None:
        if self._wrenches is not None:
            self._read_batch(self._wrenches)
        elif self.forces.size:
            self._recompute()

    def read_keeping_larger(self) -> None:
        before = self.forces.copy()
        self.read()
        larger = np.square(before).sum(axis=2) > np.square(self.forces).sum(axis=2)
        self.forces[larger] = before[larger]

    def _read_batch(self, wrenches: Array) -> None:
        flat = self.forces.reshape(len(self.forces), -1)
        _core.copy_columns_kernel(wrenches, self._columns, flat)
        # few envs feel any force, so only theirs are searched for an applied one
        loaded = np.flatnonzero(flat.any(axis=1))
        applied = self._batch.xfrc_applied[loaded]
        if applied.any():
            flat[loaded] = wrenches[loaded][:, self._columns] - applied[:, self._body_ids, :3].reshape(len(loaded), -1)

    def _recompute(self) -> None:
        model, data = self._batch.get_model(0), self._batch.get_data(0)
        for env, forces in enumerate(self.forces):
            mujoco.mj_forward(self._batch.get_model(env, model), self._batch.get_data(env, data))
            data.xfrc_applied[:] = data.efc_force[: data.ne] = 0
            mujoco.mj_rnePostConstraint(model, data)
            forces[:] = data.cfrc_ext[self._body_ids, 3:]


def _has_force_sensor(model: Any) -> bool:
    # one with an interval or a delay skips steps, and the sums are then those of another env
    steady = (model.sensor_interval[:, 0] == 0) & (model.sensor_delay == 0)
    return bool(np.isin(model.sensor_type[steady], _FORCE_SENSORS).any())


def _tied_bodies(model: Any) -> list[int]:
    ties = np.flatnonzero(np.isin(model.eq_type, [int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)]))
    return [
        model.site_bodyid[end] if model.eq_objtype[tie] == int(mujoco.mjtObj.mjOBJ_SITE) else end
        for tie in ties
        for end in (model.eq_obj1id[tie], model.eq_obj2id[tie])
    ]


def _warn_of_slow_path(cause: str, remedy: str) -> None:
    message = f"{cause}, so contact forces are recomputed one env at a time. {remedy} to avoid that"
    warnings.warn(message, RuntimeWarning, stacklevel=5)
