"""A few numbers that tell a model from one with other physics, and not from one that only looks different."""

from collections.abc import Iterator, Mapping

import numpy as np

from .._types import Array
from .mujoco import mujoco
from .robot import Robot
from .rotations import rotate

# What a file can set. MuJoCo derives the rest from these. A field that this MuJoCo lacks is left out.
_FIELDS = {
    "body": "mass pos ipos gravcomp",
    "jnt": "type pos axis limited range margin stiffness stiffnesspoly springyield solref solimp actfrclimited "
    "actfrcrange actgravcomp",
    "dof": "armature damping dampingpoly frictionloss solref solimp",
    "geom": "type contype conaffinity condim priority friction margin gap solmix solref solimp fluid adhesion "
    "surfacevel",
    "site": "pos",
    "pair": "dim friction margin gap solref solreffriction solimp adhesion",
    "eq": "type active0 data solref solimp",
    "tendon": "num limited range margin stiffness stiffnesspoly springyield lengthspring damping dampingpoly armature "
    "frictionloss solref_lim solimp_lim solref_fri solimp_fri actfrclimited actfrcrange",
    "wrap": "type capstan",
    "actuator": "trntype dyntype gaintype biastype dynprm gainprm biasprm gear cranklength ctrllimited ctrlrange "
    "forcelimited forcerange actlimited actrange actearly armature damping dampingpoly delay",
    "flex": "dim radius contype conaffinity condim priority friction margin gap solref solimp selfcollide stiffness "
    "bending damping edgestiffness edgedamping edgeequality",
    "plugin": "attr",
}
_OPTIONS = (
    "gravity wind density viscosity integrator cone jacobian solver iterations tolerance ls_iterations ls_tolerance "
    "noslip_iterations noslip_tolerance ccd_iterations ccd_tolerance sleep_tolerance sdf_iterations impratio "
    "o_margin o_solref o_solimp o_friction fricmix solmix"
)
_FLAGS_FOR_OUTPUTS = {"sensor", "energy", "fwdinv", "invdiscrete"}
_SMALL = 1e-4  # above this size a number counts by its relative change, and below by its absolute change
_ROUNDING = 1e-5
_GEOM, _WRAP = mujoco.mjtGeom, mujoco.mjtWrap


def identity(robot: Robot) -> dict[str, float]:
    """One number for each field that the motion depends on, apart from the time step."""
    return {name: _weighted_sum(values) for name, values in _Physical(robot.model).fields(robot)}


def differences(one: Mapping[str, float], other: Mapping[str, float]) -> list[str]:
    """Among the fields that both have, since another MuJoCo may know others."""
    return [name for name in one if name in other and not abs(one[name] - other[name]) <= _ROUNDING]


def _weighted_sum(values: Array) -> float:
    """Each place has its own weight, so that two changes do not cancel. Added columns of zeros change nothing."""
    table = np.atleast_1d(np.nan_to_num(np.asarray(values, float)))
    table = table.reshape(len(table), table[:1].size)
    rows, columns = np.indices(table.shape)
    weights = 2 + np.sin((rows + 1.0) ** 1.5 + (rows + 2.0) * (columns + 1.0) ** 0.5)
    return float(np.sum(weights * table))


def _relative(values: Array) -> Array:
    return np.asarray(np.arcsinh(np.clip(np.asarray(values, float), -1e30, 1e30) / _SMALL))


def _axes(quats: Array) -> Array:
    """Unlike a quaternion, these have one sign. (N, axis, xyz)"""
    return rotate(quats[:, None], np.eye(3))


