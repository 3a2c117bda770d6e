"""Delayed joint-position targets, in one C pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from .. import _core, _random, kernels
from .._config.checks import env_indices
from .._types import Array
from ._term import ActionContext, ActionState, ActionTerm, checked_actions


def _check_delays(delays: Array, width: int) -> None:
    if delays.size and delays.dtype.kind not in "iu":
        raise TypeError(f"delay_steps: expected integers, got {delays.dtype}")
    wrong = delays[(delays < 0) | (delays >= width)]
    if wrong.size:
        raise ValueError(f"delay_steps: expected 0 to {width - 1} with a ring of {width} slots, got {wrong[0]}")


@dataclass(eq=False)
class JointPositionActionState(ActionState):
    """The ring, the (A,) constants of the term's actuators, and each env's delay in control steps."""

    default_angles: Array
    joint_lower: Array
    joint_upper: Array
    action_scales: Array
    delay_steps: Array
    delay_lo: int
    delay_hi: int

    def _validate(self) -> None:
        super()._validate()
        num_envs, width, _ = self.action_queue.shape
        if self.delay_steps.shape != (num_envs,):
            raise ValueError(f"delay_steps: expected shape ({num_envs},), got {self.delay_steps.shape}")
        _check_delays(self.delay_steps, width)
        if not 0 <= self.delay_lo <= self.delay_hi < width:
            raise ValueError(f"expected 0 <= delay_lo <= delay_hi < {width}, got {self.delay_lo}, {self.delay_hi}")


@dataclass(eq=False)
class _Episodes:
    """What decides each env's next delay, and whether its ring awaits a first action."""

    stream: Array
    global_env_ids: Array
    counts: Array
    starting: Array


class JointPositionActionTerm(ActionTerm):
    """target = delayed raw action * scale + default angle. `JointPositionActionCfg` builds it."""

    state: JointPositionActionState

    def __init__(
        self,
        action_space: Box,
        state: JointPositionActionState,
        *,
        env: ActionContext | None = None,
        raw_clip: tuple[float, float] | None = None,
        target_clip: tuple[Array, Array] | None = None,
        fill_with_first_action: bool = False,
    ) -> None:
        super().__init__(action_space, state)
        num_envs = len(state.action_queue)
        env = env or ActionContext(num_envs)
        self._targets = np.zeros_like(state.current())
        self._episodes = _Episodes(
            stream=np.array([_random.stream_for(env.seed, f"delay/{env.name}")]),
            global_env_ids=env.first_env_id + np.arange(num_envs),
            counts=np.zeros(num_envs, np.int64),
            starting=np.ones(num_envs, bool),
        )
        self._options: dict[str, Any] = {}
        if raw_clip is not None:
            self._options.update(raw_lower=raw_clip[0], raw_upper=raw_clip[1])
        if target_clip is not None:
            self._options.update(target_lower=target_clip[0], target_upper=target_clip[1])
        if fill_with_first_action:
            self._options.update(fill=self._episodes.starting)

    def process(self, actions: Array) -> Array | None:
        """Record the raw actions and return the targets, (N, A), in the same array at every call."""
        if self._overrides("_process"):
            return super().process(actions)
        self._push(checked_actions(actions, *self._targets.shape), self._targets, None)
        return self._targets if self._targets.shape[1] else None

    def set_delay_steps(self, delay_steps: ArrayLike, env_ids: ArrayLike | None = None) -> None:
        """Set the delays of these envs (all, for None), until a reset draws new ones."""
        ids = env_indices(env_ids, len(self._targets))
        delays = np.asarray(delay_steps)
        if delays.shape not in ((), ids.shape):
            raise ValueError(f"delay_steps: expected one delay or shape {ids.shape}, got {delays.shape}")
        _check_delays(delays, self.state.action_queue.shape[1])
        self.state.delay_steps[ids] = delays

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(JointPositionActionTerm, method)

    def _push(self, actions: Array, out: Array, columns: NDArray[np.intp] | None) -> None:
        self._run(kernels.joint_position_action_kernel, actions, out, columns)

    def _process(self, actions: Array) -> Array | None:
        # Reached from a subclass, which may have changed the actions since the base class pushed them.
        self._run(_core.replace_newest_action, actions, self._targets, None)
        return self._targets

    def _run(self, kernel: Callable[..., None], actions: Array, out: Array, columns: NDArray[np.intp] | None) -> None:
        state = self.state
        delayed = state.delay_hi > 0 or np.count_nonzero(state.delay_steps)
        kernel(
            actions,
            state.action_queue,
            state.action_ptr,
            state.delay_steps if delayed else None,
            state.action_scales,
            state.default_angles,
            out,
            columns=columns,
            **self._options,
        )

    def _process_into(self, actions: Array, ctrl: Array, columns: NDArray[np.intp]) -> None:
        if self._overrides("process") or self._overrides("_process"):
            super()._process_into(actions, ctrl, columns)
        else:
            self._push(actions, ctrl, columns)

    def _reset(self, env_ids: NDArray[np.intp]) -> None:
        self._episodes.counts[env_ids] += 1
        self._episodes.starting[env_ids] = True
        self._draw_delays(env_ids)

    def _draw_delays(self, env_ids: NDArray[np.intp]) -> None:
        state, episodes = self.state, self._episodes
        if state.delay_hi > 0:
            state.delay_steps[env_ids] = _random.integers(
                episodes.stream[0],
                episodes.global_env_ids[env_ids],
                episodes.counts[env_ids],
                state.delay_lo,
                state.delay_hi,
            )

    def _stored(self) -> dict[str, Any]:
        return {**super()._stored(), "episodes": self._episodes}
