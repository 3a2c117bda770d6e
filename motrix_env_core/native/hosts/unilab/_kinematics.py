"""The backend's refresh of MuJoCo's body sensors after each step, as our forward kinematics."""

from typing import Any

import mujoco
import numpy as np

from ..._core import Refusal
from ..._program import Builder, Program, Run
from ..._program.kinematics import Kinematics, UnsupportedTree
from ..._types import Array
from .._parts import Part
from . import _batches
from ._host import Backend
from ._recognition import wrap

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
        raise Refusal(f"the sensor {model.sensor(index).name!r} is not a link's pose or velocity")


def _sensor_program(model: Any, columns: Array) -> Program:
    program = Builder("UniLab's kinematics")
    tree = Kinematics(program, model, program.array("qpos", (model.nq,)), program.array("qvel", (model.nv,)))
    row = program.array("sensors", (model.nsensordata,))
    for index in np.flatnonzero(np.isin(model.sensor_adr, columns)).tolist():
        start = int(model.sensor_adr[index])
        try:
            _add_sensor(program, tree, model, index, row[start : start + int(model.sensor_dim[index])])
        except UnsupportedTree as reason:
            raise Refusal(str(reason)) from None
    return program.build()


class _Refresh:
    """Takes the place of `_sync_tracked_body_state`."""

    def __init__(self, part: Part, backend: Backend) -> None:
        self._part, self._backend = part, backend
        self._geometry = _batches.geometry_of(backend._model)
        self._program = _sensor_program(backend._model, np.r_[tuple(backend._tracked_sensor_slices)])
        self._patch, self._source = wrap(backend, "_sync_tracked_body_state", self)
        part.obstacles.append(self._obstacle)

    def _obstacle(self) -> str:
        if _batches.geometry_of(self._backend._model) != self._geometry:
            return "the model's geometry has changed since its simulations were made"
        return self._source.difference() or _batches.obstacle(self._backend._pool, self._geometry)

    def __call__(self, env_ids: Array | None = None) -> None:
        backend = self._backend
        # Most calls find nothing to refresh.
        if self._source.difference() or (
            not backend._pre_step_control_active and backend._tracked_body_state_dirty.any()
        ):
            self._part.run(self._obstacle(), self._refresh, self._patch.call_original, (env_ids,))

    def _refresh(self, env_ids: Array | None) -> None:
        backend, dirty = self._backend, self._backend._tracked_body_state_dirty
        rows = np.flatnonzero(dirty) if env_ids is None else np.unique(env_ids[dirty[env_ids]])
        arrays = {"qpos": backend._qpos_view, "qvel": backend._qvel_view, "sensors": backend._sensor_data}
        self._program(arrays, None if len(rows) == len(dirty) else rows)
        dirty[rows] = False


def take(part: Part, backend: Backend) -> None:
    """Takes the refresh, for as long as all envs have the geometry that the model has now."""
    if not getattr(backend, "_tracked_sensor_slices", None) or backend._sensor_data.dtype != np.float32:
        raise Refusal("the backend has no refresh of tracked bodies in float32")
    _Refresh(part, backend)
