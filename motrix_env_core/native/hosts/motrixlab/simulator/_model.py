"""Model queries, and the description of the scene that every env gets."""

from collections.abc import Mapping, Sequence

import numpy as np
from motrix_env_core.config import scene as cfg
from motrix_env_core.sim import model as host
from motrix_env_core.sim.body import assemble_body_model, resolved_key_pose

from ...._model.mujoco import mujoco
from ...._model.plugins import actuator_plugin
from ...._model.rotations import TO_XYZW
from ...._types import Array
from ._names import BALL, FREE, blaming
from ._terrain import grid_of
from ._world import World

_TARGET_TYPES = {
    int(getattr(mujoco.mjtTrn, f"mjTRN_{transmission}")): getattr(mujoco.mjtObj, f"mjOBJ_{kind}")
    for transmission, kind in {
        "JOINT": "JOINT",
        "JOINTINPARENT": "JOINT",
        "TENDON": "TENDON",
        "SITE": "SITE",
        "SLIDERCRANK": "SITE",
        "BODY": "BODY",
    }.items()
}


def actuator_specs(model: mujoco.MjModel) -> tuple[host.ActuatorSpec, ...]:
    specs = []
    for index, transmission in enumerate(model.actuator_trntype):
        name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_ACTUATOR, index)
        if not name:
            raise ValueError(f"every actuator needs a name, and number {index} has none")
        if model.actuator_ctrlnum[index] != 1 or model.actuator_outnum[index] != 1:
            raise ValueError(f"MotrixLab needs one control and one force for each actuator, unlike those of {name!r}")
        target = mujoco.mj_id2name(model, _TARGET_TYPES[transmission], model.actuator_trnid[index, 0])
        ctrl_range = tuple(model.actuator_ctrlrange[index].tolist()) if model.actuator_ctrllimited[index] else None
        force_range = tuple(model.actuator_forcerange[index].tolist()) if model.actuator_forcelimited[index] else None
        specs.append(host.ActuatorSpec(name, _actuator_type(model, index), target, ctrl_range, force_range))
    return tuple(specs)


def _actuator_type(model: mujoco.MjModel, index: int) -> host.ActuatorType:
    """A compiled model has only general actuators, so the kind is read from the parameters."""
    if model.actuator_trntype[index] == mujoco.mjtTrn.mjTRN_BODY:
        return host.ActuatorType.ADHESION
    gain, (constant, stiffness, damping) = model.actuator_gainprm[index, 0], model.actuator_biasprm[index, :3]
    bias, dynamics = model.actuator_biastype[index], model.actuator_dyntype[index]
    is_direct = dynamics in (int(mujoco.mjtDyn.mjDYN_NONE), int(mujoco.mjtDyn.mjDYN_FILTEREXACT))
    if is_direct and model.actuator_gaintype[index] == mujoco.mjtGain.mjGAIN_FIXED and model.actuator_plugin[index] < 0:
        if bias == mujoco.mjtBias.mjBIAS_NONE and gain == 1:
            return host.ActuatorType.MOTOR
        if bias == mujoco.mjtBias.mjBIAS_AFFINE and constant == 0 and stiffness == -gain:
            return host.ActuatorType.POSITION
        if bias == mujoco.mjtBias.mjBIAS_AFFINE and constant == stiffness == 0 and damping == -gain:
            return host.ActuatorType.VELOCITY
    return host.ActuatorType.GENERAL


def position_servos(world: World, names: Sequence[str] | None) -> Array:
    """The ids of these actuators, or of all, once they are known to have a stiffness and a damping."""
    ids = np.arange(world.model.nu) if names is None else world.names.many("actuator", names)
    for index in ids:
        if _actuator_type(world.model, index) != host.ActuatorType.POSITION:
            plugin = actuator_plugin(world.model, index)
            raise ValueError(
                f"the actuator {world.model.actuator(index).name!r} is not a position actuator"
                + (f": the plugin {plugin} computes its force" if plugin else "")
            )
    return ids


