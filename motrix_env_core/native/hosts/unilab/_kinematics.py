"""The backend's refresh of MuJoCo's body sensors after each step, as our forward kinematics."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from ..._program import Builder, Program, Run
from ..._program.kinematics import GEOMETRY_FIELDS, Kinematics, UnsupportedTree
from ..._types import Array
from ._batches import geometry_of, record_of
from ._host import Backend
from ._recognition import NotOurs, replace

_SENSOR, _LINK = mujoco.mjtSensor, mujoco.mjtObj.mjOBJ_XBODY
_FIELDS = {
    _SENSOR.mjSENS_FRAMEQUAT: "quat",
    _SENSOR.mjSENS_FRAMELINVEL: "lin_vel",
    _SENSOR.mjSENS_FRAMEANGVEL: "ang_vel",
}


def _add_sensor(program: Builder, tree: Kinematics, model: Any, index: int, out: Run) -> None:
    kind, reference = _SENSOR(model.sensor_type[index]), int(model.sensor_refid[index])
    plain = model.sensor_objtype[index] == _LINK and not model.sensor_cutoff[index]
    link = tree.link(int(model.sensor_objid[index])) if plain else None
    frame = tree.link(reference) if reference >= 0 and model.sensor_reftype[index] == _LINK else None
    if link and reference < 0 and kind == _SENSOR.mjSENS_FRAMEPOS:
        program.apply("add", link.origin, link.pos, into=out)
    elif link and reference < 0 and kind in _FIELDS:
        program.apply("copy", getattr(link, _FIELDS[kind]), into=out)
    elif link and frame and kind == _SENSOR.mjSENS_FRAMEQUAT:
        program.apply("relative_orientation", frame.quat, link.quat, into=out)
    elif link and frame and kind == _SENSOR.mjSENS_FRAMEPOS:
        start = frame.pos
        if frame.origin is not link.origin:
            apart = program.apply("subtract", frame.origin, link.origin, into=program.scratch(3))
            start = program.apply("add", apart, frame.pos)
        program.apply("positions_from", start, frame.quat, link.pos, into=out)
    else:
        raise NotOurs(f"the sensor {model.sensor(index).name!r} is not a link's pose or velocity")


def _sensor_program(model: Any, columns: Array) -> Program:
    program = Builder("UniLab's kinematics")
    tree = Kinematics(program, model, program.array("qpos", (model.nq,)), program.array("qvel", (model.nv,)))
    row = program.array("sensors", (model.nsensordata,))
    for index in np.flatnonzero(np.isin(model.sensor_adr, columns)).tolist():
        start = int(model.sensor_adr[index])
        try:
            _add_sensor(program, tree, model, index, row[start : start + int(model.sensor_dim[index])])
        except UnsupportedTree as reason:
            raise NotOurs(str(reason)) from None
    return program.build()


class _Refresh:
    """Stands in for `_sync_tracked_body_state`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._geometry = geometry_of(backend._model)
        self._program = _sensor_program(backend._model, np.r_[tuple(backend._tracked_sensor_slices)])

    def obstacle(self) -> str:
        """Why the backend must do the refresh now, or "" if it need not."""
        record = record_of(self._backend._pool)
        if record is None:
            return "its batch of simulations was made before we were installed"
        if not record.expanded_fields.isdisjoint(GEOMETRY_FIELDS):
            return "the envs' geometry differs"
        if not record.geometry == self._geometry == geometry_of(self._backend._model):
            return "the model's geometry has changed since its simulations were made"
        return ""

    def __call__(self, env_ids: Any = None) -> Any:
        backend = self._backend
        dirty = backend._tracked_body_state_dirty
        if env_ids is not None or backend._pre_step_control_active or not dirty.all() or self.obstacle():
            return NotImplemented
        self._program({"qpos": backend._qpos_view, "qvel": backend._qvel_view, "sensors": backend._sensor_data})
        dirty.fill(False)
        return None


def take(backend: Backend) -> Callable[[], str]:
    """Takes the refresh, for as long as all envs have the geometry that the model has now."""
    if not getattr(backend, "_tracked_sensor_slices", None) or backend._sensor_data.dtype != np.float32:
        raise NotOurs("the backend has no refresh of tracked bodies in float32")
    refresh = _Refresh(backend)
    replacement = replace(backend, "_sync_tracked_body_state", refresh)
    return lambda: refresh.obstacle() or replacement.reason()
