"""A `SceneCfg` as a MuJoCo spec, with all that its physics needs."""

import warnings

from motrix_env_core.config import SimCfg
from motrix_env_core.config import scene as cfg
from motrix_env_core.config.scene.validation import validate_scene_cfg

import _motrix_native_startup as startup

from ...._model.mujoco import mujoco
from ...._model.physics_options import note_written_options
from ...._model.rotations import conjugate, multiply, rotate
from ._bodies import attach_body
from ._files import full_path, load_spec
from ._names import MESH_FRAME
from ._terrain import add_height_field

_HIDDEN = 5  # a group that is not drawn
_LOOKS = cfg.TextureCfg, cfg.SkyboxCfg, cfg.MaterialCfg, cfg.LightCfg  # the renderer adds these


def scene_spec(scene: cfg.SceneCfg, sim: SimCfg) -> tuple[mujoco.MjSpec, float]:
    """Also the time step that its files were written for, which is the shortest of theirs."""
    sim.validate()
    validate_scene_cfg(scene)
    spec = mujoco.MjSpec()
    if scene.file is not None:
        spec = load_spec(scene.file)
        note_written_options(spec, full_path(scene.file))
    steps = [] if scene.file is None else [spec.option.timestep]
    _set_options(spec.option, sim)
    for name, part in (*scene.iter_assets(), *scene.iter_objs()):
        if isinstance(part, cfg.HFieldAssetCfg | cfg.ProceduralHFieldAssetCfg):
            add_height_field(spec, name, part)
        elif isinstance(part, cfg.FlatTerrainCfg):
            _add_ground(spec, name, part, type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, part.height))
        elif isinstance(part, cfg.HFieldTerrainCfg):
            _add_ground(spec, name, part, type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=part.hfield)
        elif not isinstance(part, (cfg.BodyCfg, *_LOOKS)):
            raise TypeError(f"{startup.SIMULATOR} cannot build {name!r}, which is a {type(part).__name__}")
    for name, part in scene.iter_objs():  # after the ground, which a contact pair in a body's file may name
        if isinstance(part, cfg.BodyCfg):
            if spec.compiler.settotalmass > 0:
                raise ValueError(
                    f"{scene.file}: its settotalmass would also scale {name!r}. Give the masses themselves"
                )
            steps.append(attach_body(spec, name, part))
    _mark_frames_of_meshes(spec)
    return spec, min(steps, default=sim.dt)


def _mark_frames_of_meshes(spec: mujoco.MjSpec) -> None:
    """MuJoCo moves a mesh geom's frame to the mesh's centre. A hidden site keeps the frame that its file gave."""
    geoms = {geom.name: geom for geom in spec.geoms if geom.name and geom.type == mujoco.mjtGeom.mjGEOM_MESH}
    if not geoms:
        return
    model = compiled(spec.copy())
    for name, geom in geoms.items():
        moved = model.geom(name)
        quat = multiply(moved.quat, conjugate(model.mesh_quat[moved.dataid[0]]))
        pos = moved.pos - rotate(quat, model.mesh_pos[moved.dataid[0]])
        geom.parent.add_site(mujoco.MjSpec().default, name=MESH_FRAME + name, pos=pos, quat=quat, group=_HIDDEN)
    for sensor in spec.sensors:
        if "FRAME" in sensor.type.name:
            for kind, name in (("objtype", "objname"), ("reftype", "refname")):
                if getattr(sensor, kind) == mujoco.mjtObj.mjOBJ_GEOM and getattr(sensor, name) in geoms:
                    setattr(sensor, kind, mujoco.mjtObj.mjOBJ_SITE)
                    setattr(sensor, name, MESH_FRAME + getattr(sensor, name))


def compiled(spec: mujoco.MjSpec) -> mujoco.MjModel:
    with warnings.catch_warnings():  # we never save it
        warnings.filterwarnings("ignore", "Attaching a spec with an empty prefix")
        return spec.compile()


def _set_options(option: mujoco.MjOption, sim: SimCfg) -> None:
    """A task's `solver_iterations` and `solver_tolerance` are for MotrixSim's solver. Here they make robots fall."""
    option.timestep = sim.dt
    if sim.gravity is not None:
        option.gravity = sim.gravity
    if option.integrator == mujoco.mjtIntegrator.mjINT_EULER:  # the default, under which a servo's damping is unstable
        option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_SENSOR | mujoco.mjtDisableBit.mjDSBL_AUTORESET)


def _add_ground(spec: mujoco.MjSpec, name: str, ground: cfg.GeomCfg, **shape: object) -> None:
    contact = {field: getattr(ground, field) for field in ("friction", "condim", "contype", "conaffinity", "priority")}
    # MuJoCo's own defaults, and not those of the scene's file, which are meant for the geoms in it
    spec.worldbody.add_geom(mujoco.MjSpec().default, name=name, **shape, **contact)
