"""A capsule humanoid with the G1's link names, and a clip for it, so that nothing needs data."""

import re
from typing import Any

import numpy as np

from .._clips.velocities import from_poses
from .._model.loading import add_contact_sensor
from .._model.mujoco import mujoco
from .._model.robot import Robot
from ..motion import Clip

_AXES = {"roll": (1, 0, 0), "pitch": (0, 1, 0), "yaw": (0, 0, 1), "knee": (0, 1, 0), "elbow": (0, 1, 0)}
# link, offset from its parent (left side), joint range, kp, and its capsule's far end and radius
_Link = tuple[str, tuple[float, float, float], tuple[float, float], float, tuple[float, ...] | None]
_LEG: list[_Link] = [
    ("hip_pitch", (0, 0.1, -0.08), (-2.4, 2.4), 300, None),
    ("hip_roll", (0, 0, 0), (-1.2, 1.2), 300, None),
    ("hip_yaw", (0, 0, 0), (-1.5, 1.5), 200, (0, 0, -0.3, 0.05)),
    ("knee", (0, 0, -0.3), (-0.1, 2.6), 300, (0, 0, -0.24, 0.04)),
    ("ankle_pitch", (0, 0, -0.3), (-0.9, 0.9), 300, None),
    ("ankle_roll", (0, 0, 0), (-0.4, 0.4), 150, None),
]
_WAIST: list[_Link] = [
    ("waist_yaw", (0, 0, 0.05), (-2, 2), 200, None),
    ("waist_roll", (0, 0, 0), (-0.5, 0.5), 200, None),
    ("waist_pitch", (0, 0, 0), (-0.5, 0.5), 200, (0, 0, 0.3, 0.08)),
]
_ARM: list[_Link] = [
    ("shoulder_pitch", (0, 0.16, 0.25), (-2.8, 2.8), 60, None),
    ("shoulder_roll", (0, 0, 0), (-2, 2), 60, None),
    ("shoulder_yaw", (0, 0, 0), (-2, 2), 40, (0, 0, -0.18, 0.03)),
    ("elbow", (0, 0, -0.18), (-2.2, 1), 40, (0, 0, -0.14, 0.025)),
    ("wrist_roll", (0, 0, -0.17), (-1.5, 1.5), 20, None),
    ("wrist_pitch", (0, 0, 0), (-1.5, 1.5), 20, None),
    ("wrist_yaw", (0, 0, 0), (-1.5, 1.5), 20, (0, 0, -0.06, 0.025)),
]
_SOLE_DEPTH = 0.04
_KNEE_BEND = 0.4


def humanoid_model() -> Any:
    """29 position actuators, a floor, and the keyframe "stand"."""
    return humanoid_spec().compile()


def humanoid_spec() -> Any:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 0.1))
    pelvis = spec.worldbody.add_body(name="pelvis", pos=(0, 0, 0.72))
    pelvis.add_freejoint()
    _add_capsule(pelvis, (0, -0.05, -0.03), (0, 0.05, -0.03), 0.08)
    for side in ("left_", "right_"):
        foot = _add_chain(spec, pelvis, _LEG, side)
        for edge in (-0.03, 0.03):
            _add_capsule(foot, (-0.08, edge, 0.015 - _SOLE_DEPTH), (0.13, edge, 0.015 - _SOLE_DEPTH), 0.015)
    torso = _add_chain(spec, pelvis, _WAIST, "")
    torso.name = "torso_link"
    for side in ("left_", "right_"):
        _add_chain(spec, torso, _ARM, side)

    add_contact_sensor(spec)
    robot = Robot(spec.compile())
    joint_pos = _joint_angles(robot, np.zeros(1))
    spec.add_key(name="stand", qpos=robot.qpos(*_standing_base(robot, joint_pos), joint_pos)[0], ctrl=joint_pos[0])
    return spec


def humanoid_clip(model: Any, fps: float, seconds: float = 8.0) -> Clip:
    """Shallow squats, with the arms swinging and the waist turning."""
    robot = Robot(model)
    joint_pos = _joint_angles(robot, np.arange(max(round(seconds * fps), 2)) / fps).astype(np.float32)
    pos, quat = robot.poses(*_standing_base(robot, joint_pos), joint_pos)
    joint_vel, lin_vel, ang_vel = from_poses(joint_pos, pos, quat, fps).values()
    return Clip(fps, robot.joint_names, robot.body_names, joint_pos, joint_vel, pos, quat, lin_vel, ang_vel)


def _add_capsule(body: Any, start: tuple[float, ...], end: tuple[float, ...], radius: float) -> None:
    # it touches the floor, and no other part of the robot
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=(*start, *end), size=(radius, 0, 0), conaffinity=0)


def _add_chain(spec: Any, parent: Any, links: list[_Link], side: str) -> Any:
    for name, (x, y, z), limits, kp, capsule in links:
        parent = parent.add_body(name=f"{side}{name}_link", pos=(x, -y if side == "right_" else y, z))
        if capsule:
            _add_capsule(parent, (0, 0, 0), capsule[:3], capsule[3])
        else:
            parent.add_geom(size=(0.03, 0, 0), contype=0, conaffinity=0)
        joint = f"{side}{name}_joint"
        parent.add_joint(name=joint, axis=_AXES[name.split("_")[-1]], range=limits, armature=0.02)
        actuator = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(kp=kp, kv=kp / 20)
        actuator.forcerange = (-kp / 2, kp / 2)
    return parent


def _joint_angles(robot: Robot, time: Any) -> Any:
    knee = _KNEE_BEND + 0.25 * (1 - np.cos(np.pi * time))
    swing = np.sin(np.pi / 2 * time) ** 3
    curves = {
        "knee": knee,
        "hip_pitch|ankle_pitch": -knee / 2,
        "waist_yaw": 0.3 * swing,
        "left_shoulder_pitch": 0.7 * swing,
        "right_shoulder_pitch": -0.7 * swing,
        "elbow": -0.3 - 0.6 * swing**2,
    }
    angles = np.zeros((len(time), len(robot.joint_names)))
    for pattern, curve in curves.items():
        angles[:, [bool(re.search(pattern, name)) for name in robot.joint_names]] = curve[:, None]
    return angles


def _standing_base(robot: Robot, joint_pos: Any) -> tuple[Any, Any]:
    """The upright base pose that keeps the soles on the floor."""
    upright = np.tile([1.0, 0, 0, 0], (len(joint_pos), 1))
    pos, _ = robot.poses(np.zeros((len(joint_pos), 3)), upright, joint_pos)
    ankle = pos[:, robot.body_names.index("left_ankle_roll_link")]
    return ankle * [-1, 0, -1] + [0, 0, _SOLE_DEPTH], upright
