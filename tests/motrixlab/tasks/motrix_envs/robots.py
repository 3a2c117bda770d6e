"""The files of the stand-in tasks. They are made from the built-in humanoid, so the tests need no outside data.

To replay the recordings of the real tasks, STAND_IN_FILES names the folder with the robots that those were made with,
and STAND_IN_RECORDED is set.
"""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

RECORDED = "STAND_IN_RECORDED" in os.environ
FRAMES = 230
_BALL = """<mujoco><worldbody><body name="basketball" pos="0 0 0.14"><freejoint/>
<geom name="basketball_collision" size="0.14" mass="0.45"/></body></worldbody></mujoco>"""
_NAMED_GEOMS = {
    "pelvis": ["pelvis_collision"],
    "torso_link": ["torso_collision1", "torso_collision2", "torso_collision3", "head_collision"],
    **{f"{side}_hip_yaw_link": [f"{side}_thigh"] for side in ("left", "right")},
    **{f"{side}_shoulder_yaw_link": [f"{side}_shoulder_yaw_collision"] for side in ("left", "right")},
}


def folder():
    """Processes that this one starts use the same files."""
    if "STAND_IN_FILES" not in os.environ:
        made = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, made, ignore_errors=True)
        _write(Path(made))
        os.environ["STAND_IN_FILES"] = made
    return Path(os.environ["STAND_IN_FILES"])


def _write(target):
    from motrix_env_core.native import motion, sim
    from motrix_env_core.native.sim._humanoid import humanoid_spec

    spec = humanoid_spec()
    motion.save_clip(target / "clip.npz", sim.humanoid_clip(spec.compile(), 50, FRAMES / 50), "motrixlab")
    for unwanted in (spec.geom("floor"), *spec.sensors, *spec.keys):
        spec.delete(unwanted)
    for body, names in _NAMED_GEOMS.items():
        for height, name in enumerate(names):
            spec.body(body).add_geom(name=name, size=(0.06, 0, 0), pos=(0, 0, 0.1 * height), conaffinity=0, mass=0.01)
    for side in ("left", "right"):
        spec.body(f"{side}_ankle_roll_link").add_site(name=f"{side}_foot_contact_point", pos=(0, 0, -0.04))
    spec.compile()
    root = ElementTree.fromstring(spec.to_xml())
    # MuJoCo writes every actuator in its general form, and MotrixLab asks for position actuators
    for written, actuator in zip(root.find("actuator"), spec.actuators, strict=True):
        numbers = {"kp": actuator.gainprm[:1], "kv": -actuator.biasprm[2:3], "forcerange": actuator.forcerange}
        numbers["ctrlrange"] = spec.joint(actuator.target).range
        written.tag = "position"
        written.attrib = {"name": actuator.name, "joint": actuator.target}
        written.attrib |= {key: " ".join(map(str, np.asarray(values))) for key, values in numbers.items()}
    ElementTree.ElementTree(root).write(target / "g1_29dof.xml")
    (target / "ball.xml").write_text(_BALL)
