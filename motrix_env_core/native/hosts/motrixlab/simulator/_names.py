"""From MotrixLab's names to MuJoCo's ids and columns.

MotrixLab's "link" is MuJoCo's body. Its "body" is a whole tree, which has the name of its root link.
"""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from ...._model.mujoco import mujoco
from ...._model.rotations import TO_XYZW
from ...._types import Array

OBJECT_TYPES = {
    "link": mujoco.mjtObj.mjOBJ_XBODY,
    "link_inertia": mujoco.mjtObj.mjOBJ_BODY,
    "body": mujoco.mjtObj.mjOBJ_XBODY,
    "joint": mujoco.mjtObj.mjOBJ_JOINT,
    "geom": mujoco.mjtObj.mjOBJ_GEOM,
    "site": mujoco.mjtObj.mjOBJ_SITE,
    "actuator": mujoco.mjtObj.mjOBJ_ACTUATOR,
    "sensor": mujoco.mjtObj.mjOBJ_SENSOR,
}
MESH_FRAME = "motrix_native/frame_of/"
FREE, BALL = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_BALL)


@contextlib.contextmanager
def blaming(subject: str) -> Iterator[None]:
    """Starts the message of a refusal with the query or write that caused it."""
    try:
        yield
    except (KeyError, ValueError) as error:
        error.args = (f"{subject}: {error.args[0]}", *error.args[1:]) if error.args else (subject,)
        raise


def checked_names(kind: str, names: Sequence[str]) -> Sequence[str]:
    if isinstance(names, str) or not names or len(set(names)) != len(names):
        raise ValueError(f"expected a tuple with at least one {kind}, and none twice, got {names!r}")
    return names


def checked_ids(env_ids: Array, num_envs: int) -> Array:
    if not isinstance(env_ids, np.ndarray) or env_ids.dtype != np.int64 or env_ids.ndim != 1:
        raise TypeError("env_ids: expected a one-dimensional int64 array")
    if env_ids.size and not 0 <= env_ids.min() <= env_ids.max() < num_envs:
        raise IndexError(f"env_ids: expected 0 to {num_envs - 1}, got {env_ids.min()} to {env_ids.max()}")
    return env_ids


class Names:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self.qpos_order = np.arange(model.nq)
        """The columns of `qpos` with each quaternion as xyzw."""
        for kind, offset in ((FREE, 3), (BALL, 0)):
            for start in model.jnt_qposadr[model.jnt_type == kind] + offset:
                self.qpos_order[start : start + 4] = start + np.array(TO_XYZW)

    def one(self, kind: str, name: str) -> int:
        if not isinstance(name, str) or not name:
            raise ValueError(f"expected the name of a {kind}, got {name!r}")
        found = int(mujoco.mj_name2id(self._model, OBJECT_TYPES[kind], name))
        if found < 0 or (kind in ("link", "link_inertia", "body") and found == 0):
            raise KeyError(f"the scene has no {kind} named {name!r}")
        if kind == "body" and self._model.body_parentid[found]:
            root = self._model.body(self._model.body_rootid[found]).name
            raise KeyError(f"{name!r} is not a body, but a link of the body {root!r}")
        return found

    def many(self, kind: str, names: Sequence[str]) -> Array:
        return np.array([self.one(kind, name) for name in checked_names(kind, names)], np.intp)

    def frame(self, kind: str, name: str) -> tuple[str, int]:
        """The kind and id of the object whose frame is meant. For a mesh geom, that is a site which we added."""
        index = self.one(kind, name)
        if kind == "geom" and self._model.geom_type[index] == mujoco.mjtGeom.mjGEOM_MESH:
            return "site", self.one("site", MESH_FRAME + name)
        return kind, index

    def links_of(self, body: str, names: Sequence[str] | None = None) -> Array:
        """All of them in the tree's order, or those named."""
        links = np.flatnonzero(self._model.body_rootid == self.one("body", body))
        if names is None:
            return links
        for name in names:
            if self.one("link", name) not in links:
                raise KeyError(f"the link {name!r} is not a part of the body {body!r}")
        return np.array([self.one("link", name) for name in names], np.intp)

    def joints_of(self, body: str) -> Array:
        """Without the free joint of its base."""
        model = self._model
        return np.flatnonzero(np.isin(model.jnt_bodyid, self.links_of(body)) & (model.jnt_type != FREE))

    def scalar_joints(self, joints: Array) -> Array:
        """The same joints, once they are known to be hinges or slides."""
        for joint in joints[np.isin(self._model.jnt_type[joints], (FREE, BALL))]:
            raise ValueError(f"expected a hinge or a slide, but the joint {self._model.joint(joint).name!r} is neither")
        return joints

    def ball_joints(self, names: Sequence[str]) -> Array:
        joints = self.many("joint", names)
        for joint in joints[self._model.jnt_type[joints] != BALL]:
            raise ValueError(f"expected a ball joint, but the joint {self._model.joint(joint).name!r} is none")
        return joints

    def free_joints(self, bodies: Sequence[str]) -> Array:
        joints: Array = self._model.body_jntadr[self.many("body", bodies)]
        for name, joint in zip(bodies, joints, strict=True):
            if joint < 0 or self._model.jnt_type[joint] != FREE:
                raise ValueError(f"the body {name!r} has no floating base")
        return joints

    def mocaps(self, bodies: Sequence[str]) -> Array:
        mocaps: Array = self._model.body_mocapid[self.many("body", bodies)]
        for name, mocap in zip(bodies, mocaps, strict=True):
            if mocap < 0:
                raise ValueError(f"the body {name!r} is not a mocap body")
        return mocaps

    def qpos_columns(self, joints: Array) -> Array:
        """In the order of the joints, with quaternions as xyzw."""
        return self.qpos_order[_runs(self._model.jnt_qposadr, self._model.nq, joints)]

    def qvel_columns(self, joints: Array) -> Array:
        return _runs(self._model.jnt_dofadr, self._model.nv, joints)


def _runs(starts: Array, end: int, chosen: Array) -> Array:
    bounds = [*starts, end]
    return np.array([column for each in chosen for column in range(bounds[each], bounds[each + 1])], np.intp)
