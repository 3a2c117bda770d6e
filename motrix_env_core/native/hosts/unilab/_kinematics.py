"""The backend's refresh of MuJoCo's body sensors after each step, as our forward kinematics."""

from collections.abc import Callable

import mujoco
import numpy as np

from ..._compiler.programs import Program, ProgramCompiler
from ..._core import Refusal
from ..._formulas import kinematics as formulas
from ..._model.kinematics import Kinematics, UnsupportedTree
from ..._types import Array
from .._parts import Part
from . import _batches
from ._host import Backend
from ._recognition import wrap

_SENSOR, _LINK = mujoco.mjtSensor, mujoco.mjtObj.mjOBJ_XBODY
_IN_THE_WORLD = {
    _SENSOR.mjSENS_FRAMEPOS: formulas.world_pos,
    _SENSOR.mjSENS_FRAMEQUAT: formulas.world_quat,
    _SENSOR.mjSENS_FRAMELINVEL: formulas.world_lin_vel,
    _SENSOR.mjSENS_FRAMEANGVEL: formulas.world_ang_vel,
}


def _formula_and_links(tree: Kinematics, model: mujoco.MjModel, index: int) -> tuple[Callable[..., None], int, int]:
    """The links are the sensor's own, and the one that it is measured from."""
    kind, reference = _SENSOR(model.sensor_type[index]), int(model.sensor_refid[index])
    if model.sensor_objtype[index] == _LINK and not model.sensor_cutoff[index]:
        link = tree.link(int(model.sensor_objid[index]))
        if reference < 0 and kind in _IN_THE_WORLD:
            return _IN_THE_WORLD[kind], link, 0
        if reference >= 0 and model.sensor_reftype[index] == _LINK:
            base = tree.link(reference)
            if kind == _SENSOR.mjSENS_FRAMEQUAT:
                return formulas.relative_quat, link, base
            if kind == _SENSOR.mjSENS_FRAMEPOS:
                formula = formulas.pos_in_own_tree if tree.in_one_tree(link, base) else formulas.pos_from_another_tree
                return formula, link, base
    raise Refusal(f"the sensor {model.sensor(index).name!r} is not a link's pose or velocity")


def _sensor_program(model: mujoco.MjModel, columns: Array) -> Program:
    program, tree, readings = ProgramCompiler("UniLab's kinematics"), Kinematics(model), []
    row = program.array("sensors", (model.nsensordata,))
    for index in np.flatnonzero(np.isin(model.sensor_adr, columns)).tolist():
        out = row[int(model.sensor_adr[index]) :][: int(model.sensor_dim[index])]
        try:
            readings.append(formulas.Reading._make((*_formula_and_links(tree, model, index), out)))
        except UnsupportedTree as reason:
            raise Refusal(str(reason)) from None
    return tree.build(program, readings)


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
