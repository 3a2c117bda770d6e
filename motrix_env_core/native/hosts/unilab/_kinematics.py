"""The NumPy releases' refresh of MuJoCo's body sensors after each step, as our forward kinematics."""

from typing import Any

import mujoco
import numpy as np

from ..._program import Builder, Program, Run
from ..._program.kinematics import GEOMETRY_FIELDS, Kinematics, UnsupportedTree
from ..._types import Array
from .._compare import require_same
from .._report import Mismatch, NotOurs
from .._sources import require_source
from ._seams import methods

_DIFFERS = "the envs' geometry differs"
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

    def __init__(self, backend: Any, reasons: dict[str, str]) -> None:
        self._backend, self._theirs, self._reasons = backend, backend._sync_tracked_body_state, reasons
        self._columns = np.r_[tuple(backend._tracked_sensor_slices)]
        self._program = _sensor_program(backend._model, self._columns)
        # The pose that an env is built in may hide a joint's geometry, so the first step is compared too.
        self._compared_in_motion = False

    def _run(self, sensors: Array, rows: Array | None) -> None:
        self._program({"qpos": self._backend._qpos_view, "qvel": self._backend._qvel_view, "sensors": sensors}, rows)

    def agrees_in_every_env(self) -> bool:
        backend, ours = self._backend, self._backend._sensor_data.copy()
        backend._tracked_body_state_dirty.fill(True)
        self._theirs()
        self._run(ours, None)
        try:
            require_same("the sensors", ours[:, self._columns], backend._sensor_data[:, self._columns])
        except Mismatch:
            return False
        return True

    def hand_back(self) -> None:
        self._backend._sync_tracked_body_state, self._reasons["state.kinematics"] = self._theirs, _DIFFERS

    def __call__(self, env_ids: Any = None) -> None:
        dirty = self._backend._tracked_body_state_dirty
        if self._backend._pre_step_control_active or not dirty.any():
            return
        if env_ids is not None or not dirty.all():
            self._theirs(env_ids)
        elif self._compared_in_motion:
            self._run(self._backend._sensor_data, None)
            dirty.fill(False)
        elif self.agrees_in_every_env():
            self._compared_in_motion = True
        else:
            self.hand_back()


def take(backend: Any, reasons: dict[str, str]) -> None:
    """Takes the refresh. If the envs' geometry comes to differ, it goes back, and `reasons` says so."""
    require_source("5f8836c94b1a", *methods(backend, "_sync_tracked_body_state"))
    if backend._sensor_data.dtype != np.float32 or not backend._tracked_sensor_slices:
        raise NotOurs("the backend tracks no bodies in float32")
    refresh, expand = _Refresh(backend, reasons), backend._pool.expand
    if not refresh.agrees_in_every_env():
        raise NotOurs(_DIFFERS)

    def expand_and_notice(name: str, *args: Any, **kwargs: Any) -> Any:
        if name in GEOMETRY_FIELDS:
            refresh.hand_back()
        return expand(name, *args, **kwargs)

    backend._pool.expand, backend._sync_tracked_body_state = expand_and_notice, refresh
