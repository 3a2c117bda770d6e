"""The one-pass step's outputs, made UniLab's way and by one fused Numba kernel."""

from typing import Any

import numpy as np

from tests import g1
from tests.oracles import formulas as f

from . import fastmath, peers


class Peer:
    """The default G1 task, writing into a TrackingStep's own buffers so that an env can run on it."""

    def __init__(self, step: Any, clip: Any, limits: Any, defaults: Any, noise: bool = True) -> None:
        self.step, self.noise = step, np.float32(noise)
        self.bodies = [np.ascontiguousarray(getattr(clip, key)[:, g1.TRACKED]) for key in g1.BODY_KEYS]
        self.joints = np.hstack([clip.joint_pos, clip.joint_vel])
        self.lower, self.upper, self.defaults = (np.array(array, np.float32) for array in (*limits.T, defaults))
        rewards = list(step.cfg.rewards.values())
        self.weights = np.float32([0.02 * term.weight for term in rewards])
        self.scales = np.float32([-1 / term.std**2 for term in rewards[:6]])
        self.thresholds = np.float32([term.threshold for term in step.cfg.terminations.values()])


class UniLabsWay(Peer):
    """UniLab's Numba kernels where it has one, and NumPy, with reused buffers, for the rest."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        envs = self.step.num_envs
        self.gathered = [np.empty((envs, *table.shape[1:]), np.float32) for table in self.bodies]
        self.relative = [
            np.empty((envs, *shape), np.float32) for shape in ((14, 3), (14, 4), (3,), (6,), (14, 3), (14, 6))
        ]
        self.env_ids, self.body_ids = np.arange(envs, dtype=np.int32), np.arange(14)
        self.random = np.random.default_rng(0)
        self.amplitudes = self.noise * np.repeat(np.float32([0.05, 0.2, 0.01, 0.5]), [6, 3, 29, 29])

    def __call__(self, state: Any, env_ids: None = None) -> None:
        step, kernels, values = self.step, peers.unilab(), self.step._values
        pos, quat, lin_vel, ang_vel, joint_pos, joint_vel, action, previous, forces = state
        for table, out in zip(self.bodies, self.gathered, strict=True):
            np.take(table, step.frames, axis=0, out=out, mode="clip")
        clip_pos, clip_quat, *velocities = self.gathered
        kernels.update_motion_relative_state_kernel(
            self.env_ids, 7, clip_pos, clip_pos, clip_quat, pos, quat, *self.relative
        )
        for out, (name, std), wanted, actual in zip(
            values[2:], peers.STDS.items(), self.relative[:2] + velocities, state, strict=False
        ):
            getattr(kernels, f"reward_motion_body_{name}_kernel")(wanted, actual, self.body_ids, np.float32(std), out)
        a, b = clip_quat[:, 7], quat[:, 7]
        values[0] = np.exp(np.square(clip_pos[:, 7] - pos[:, 7]).sum(axis=1) * self.scales[0])
        values[1] = np.exp(peers.array_angle(np, a, b) ** 2 * self.scales[1])
        values[6] = f.action_rate(action, previous)
        values[7] = f.joint_limit(joint_pos, self.lower, self.upper, 0.9, 5)
        values[8] = (np.einsum("ebi,ebi->eb", forces, forces) > 1).sum(axis=1)
        np.einsum("k,ke->e", self.weights, values[:9], out=step.reward)

        errors, ends = step._errors[9:], [3, 6, 10, 13]
        errors[0] = np.abs(clip_pos[:, 7, 2] - pos[:, 7, 2])
        errors[1] = 2 * np.abs(a[:, 1] ** 2 + a[:, 2] ** 2 - b[:, 1] ** 2 - b[:, 2] ** 2)
        errors[2] = np.abs(clip_pos[:, ends, 2] - pos[:, ends, 2]).max(axis=1)
        errors[3] = np.maximum(self.lower - joint_pos, joint_pos - self.upper).max(axis=1, initial=0)
        errors[4] = np.abs(joint_vel).max(axis=1)
        values[9:] = errors > self.thresholds[:, None]
        values[9:].any(axis=0, out=step.terminated)
        np.equal(step.frames, len(self.joints) - 1, out=step._clip_ended)
        step.frames += ~step._clip_ended
        step.episode_steps += 1
        step.truncated[:] = (step.episode_steps >= 500) & ~step.terminated

        joints, envs = self.joints[step.frames], len(pos)
        anchor_pos = f.into_frame(b, self.bodies[0][step.frames, 7] - pos[:, 7])
        anchor_ori = f.six(f.multiply(f.conjugate(b), self.bodies[1][step.frames, 7]))
        speed, spin = (f.into_frame(quat[:, 0], velocity[:, 0]) for velocity in (lin_vel, ang_vel))
        own = joint_pos - self.defaults, joint_vel, action
        bodies = (array.reshape(envs, -1) for array in self.relative[4:])
        np.concatenate([joints, anchor_pos, anchor_ori, *bodies, speed, spin, *own], axis=1, out=step.critic_obs)
        np.concatenate([joints, anchor_ori, spin, *own], axis=1, out=step.policy_obs)
        step.policy_obs[:, 58:125] += (self.random.random((envs, 67), np.float32) * 2 - 1) * self.amplitudes


class Fused(Peer):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.clip = (*(table.reshape(len(table), -1) for table in self.bodies), self.joints)
        self.constants = self.lower, self.upper, self.defaults, self.weights, self.scales, self.thresholds
        self.values, self.errors = np.empty((2, self.step.num_envs, 14), np.float32)

    def __call__(self, state: Any) -> None:
        step, rows = self.step, tuple(array.reshape(len(array), -1) for array in state)
        fastmath.tracking_step(
            self.clip, rows, self.constants, step.frames, step.episode_steps, self.noise, self.values, self.errors,
            step.reward, step.terminated, step.policy_obs, step.critic_obs,
        )  # fmt: skip
