"""MuJoCo's batch, read into float32 arrays that are never a substep behind."""

import copy
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, kernels
from .._checks import positions_of
from .._mujoco import mujoco
from ..motion._clip import Array
from ..motion._robot import Robot

# MuJoCo sums the contact forces on each body only for a model with one of these.
_FORCE_SENSORS = [
    int(getattr(mujoco.mjtSensor, f"mjSENS_{name}"))
    for name in ("ACCELEROMETER", "FORCE", "TORQUE", "FRAMELINACC", "FRAMEANGACC")
]
_DIVERGENCES = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{name}")) for name in ("QPOS", "QVEL", "QACC")]


def add_contact_sensor(spec: Any) -> None:
    spec.add_sensor(type=mujoco.mjtSensor.mjSENS_FRAMELINACC, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname="world")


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


class Physics:
    def __init__(
        self,
        robot: Robot,
        num_envs: int,
        bodies: Sequence[str],
        joints: Sequence[str],
        contacts: Sequence[str],
    ) -> None:
        from mujoco.batch import Batch  # 3.17 and later; the rest of the package works with any MuJoCo

        model = robot.model
        model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
        self.batch = batch = Batch(model, num_envs)
        self.qpos, self.qvel, self.ctrl = (batch.bind(name) for name in ("qpos", "qvel", "ctrl"))
        self._derived = [batch.bind(name) for name in ("xpos", "xquat", "cvel", "subtree_com")]
        self._body_ids = robot.bodies[positions_of(bodies, robot.body_names, "body")]
        self._roots = model.body_rootid.copy()
        joint_order = positions_of(joints, robot.joint_names, "joint")
        self._qpos_columns, self._qvel_columns = (
            robot.qpos_columns[7:][joint_order],
            robot.qvel_columns[6:][joint_order],
        )
        contact_ids = robot.bodies[positions_of(contacts, robot.body_names, "body")]
        self._force_columns = (6 * contact_ids[:, None] + np.arange(3, 6)).ravel()

        self.bodies = [np.zeros((num_envs, len(bodies), width), np.float32) for width in (3, 4, 3, 3)]
        self.joint_pos, self.joint_vel = np.zeros((2, num_envs, len(joints)), np.float32)
        self.forces = np.zeros((num_envs, len(contacts), 3), np.float32)
        self._wrenches = None
        if contacts and np.isin(model.sensor_type, _FORCE_SENSORS).any():
            self._wrenches = batch.bind("cfrc_ext").reshape(num_envs, -1)
        elif contacts:
            warnings.warn(
                "this compiled model has no acceleration or force sensor, so contact forces are recomputed one "
                "env at a time. Pass the model's path or MjSpec to have the batch compute them",
                RuntimeWarning,
                stacklevel=3,
            )

    def step(self, substeps: int) -> None:
        self.batch.warning[:] = 0
        self.batch.step(nstep=substeps, stage=mujoco.mjtStage.mjSTAGE_VEL)

    def read_after_step(self) -> None:
        self._read(None)
        flat_forces = self.forces.reshape(len(self.forces), -1)
        if self._wrenches is not None:
            _core.copy_columns_kernel(self._wrenches, self._force_columns, flat_forces)
        elif flat_forces.size:
            model, data = self.batch.get_model(0), self.batch.get_data(0)
            for env, forces in enumerate(flat_forces):
                mujoco.mj_forward(self.batch.get_model(env, model), self.batch.get_data(env, data))
                mujoco.mj_rnePostConstraint(model, data)
                forces[:] = data.cfrc_ext.ravel()[self._force_columns]
        # MuJoCo puts a diverged simulation back in its default pose, which would look healthy
        if self.batch.warning.any():
            self.bodies[0][self.batch.warning[:, _DIVERGENCES, 1].any(axis=1)] = np.nan

    def place(self, ids: Array, qpos: Array, qvel: Array) -> None:
        self.batch.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self.qpos[ids], self.qvel[ids] = qpos, qvel

    def read_after_placing(self, ids: Array) -> None:
        self.batch.forward(ids, stage=mujoco.mjtStage.mjSTAGE_VEL)
        self._read(ids)
        self.forces[ids] = 0

    def _read(self, ids: Array | None) -> None:
        xpos, xquat, cvel, subtree_com = self._derived
        pos, quat, lin_vel, ang_vel = self.bodies
        kernels.read_mujoco_body_state_kernel(
            xpos,
            xquat,
            cvel,
            subtree_com,
            self._roots,
            self._body_ids,
            pos,
            quat,
            lin_vel,
            ang_vel,
            env_ids=ids,
        )
        _core.copy_columns_kernel(self.qpos, self._qpos_columns, self.joint_pos, env_ids=ids)
        _core.copy_columns_kernel(self.qvel, self._qvel_columns, self.joint_vel, env_ids=ids)

    def model_fields(self) -> dict[str, Array]:
        """The model's fields that differ between envs."""
        from mujoco.batch import MODEL_FIELDS

        fields = {name: self.batch.expanded(name) for name in sorted(MODEL_FIELDS)}
        return {name: values for name, values in fields.items() if values is not None}

    def set_model_fields(self, fields: Mapping[str, Array]) -> None:
        """Give the envs these values, and the model's own in every other field."""
        for name in self.model_fields().keys() - fields.keys():
            self.batch.expand(name)[:] = self.shared_value(name)
        for name, values in fields.items():
            self.batch.expand(name)[:] = values

    def shared_value(self, name: str) -> Array:
        from mujoco.batch import MODEL_FIELDS

        if name not in MODEL_FIELDS:
            raise ValueError(f"{name!r} is not a model field that can differ between envs")
        value = operator.attrgetter(name)(self.batch.model)
        return np.asarray(value)
