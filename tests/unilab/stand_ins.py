"""UniLab ships its robots' XML and downloads their meshes and clips. These stand in for the downloads."""

import importlib.util
import itertools
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

import motrix_env_core.native as native
from motrix_env_core.native.sim._humanoid import humanoid_spec

_ROBOTS = Path(importlib.util.find_spec("unilab").origin).parent / "assets/robots"
_CUBE = " ".join(str(x) for corner in itertools.product((-0.02, 0.02), repeat=3) for x in corner)
_FPS, _FRAMES = 50, 150


def humanoid_and_clip(folder):
    """Our humanoid, with the sensors and the names of the feet's shapes that the G1's configs ask for."""
    model, clip = folder / "humanoid.xml", folder / "humanoid.npz"
    if not clip.exists():
        spec = humanoid_spec()
        for sensor in list(spec.sensors):  # too new for UniLab's simulators
            spec.delete(sensor)
        kinds = {"local_linvel": mujoco.mjtSensor.mjSENS_VELOCIMETER, "gyro": mujoco.mjtSensor.mjSENS_GYRO}
        for name, body in (("pelvis", "pelvis"), ("torso", "torso_link")):
            spec.body(body).add_site(name=name)
            for suffix, kind in kinds.items():
                spec.add_sensor(name=f"{name}_{suffix}", type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=name)
        for side, number in itertools.product(("left", "right"), range(1, 8)):
            place = 0.03 * number - 0.1, 0, -0.025
            spec.body(f"{side}_ankle_roll_link").add_geom(
                name=f"{side}_foot{number}_collision", size=(0.01, 0, 0), pos=place, conaffinity=0
            )
        compiled = spec.compile()
        model.write_text(spec.to_xml())
        native.motion.save_clip(clip, native.sim.humanoid_clip(compiled, _FPS, seconds=3), "unilab")
    return model, clip


def scene_with_cubes(folder, robot, scene):
    """A copy of a shipped scene in which every mesh is a small cube."""
    for source in (_ROBOTS / robot).glob("*.xml"):
        tree = ElementTree.parse(source)
        for mesh in tree.findall("asset/mesh"):
            mesh.attrib = {"name": mesh.get("name") or Path(mesh.get("file")).stem, "vertex": _CUBE}
        tree.write(folder / source.name)
    return folder / scene


def swaying_clip(scene, object_name=None):
    """Every joint swings about the scene's first keyframe. The object, if there is one, hangs still."""
    model = mujoco.MjModel.from_xml_path(str(scene))
    data, frames = mujoco.MjData(model), []
    hinges = model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE
    angles, speeds = model.jnt_qposadr[hinges], model.jnt_dofadr[hinges]
    for frame in range(_FRAMES):
        phases = 3 * frame / _FPS + np.arange(len(angles))
        mujoco.mj_resetDataKeyframe(model, data, 0)
        data.qpos[angles] += 0.1 * np.sin(phases)
        data.qvel[speeds] = 0.3 * np.cos(phases)
        mujoco.mj_forward(model, data)
        twists = np.zeros((model.nbody, 6))
        for body, twist in enumerate(twists):
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, body, twist, 0)
        bodies = {"pos_w": data.xpos, "quat_w": data.xquat, "lin_vel_w": twists[:, 3:], "ang_vel_w": twists[:, :3]}
        row = {"joint_pos": data.qpos[angles], "joint_vel": data.qvel[speeds]}
        row |= {f"body_{name}": values.copy() for name, values in bodies.items()}
        if object_name:
            row |= {f"object_{name}": row[f"body_{name}"][model.body(object_name).id] for name in bodies}
        frames.append(row)
    clip = scene.with_suffix(".npz")
    np.savez(clip, fps=[_FPS], **{key: np.float32([row[key] for row in frames]) for key in frames[0]})
    return clip
