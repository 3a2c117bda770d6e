"""The batch of simulations: its steps, its resets, and the sensors that queries ask for after it is built."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from mujoco.batch import Batch, SimulationError

from .... import _core
from ...._model import time_step
from ...._model.batch import make_batch, refuse_if_forked
from ...._model.mujoco import expanded, mujoco
from ...._model.physics_options import tune, why_untuned
from ...._types import Array
from ._names import Names
from ._scene import compiled

_NO_STAGE, _VELOCITY_STAGE = mujoco.mjtStage.mjSTAGE_NONE, mujoco.mjtStage.mjSTAGE_VEL
_INERTIAL_FIELDS = {"body_mass", "body_ipos"}
_POSE_FIELDS = {"qpos", "mocap_pos", "mocap_quat"}
_GAIN_FIELDS = {"actuator_gainprm", "actuator_biasprm"}


class Sensor(NamedTuple):
    """The fields of a MuJoCo sensor that we add. The objects are ids, since a link need not have a name."""

    type: mujoco.mjtSensor
    objtype: mujoco.mjtObj = mujoco.mjtObj.mjOBJ_UNKNOWN
    objid: int = -1
    reftype: mujoco.mjtObj = mujoco.mjtObj.mjOBJ_UNKNOWN
    refid: int = -1
    intprm: tuple[int, ...] = (0, 0, 0)


class Probe:
    """Some sensors' values side by side, and optionally a formula that fills `values` from those `readings`.

    A string names a sensor of the scene's files. What depends on forces is of a step's last substep, until a pose is
    written. The rest is always of the present state.
    """

    def __init__(
        self,
        sensors: Sequence[Sensor | str],
        readings: Array,
        *,
        of_forces: bool,
        formula: Callable[[Array, Array], None] | None = None,
        values: Array | None = None,
    ) -> None:
        self.sensors, self.of_forces = sensors, of_forces
        self._readings, self._formula = readings.reshape(len(readings), readings[0].size), formula
        self._arguments = readings, readings if values is None else values
        self.values: Array = self._arguments[1].reshape(len(readings), -1)
        self.columns = np.zeros(0, np.intp)

    def take(self, sensordata: Array, ids: Array | None) -> None:
        _core.copy_columns_kernel(sensordata, self.columns, self._readings, env_ids=ids)
        if self._formula:
            self._formula(*self._arguments)

    def clear(self, ids: Array) -> None:
        self._readings[ids] = self.values[ids] = 0


class World:
    """`model` has all of the scene's sensors, and never changes. `batch` has those that are read, and is replaced."""

    def __init__(self, spec: mujoco.MjSpec, written_step: float, num_envs: int) -> None:
        self.spec, self._written_step, self.num_envs = spec, written_step, num_envs
        self.model = time_step.adapted(compiled(spec), written_step)
        time_step.check(self.model, written_step, "sim.dt")
        self.names = Names(self.model)
        self.diverged = np.zeros(num_envs, bool)
        """The envs whose step was undone. Whoever ends them clears it."""
        self._probes: list[Probe] = []
        self._varied: set[str] = set()
        # For each env, whether the sensors of its state, and those of its forces, must be computed before a read.
        self._stale, self._moved = np.ones((2, num_envs), bool)
        self._batch: Batch | None = None
        self._before_step: Array = np.zeros(0)
        self._is_outdated = True
        self.tuning: tuple[str, ...] = ()
        self.untuned_reason = ""

    @property
    def batch(self) -> Batch:
        if self._batch is None or self._is_outdated:
            self._batch, self._is_outdated = self._rebuilt(self._batch), False
            self._before_step = self._batch.state.copy()
        refuse_if_forked(self._batch)
        return self._batch

    def add(self, probe: Probe) -> Probe:
        if probe.sensors:
            self._probes.append(probe)
            self._is_outdated = True
        return probe

    def allow_varying(self, field: str) -> None:
        """Lets a model field differ between envs."""
        self._is_outdated |= field == "body_ipos" and field not in self._varied
        self._varied.add(field)

    def step(self, substeps: int) -> None:
        batch = self.batch
        np.copyto(self._before_step, batch.state)
        batch.warning[:] = 0
        failed = np.zeros(self.num_envs, bool)
        raised = _failures(lambda: batch.step(nstep=substeps))
        if len(raised) == self.num_envs > 1:
            raise RuntimeError(f"MuJoCo cannot step any env of this scene: {batch.error(0)}")
        failed[raised] = True
        self._stale[:], self._moved[:] = True, False
        for probe in self._force_probes():
            probe.take(batch.sensordata, None)
        # MuJoCo would notice a bad velocity from the last substep only in the next step
        failed |= ~(np.abs(batch.qvel).max(axis=1, initial=0) < mujoco.mjMAXVAL)
        # After each of its warnings MuJoCo goes on without something: the state, the controls or some contacts.
        failed |= batch.warning[:, :, 1].any(axis=1)
        if failed.any():
            batch.state[failed] = self._before_step[failed]
            self._forget_forces(np.flatnonzero(failed))
            self.diverged |= failed

    def reset(self, ids: Array) -> None:
        """To the model's pose and parameters. Mocap poses and actuators' gains stay, as in MotrixSim."""
        batch = self.batch
        mocap = batch.mocap_pos[ids], batch.mocap_quat[ids]
        batch.reset(ids, stage=_NO_STAGE)
        batch.mocap_pos[ids], batch.mocap_quat[ids] = mocap
        for field in self._varied - _GAIN_FIELDS:
            batch.expand(field)[ids] = getattr(self.model, field)

    def note_change(self, ids: Array, fields: set[str], *, after_reset: bool) -> None:
        """Brings what follows from these fields up to date, or marks it as behind."""
        self._stale[ids] = True
        if after_reset or fields & _POSE_FIELDS:
            self._moved[ids] = True
        if _INERTIAL_FIELDS & (self._varied if after_reset else fields):
            self.batch.set_const(ids)

    def bring_up_to_date(self, probes: Sequence[Probe], ids: Array | None) -> None:
        batch, of_state = self.batch, [probe for probe in probes if not probe.of_forces]
        if len(of_state) < len(probes) and (moved := _take_marked(self._moved, ids)).size:
            failed = _failures(lambda: batch.forward(moved))
            for probe in self._force_probes():
                probe.take(batch.sensordata, moved)
            self._forget_forces(failed)
        if of_state and (stale := _take_marked(self._stale, ids)).size:
            _failures(lambda: batch.forward(stale, stage=_VELOCITY_STAGE))
        for probe in of_state:
            probe.take(batch.sensordata, ids)

    def _force_probes(self) -> list[Probe]:
        return [probe for probe in self._probes if probe.of_forces]

    def _forget_forces(self, ids: Array) -> None:
        for probe in self._force_probes():
            probe.clear(ids)

    def _rebuilt(self, old: Batch | None) -> Batch:
        spec = self.spec.copy()
        wanted = dict.fromkeys(sensor for probe in self._probes for sensor in probe.sensors)
        names = _keep_sensors(spec, self.model, list(wanted))
        if "body_ipos" in self._varied:
            _let_centres_of_mass_move(spec)
        model = time_step.adapted(compiled(spec), self._written_step)
        self.tuning = tune(model)
        self.untuned_reason = "" if self.tuning else why_untuned(model)
        for probe in self._probes:
            found = [model.sensor(names[sensor]) for sensor in probe.sensors]
            probe.columns = np.concatenate([each.adr[0] + np.arange(each.dim[0]) for each in found]).astype(np.intp)
        batch = make_batch(model, self.num_envs, None)
        batch.bind("sensordata")
        self._stale[:] = self._moved[:] = True
        if old is not None:
            batch.state[:] = old.state
            for field in self._varied:
                if (values := expanded(old, field)) is not None:
                    batch.expand(field)[:] = values
            if _INERTIAL_FIELDS & self._varied:
                batch.set_const()
        return batch


