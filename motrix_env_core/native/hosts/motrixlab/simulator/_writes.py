"""Writes. Each puts a buffer into columns of the batch's state, or of a model field that differs between envs."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from motrix_env_core.sim import write as host

from ...._model.rotations import TO_XYZW, conjugate, rotate
from ...._types import Array
from ._model import position_servos
from ._names import blaming, checked_ids
from ._world import World

_XYZ = np.arange(3)


class _Store(NamedTuple):
    """`columns` has the shape of one env's values, and counts through one env's `field`."""

    name: str
    field: str
    columns: Array
    kind: Literal["state", "quaternion", "world spin", "parameter", "size", "negated size"] = "state"
    """The last three are of the model. A size cannot be negative."""
    orientations: Array | None = None
    """For a spin, the columns of the quaternions in whose axes MuJoCo keeps it."""

    @property
    def is_of_model(self) -> bool:
        return self.kind in ("parameter", "size", "negated size")


class WriteProgram(host.WriteProgram):
    """The writes happen in their order, so an angular velocity belongs after its body's rotation, as in MotrixSim."""

    def __init__(self, world: World, stores: Sequence[_Store], *, reset: bool) -> None:
        self._world, self._resets = world, reset
        self._stores = stores
        self._fields = {store.field for store in stores}
        self._buffers = {store.name: np.zeros((world.num_envs, *store.columns.shape), np.float32) for store in stores}
        for store in stores:
            if store.kind == "quaternion":
                self._buffers[store.name][..., 3] = 1
            if store.is_of_model:
                world.allow_varying(store.field)

    def buffer(self, name: str) -> Array:
        return self._buffers[name]

    def execute(self, env_ids: Array | None = None) -> None:
        world = self._world
        ids = np.arange(world.num_envs) if env_ids is None else np.unique(checked_ids(env_ids, world.num_envs))
        if env_ids is not None and len(ids) != len(env_ids):
            raise ValueError("env_ids: expected each env at most once")
        if not ids.size:
            return
        rows = slice(None) if env_ids is None else ids
        checked = [_stored_values(store, self._buffers[store.name][rows]) for store in self._stores]
        if self._resets:
            world.reset(ids)
        batch = world.batch
        for store, values in zip(self._stores, checked, strict=True):
            if store.orientations is not None:
                values = rotate(conjugate(batch.qpos[ids[:, None, None], store.orientations]), values)
            field = batch.expand(store.field) if store.is_of_model else batch.bind(store.field)
            inside = np.unravel_index(store.columns.ravel(), field.shape[1:])
            field[(rows if env_ids is None else ids[:, None], *inside)] = values.reshape(len(ids), -1)
        world.note_change(ids, self._fields, after_reset=self._resets)


def _stored_values(store: _Store, values: Array) -> Array:
    """A state that is not finite is stored, and ends its env at the next step. The rest would outlast that."""
    if (store.is_of_model or store.field.startswith("mocap")) and not np.isfinite(values).all():
        raise ValueError(f"the write {store.name!r}: expected finite values")
    if store.kind == "quaternion":
        lengths = np.linalg.norm(values.astype(float), axis=-1, keepdims=True)
        if not lengths.all():
            raise ValueError(f"the write {store.name!r}: a quaternion is all zeros")
        with np.errstate(invalid="ignore"):
            return np.asarray(values / lengths)
    if store.kind in ("size", "negated size") and (values < 0).any():
        raise ValueError(f"the write {store.name!r}: expected no negative values, got {values.min():g}")
    return -values if store.kind == "negated size" else values


