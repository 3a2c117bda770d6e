"""The motion command, in its one-clip and its many-clip form."""

import math

import numba
import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import CommandCfg, CommandTerm, ManagerContext, SharedArray, dispatch, kernel_data, metric
from motrix_env_core.numba.math import quaternion

QUANTITIES = "pos", "quat", "lin_vel", "ang_vel"


@kernel_data
class Clip:
    joint_pos: SharedArray
    joint_vel: SharedArray
    tracked_bodies_pos_w: SharedArray
    tracked_bodies_quat_w: SharedArray
    tracked_bodies_lin_vel_w: SharedArray
    tracked_bodies_ang_vel_w: SharedArray
    root_body_pos_w: SharedArray
    root_body_quat_w: SharedArray
    root_body_lin_vel_w: SharedArray
    root_body_ang_vel_w: SharedArray
    reference_body_pos_w: SharedArray
    reference_body_quat_w: SharedArray


@kernel_data
class Clips(Clip):
    frame_clip_end: SharedArray


@numba.njit(inline="always")
def share(ctx):
    return np.float32(0.5) * (np.float32(1) + ctx.rand.next_uniform())


@numba.njit(inline="always")
def draw_frame(ctx, motion):
    total, bins, first = len(motion.clip.joint_pos), len(motion.sampling_cdf), share(ctx)
    place = first * np.float32(total - 1)
    if bins:
        chosen = min(np.searchsorted(motion.sampling_cdf, first), bins - 1)
        place = (np.float32(chosen) + share(ctx)) / np.float32(bins) * np.float32(total)
    motion.steps[0] = 0 if share(ctx) < motion.start_at_timestep_zero_prob else min(int(place), total - 2)


