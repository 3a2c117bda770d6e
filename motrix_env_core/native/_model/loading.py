"""A MuJoCo model from whatever the user has."""

import copy
import os
from pathlib import Path
from typing import Any

from .mujoco import mujoco
from .physics_options import note_written_options
from .robot import Robot

_ADDED_MOTORS = "motrix_native/added_motors"


def own_model(source: Any) -> Any:
    """A model that we may change, from an MjModel, an MjSpec or a path."""
    loaded = _load(source)
    return loaded if isinstance(loaded, mujoco.MjModel) else loaded.compile()


def driven_model(source: Any) -> Any:
    """The same, but a robot with no actuators gets a motor on each joint, which gains then make a servo."""
    spec = _load(source)
    if isinstance(spec, mujoco.MjModel):
        return spec
    robot = Robot(spec.compile())
    if robot.own_actuators().size or not robot.joints.size:
        return robot.model
    joints = {joint.id: joint for joint in spec.joints}
    taken = {actuator.name for actuator in spec.actuators}
    for joint, name in zip(robot.joints, robot.joint_names, strict=True):
        joints[joint].name = name
        spec.add_actuator(name="" if name in taken else name, trntype=mujoco.mjtTrn.mjTRN_JOINT, target=name)
    for key in spec.keys:
        if len(key.ctrl):
            key.ctrl = [*key.ctrl, *[0.0] * len(robot.joints)]
    spec.add_numeric(name=_ADDED_MOTORS, size=1)
    return spec.compile()


def has_added_motors(model: Any) -> bool:
    return bool(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, _ADDED_MOTORS) >= 0)


def _load(source: Any) -> Any:
    """Our own MjSpec, or an MjModel if the source is compiled already."""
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
    if not isinstance(source, mujoco.MjSpec):
        note_written_options(spec, Path(source))
    return spec


def add_contact_sensor(spec: Any) -> None:
    """MuJoCo sums the contact forces on each body only for a model with such a sensor."""
    spec.add_sensor(type=mujoco.mjtSensor.mjSENS_FRAMELINACC, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname="world")
