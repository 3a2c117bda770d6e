"""A MuJoCo model's forward kinematics, as instructions of a program whose quaternions are wxyz."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.mujoco import mujoco
from ._builder import Builder, Operand, Run

GEOMETRY_FIELDS = "body_pos", "body_quat", "jnt_pos", "jnt_axis", "qpos0"
"""What the instructions take from the model, once."""

_STILL, _UNTURNED = (0, 0, 0), (1, 0, 0, 0)


class UnsupportedTree(ValueError):
    pass


class Link(NamedTuple):
    """`pos` is measured from `origin`, its tree's root, so that a chain far from the world's origin stays exact."""

    origin: Operand
    pos: Operand
    quat: Operand
    lin_vel: Operand
    ang_vel: Operand


class Frame(NamedTuple):
    """A body's own frame, or one that is fixed to the body, as a site's or a geom's is."""

    body: int
    offset: tuple[float, ...] = _STILL
    rotation: tuple[float, ...] = _UNTURNED


class _Mount(NamedTuple):
    """A frame that is fixed to a link. It costs no instruction until it is asked for."""

    link: Link
    offset: NDArray[Any] = np.zeros(3)
    rotation: NDArray[Any] = np.array(_UNTURNED, float)

    def moved(self, offset: NDArray[Any], rotation: Any = _UNTURNED) -> "_Mount":
        arm, turned = np.empty(3), np.empty(4)
        mujoco.mju_rotVecQuat(arm, np.array(offset, float), self.rotation)
        mujoco.mju_mulQuat(turned, self.rotation, np.array(rotation, float))
        return _Mount(self.link, self.offset + arm, turned)


def is_supported(model: mujoco.MjModel, body: int) -> bool:
    """Whether `Kinematics` can reach this body."""
    program = Builder("a trial")
    try:
        Kinematics(program, model, program.array("qpos", (model.nq,)), program.array("qvel", (model.nv,))).link(body)
    except UnsupportedTree:
        return False
    return True


class Kinematics:
    """Free, hinge and slide joints, any number to a body. Computes only the bodies asked for and their ancestors."""

    def __init__(self, program: Builder, model: Any, qpos: Run, qvel: Run) -> None:
        self._program, self._model, self._qpos, self._qvel = program, model, qpos, qvel
        self._mounts = {0: _Mount(Link(_STILL, _STILL, _UNTURNED, _STILL, _STILL))}
        self._links: dict[Frame, Link] = {}

    def link(self, body: int) -> Link:
        return self.frame(Frame(body))

    def frame(self, frame: Frame) -> Link:
        if frame not in self._links:
            mount = self._mount(frame.body).moved(np.array(frame.offset), frame.rotation)
            is_the_link = not mount.offset.any() and np.array_equal(mount.rotation, _UNTURNED)
            self._links[frame] = mount.link if is_the_link else self._follow(mount, 0, 0, _STILL, 0, slides=True)
        return self._links[frame]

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
        position, velocity = self._qpos[address:], self._qvel[dof:]
        if kind == mujoco.mjtJoint.mjJNT_FREE:
            quat, ang_vel = self._program.emit("free_link", position[3:7], velocity[3:6])
            return _Mount(Link(position[:3], _STILL, quat, velocity[:3], ang_vel))
        if kind == mujoco.mjtJoint.mjJNT_BALL:
            raise UnsupportedTree(f"the joint {model.joint(joint).name!r} is a ball joint")
        anchor, slides = model.jnt_pos[joint], kind == mujoco.mjtJoint.mjJNT_SLIDE
        motion = position[0], velocity[0], model.jnt_axis[joint], model.qpos0[address]
        return _Mount(self._follow(mount.moved(anchor), *motion, slides=slides)).moved(-anchor)

    def _follow(
        self, mount: _Mount, position: Operand, velocity: Operand, axis: Operand, reference: float, *, slides: bool
    ) -> Link:
        origin, *parent = mount.link
        geometry = mount.offset, mount.rotation, axis, reference, int(slides)
        return Link(origin, *self._program.emit("follow_joint", *parent, position, velocity, *geometry))
