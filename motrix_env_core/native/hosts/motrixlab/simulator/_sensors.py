"""Sensors and contact queries, in the layouts and frames in which MotrixSim gives them."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from motrix_env_core.config import scene as cfg

import _motrix_native_startup as startup

from ...._model.mujoco import mujoco
from ...._model.rotations import TO_XYZW
from ...._types import Array
from . import _formulas
from ._names import OBJECT_TYPES
from ._world import Probe, Sensor, World

_Type: TypeAlias = mujoco.mjtSensor
_Object: TypeAlias = mujoco.mjtObj
_NOTHING = _Object.mjOBJ_UNKNOWN, -1
_FRAME_TYPES = {
    name: getattr(_Type, f"mjSENS_FRAME{name.removeprefix('frame').upper()}")
    for name in ("framepos", "framequat", "framelinvel", "frameangvel", "framelinacc", "xaxis", "yaxis", "zaxis")
}
_RATES = _Type.mjSENS_FRAMELINVEL, _Type.mjSENS_FRAMEANGVEL, _Type.mjSENS_FRAMELINACC
_QUATERNIONS = _Type.mjSENS_FRAMEQUAT, _Type.mjSENS_BALLQUAT
# in the order of MuJoCo's bits, which is also that of the values
_CONTACT_FIELDS = {"found": 1, "force": 3, "torque": 3, "dist": 1, "pos": 3, "normal": 3, "tangent": 3}
_REDUCTIONS = "none", "mindist", "maxforce", "netforce"


class Columns(NamedTuple):
    """Where a query's numbers are."""

    probe: Probe
    columns: Array