class ModelCompiler(host.SimModelCompiler):
    def __init__(self, world: World) -> None:
        self._world, self._model, self._names = world, world.model, world.names
        self._actuators = actuator_specs(world.model)
        self._answers: dict[str, object] = {}

    def compile(self, scene: cfg.SceneCfg, queries: Mapping[str, host.ModelQuery]) -> host.SimModel:
        self._answers = {}
        for key, query in queries.items():
            with blaming(f"the model query {key!r}"):
                query.compile_with(self, key=key)
        return self._build_model(scene)

    def _build_model(self, scene: cfg.SceneCfg) -> host.SimModel:
        bodies = {name: self._body(name, part) for name, part in scene.iter_objs() if isinstance(part, cfg.BodyCfg)}
        pose = _floats(self._model.qpos0[self._names.qpos_order])
        return host.SimModel(actuators=self._actuators, init_dof_pos=pose, others=self._answers, bodies=bodies)

    def _body(self, name: str, body: cfg.BodyCfg) -> host.BodyModel:
        model, base = self._model, body.resolved_base_link_name
        with blaming(f"the body {name!r}"):
            links, joints = self._names.links_of(base), self._names.scalar_joints(self._names.joints_of(base))
        joint_names = tuple(model.joint(joint).name for joint in joints)
        robot = body if isinstance(body, cfg.RobotCfg) else None
        data = mujoco.MjData(model)
        if robot is not None and robot.key_pose.poses:
            data.qpos[model.jnt_qposadr[joints]] = resolved_key_pose(name, robot, robot.init_key_pose, joint_names)
        mujoco.mj_kinematics(model, data)
        positions, quats = data.xpos[links], data.xquat[links][:, TO_XYZW]
        return assemble_body_model(
            name=name,
            base_link_name=base,
            link_names=tuple(model.body(link).name for link in links),
            joint_names=joint_names,
            joint_pos_limits=self._limits(joints) if joints.size else None,
            scene_actuators=self._actuators,
            init_base_position=positions[0],
            init_base_quat=quats[0],
            init_link_positions=positions,
            init_link_quats=quats,
            robot_cfg=robot,
        )

    def _limits(self, joints: Array) -> tuple[Array, Array]:
        """For each number in these joints' positions. Those of a quaternion have none."""
        model = self._model
        limits = np.tile([[-np.inf], [np.inf]], model.nq)
        limited = model.jnt_limited.astype(bool) & ~np.isin(model.jnt_type, (FREE, BALL))
        limits[:, model.jnt_qposadr[limited]] = model.jnt_range[limited].T
        lower, upper = limits[:, self._names.qpos_columns(joints)]
        return _floats(lower), _floats(upper)

    def compile_body_joint_position_limits(self, key: str, body: str) -> None:
        self._answers[key] = self._limits(self._names.joints_of(body))

    def compile_dof_position_limits(self, key: str) -> None:
        self._answers[key] = self._limits(np.arange(self._model.njnt))

    def compile_actuator_kp(self, key: str, actuator_names: tuple[str, ...] | None) -> None:
        self._answers[key] = _floats(self._model.actuator_gainprm[position_servos(self._world, actuator_names), 0])

    def compile_actuator_kd(self, key: str, actuator_names: tuple[str, ...] | None) -> None:
        servos = position_servos(self._world, actuator_names)
        self._answers[key] = _floats(0 - self._model.actuator_biasprm[servos, 2])

    def compile_link_mass(self, key: str, body: str) -> None:
        self._answers[key] = float(self._model.body_mass[self._names.one("link", body)])

    def compile_body_masses(self, key: str, body: str, links: tuple[str, ...] | None) -> None:
        self._answers[key] = _floats(self._model.body_mass[self._names.links_of(body, links)])

    def compile_link_center_of_mass(self, key: str, body: str) -> None:
        self._answers[key] = _floats(self._model.body_ipos[self._names.one("link", body)])

    def compile_geom_friction(self, key: str, geom: str) -> None:
        self._answers[key] = _floats(self._model.geom_friction[self._names.one("geom", geom)])

    def compile_geom_specs(self, key: str, geom_names: tuple[str, ...]) -> None:
        self._answers[key] = {name: self._geom_spec(name) for name in geom_names}

    def _geom_spec(self, name: str) -> host.GeomSpec:
        kind, index = self._names.frame("geom", name)
        frame = getattr(self._model, kind)(index)
        pose = *frame.pos.tolist(), *frame.quat[TO_XYZW].tolist()
        return host.GeomSpec(tuple(self._model.geom(name).size.tolist()), pose)

    def compile_height_field_data(self, key: str, geom: str) -> None:
        self._answers[key] = grid_of(self._model, self._names.one("geom", geom))._asdict()


def _floats(values: Array) -> Array:
    return np.array(values, np.float32)
