"""MotrixLab's joint-position action on our kernel, over the host's own state."""

from typing import Any

import numpy as np
from motrix_env_core.mdp.action import JointPositionActionTerm

from ... import kernels
from .._report import IN_C, warn_of_host_term
from .._sources import digest_of_function

_KNOWN_SOURCES = {"process": "b3a7056e4199", "_process": "2db19757ca5d"}


def accelerate(name: str, term: Any) -> str:
    """Replaces the term's `process`, if that does just what our kernel does. Returns the reason for the report."""
    for method, known in _KNOWN_SOURCES.items():
        if method in vars(term) or digest_of_function(getattr(type(term), method, None)) != known:
            reason = f"{type(term).__name__}.{method} is not the joint-position action that we know"
            if type(term) is JointPositionActionTerm:
                warn_of_host_term(name, "MotrixLab", reason)
            return reason
    term.process = _Process(term)
    return IN_C


class _Process:
    """Resets stay the host's, so a seed draws the delays that it draws there."""

    def __init__(self, term: Any) -> None:
        self._term = term
        self._code = _code_of(term)

    def __reduce__(self) -> tuple[Any, ...]:
        return _bound_process, (self._term,)

    def __call__(self, actions: Any) -> Any:
        term = self._term
        if _code_of(term) == self._code:  # it may have been patched since
            try:
                return _targets(term.state, actions)
            except (AttributeError, TypeError, ValueError, IndexError):
                pass  # a refusal changes nothing, and the host takes more: integers, float16, broadcasts
        return type(term).process(term, actions)


def _bound_process(term: Any) -> Any:
    """A copy of the term gets the host's method back."""
    return type(term).process.__get__(term)


def _code_of(term: Any) -> tuple[Any, Any]:
    return getattr(type(term).process, "__code__", None), getattr(term._process, "__code__", None)


def _targets(state: Any, actions: Any) -> Any:
    delayed = state.delay_hi > 0
    # NumPy's promotion: without a delay, float64 actions give float64 targets
    dtype = np.float64 if actions.dtype == np.float64 and not delayed else np.float32
    targets = np.empty(state.action_queue[:, 0].shape, dtype)
    delays = state.delay_steps if delayed else None
    kernels.joint_position_action_kernel(
        actions, state.action_queue, state.action_ptr, delays, state.action_scales, state.default_angles, targets
    )
    return targets