class _Physical:
    """A model less the bodies, geoms and sites that are only seen."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._references = references = list(_references(model))
        self._kept = kept = {
            "body": (model.body_weldid != 0) | (model.body_mocapid >= 0),
            "geom": (model.geom_contype | model.geom_conaffinity != 0) | model.geom_fluid.any(axis=1),
            "site": np.zeros(model.nsite, bool),
        }
        for _, kind, ids in references:
            if kind in kept:
                kept[kind][ids[ids >= 0]] = True
        kept["body"][np.r_[0, model.geom_bodyid[kept["geom"]], model.site_bodyid[kept["site"]]]] = True
        for body in range(model.nbody - 1, 0, -1):
            kept["body"][model.body_parentid[body]] |= kept["body"][body]

    def fields(self, robot: Robot) -> Iterator[tuple[str, Array]]:
        model = self._model
        for kind, names in _FIELDS.items():
            for name in (f"{kind}_{each}" for each in names.split()):
                if hasattr(model, name):
                    yield name, _relative(getattr(model, name)[self._kept.get(kind, slice(None))])
        for name in ("qpos0", "qpos_spring"):
            yield name, _relative(np.delete(getattr(model, name), robot.qpos_columns[:7]))
        yield "wrap_prm", _relative(np.where(_wraps_geom(model), 0, model.wrap_prm))  # a geom's is an id
        yield "actuator_interp", model.actuator_history[:, 1]
        groups = model.actuator_group.tolist()
        yield "disabled actuators", np.array([each >= 0 and model.opt.disableactuator >> each & 1 for each in groups])
        yield "keyframe", _relative(_start_of_scene(robot))
        yield from self._frames()
        yield from self._shapes()
        yield from self._structure()
        yield from _options(model.opt)

    def _frames(self) -> Iterator[tuple[str, Array]]:
        model, bodies = self._model, self._kept["body"]
        yield "body_quat", _axes(model.body_quat[bodies])
        yield "site_quat", _axes(model.site_quat[self._kept["site"]])
        # Rounding decides the principal axes of a round body, so the whole tensor is compared.
        axes, moments = _axes(model.body_iquat[bodies]), model.body_inertia[bodies]
        size = moments.sum(axis=1, keepdims=True)
        shape = np.einsum("na,nai,naj->nij", moments / np.maximum(size, mujoco.mjMINVAL), axes, axes)
        yield "body_inertia", np.hstack([_relative(size), shape.reshape(-1, 9)])

    def _shapes(self) -> Iterator[tuple[str, Array]]:
        model, geoms = self._model, np.flatnonzero(self._kept["geom"])
        kinds, axes = model.geom_type[geoms], _axes(model.geom_quat[geoms])
        is_mesh = np.isin(kinds, [int(_GEOM.mjGEOM_MESH), int(_GEOM.mjGEOM_SDF)])
        has_size = ~is_mesh & (kinds != int(_GEOM.mjGEOM_PLANE))  # a plane's size is only drawn
        yield "geom_size", _relative(model.geom_size[geoms[has_size]])
        yield "geom_pos", _relative(model.geom_pos[geoms[~is_mesh]])
        yield "geom_quat", axes[~is_mesh]
        # Rounding may also decide a mesh's own frame, so its vertices are taken in the frame of its body.
        meshes = []
        for geom, turn in zip(geoms[is_mesh], axes[is_mesh], strict=True):
            first, count = (each[model.geom_dataid[geom]] for each in (model.mesh_vertadr, model.mesh_vertnum))
            points = model.mesh_vert[first : first + count] @ turn
            meshes.append(np.r_[count, model.geom_pos[geom] + points.mean(axis=0), _spread(points)])
        yield "mesh_vert", np.array(meshes)
        fields = model.geom_dataid[geoms[kinds == int(_GEOM.mjGEOM_HFIELD)]]
        yield "hfield_size", _relative(np.c_[model.hfield_size, model.hfield_nrow, model.hfield_ncol][fields])
        heights = [model.hfield(field).data for field in fields]
        yield "hfield_data", np.array([_weighted_sum(each) / each.size**0.5 for each in heights])

    def _structure(self) -> Iterator[tuple[str, Array]]:
        model = self._model
        for kind, field in (("body", "parentid"), ("jnt", "bodyid"), ("geom", "bodyid"), ("site", "bodyid")):
            owners = getattr(model, f"{kind}_{field}")[self._kept.get(kind, slice(None))]
            yield f"{kind}_{field}", self._places("body", owners)
        for name, kind, ids in self._references:
            yield f"{name} ({kind})", self._places(kind, ids)

    def _places(self, kind: str, ids: Array) -> Array:
        """Counted from 1 among those that are kept, so that a decoration does not shift them. No id gives 0."""
        return np.asarray(np.r_[np.cumsum(self._kept[kind]), 0][ids] if kind in self._kept else ids + 1)


def _spread(points: Array) -> Array:
    """The second moments, with their size apart from their shape."""
    centred = points - points.mean(axis=0)
    moments = centred.T @ centred / len(points)
    return np.asarray(np.r_[np.log(np.trace(moments)), moments.ravel() / np.trace(moments)])


def _wraps_geom(model: mujoco.MjModel) -> Array:
    return np.isin(model.wrap_type, [int(_WRAP.mjWRAP_SPHERE), int(_WRAP.mjWRAP_CYLINDER)])


def _references(model: mujoco.MjModel) -> Iterator[tuple[str, str, Array]]:
    """What refers to other parts: its name, the kind of those parts, and their ids, with -1 for none."""
    yield "pair_geom", "geom", np.c_[model.pair_geom1, model.pair_geom2]
    yield "exclude", "body", np.c_[model.exclude_signature >> 16, model.exclude_signature & 0xFFFF]
    on_site, on_geom = model.wrap_type == int(_WRAP.mjWRAP_SITE), _wraps_geom(model)
    yield "wrap_side", "site", np.where(on_geom, model.wrap_prm, -1).astype(int)
    on_bodies = np.isin(model.eq_type, [int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)])
    ties_sites = model.eq_objtype == int(mujoco.mjtObj.mjOBJ_SITE)
    drives = [mujoco.mjtTrn(int(each)).name.removeprefix("mjTRN_").lower() for each in model.actuator_trntype]
    for name, ids, kinds in (
        ("wrap_objid", model.wrap_objid[:, None], np.select([on_site, on_geom], ["site", "geom"], "other")),
        (
            "eq_objid",
            np.c_[model.eq_obj1id, model.eq_obj2id],
            np.select([ties_sites, on_bodies], ["site", "body"], "other"),
        ),
        (
            "actuator_trnid",
            model.actuator_trnid,
            [{"site": "site", "slidercrank": "site", "body": "body"}.get(each, "other") for each in drives],
        ),
    ):
        for kind in ("body", "geom", "site", "other"):
            yield name, kind, np.where((np.array(kinds, str) == kind)[:, None], ids, -1)


def _start_of_scene(robot: Robot) -> Array:
    """What a reset takes from the keyframe. The robot's own pose comes from its clip."""
    model, data = robot.model, mujoco.MjData(robot.model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, robot.rest_keyframe)
    first_controls = getattr(model, "actuator_ctrladr", np.arange(model.nu))
    ctrl = np.delete(data.ctrl, first_controls[robot.own_actuators()])
    qpos, qvel = np.delete(data.qpos, robot.qpos_columns), np.delete(data.qvel, robot.qvel_columns)
    return np.concatenate([qpos, qvel, ctrl, data.mocap_pos.ravel(), data.mocap_quat.ravel()])


def _options(option: mujoco.MjOption) -> Iterator[tuple[str, Array]]:
    for name in _OPTIONS.split():
        if hasattr(option, name):
            value = np.asarray(getattr(option, name), float)
            yield f"opt.{name}", _relative(value * 1e12 if "tolerance" in name else value)  # tiny by nature
    for bits, flags in ((mujoco.mjtDisableBit, option.disableflags), (mujoco.mjtEnableBit, option.enableflags)):
        for member, bit in bits.__members__.items():
            name = member.partition("_")[2].lower()
            if name and name not in _FLAGS_FOR_OUTPUTS:  # the last member is their count
                yield f"flag {name}", np.array(bool(flags & int(bit)))
