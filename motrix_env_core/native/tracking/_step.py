"""All the work between two physics steps, in one C call."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._clips.clip import Clip, warn_if_rate_differs
from .._compiler.errors import TraceError
from .._config.checks import (
    checked_seed,
    env_indices,
    finite_numbers,
    one_of,
    positive_number,
    start_frames,
    whole_number,
)
from .._config.names import expand, expand_to_one
from .._random import stream_for
from .._storage.checkpoints import matching
from .._types import Array
from . import _programs
from ._cfg import TrackingCfg
from ._observations import Observations, observed_array
from ._presets import default_cfg
from ._sampler import AdaptiveSampler
from ._scoring import Scoring, with_own_terms
from ._state import RobotState, StartState
from ._task import Task, given_array
from ._terms import BatchedTerm

FORMAT_VERSION = 1

Place = Callable[[StartState], RobotState]
"""Puts the listed envs in their start states, and returns the state of the whole batch."""


class TrackingStep:
    """Scores a batch against a clip, advances it, and observes it, for any simulator.

    The results are attributes, written in place at each call. `reward`, `terminated`, `truncated` and `non_finite`
    are (N,), and `policy_obs` and `critic_obs` (N, width). By term name, `values` has the raw rewards (1 where a
    termination fired) and `errors` what they measured, both (N,). `frames`, `episode_steps`, `episodes` and
    `global_env_ids`, (N,), say where each env is. `cfg` has its patterns replaced by names, and
    `max_episode_steps` is its time limit, or None. To change a weight, a std or a threshold while training, replace
    that term in `cfg.rewards` or `cfg.terminations`.
    """

    def __init__(
        self,
        clips: Clip,
        cfg: TrackingCfg | None = None,
        *,
        num_envs: int,
        joint_limits: ArrayLike,
        default_joint_pos: ArrayLike,
        ctrl_dt: float = 0.02,
        num_actions: int | None = None,
        seed: int = 0,
        first_env_id: int = 0,
        reduce_failures: Callable[[Array], object] | None = None,
        joint_pos_bias: Array | None = None,
    ) -> None:
        """`joint_limits` is (J, 2), and `default_joint_pos` (J,).

        A shard of a larger batch gives `first_env_id`, and `reduce_failures(counts)`, which sums an int64 array over
        the shards in place. `joint_pos_bias`, float32 (N, J), is read at each call and added to the joint positions
        that the policy sees.
        """
        if not isinstance(clips, Clip):
            raise TypeError(f"clips: expected a motion.Clip, got {type(clips).__name__}")
        self.cfg = cfg = with_own_terms(_with_exact_names(cfg or default_cfg(clips.body_names), clips))
        self.num_envs = whole_number("num_envs", num_envs, 0)
        self.non_finite_count = 0
        ctrl_dt = positive_number("ctrl_dt", ctrl_dt)
        self._reduce_failures = reduce_failures
        self._restarts = one_of("at_clip_end", cfg.at_clip_end, ("restart", "hold")) == "restart"
        adaptive = one_of("start", cfg.start, ("zero", "uniform", "adaptive")) == "adaptive"
        self._sampler = AdaptiveSampler(cfg.adaptive, clips.num_frames, clips.fps) if adaptive else None
        self._streams = _streams_for(seed)
        self.max_episode_steps = _programs.episode_limit(cfg, ctrl_dt)

        self._task = task = Task(
            clips, cfg.body_names, cfg.anchor_body_name, cfg.joint_names, joint_limits, default_joint_pos
        )
        self._actions = task.joints if num_actions is None else whole_number("num_actions", num_actions, 0)
        self._scoring = scoring = Scoring(cfg, ctrl_dt)
        self._observations = Observations(cfg, task, self._actions, biased=joint_pos_bias is not None)
        self._no_contacts = np.zeros((num_envs, 0, 3), np.float32)
        self._num_frames = clips.num_frames

        self._arguments = clips, {
            "num_envs": num_envs, "joint_limits": joint_limits, "default_joint_pos": default_joint_pos,
            "ctrl_dt": ctrl_dt, "num_actions": num_actions, "reduce_failures": reduce_failures,
            "joint_pos_bias": joint_pos_bias,
        }  # fmt: skip
        self._counters = np.zeros((num_envs, 4), np.int64)
        self._counters[:, 3] = whole_number("first_env_id", first_env_id, 0, 2**62) + np.arange(num_envs)
        self._flags = np.zeros((4, num_envs), bool)
        # rows a power of two apart would all fall on the same few lines of the cache
        self._values, self._errors = np.zeros((2, len(scoring.names), (num_envs | 31) + 17), np.float32)[..., :num_envs]
        self.frames, self.episode_steps, self.episodes, self.global_env_ids = self._counters.T
        self.terminated, self.truncated, self._clip_ended, self.non_finite = self._flags
        self.values = dict(zip(scoring.names, self._values, strict=True))
        self.errors = dict(zip(scoring.names, self._errors, strict=True))
        self.reward = np.zeros(num_envs, np.float32)
        self.policy_obs, self.critic_obs = (
            np.zeros((num_envs, width), np.float32) for width in self._observations.widths
        )

        self._arrays: dict[str, Any] = {
            **task.arrays,
            **{given_array(name): np.zeros(num_envs, np.float32) for name in scoring.batched},
            **{
                observed_array(name): np.zeros((num_envs, size), np.float32)
                for name, (_, size) in self._observations.batched.items()
            },
            "joint_pos_bias": joint_pos_bias,
            "streams": self._streams,
            "counters": self._counters,
            "flags": self._flags.T,
            "reward": self.reward,
            "values": self._values.T,
            "errors": self._errors.T,
            "policy_obs": self.policy_obs,
            "critic_obs": self.critic_obs,
        }
        # A state may have any number of contacts, and a program is built for each.
        build = functools.partial(_programs.step_and_observe, scoring.cfg, task, self._observations, ctrl_dt)
        self._programs_for = functools.lru_cache(maxsize=16)(build)
        # This refuses a bad config now. A traced term may need the real contacts, so the first reset judges it.
        with contextlib.suppress(TraceError):
            self._programs_for(self._actions, 0)
        bins = len(self._sampler.history) if self._sampler else 0
        self._start_anywhere = _programs.start(cfg, task, bins, draw_frame=True)
        self._start_at_frames = _programs.start(cfg, task, bins, draw_frame=False)
        warn_if_rate_differs(clips, ctrl_dt)

    def step(self, state: RobotState, env_ids: ArrayLike | None = None) -> None:
        """Score each env at its frame, advance the frame, and write the observations.

        With `env_ids`, the other envs stay where they are, with no reward and no flag set.
        """
        ids = None if env_ids is None else np.unique(env_indices(env_ids, self.num_envs))
        programs, arrays = self._bind(state)
        for name, function in self._scoring.batched.items():
            _evaluate(name, function, state, self.frames, arrays[given_array(name)])
        if self._observations.batched:
            self._observe_in_python(state, np.minimum(self.frames + 1, self._task.arrays["clip_last"][self.frames]))
        programs.step(arrays, ids)
        if ids is not None:
            idle = np.setdiff1d(np.arange(self.num_envs), ids, assume_unique=True)
            self.reward[idle] = self._flags[:, idle] = self._values[:, idle] = self._errors[:, idle] = 0

        if count := int(np.count_nonzero(self.non_finite)):
            self.non_finite_count += count
            self.reward[self.non_finite] = self._values[:, self.non_finite] = self._errors[:, self.non_finite] = 0
        if self._sampler:
            counts = self._sampler.count(self.frames[self.terminated])
            if self._reduce_failures:
                self._reduce_failures(counts)
            self._sampler.learn(counts)

    def reset(self, env_ids: ArrayLike | None, place: Place, *, frames: ArrayLike | None = None) -> None:
        """Start new episodes: choose frames (unless given), add noise, call `place`, and observe.

        The last step's reward and flags stay as they are.
        """
        ids = env_indices(env_ids, self.num_envs)
        counters = self._counters[ids]
        _, steps, episodes, _ = counters.T
        steps[:] = 0
        episodes += 1
        self._start(ids, counters, place, start_frames(frames, len(ids), self._num_frames), new_episode=True)

    def restart_ended_clips(self, place: Place) -> None:
        """Move the envs that just ran off a clip's end to a new start. Their episodes go on.

        Does nothing if the config holds the last frame.
        """
        if self._restarts and self._clip_ended.any():
            ids = np.flatnonzero(self._clip_ended & ~self.terminated & ~self.truncated)
            self._start(ids, self._counters[ids], place, None, new_episode=False)

    def reseed(self, seed: int) -> None:
        """Draw as if built anew with this seed, and forget past failures. Reset all envs next."""
        self._streams[:] = _streams_for(seed)
        self.episodes[:] = 0
        if self._sampler:
            self._sampler.history[:] = 0

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that later steps depend on, and of the last results."""
        return {
            "format_version": np.array(FORMAT_VERSION),
            "num_frames": np.array(self._num_frames),
            "non_finite_count": np.array(self.non_finite_count),
            **{key: array.copy() for key, array in self._stored_arrays().items()},
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume from `state_dict()` of a step with the same clips, config and batch size."""
        stored = matching(state_dict, self.state_dict())
        if stored["num_frames"] != self._num_frames:
            raise ValueError(f"state_dict: expected a clip of {self._num_frames} frames, got {stored['num_frames']}")
        finite_numbers("state_dict frames", stored["counters"][:, 0], (self.num_envs,), 0, self._num_frames - 1)
        for key, array in self._stored_arrays().items():
            array[...] = stored[key]
        self.non_finite_count = int(stored["non_finite_count"])

    # The attributes are views of each other, which a field-by-field copy would part: build anew.
    def __getstate__(self) -> tuple[Any, ...]:
        clips, options = self._arguments
        return clips, self.cfg, options, self.state_dict()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        clips, cfg, options, stored = state
        TrackingStep.__init__(self, clips, cfg, **options)
        self.load_state_dict(stored)

    def _stored_arrays(self) -> dict[str, Array]:
        return {
            "streams": self._streams,
            "counters": self._counters,
            "flags": self._flags,
            "reward": self.reward,
            "values": self._values,
            "errors": self._errors,
            "policy_obs": self.policy_obs,
            "critic_obs": self.critic_obs,
            "failure_history": self._sampler.history if self._sampler else np.zeros(0),
        }

    def _observe_in_python(self, state: RobotState, frames: Array) -> None:
        for name, (function, _) in self._observations.batched.items():
            _evaluate(name, function, state, frames, self._arrays[observed_array(name)])

    def _bind(self, state: RobotState) -> tuple[_programs.Programs, dict[str, Any]]:
        """The programs for a state of this shape, and their arrays."""
        if not isinstance(state, RobotState):
            raise TypeError(f"state: expected a RobotState, got {type(state).__name__}")
        self._scoring.follow(self.cfg)
        arrays = {**self._arrays, **self._scoring.settings, **state._asdict()}
        if state.contact_forces is None:
            if self._scoring.needs_contacts:
                raise ValueError("contact_forces: the contact reward needs them; give them, or drop that reward")
            arrays["contact_forces"] = self._no_contacts
        actions = self._actions if self._observations.shows_actions else _row_length(state.action)
        return self._programs_for(actions, _row_length(arrays["contact_forces"])), arrays

    def _start(self, ids: Array, counters: Array, place: Place, frames: Array | None, *, new_episode: bool) -> None:
        if not ids.size:
            return
        if frames is not None:
            counters[:, 0] = frames
        joints = self._task.joints
        base, joint_pos, joint_vel = (np.zeros((len(ids), width), np.float32) for width in (13, joints, joints))
        outputs = {"counters": counters, "base": base, "joint_pos": joint_pos, "joint_vel": joint_vel}
        program = self._start_anywhere if frames is None else self._start_at_frames
        program({**self._arrays, **outputs, "cdf": self._sampler.cdf() if self._sampler else np.zeros(0)})
        pos, quat, lin_vel, ang_vel = base[:, :3], base[:, 3:7], base[:, 7:10], base[:, 10:]
        before = self._counters[ids]
        self._counters[ids] = counters
        try:
            state = place(StartState(ids, counters[:, 0], pos, quat, lin_vel, ang_vel, joint_pos, joint_vel))
            programs, arrays = self._bind(state)
            self._observe_in_python(state, self.frames)
            (programs.reset if new_episode else programs.restart)(arrays, ids)
        except BaseException:
            self._counters[ids] = before
            raise
        self._clip_ended[ids] = False


def _with_exact_names(cfg: TrackingCfg, clips: Clip) -> TrackingCfg:
    bodies = expand(cfg.body_names, clips.body_names, "body")
    anchor = expand_to_one(cfg.anchor_body_name, bodies, "tracked body")
    joints = None if cfg.joint_names is None else expand(cfg.joint_names, clips.joint_names, "joint")
    return dataclasses.replace(cfg, body_names=bodies, anchor_body_name=anchor, joint_names=joints)


def _streams_for(seed: int) -> Array:
    seed = checked_seed(seed)
    return np.array([stream_for(seed, "observation noise"), stream_for(seed, "start")], np.int64)


def _evaluate(name: str, function: BatchedTerm, state: RobotState, frames: Array, out: Array) -> None:
    values = np.asarray(function(state, frames))
    if values.shape != out.shape or values.dtype.kind not in "biuf":
        raise ValueError(f"{name}: expected {out.shape} numbers, got {values.dtype} {values.shape}")
    out[:] = values


def _row_length(array: object) -> int:
    """0 for what has no second axis, which the program then refuses."""
    shape: tuple[int, ...] = getattr(array, "shape", ())
    return int(shape[1]) if len(shape) > 1 else 0
