"""The floating-base robot in a MuJoCo model: its joints, bodies and kinematics."""

from typing import Any

import numpy as np

from .._types import Array
from . import rotations


class Robot:
    """The tree with a free root and the most joints. A ball or a box beside it is left out."""

    def __init__(self, model: Any) -> None:
        from .mujoco import mujoco  # here, so that a Clip can be made and used without it

        if not isinstance(model, mujoco.MjModel):
            raise TypeError(f"model: expected a mujoco.MjModel, got {type(model).__name__}")
        tree_of_joint = model.body_rootid[model.jnt_bodyid]
        free = np.flatnonzero(model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE))
        if not free.size:
            raise ValueError("model: expected a robot with a free joint at its base, got none")
        root = max(free, key=lambda joint: np.count_nonzero(tree_of_joint == tree_of_joint[joint]))
        joints = np.setdiff1d(np.flatnonzero(tree_of_joint == tree_of_joint[root]), [root])
        for joint in joints[model.jnt_type[joints] == int(mujoco.mjtJoint.mjJNT_BALL)]:
            raise ValueError(f"model: expected hinge and slide joints, got the ball joint {model.joint(joint).name!r}")

        self.model = model
        self.bodies = np.flatnonzero(model.body_rootid == tree_of_joint[root])
        self.joints = joints
        self.body_names = tuple(model.body(i).name or f"body_{i}" for i in self.bodies)
        self.joint_names = tuple(model.joint(i).name or f"joint_{i}" for i in joints)
        self.centres_of_mass = model.body_ipos[self.bodies]
        self.has_joint = model.body_jntnum[self.bodies] > 0
        self.joint_limits = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], [-np.inf, np.inf])
        self.qpos_columns = np.r_[model.jnt_qposadr[root] + np.arange(7), model.jnt_qposadr[joints]]
        self.qvel_columns = np.r_[model.jnt_dofadr[root] + np.arange(6), model.jnt_dofadr[joints]]

    @property
    def bytes_per_frame(self) -> int:
        """Of a clip."""
        return 4 * (2 * len(self.joints) + 13 * len(self.bodies))

    def own_actuators(self) -> Array:
        """Those that act on the robot, and not on the rest of the scene."""
        actuators = range(len(self.model.actuator_trntype))
        return np.array([index for index in actuators if np.isin(self._driven_bodies(index), self.bodies).any()], int)

    def _driven_bodies(self, actuator: int) -> Array:
        from .mujoco import mujoco

        model, target = self.model, self.model.actuator_trnid[actuator, :1]
        kind = mujoco.mjtTrn(int(model.actuator_trntype[actuator])).name
        if "JOINT" in kind:
            return np.asarray(model.jnt_bodyid[target])
        if "TENDON" in kind:
            path = model.tendon_adr[target] + np.arange(model.tendon_num[target[0]])
            joints, sites = (
                model.wrap_objid[path[model.wrap_type[path] == int(wrap)]]
                for wrap in (mujoco.mjtWrap.mjWRAP_JOINT, mujoco.mjtWrap.mjWRAP_SITE)
            )
            return np.concatenate([model.jnt_bodyid[joints], model.site_bodyid[sites]])
        if "SITE" in kind or "SLIDERCRANK" in kind:
            return np.asarray(model.site_bodyid[target])
        return np.asarray(target if "BODY" in kind else self.bodies)

    @property
    def rest_keyframe(self) -> int:
        """The keyframe "stand" or "home", or else the first, or -1 if there is none."""
        keys = [self.model.key(index).name.rpartition("/")[2] for index in range(self.model.nkey)]
        return next((keys.index(name) for name in ("stand", "home") if name in keys), 0 if keys else -1)

    @property
    def rest_qpos(self) -> Array:
        """The whole scene's, in that keyframe."""
        return np.array(self.model.key_qpos[self.rest_keyframe] if self.model.nkey else self.model.qpos0)

    @property
    def rest_angles(self) -> Array:
        return np.asarray(self.rest_qpos[self.qpos_columns[7:]])

    def breadth_first_joints(self, by_name: bool = True) -> Array:
        """The model's joint in each of Isaac Lab's columns. Isaac sorts siblings by joint name; others may not."""
        model = self.model
        dofs = model.jnt_dofadr[self.joints].tolist()
        parents = [dofs.index(parent) if parent in dofs else -1 for parent in model.dof_parentid[dofs]]
        return _breadth_first(parents, [model.joint(i).name * by_name for i in self.joints])

    @property
    def isaac_joint_names(self) -> tuple[str, ...]:
        return tuple(self.joint_names[index] for index in self.breadth_first_joints())

    def breadth_first_bodies(self, by_name: bool = True) -> Array:
        model = self.model
        parents = [-1, *np.searchsorted(self.bodies, model.body_parentid[self.bodies[1:]]).tolist()]
        names = [
            (model.joint(model.body_jntadr[i]) if model.body_jntnum[i] else model.body(i)).name for i in self.bodies
        ]
        return _breadth_first(parents, [name * by_name for name in names])

    def qpos(self, base_pos: Array, base_quat: Array, joint_pos: Array) -> Array:
        qpos = np.tile(self.model.qpos0, (len(joint_pos), 1))
        qpos[:, self.qpos_columns] = np.hstack([base_pos, base_quat, joint_pos])
        return qpos

    @staticmethod
    def own_qvel(base_quat: Array, base_lin_vel: Array, base_ang_vel: Array, joint_vel: Array) -> Array:
        """Its `qvel_columns`, from world velocities. A free joint's angular velocity is in the body's frame."""
        spin = rotations.rotate(rotations.conjugate(base_quat), base_ang_vel)
        return np.hstack([base_lin_vel, spin, joint_vel])

    def poses(self, base_pos: Array, base_quat: Array, joint_pos: Array) -> tuple[Array, Array]:
        """Every body's position and orientation in each frame, by forward kinematics."""
        from .mujoco import mujoco

        qpos = self.qpos(base_pos, base_quat, joint_pos)
        pos, quat = (np.empty((len(qpos), len(self.bodies), width), np.float32) for width in (3, 4))
        data = mujoco.MjData(self.model)
        for frame, configuration in enumerate(qpos):
            data.qpos[:] = configuration
            mujoco.mj_kinematics(self.model, data)
            pos[frame], quat[frame] = data.xpos[self.bodies], data.xquat[self.bodies]
        return pos, quat


def _breadth_first(parents: list[int], names: list[str]) -> Array:
    order = [-1]
    for node in order:  # it grows as it is walked
        order += sorted((child for child, parent in enumerate(parents) if parent == node), key=names.__getitem__)
    return np.array(order[1:], int)
