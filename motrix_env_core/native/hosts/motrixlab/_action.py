"""MotrixLab's joint-position term, on our kernel and over the host's own state."""

import dataclasses
from typing import Any

import numpy as np
from motrix_env_core.mdp.action import JointPositionActionTerm

from ... import kernels
from .._report import Mismatch

_PROBE_ENVS = 8


class NativeJointPositionActionTerm(JointPositionActionTerm):  # type: ignore[misc]
    """Resets are inherited, so a seed draws the delays that it draws in the host."""

    def __init__(self, space: Any, state: Any) -> None:
        super().__init__(space, state)
        self._targets: dict[Any, Any] = {}

    def process(self, actions: Any) -> Any:
        state = self.state
        delayed = state.delay_hi > 0
        try:
            # NumPy's promotion: without a delay, float64 actions give float64 targets
            dtype = np.float64 if actions.dtype == np.float64 and not delayed else np.float32
            if dtype not in self._targets:
                self._targets[dtype] = np.empty(state.action_queue[:, 0].shape, dtype)
            kernels.joint_position_action_kernel(
                actions,
                state.action_queue,
                state.action_ptr,
                state.delay_steps if delayed else None,
                state.action_scales,
                state.default_angles,
                self._targets[dtype],
            )
        except (AttributeError, TypeError, ValueError, IndexError):
            # a refusal changes nothing, and the host takes more: integers, float16, broadcasts
            return super().process(actions)
        return self._targets[dtype]


def build(theirs: Any) -> NativeJointPositionActionTerm:
    """Our term in the place of a built one. Raises Mismatch if the two differ."""
    if type(theirs) is not JointPositionActionTerm:
        raise Mismatch(f"its config builds a {type(theirs).__name__}")
    _compare(theirs)
    return NativeJointPositionActionTerm(theirs.action_space, theirs.state)


def _compare(theirs: Any) -> None:
    """Both terms, on copies of a small state, until the ring has wrapped twice."""
    _, width, count = theirs.state.action_queue.shape
    state = dataclasses.replace(
        theirs.state,
        action_queue=np.zeros((_PROBE_ENVS, width, count), np.float32),
        delay_steps=np.arange(_PROBE_ENVS) % (theirs.state.delay_hi + 1),
    )
    pair = [term(theirs.action_space, state) for term in (JointPositionActionTerm, NativeJointPositionActionTerm)]
    random, spreads = np.random.default_rng(0), np.logspace(-2, 3, _PROBE_ENVS)[:, None]
    for _ in range(2 * width):
        actions = (random.normal(size=(_PROBE_ENVS, count)) * spreads).astype(np.float32)
        expected, got = (term.process(actions) for term in pair)
        if not (np.array_equal(expected, got) and np.array_equal(*(term.state.action_queue for term in pair))):
            raise Mismatch("its targets differ from ours")
