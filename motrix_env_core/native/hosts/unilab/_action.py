"""The joint-position action's delay, scale, offset and clip in one pass, bit for bit."""

import functools
from typing import Any

import numpy as np

from ..._compiler.programs import Program, ProgramCompiler, Run
from ..._core import Refusal, all_finite
from ..._formulas.unilab_buffers import process_action
from .._parts import Part
from ._arrays import view
from ._recognition import take_over
from ._scans import record_verdict


@functools.cache
def _program(count: int, remembers: bool, delayed: bool, clipped: bool) -> Program:
    program = ProgramCompiler("UniLab's action")

    def row(name: str) -> Run:
        return program.array(name, (count,))

    history = row("actions"), row("raw"), row("previous") if remembers else None
    applied, limits = row("previous" if delayed else "actions"), (row("lower"), row("upper")) if clipped else None
    program.add_formula(process_action, *history, applied, row("scale"), row("offset"), limits, row("processed"))
    return program.build()


def take(part: Part, term: Any) -> None:
    """Puts our pass in the place of the term's `process_actions`."""
    if isinstance(getattr(term, "_raw_actions", None), np.ndarray):
        raise Refusal("NumPy processes it as fast as we do")
    _Process(part, term)


class _Process:
    def __init__(self, part: Part, term: Any) -> None:
        self._term = term
        self._source = take_over(part, term, "process_actions", self)

    def __call__(self, actions: Any) -> None:
        term = self._term
        is_plain = type(actions) is type(term._raw_actions) and actions.shape == term._raw_actions.shape
        if not is_plain or not all_finite(view(actions)):
            raise Refusal("expected finite actions of the term's shape")
        arrays = {"actions": actions, "raw": term._raw_actions, "processed": term._processed_actions}
        arrays |= {"scale": self._rows(term._scale), "offset": self._rows(term._offset)}
        remembers = ".MotionJointPositionAction." in self._source.name
        if remembers:
            arrays["previous"] = term._previous_raw_actions
        if term._clip is not None:
            arrays |= {"lower": view(term._clip)[..., 0], "upper": view(term._clip)[..., 1]}
        delayed = remembers and bool(term.cfg.simulate_action_latency)
        _program(actions.shape[1], remembers, delayed, term._clip is not None)(arrays)
        record_verdict(term, "_action_finite_valid")
        record_verdict(term, "_processed_actions_finite_valid", all_finite(view(term._processed_actions)))

    def _rows(self, value: Any) -> Any:
        is_number = isinstance(value, int | float)
        return _same_rows(float(value), tuple(self._term._raw_actions.shape)) if is_number else value


@functools.lru_cache(maxsize=16)
def _same_rows(value: float, shape: tuple[int, int]) -> Any:
    return np.broadcast_to(np.full(shape[1], value, np.float32), shape)
