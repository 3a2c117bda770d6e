"""The joint-position action's delay, scale, offset and clip in one pass, bit for bit."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._program import Builder, Program
from ._arrays import view
from ._recognition import NotOurs, Replacement, replace
from ._scans import all_finite


@functools.cache
def _program(count: int, remembers: bool, delayed: bool, clipped: bool) -> Program:
    program = Builder("UniLab's action")

    def row(name: str) -> Any:
        return program.array(name, (count,))

    if remembers:
        program.apply("copy", row("raw"), into=row("previous"))
    program.apply("copy", row("actions"), into=row("raw"))
    values = row("previous" if delayed else "actions") * row("scale") + row("offset")
    if clipped:
        values = program.apply("at_most", program.apply("at_least", values, row("lower")), row("upper"))
    program.move(values, row("processed"))
    program.apply("largest_magnitude", row("processed"), into=program.array("largest", ()))
    return program.build()


def take(term: Any) -> Callable[[], str]:
    """Puts our pass in the place of the term's `process_actions`."""
    if isinstance(getattr(term, "_raw_actions", None), np.ndarray):
        raise NotOurs("NumPy processes it as fast as we do")
    return _Process(term).replacement.reason


class _Process:
    def __init__(self, term: Any) -> None:
        self._term = term
        self.replacement: Replacement = replace(term, "process_actions", self)

    def __call__(self, actions: Any) -> Any:
        """What is not finite is the host's to refuse."""
        term = self._term
        if type(actions) is not type(term._raw_actions) or actions.shape != term._raw_actions.shape:
            return NotImplemented
        if not all_finite(view(actions)):
            return NotImplemented
        envs, joints = actions.shape
        largest = np.empty(envs, np.float32)
        arrays = {"actions": actions, "raw": term._raw_actions, "processed": term._processed_actions}
        arrays |= {"scale": self._rows(term._scale), "offset": self._rows(term._offset), "largest": largest}
        remembers = ".MotionJointPositionAction." in self.replacement.source.name
        if remembers:
            arrays["previous"] = term._previous_raw_actions
        if term._clip is not None:
            arrays |= {"lower": view(term._clip)[..., 0], "upper": view(term._clip)[..., 1]}
        delayed = remembers and bool(term.cfg.simulate_action_latency)
        _program(joints, remembers, delayed, term._clip is not None)(arrays)
        for flag, value in (("_action_finite_valid", True), ("_processed_actions_finite_valid", all_finite(largest))):
            if hasattr(term, flag):
                view(getattr(term, flag)).fill(value)
        return None

    def _rows(self, value: Any) -> Any:
        is_number = isinstance(value, int | float)
        return _same_rows(float(value), tuple(self._term._raw_actions.shape)) if is_number else value


@functools.lru_cache(maxsize=16)
def _same_rows(value: float, shape: tuple[int, int]) -> Any:
    return np.broadcast_to(np.full(shape[1], value, np.float32), shape)