@kernel_data
class Motion(CommandTerm):
    reference_index: np.int64
    target_body_position_relative: np.ndarray
    target_body_orientation_relative: np.ndarray
    adaptive_bin_failed_count: SharedArray
    adaptive_current_bin_failed_count: SharedArray
    sampling_cdf: SharedArray
    start_at_timestep_zero_prob: np.float32
    hold_at_clip_end: bool
    steps: np.ndarray = metric(name="motion_step", dtype=np.float32)
    clip_ended: np.ndarray = metric()

    @dispatch
    def update(self, ctx: ManagerContext) -> None:
        frame, clip = self.steps[0], self.clip
        origin, place = clip.reference_body_pos_w[frame], ctx.sim["tracked_body_pos"][self.reference_index]
        facing = ctx.sim["tracked_body_quat"][self.reference_index]
        x, y, z, w = quaternion.mul(facing, quaternion.inverse(clip.reference_body_quat_w[frame]))
        turn = quaternion.from_euler(0.0, 0.0, math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))
        for body in range(len(self.target_body_position_relative)):
            target = self.target_body_position_relative[body]
            quaternion.rotate_vector(turn, clip.tracked_bodies_pos_w[frame, body] - origin, target)
            for axis in range(3):
                target[axis] += place[axis] + (origin[2] - place[2] if axis == 2 else 0)
            quaternion.mul(turn, clip.tracked_bodies_quat_w[frame, body], self.target_body_orientation_relative[body])

    def reset(self, ctx):
        if bins := len(self.sampling_cdf):
            failed = self.steps[ctx.env_ids[ctx.terminated[ctx.env_ids]], 0]
            np.add.at(self.adaptive_current_bin_failed_count, failed * bins // len(self.clip.joint_pos), 1)
            running = np.cumsum(self.adaptive_bin_failed_count + 0.1 / bins)
            self.sampling_cdf[:] = running / running[-1]

    def on_transition(self):
        self.adaptive_bin_failed_count[:] += 0.001 * (
            self.adaptive_current_bin_failed_count - self.adaptive_bin_failed_count
        )
        self.adaptive_current_bin_failed_count[:] = 0


@kernel_data
class OneClip(Motion):
    clip: Clip = None

    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        self.clip_ended[0] = self.steps[0] == len(self.clip.joint_pos) - 1
        if not self.clip_ended[0]:
            self.steps[0] += 1
        elif not self.hold_at_clip_end:
            draw_frame(ctx, self)
            ctx.sim_reset_requested[0] = True

    @dispatch
    def reset_env(self, ctx: ManagerContext) -> None:
        draw_frame(ctx, self)


@kernel_data
class ManyClips(Motion):
    clip: Clips = None
    sequential_clips: bool = False

    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        frame = self.steps[0]
        ended, last = frame == self.clip.frame_clip_end[frame], frame == len(self.clip.joint_pos) - 1
        self.clip_ended[0] = ended
        if ended and self.hold_at_clip_end and (last or not self.sequential_clips):
            return
        self.steps[0] = 0 if last else frame + 1
        if ended:
            ctx.sim_reset_requested[0] = True
            if not self.sequential_clips:
                draw_frame(ctx, self)

    @dispatch
    def reset_env(self, ctx: ManagerContext) -> None:
        if not self.sequential_clips:
            draw_frame(ctx, self)


@configclass(kw_only=True)
class WbtMotionCommandCfg(CommandCfg):
    """With `repeats`, the clip is played that often as separate clips, by the many-clip command."""

    motion_file: str
    joint_names: tuple[str, ...]
    tracked_body_names: tuple[str, ...]
    reference_body_name: str
    adaptive_sampling_enabled: bool = True
    start_at_timestep_zero_prob: float = 0.0
    hold_at_clip_end: bool = False
    sequential_clips: bool = False
    repeats: int = 0

    def _tables(self):
        with np.load(self.motion_file) as file:
            joints, bodies = list(file["joint_names"]), list(file["body_names"])
            tables = {
                key: file[key][:, [joints.index(name) for name in self.joint_names]]
                for key in ("joint_pos", "joint_vel")
            }
            for quantity in QUANTITIES:
                table = file[f"body_{quantity}_w"]
                tables[f"tracked_bodies_{quantity}_w"] = table[
                    :, [bodies.index(name) for name in self.tracked_body_names]
                ]
                tables[f"root_body_{quantity}_w"] = table[:, 0]
                if quantity in ("pos", "quat"):
                    tables[f"reference_body_{quantity}_w"] = table[:, bodies.index(self.reference_body_name)]
        return {
            key: np.ascontiguousarray(np.concatenate([table] * max(self.repeats, 1)), np.float32)
            for key, table in tables.items()
        }

    def __call__(self, env):
        tables, envs, bodies = self._tables(), env.num_envs, len(self.tracked_body_names)
        frames = len(tables["joint_pos"])
        bins = frames // 50 + 1 if self.adaptive_sampling_enabled else 0
        fields = {
            "command": np.zeros((envs, 2 * len(self.joint_names)), np.float32),
            "reference_index": np.int64(self.tracked_body_names.index(self.reference_body_name)),
            "target_body_position_relative": np.zeros((envs, bodies, 3), np.float32),
            "target_body_orientation_relative": np.zeros((envs, bodies, 4), np.float32),
            "adaptive_bin_failed_count": np.zeros(bins, np.float32),
            "adaptive_current_bin_failed_count": np.zeros(bins, np.float32),
            "sampling_cdf": np.ones(bins, np.float32),
            "start_at_timestep_zero_prob": np.float32(self.start_at_timestep_zero_prob),
            "hold_at_clip_end": self.hold_at_clip_end,
            "steps": np.zeros((envs, 1), np.int64),
            "clip_ended": np.zeros((envs, 1), bool),
        }
        if not self.repeats:
            return OneClip(clip=Clip(**tables), **fields)
        length = frames // self.repeats
        clips = Clips(**tables, frame_clip_end=np.arange(frames) // length * length + length - 1)
        return ManyClips(clip=clips, sequential_clips=self.sequential_clips, **fields)
