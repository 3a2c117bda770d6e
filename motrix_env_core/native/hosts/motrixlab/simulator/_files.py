"""Reads an MJCF or URDF file as MotrixLab means it, where MuJoCo's own reading would differ."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ...._model.mujoco import mujoco
from ...._types import StrPath

_PACKAGE = "package://"


def full_path(file: StrPath) -> Path:
    return Path(file).expanduser().resolve()


def load_spec(file: StrPath) -> mujoco.MjSpec:
    path = full_path(file)
    spec = mujoco.MjSpec.from_file(str(path))
    spec.compiler.fusestatic = spec.compiler.discardvisual = False  # a query may name any link or geom
    for key in spec.keys:  # MotrixLab never asks for one, and it would not fit the whole scene
        spec.delete(key)
    for joint in spec.joints:
        joint.align = False  # which would move a link's origin to its centre of mass
    for shape in (*spec.geoms, *spec.sites):  # MuJoCo points the z axis at the first end, and MotrixSim at the second
        if not np.isnan(shape.fromto[0]):
            shape.fromto = np.roll(shape.fromto, 3)
    if spec.strippath:  # it must not reach the files that the config adds
        spec.strippath = False
        for asset in (*spec.meshes, *spec.textures, *spec.hfields):
            asset.file = Path(asset.file).name
    if path.suffix.lower() == ".urdf":
        _read_as_robot(spec, path)
    return spec


def _read_as_robot(spec: mujoco.MjSpec, urdf: Path) -> None:
    """The root floats unless it is the world, and each joint that mimics no other has a motor."""
    try:  # the spec no longer shows either
        robot = ElementTree.parse(urdf)
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"{urdf}: {error}") from error
    followers = {joint.get("name") for joint in robot.findall("joint[mimic]")}
    for joint in spec.joints:
        if joint.type in (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE) and joint.name not in followers:
            spec.add_actuator(name=f"{joint.name}_motor", trntype=mujoco.mjtTrn.mjTRN_JOINT, target=joint.name)
    if robot.find("link[@name='world']") is None:
        spec.worldbody.first_body().add_freejoint().align = False
    for mesh in spec.meshes:
        if mesh.file.startswith(_PACKAGE):
            mesh.file = str(_in_package(mesh.file, urdf))


def _in_package(address: str, urdf: Path) -> Path:
    """A ROS package is a folder above its URDF, or beside one of those."""
    inside = Path(address.removeprefix(_PACKAGE))
    for folder in urdf.parents:
        if (folder / inside).is_file():
            return folder / inside
    raise FileNotFoundError(f"{urdf}: no folder above it holds {inside}, which {address} names")
