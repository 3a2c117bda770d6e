"""A `SceneCfg` as a MuJoCo spec, with all that its physics needs."""

import warnings

from motrix_env_core.config import SimCfg
from motrix_env_core.config import scene as cfg
from motrix_env_core.config.scene.validation import validate_scene_cfg

import _motrix_native_startup as startup

from ...._model.mujoco import mujoco
from ...._model.physics_options import note_written_options
from ._bodies import attach_body, full_path
from ._terrain import add_height_field

_LOOKS = cfg.TextureCfg, cfg.SkyboxCfg, cfg.MaterialCfg, cfg.LightCfg  # the renderer adds these


def scene_spec(scene: cfg.SceneCfg, sim: SimCfg) -> mujoco.MjSpec:
    sim.validate()
    validate_scene_cfg(scene)
    spec = mujoco.MjSpec()
    if scene.file is not None:
        spec = mujoco.MjSpec.from_file(str(full_path(scene.file)))
        note_written_options(spec, full_path(scene.file))
    for key in spec.keys:  # MotrixLab never asks for one, and the bodies that we add would outgrow it
        spec.delete(key)
    spec.compiler.fusestatic = spec.compiler.discardvisual = False  # a query may name any link or geom
    _set_options(spec.option, sim)
    for name, part in (*scene.iter_assets(), *scene.iter_objs()):
        if isinstance(part, cfg.HFieldAssetCfg | cfg.ProceduralHFieldAssetCfg):
            add_height_field(spec, name, part)
        elif isinstance(part, cfg.FlatTerrainCfg):
            _add_ground(spec, name, part, type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, part.height))
        elif isinstance(part, cfg.HFieldTerrainCfg):
            _add_ground(spec, name, part, type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=part.hfield)
        elif isinstance(part, cfg.BodyCfg):
            attach_body(spec, name, part)
        elif not isinstance(part, _LOOKS):
            raise TypeError(f"{startup.SIMULATOR} cannot build {name!r}, which is a {type(part).__name__}")
    return spec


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
