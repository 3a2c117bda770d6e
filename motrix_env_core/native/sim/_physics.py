"""MuJoCo's batch, read into float32 arrays that are never a substep behind."""

import operator
from collections.abc import Mapping, Sequence

import numpy as np

from .. import _core
from .._config.checks import positions_of
from .._model.batch import make_batch
from .._model.mujoco import expanded, mujoco
from .._model.robot import Robot
from .._types import Array
from ._contacts import Contacts
from ._links import Links
from ._servo_state import ServoState

_DIVERGENCES = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{name}")) for name in ("QPOS", "QVEL", "QACC")]


class Physics:
    def __init__(
        self,
        robot: Robot,
        num_envs: int,
        bodies: Sequence[str],
        joints: Sequence[str],
        contacts: Sequence[str],
        *,
        derived_fields: bool = True,
        contacts_in_any_substep: bool = False,
        num_threads: int | None = None,
    ) -> None:
        model = robot.model
        model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
        self.batch = batch = make_batch(model, num_envs, num_threads)
        self._keyframe = robot.rest_keyframe
        self._servo_state = ServoState(batch)
        self._in_any_substep = contacts_in_any_substep and bool(contacts)
        self.qpos, self.qvel, self.ctrl = (batch.bind(name) for name in ("qpos", "qvel", "ctrl"))
        body_ids = robot.bodies[positions_of(bodies, robot.body_names, "body")]
        self._links = Links(batch, body_ids, own_kinematics=not derived_fields)
        self._robot, self.bodies = robot, self._links.arrays
        joint_order = positions_of(joints, robot.joint_names, "joint")
        self._qpos_columns, self._qvel_columns = (
            robot.qpos_columns[7:][joint_order],
            robot.qvel_columns[6:][joint_order],
        )

        self.joint_pos, self.joint_vel = np.zeros((2, num_envs, len(joints)), np.float32)
        self.contacts = Contacts(batch, robot.bodies[positions_of(contacts, robot.body_names, "body")], num_envs)

    def step(self, substeps: int) -> None:
        self.batch.warning[:] = 0
        stage = mujoco.mjtStage.mjSTAGE_VEL if self._links.needs_derived_fields else mujoco.mjtStage.mjSTAGE_NONE
        if self._in_any_substep:
            self.contacts.forces[:] = 0
            for _ in range(substeps - 1):
                self.batch.step()
                self.contacts.read_keeping_larger()
        self.batch.step(nstep=1 if self._in_any_substep else substeps, stage=stage)

    def read_after_step(self) -> None:
        self._read(None)
        if self._in_any_substep:
            self.contacts.read_keeping_larger()
        else:
            self.contacts.read()
        # MuJoCo puts a diverged simulation back in its default pose, which would look healthy
        if self.batch.warning.any():
            self.bodies[0][self.batch.warning[:, _DIVERGENCES, 1].any(axis=1)] = np.nan

    def start_over(self, ids: Array, qpos: Array) -> None:
        self.batch.reset(ids, keyframe=self._keyframe, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self.qpos[ids] = qpos

    def place(self, ids: Array, qpos: Array, qvel: Array) -> None:
        """Sets the robot's own columns, and leaves the pose of the rest of the scene."""
        self.qpos[ids[:, None], self._robot.qpos_columns] = qpos
        self.qvel[ids[:, None], self._robot.qvel_columns] = qvel
        self._servo_state.aim_at_present_pose(ids)

    def read_after_placing(self, ids: Array) -> None:
        self.batch.forward(ids, stage=mujoco.mjtStage.mjSTAGE_VEL)
        self._read(ids)
        self.contacts.forces[ids] = 0

    def _read(self, ids: Array | None) -> None:
        self._links.read(ids)
        _core.copy_columns_kernel(self.qpos, self._qpos_columns, self.joint_pos, env_ids=ids)
        _core.copy_columns_kernel(self.qvel, self._qvel_columns, self.joint_vel, env_ids=ids)

    def model_fields(self) -> dict[str, Array]:
        """The model's fields that differ between envs."""
        from mujoco.batch import MODEL_FIELDS

        fields = {name: expanded(self.batch, name) for name in sorted(MODEL_FIELDS)}
        return {name: values for name, values in fields.items() if values is not None}

    def restore(self, state: Array, fields: Mapping[str, Array]) -> None:
        """Give the envs this state and these model fields, and the model's own values in every other field."""
        for name in self.model_fields().keys() - fields.keys():
            self.batch.expand(name)[:] = self.shared_value(name)
        for name, values in fields.items():
            self.batch.expand(name)[:] = values
        if self.batch.persistent:  # forget which bodies were asleep
            self.batch.reset(stage=mujoco.mjtStage.mjSTAGE_NONE)
        self.batch.state[:] = state
        self.read_after_placing(np.arange(len(state)))

    def shared_value(self, name: str) -> Array:
        from mujoco.batch import MODEL_FIELDS

        if name not in MODEL_FIELDS:
            raise ValueError(f"{name!r} is not a model field that can differ between envs")
        value = operator.attrgetter(name)(self.batch.model)
        return np.asarray(value)
