"""Attaches the model file of a `BodyCfg` to a scene."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from motrix_env_core.config import scene as cfg

import _motrix_native_startup as startup

from ...._model.mujoco import mujoco
from ...._model.rotations import TO_WXYZ
from ...._types import Array
from ._files import load_spec

_LIMITED = mujoco.mjtLimited.mjLIMITED_TRUE
_CONNECTIONS = "pairs", "equalities", "tendons", "actuators"
# For each kind of asset, the parts of a model that refer to one, and the field in which they do.
_ASSET_USERS = {
    "meshes": {"geoms": "meshname"},
    "hfields": {"geoms": "hfieldname"},
    "materials": dict.fromkeys(("geoms", "sites", "tendons", "meshes"), "material"),
    "textures": {},
}


class _Named(Protocol):
    name: str


def attach_body(scene: mujoco.MjSpec, name: str, body: cfg.BodyCfg) -> float:
    """Only the tree under the base link is taken, so a floor in the body's file stays behind, as do its options.

    Returns the file's time step.
    """
    if not isinstance(body.model, cfg.MjcfFileCfg | cfg.UrdfFileCfg):
        raise TypeError(f"{startup.SIMULATOR} cannot load {name!r} from a {type(body.model).__name__}")
    own = load_spec(body.model.file)
    written_step = float(own.option.timestep)
    own.option = scene.option
    if isinstance(body.model, cfg.UrdfFileCfg):
        _complete_urdf(own, body.model)
    if body.actuators is not None:
        _replace_actuators(own, body.actuators)
    _rename_shared_assets(own, scene, name)
    if body.base_link_name == "world":
        raise ValueError(f"the base_link_name of {name!r} is the world: name the link that is fixed to it")
    base = _find(own, "body", body.base_link_name)
    frame = scene.worldbody.add_frame(pos=body.translation or (0, 0, 0), quat=_wxyz(body.rotation or (0, 0, 0, 1)))
    expected = {kind: len(getattr(scene, kind)) + len(getattr(own, kind)) for kind in _CONNECTIONS}
    with _without_log():
        _copy_of_frames(base.frame, own, frame).attach_body(base, body.prefix or "", body.suffix or "")
    if lost := [kind for kind, count in expected.items() if len(getattr(scene, kind)) < count]:
        warnings.warn(
            f"{body.model.file}: some of its {' and '.join(lost)} are left out of {name!r}, because they refer to "
            f"things that are neither under the link {body.base_link_name!r} nor in the scene",
            RuntimeWarning,
            stacklevel=2,
        )
    return written_step


def _copy_of_frames(frame: "mujoco.MjsFrame | None", own: mujoco.MjSpec, outer: mujoco.MjsFrame) -> mujoco.MjsFrame:
    """MuJoCo drops the `<frame>` elements around a link that it attaches. Returns our copy of the innermost."""
    if frame is None:
        return outer
    quat = frame.quat
    if frame.alt.type != mujoco.mjtOrientation.mjORIENTATION_QUAT:
        quat = own.resolve_orientation(own.compiler.degree, own.compiler.eulerseq, frame.alt)
    copy = outer.parent.add_frame(pos=frame.pos, quat=quat)
    copy.set_frame(_copy_of_frames(frame.frame, own, outer))
    return copy


@contextlib.contextmanager
def _without_log() -> Iterator[None]:
    """MuJoCo warns that a body with no prefix may not be saved, which we never do, and leaves a log file behind.

    It repeats an attachment's warnings when the scene is compiled, so no other is lost.
    """
    usual, quiet = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    quiet.logto_console = quiet.logto_file = False
    quiet.set()
    try:
        yield
    finally:
        usual.set()


def _find(spec: mujoco.MjSpec, kind: str, name: str) -> "mujoco.MjsElement":
    found = getattr(spec, kind)(name)
    if found is None:
        raise ValueError(f"the model {spec.modelname!r} has no {'link' if kind == 'body' else kind} named {name!r}")
    return found


def _wxyz(xyzw: tuple[float, ...]) -> Array:
    if not 0 < np.linalg.norm(xyzw) < np.inf:
        raise ValueError(f"expected a rotation as a quaternion, got {xyzw}")
    return np.array(xyzw, float)[TO_WXYZ["xyzw"]]


def _once_each(what: str, names: list[str]) -> None:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"more than one config is for the {what} {repeated[0]!r}")


def _complete_urdf(spec: mujoco.MjSpec, file: cfg.UrdfFileCfg) -> None:
    """A URDF says nothing of sites, armature or friction."""
    _once_each("geom", [geom.geom_name for geom in file.geoms])
    _once_each("joint", [joint.joint_name for joint in file.joints])
    for geom in file.geoms:
        target = _find(spec, "geom", geom.geom_name)
        _set_given(target, friction=geom.friction, condim=geom.condim, priority=geom.priority)
    for joint in file.joints:
        _set_given(_find(spec, "joint", joint.joint_name), armature=joint.armature, frictionloss=joint.friction_loss)
    for site in file.sites:
        link = _find(spec, "body", site.parent_link_name)
        link.add_site(name=site.name, pos=site.position, quat=_wxyz(site.rotation))


def _set_given(target: _Named, **fields: object) -> None:
    for field, value in fields.items():
        if value is not None:
            setattr(target, field, value)


def _replace_actuators(spec: mujoco.MjSpec, actuators: dict[str, cfg.ActuatorCfg]) -> None:
    _once_each("actuator of the joint", [actuator.joint_name for actuator in actuators.values()])
    for old in spec.actuators:
        spec.delete(old)
    plain = mujoco.MjSpec().default  # the file's defaults were for the actuators that it had
    for name, given in actuators.items():
        joint = _find(spec, "joint", given.joint_name)
        actuator = spec.add_actuator(plain, name=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, target=joint.name)
        if isinstance(given, cfg.PositionActuatorCfg):
            has_range = joint.limited != mujoco.mjtLimited.mjLIMITED_FALSE and joint.range[0] < joint.range[1]
            actuator.set_to_position(kp=given.kp, kv=given.kv, inheritrange=given.inherit_joint_range and has_range)
        elif not isinstance(given, cfg.MotorActuatorCfg):
            raise TypeError(f"{startup.SIMULATOR} cannot build the actuator {name!r}, a {type(given).__name__}")
        if given.ctrl_range is not None:
            actuator.ctrllimited, actuator.ctrlrange = _LIMITED, given.ctrl_range
        if given.force_range is not None:
            actuator.forcelimited, actuator.forcerange = _LIMITED, given.force_range
            joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE  # the file's limit must not overrule it


def _rename_shared_assets(own: mujoco.MjSpec, scene: mujoco.MjSpec, name: str) -> None:
    """Two files may each have a material "black". MuJoCo refuses that unless one of them has a prefix."""
    for kind, users in _ASSET_USERS.items():
        taken = {asset.name for asset in getattr(scene, kind)} - {""}
        renamed = {asset.name: f"{name}/{asset.name}" for asset in getattr(own, kind) if asset.name in taken}
        for parts, field in {**users, kind: "name"}.items():
            for part in getattr(own, parts):
                setattr(part, field, renamed.get(getattr(part, field), getattr(part, field)))
        if kind == "textures":
            for material in own.materials:
                material.textures = [renamed.get(texture, texture) for texture in material.textures]
