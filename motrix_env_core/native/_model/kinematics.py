"""A MuJoCo model's forward kinematics, as a list of joints for our formulas to follow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._compiler.programs import Program, ProgramCompiler
from .._formulas import kinematics as formulas
from .._formulas.kinematics import Joint, Reading
from .._types import Array
from .mujoco import mujoco

GEOMETRY_FIELDS = "body_pos", "body_quat", "jnt_pos", "jnt_axis", "qpos0"
"""What a program takes from the model, once."""

_STILL, _UNTURNED = (0, 0, 0), (1, 0, 0, 0)


class UnsupportedTree(ValueError):
    pass


class Frame(NamedTuple):
    """A body's own frame, or one that is fixed to the body, as a site's or a geom's is."""

    body: int
    offset: tuple[float, ...] = _STILL
    rotation: tuple[float, ...] = _UNTURNED


class _Mount(NamedTuple):
    """A frame that is fixed to the link with this number. It costs no instruction until it is asked for."""

    link: int
    offset: Array = np.zeros(3)
    rotation: Array = np.array(_UNTURNED, float)

    def moved(self, offset: Array, rotation: ArrayLike = _UNTURNED) -> "_Mount":
        arm, turned = np.empty(3), np.empty(4)
        mujoco.mju_rotVecQuat(arm, np.array(offset, float), self.rotation)
        mujoco.mju_mulQuat(turned, self.rotation, np.array(rotation, float))
        return _Mount(self.link, self.offset + arm, turned)

    def place(self) -> tuple[int, tuple[float, ...], tuple[float, ...]]:
        return self.link, tuple(self.offset.tolist()), tuple(self.rotation.tolist())


def is_supported(model: mujoco.MjModel, body: int) -> bool:
    """Whether `Kinematics` can reach this body."""
    try:
        Kinematics(model).link(body)
    except UnsupportedTree:
        return False
    return True


class Kinematics:
    """Free, hinge and slide joints, any number to a body. Computes only the bodies asked for and their ancestors."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._joints: list[Joint] = []
        self._roots = [0]  # for each link, the first of its tree
        self._mounts = {0: _Mount(0)}
        self._links: dict[Frame, int] = {}

    def link(self, body: int) -> int:
        return self.frame(Frame(body))

    def frame(self, frame: Frame) -> int:
        """The number of its link."""
        if frame not in self._links:
            mount = self._mount(frame.body).moved(np.array(frame.offset), frame.rotation)
            is_the_link = not mount.offset.any() and np.array_equal(mount.rotation, _UNTURNED)
            self._links[frame] = mount.link if is_the_link else self._add(Joint(formulas.weld, *mount.place()))
        return self._links[frame]

    def in_one_tree(self, link: int, other: int) -> bool:
        return self._roots[link] == self._roots[other]

    def build(self, program: ProgramCompiler, readings: Sequence[Reading]) -> Program:
        """A call passes "qpos" and "qvel", besides the arrays that the readings fill."""
        qpos, qvel = program.array("qpos", (self._model.nq,)), program.array("qvel", (self._model.nv,))
        program.add_formula(formulas.read_links, tuple(self._joints), qpos, qvel, tuple(readings))
        return program.build()

    def _add(self, joint: Joint) -> int:
        self._joints.append(joint)
        self._roots.append(len(self._joints) if joint.formula is formulas.free else self._roots[joint.parent])
        return len(self._joints)

    def _mount(self, body: int) -> _Mount:
        model, chain = self._model, [body]
        while chain[-1] not in self._mounts:
            chain.append(int(model.body_parentid[chain[-1]]))
        for child in reversed(chain[:-1]):
            if model.body_mocapid[child] >= 0:
                raise UnsupportedTree(f"the body {model.body(child).name!r} is a mocap body")
            mount = self._mounts[model.body_parentid[child]].moved(model.body_pos[child], model.body_quat[child])
            for joint in model.body_jntadr[child] + np.arange(model.body_jntnum[child]):
                mount = self._through(mount, joint)
            self._mounts[child] = mount
        return self._mounts[body]

    def _through(self, mount: _Mount, joint: int) -> _Mount:
        model, kind = self._model, self._model.jnt_type[joint]
        address, dof = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])
        if kind == mujoco.mjtJoint.mjJNT_FREE:
            return _Mount(self._add(Joint(formulas.free, *mount.place(), address, dof)))
        if kind == mujoco.mjtJoint.mjJNT_BALL:
            raise UnsupportedTree(f"the joint {model.joint(joint).name!r} is a ball joint")
        anchor, axis = model.jnt_pos[joint], tuple(model.jnt_axis[joint].tolist())
        motion = address, dof, axis, float(model.qpos0[address]), bool(kind == mujoco.mjtJoint.mjJNT_SLIDE)
        moving = Joint._make((formulas.hinge_or_slide, *mount.moved(anchor).place(), *motion))
        return _Mount(self._add(moving)).moved(-anchor)
