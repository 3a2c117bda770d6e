"""MotrixLab's joint-position action on our kernel, over the host's own state."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from motrix_env_core.mdp.action import JointPositionActionTerm

from ... import kernels
from ..._core import Refusal
from .._parts import Alarm, Part
from .._patches import copies_itself, patch_method
from .._report import warn_of_host_term
from .._sources import digest_of_function

_KNOWN_SOURCES = {"process": "b3a7056e4199", "_process": "2db19757ca5d"}


def accelerate(name: str, term: Any, alarm: Alarm) -> Callable[[], str]:
    """Replaces the term's `process`, if that does just what our kernel does. The result gives the report's reason.

    Resets stay the host's, so a seed draws the delays that it draws there.
    """
    for method, known in _KNOWN_SOURCES.items():
        if method in vars(term) or digest_of_function(getattr(type(term), method, None)) != known:
            reason = f"{type(term).__name__}.{method} is not the joint-position action that we know"
            if type(term) is JointPositionActionTerm:
                warn_of_host_term(name, "MotrixLab", reason)
            return lambda: reason
    if copies_itself(term):
        return lambda: f"{type(term).__name__} copies itself in a way of its own"
    part, code, ours = Part(alarm), _code_of(term), functools.partial(_targets, term)

    def obstacle() -> str:
        is_intact = _code_of(term) == code and vars(term).get("process") is patch
        return "" if is_intact else "it was patched after the env was built"

    patch = patch_method(term, "process", lambda actions: part.run(obstacle(), ours, patch.call_original, [actions]))
    part.obstacles.append(obstacle)
    return part.reason


def _code_of(term: Any) -> tuple[Any, Any]:
    return getattr(type(term).process, "__code__", None), getattr(term._process, "__code__", None)


def _targets(term: Any, actions: object) -> object:
    """The host also takes integers, float16 and broadcasts, which the kernel refuses."""
    if not isinstance(actions, np.ndarray):
        raise Refusal(f"expected an array of actions, got {type(actions).__name__}")
    state = term.state
    delayed = state.delay_hi > 0
    # NumPy's promotion: without a delay, float64 actions give float64 targets
    dtype = np.float64 if actions.dtype == np.float64 and not delayed else np.float32
    targets = np.empty(state.action_queue[:, 0].shape, dtype)
    delays = state.delay_steps if delayed else None
    kernels.joint_position_action_kernel(
        actions, state.action_queue, state.action_ptr, delays, state.action_scales, state.default_angles, targets
    )
    return targets
