import math

import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import (
    CommandCfg,
    CommandTerm,
    ManagerContext,
    ResetTerm,
    ResetTermCfg,
    SharedArray,
    dispatch,
    kernel_data,
)
from motrix_env_core.numba.kernel_data import Map
from motrix_env_core.sim import write

from tests import g1


@kernel_data
class WbtMotionClip:
    joint_pos: SharedArray
    tracked_bodies_pos_w: SharedArray
    tracked_bodies_quat_w: SharedArray
    tracked_bodies_lin_vel_w: SharedArray
    tracked_bodies_ang_vel_w: SharedArray
    reference_body_pos_w: SharedArray
    reference_body_quat_w: SharedArray


@kernel_data
class WbtMotionCommand(CommandTerm):
    clip: WbtMotionClip
    steps: np.ndarray
    reference_index: int
    target_body_position_relative: np.ndarray
    target_body_orientation_relative: np.ndarray

    @dispatch
    def update(self, ctx: ManagerContext) -> None:
        pos, quat = (
            self.clip.tracked_bodies_pos_w[self.steps[0]],
            self.clip.tracked_bodies_quat_w[self.steps[0]],
        )
        origin, anchor = ctx.sim["tracked_body_pos"][self.reference_index], pos[self.reference_index]
        a, b = ctx.sim["tracked_body_quat"][self.reference_index], quat[self.reference_index]
        w = a[3] * b[3] + a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
        x = a[0] * b[3] - a[3] * b[0] - a[1] * b[2] + a[2] * b[1]
        y = a[1] * b[3] - a[3] * b[1] - a[2] * b[0] + a[0] * b[2]
        z = a[2] * b[3] - a[3] * b[2] - a[0] * b[1] + a[1] * b[0]
        half = 0.5 * math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        c, s = math.cos(half), math.sin(half)
        cosine, sine = c * c - s * s, 2 * c * s
        out_pos, out_quat = self.target_body_position_relative, self.target_body_orientation_relative
        for k in range(len(pos)):
            dx, dy = pos[k, 0] - anchor[0], pos[k, 1] - anchor[1]
            out_pos[k, 0] = origin[0] + cosine * dx - sine * dy
            out_pos[k, 1] = origin[1] + sine * dx + cosine * dy
            out_pos[k, 2] = pos[k, 2]
            out_quat[k, 0] = c * quat[k, 0] - s * quat[k, 1]
            out_quat[k, 1] = c * quat[k, 1] + s * quat[k, 0]
            out_quat[k, 2] = c * quat[k, 2] + s * quat[k, 3]
            out_quat[k, 3] = c * quat[k, 3] - s * quat[k, 2]

    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        if self.steps[0] + 1 < len(self.clip.joint_pos):
            self.steps[0] += 1
        else:
            ctx.sim_reset_requested[0] = True

    def reset(self, ctx) -> None:
        """All of the state is drawn in reset_env."""

    @dispatch
    def reset_env(self, ctx: ManagerContext) -> None:
        self.steps[0] = int((ctx.rand.next_uniform() + 1) / 2 * (len(self.clip.joint_pos) - 2))


@configclass(kw_only=True)
class WbtMotionCommandCfg(CommandCfg):
    tracked_body_names: tuple[str, ...]

    def __call__(self, env):
        with np.load(g1.FOLDER / "M_ShortMove13.npz") as file:
            pos, quat, lin_vel, ang_vel = (file[key][:, g1.TRACKED] for key in g1.BODY_KEYS)
            quat = np.roll(quat, -1, axis=2)
            arrays = file["joint_pos"], pos, quat, lin_vel, ang_vel, pos[:, g1.ANCHOR], quat[:, g1.ANCHOR]
        return WbtMotionCommand(
            command=np.zeros((env.num_envs, 1), np.float32),
            clip=WbtMotionClip(*map(np.ascontiguousarray, arrays)),
            steps=np.zeros((env.num_envs, 1), np.int64),
            reference_index=g1.ANCHOR,
            target_body_position_relative=np.zeros((env.num_envs, 14, 3), np.float32),
            target_body_orientation_relative=np.zeros((env.num_envs, 14, 4), np.float32),
        )


@dispatch
def start_on_clip(ctx: ManagerContext, writes: Map[np.ndarray], lift: np.float32) -> None:
    motion = ctx.commands["motion"]
    for i in range(3):
        writes["pos"][0, i] = motion.clip.tracked_bodies_pos_w[motion.steps[0], 0, i]
    writes["pos"][0, 2] += lift
    for i in range(4):
        writes["quat"][0, i] = motion.clip.tracked_bodies_quat_w[motion.steps[0], 0, i]
    for i in range(motion.clip.joint_pos.shape[1]):
        writes["joints"][i] = motion.clip.joint_pos[motion.steps[0], i]


@configclass(kw_only=True)
class StartOnClipCfg(ResetTermCfg):
    def __call__(self, ctx):
        base = ("pelvis",)
        writes = {
            "pos": write.BodyPositionWrite(base),
            "quat": write.BodyRotationWrite(base),
            "joints": write.BodyJointPositionWrite("pelvis"),
        }
        return ResetTerm(start_on_clip, np.float32(0.01), writes=writes)