def _take_marked(marks: Array, ids: Array | None) -> Array:
    """The marked envs among these. Their marks are cleared."""
    marked = np.flatnonzero(marks) if ids is None else ids[marks[ids]]
    marks[marked] = False
    return marked


def _failures(call: Callable[[], None]) -> Array:
    """The envs in which MuJoCo raised an error. The others ran to the end."""
    try:
        call()
    except SimulationError as error:
        return np.asarray(error.ids, np.intp)
    return np.zeros(0, np.intp)


def _keep_sensors(spec: mujoco.MjSpec, model: mujoco.MjModel, wanted: list[Sensor | str]) -> dict[Sensor | str, str]:
    """Leaves the spec with these sensors, since each costs time in every substep. Returns their names in it."""
    for declared in spec.sensors:
        if declared.name not in wanted and not declared.nsample:  # one with a history is a part of the state
            spec.delete(declared)
    names: dict[Sensor | str, str] = {}
    for sensor in wanted:
        names[sensor] = sensor if isinstance(sensor, str) else f"motrix_native/{len(names)}"
        if isinstance(sensor, Sensor):
            spec.add_sensor(
                name=names[sensor],
                type=sensor.type,
                objtype=sensor.objtype,
                objname=_name_in(spec, model, sensor.objtype, sensor.objid),
                reftype=sensor.reftype,
                refname=_name_in(spec, model, sensor.reftype, sensor.refid),
                intprm=sensor.intprm,
            )
    return names


def _name_in(spec: mujoco.MjSpec, model: mujoco.MjModel, kind: mujoco.mjtObj, index: int) -> str:
    """Only a link can be asked for without having a name. It then gets one."""
    if index < 0:
        return ""
    name = mujoco.mj_id2name(model, kind, index)
    if not name:
        name = spec.bodies[index].name = f"motrix_native/link_{index}"
    return str(name)


def _let_centres_of_mass_move(spec: mujoco.MjSpec) -> None:
    """Two of MuJoCo's shortcuts hold only while a link's centre of mass is where it was compiled."""
    for body in spec.bodies[1:]:
        body.simple = False
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
