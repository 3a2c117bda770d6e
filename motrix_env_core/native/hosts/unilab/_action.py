"""The joint-position action's delay, scale, offset and clip in one pass, bit for bit."""

import functools
from typing import Any

import numpy as np

from ..._program import Builder, Program
from .._report import NotOurs
from .._sources import require_source
from ._arrays import REFUSALS, view
from ._scans import all_finite

_CLASSES = "JointPositionAction", "MotionJointPositionAction"
_METHODS = "process_actions", "_apply_affine"
_SOURCES = "2b34ac919bd9 f41b6a905f0c 2e0d2a4f833d c40ae19687b2 0f34cee1bf4c 129e6305985c"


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


def take(term: Any) -> None:
    """Puts our pass in the place of the term's `process_actions`."""
    cls = type(term)
    if cls.__name__ not in _CLASSES or not cls.__module__.startswith("unilab."):
        raise NotOurs(f"{cls.__name__} is not a class that we know")
    bodies = [vars(base) for base in cls.__mro__ if base.__name__ != "ActionTerm"]
    require_source(_SOURCES, *(body[name] for body in bodies for name in _METHODS if name in body))
    term.process_actions = _Process(term)


class _Process:
    def __init__(self, term: Any) -> None:
        self._term, self._theirs = term, term.process_actions
        self._shape = tuple(term._raw_actions.shape)

    def __call__(self, actions: Any) -> None:
        try:
            done = type(actions) is type(self._term._raw_actions) and self._process(view(actions))
        except REFUSALS:
            done = False
        if not done:
            self._theirs(actions)

    def _rows(self, value: Any) -> Any:
        return _same_rows(float(value), self._shape) if isinstance(value, int | float) else value

    def _process(self, actions: Any) -> bool:
        """What is not finite is the host's to refuse."""
        term = self._term
        if not all_finite(actions):
            return False
        remembers, largest = hasattr(term, "_previous_raw_actions"), np.empty(self._shape[0], np.float32)
        arrays = {"actions": actions, "raw": term._raw_actions, "processed": term._processed_actions}
        arrays |= {"scale": self._rows(term._scale), "offset": self._rows(term._offset), "largest": largest}
        if remembers:
            arrays["previous"] = term._previous_raw_actions
        if term._clip is not None:
            arrays |= {"lower": view(term._clip)[..., 0], "upper": view(term._clip)[..., 1]}
        delayed = remembers and term.cfg.simulate_action_latency
        _program(self._shape[1], remembers, delayed, term._clip is not None)(arrays)
        for flag, value in (("_action_finite_valid", True), ("_processed_actions_finite_valid", all_finite(largest))):
            if hasattr(term, flag):
                getattr(term, flag).fill_(value)
        return True


@functools.lru_cache(maxsize=16)
def _same_rows(value: float, shape: tuple[int, int]) -> Any:
    return np.broadcast_to(np.full(shape[1], value, np.float32), shape)