class WriteCompiler(host.SimWriteCompiler):
    """`forward_kinematics` makes no difference, since a read always sees the present state."""

    def __init__(self, world: World) -> None:
        self._world, self._model, self._names = world, world.model, world.names
        self._stores: list[_Store] = []

    def compile(
        self, writes: Mapping[str, host.SimWrite], *, reset: bool = False, forward_kinematics: bool = True
    ) -> WriteProgram:
        self._stores = []
        for name, each in writes.items():
            with blaming(f"the write {name!r}"):
                each.compile_with(self, name)
        return self._build_program(reset=reset, forward_kinematics=forward_kinematics)

    def _build_program(self, *, reset: bool, forward_kinematics: bool) -> WriteProgram:
        writers: dict[tuple[str, int], str] = {}
        for store in self._stores:
            for column in store.columns.ravel().tolist():
                if (first := writers.setdefault((store.field, column), store.name)) != store.name:
                    raise ValueError(f"the writes {first!r} and {store.name!r} conflict: both set the same values")
        return WriteProgram(self._world, self._stores, reset=reset)

    def _positions(self, name: str, joints: Array) -> None:
        self._stores.append(_Store(name, "qpos", self._names.qpos_columns(self._names.scalar_joints(joints))))

    def _velocities(self, name: str, joints: Array) -> None:
        self._stores.append(_Store(name, "qvel", self._names.qvel_columns(self._names.scalar_joints(joints))))

    def _base_columns(self, bodies: tuple[str, ...]) -> tuple[Array, Array]:
        """Where each floating base starts in `qpos` and in `qvel`."""
        joints = self._names.free_joints(bodies)
        return self._model.jnt_qposadr[joints, None], self._model.jnt_dofadr[joints, None]

    def compile_body_joint_position(self, name: str, write: host.BodyJointPositionWrite) -> None:
        self._positions(name, self._names.joints_of(write.body))

    def compile_body_joint_velocity(self, name: str, write: host.BodyJointVelocityWrite) -> None:
        self._velocities(name, self._names.joints_of(write.body))

    def compile_joint_position(self, name: str, write: host.JointPositionWrite) -> None:
        self._positions(name, self._names.many("joint", write.joints))

    def compile_joint_velocity(self, name: str, write: host.JointVelocityWrite) -> None:
        self._velocities(name, self._names.many("joint", write.joints))

    def compile_joint_quaternion(self, name: str, write: host.JointQuaternionWrite) -> None:
        columns = self._names.qpos_columns(self._names.ball_joints(write.joints))
        self._stores.append(_Store(name, "qpos", columns.reshape(-1, 4), "quaternion"))

    def compile_joint_angular_velocity(self, name: str, write: host.JointAngularVelocityWrite) -> None:
        columns = self._names.qvel_columns(self._names.ball_joints(write.joints))
        self._stores.append(_Store(name, "qvel", columns.reshape(-1, 3)))

    def compile_ctrl_targets(self, name: str, write: host.CtrlTargetsWrite) -> None:
        names = write.actuators
        columns = np.arange(self._model.nu) if names is None else self._names.many("actuator", names)
        self._stores.append(_Store(name, "ctrl", columns))

    def compile_body_position(self, name: str, write: host.BodyPositionWrite) -> None:
        poses, _ = self._base_columns(write.bodies)
        self._stores.append(_Store(name, "qpos", poses + _XYZ))

    def compile_body_rotation(self, name: str, write: host.BodyRotationWrite) -> None:
        poses, _ = self._base_columns(write.bodies)
        self._stores.append(_Store(name, "qpos", poses + 3 + TO_XYZW, "quaternion"))

    def compile_body_linear_velocity(self, name: str, write: host.BodyLinearVelocityWrite) -> None:
        _, velocities = self._base_columns(write.bodies)
        self._stores.append(_Store(name, "qvel", velocities + _XYZ))

    def compile_body_angular_velocity(self, name: str, write: host.BodyAngularVelocityWrite) -> None:
        poses, velocities = self._base_columns(write.bodies)
        self._stores.append(_Store(name, "qvel", velocities + 3 + _XYZ, "world spin", poses + np.arange(3, 7)))

    def compile_kinematic_body_position(self, name: str, write: host.KinematicBodyPositionWrite) -> None:
        self._stores.append(_Store(name, "mocap_pos", 3 * self._names.mocaps(write.bodies)[:, None] + _XYZ))

    def compile_kinematic_body_rotation(self, name: str, write: host.KinematicBodyRotationWrite) -> None:
        columns = 4 * self._names.mocaps(write.bodies)[:, None] + TO_XYZW
        self._stores.append(_Store(name, "mocap_quat", columns, "quaternion"))

    def compile_actuator_kp(self, name: str, write: host.ActuatorKpWrite) -> None:
        servos, model = position_servos(self._world, write.actuators), self._model
        self._stores += [
            _Store(name, "actuator_gainprm", servos * model.actuator_gainprm.shape[1], "size"),
            _Store(name, "actuator_biasprm", servos * model.actuator_biasprm.shape[1] + 1, "negated size"),
        ]

    def compile_actuator_damping(self, name: str, write: host.ActuatorDampingWrite) -> None:
        columns = position_servos(self._world, write.actuators) * self._model.actuator_biasprm.shape[1] + 2
        self._stores.append(_Store(name, "actuator_biasprm", columns, "negated size"))

    def compile_link_mass(self, name: str, write: host.LinkMassWrite) -> None:
        self._stores.append(_Store(name, "body_mass", self._names.many("link", write.links), "size"))

    def compile_link_com(self, name: str, write: host.LinkComWrite) -> None:
        columns = 3 * self._names.many("link", write.links)[:, None] + _XYZ
        self._stores.append(_Store(name, "body_ipos", columns, "parameter"))

    def compile_geom_friction(self, name: str, write: host.GeomFrictionWrite) -> None:
        columns = 3 * self._names.many("geom", write.geoms)[:, None] + _XYZ
        self._stores.append(_Store(name, "geom_friction", columns, "size"))