class Sensors:
    def __init__(self, world: World, scene: cfg.SceneCfg) -> None:
        self._world, self._local = world, set[str]()
        self._configured = {name: self._from_config(name, sensor) for name, sensor in scene.iter_sensors()}
        self._made: dict[str, Columns] = {}

    def named(self, name: str) -> Columns:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def frames(self, kind: _Type, objects: Sequence[tuple[_Object, int]]) -> Columns:
        """In the world's axes, and from MuJoCo's own kinematics."""
        sensors = [Sensor(kind, *each) for each in objects]
        order = np.array(TO_XYZW) if kind in _QUATERNIONS else np.arange(3)
        probe = Probe(sensors, self._rows(len(sensors), len(order)), of_forces=kind == _Type.mjSENS_FRAMELINACC)
        return Columns(self._world.add(probe), (len(order) * np.arange(len(sensors))[:, None] + order).ravel())

    def link_wrenches(self, links: Array) -> Columns:
        """For each link, the sum of its contact forces, and their torque about its centre of mass."""
        sensors: list[Sensor] = []
        can_touch = _can_touch(self._world.model)[links]
        for link in links[can_touch].tolist():
            net = _contact_options(("force", "torque", "pos"), "netforce")
            sensors += [
                Sensor(_Type.mjSENS_CONTACT, *_NOTHING, _Object.mjOBJ_BODY, link, net),
                Sensor(_Type.mjSENS_FRAMEPOS, _Object.mjOBJ_BODY, link),
            ]
        count = int(can_touch.sum())
        readings, values = self._rows(count, 4, 3), self._rows(count + 1, 2, 3)  # the other links share a row of zeros
        probe = Probe(sensors, readings, of_forces=True, formula=_formulas.about_centres, values=values)
        rows = np.where(can_touch, np.cumsum(can_touch) - 1, count)
        return Columns(self._world.add(probe), (6 * rows[:, None] + np.arange(6)).ravel())

    def collisions(self, pairs: Sequence[tuple[int, int]]) -> Columns:
        geom, found = _Object.mjOBJ_GEOM, _contact_options(("found",), "none")
        sensors = [Sensor(_Type.mjSENS_CONTACT, geom, first, geom, second, found) for first, second in pairs]
        return self._whole(Probe(sensors, self._rows(len(pairs)), of_forces=True, formula=_formulas.at_most_one))

    def _from_config(self, name: str, given: cfg.SceneSensorCfg) -> Sensor:
        names = self._world.names
        if self._world.spec.sensor(name) is not None:
            raise ValueError(f"the scene has two sensors named {name!r}")
        if isinstance(given, cfg.ContactSensorCfg):
            first, second = ((_Object.mjOBJ_GEOM, names.one("geom", geom)) for geom in (given.geom1, given.geom2))
            options = _contact_options([field.value for field in given.data], given.reduce.value, given.num)
            return Sensor(_Type.mjSENS_CONTACT, *first, *second, options)
        if not isinstance(given, cfg.FrameSensorCfg):
            raise TypeError(f"{startup.SIMULATOR} cannot build the sensor {name!r}, a {type(given).__name__}")

        def located(kind: cfg.FrameObjectKind, object_name: str) -> tuple[_Object, int]:
            found, index = names.frame(kind.value, object_name)
            return OBJECT_TYPES[found], index

        target, reference = located(given.object_type, given.object_name), _NOTHING
        if given.ref_kind == cfg.FrameRefKind.object:
            reference = located(given.ref_object_type, given.ref_object_name)
        elif given.ref_kind == cfg.FrameRefKind.local:
            reference = target
            self._local.add(name)
        return Sensor(_FRAME_TYPES[given.sensor_type.value], *target, *reference)

    def _make(self, name: str) -> Columns:
        sensor = self._configured.get(name) or self._from_file(name)
        if sensor.type == _Type.mjSENS_CONTACT:
            return self._contact(sensor)
        if sensor.type in _RATES and sensor.refid >= 0:
            if name not in self._configured and self._world.model.sensor(name).cutoff[0]:
                raise ValueError(
                    f"{startup.SIMULATOR} cannot serve the cutoff of {name!r}, which has a reference frame"
                )
            return self._rate_in_frame(sensor, is_local=name in self._local)
        if name in self._configured:
            width, of_forces = 4 if sensor.type in _QUATERNIONS else 3, sensor.type == _Type.mjSENS_FRAMELINACC
        else:
            declared = self._world.model.sensor(name)
            width, of_forces = declared.dim[0], declared.needstage[0] == mujoco.mjtStage.mjSTAGE_ACC
        probe = Probe([sensor if name in self._configured else name], self._rows(width), of_forces=of_forces)
        return Columns(self._world.add(probe), np.array(TO_XYZW) if sensor.type in _QUATERNIONS else np.arange(width))

    def _from_file(self, name: str) -> Sensor:
        model, index = self._world.model, self._world.names.one("sensor", name)
        return Sensor(
            _Type(model.sensor_type[index]),
            _Object(model.sensor_objtype[index]),
            int(model.sensor_objid[index]),
            _Object(model.sensor_reftype[index]),
            int(model.sensor_refid[index]),
            tuple(model.sensor_intprm[index].tolist()),
        )

    def _rate_in_frame(self, sensor: Sensor, *, is_local: bool) -> Columns:
        """MotrixSim only turns a world vector into the reference's axes. MuJoCo would also count their spin."""
        reference = sensor.reftype, sensor.refid
        sensors = [Sensor(_Type.mjSENS_FRAMEQUAT, *reference), Sensor(sensor.type, sensor.objtype, sensor.objid)]
        of_forces = sensor.type == _Type.mjSENS_FRAMELINACC
        is_relative = not is_local and not of_forces
        if is_relative:
            sensors.append(Sensor(sensor.type, *reference))
        readings = self._rows(1 + 3 * len(sensors))
        formula = _formulas.difference_in_frame if is_relative else _formulas.vector_in_frame
        return self._whole(Probe(sensors, readings, of_forces=of_forces, formula=formula, values=self._rows(3)))

    def _contact(self, sensor: Sensor) -> Columns:
        """MotrixSim gives `found` once, and then a slot with the other fields for each contact."""
        bits, reduction, slots = sensor.intprm
        if bits >> len(_CONTACT_FIELDS):
            raise ValueError(f"{startup.SIMULATOR} serves only these fields of a contact: {', '.join(_CONTACT_FIELDS)}")
        is_net, is_reversed = _REDUCTIONS[reduction] == "netforce", self._is_reversed(sensor)
        if is_reversed:  # a force then keeps the signs that it has in the contact's own frame
            sensor = Sensor(sensor.type, sensor.reftype, sensor.refid, sensor.objtype, sensor.objid)
        width = sum(_CONTACT_FIELDS.values())
        formula = _formulas.with_reversed_axes if is_reversed else None
        reductions = [_REDUCTIONS[reduction]]
        if is_net:
            slots, formula, reductions = 1, _formulas.net_in_contact_frame, ["netforce", "maxforce"]
        sensors = [sensor._replace(intprm=_contact_options(_CONTACT_FIELDS, how, slots)) for how in reductions]
        readings = self._rows(slots * len(sensors), width)
        values = self._rows(slots, width) if formula else None
        probe = Probe(sensors, readings, of_forces=True, formula=formula, values=values)
        is_asked = np.repeat([bits >> bit & 1 for bit in range(len(_CONTACT_FIELDS))], [*_CONTACT_FIELDS.values()])
        in_slots = np.tile(is_asked, (slots, 1))
        in_slots[1:, 0] = 0
        return Columns(self._world.add(probe), np.flatnonzero(in_slots))

    def _is_reversed(self, sensor: Sensor) -> bool:
        """Whether it names two geoms the other way round than MuJoCo's contacts, which have the simpler shape first."""
        if not sensor.objtype == sensor.reftype == _Object.mjOBJ_GEOM:
            return False
        shapes = self._world.model.geom_type
        return bool((shapes[sensor.objid], sensor.objid) > (shapes[sensor.refid], sensor.refid))

    def _rows(self, *shape: int) -> Array:
        return np.zeros((self._world.num_envs, *shape), np.float32)

    def _whole(self, probe: Probe) -> Columns:
        return Columns(self._world.add(probe), np.arange(probe.values.shape[1]))


def _can_touch(model: mujoco.MjModel) -> Array:
    """For each link, whether a geom of it collides. A sensor costs time in every substep, so the others get none."""
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[model.pair_geom1] = collides[model.pair_geom2] = True
    return np.isin(np.arange(model.nbody), model.geom_bodyid[collides])


def _contact_options(fields: Sequence[str] | dict[str, int], reduction: str, slots: int = 1) -> tuple[int, ...]:
    bits = sum(1 << bit for bit, field in enumerate(_CONTACT_FIELDS) if field in fields)
    return bits, _REDUCTIONS.index(reduction), slots
