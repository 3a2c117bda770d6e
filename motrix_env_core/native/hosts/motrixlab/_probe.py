"""Runs a host term and ours as plain Python on the same states, and compares them.

Users edit their checkout, so a term's name proves nothing. A probe state holds only what our lanes
read: an edited term that reads anything else fails on it, and stays the host's.
"""

import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from motrix_env_core.sim import SimDataQuery

from ._probe_state import ProbeState

_SPREADS = np.logspace(-3, 2.5, 34)
_NON_FINITE = (np.nan, np.inf, -np.inf)


class Mismatch(Exception):
    """The host's term is not the one that ours stands for."""


def compare(ours: Any, theirs: Any, context: Any) -> None:
    """Raises unless the two terms agree."""
    their_function = _without_jit(theirs.dispatch, {})
    shapes: dict[Any, Any] = {}

    def run(function: Callable[..., Any], term: Any, seed: int, spread: float, poison: Any = None) -> Any:
        state = ProbeState(context, shapes, getattr(term, "metric_names", ()), seed, spread, poison)
        args = [state.read(value) if isinstance(value, SimDataQuery) else value for value in term.args]
        with np.errstate(all="ignore"):
            result = function(state.context, *args)
        return np.array([result, *(metric[0] for metric in state.context.metrics.values())], float), state.touched

    probes: list[tuple[int, float, Any]] = [(seed, spread, None) for seed, spread in enumerate(_SPREADS)]
    probes += [(seed, 0.1, value) for seed in range(4) for value in _NON_FINITE]
    if hasattr(ours, "metric_names"):
        probes += _around_threshold(lambda seed, spread: bool(run(ours.dispatch, ours, seed, spread)[0][0]))
    for probe in probes:
        (expected, they_read), (got, we_read) = (
            run(their_function, theirs, *probe),
            run(ours.dispatch, ours, *probe),
        )
        if not they_read <= we_read:
            raise Mismatch(f"it reads {', '.join(sorted(map(str, they_read - we_read)))}, which ours does not")
        if not np.allclose(got, expected, rtol=1e-5, atol=5e-6, equal_nan=True):
            raise Mismatch(f"on a probe state it gives {expected.tolist()} and ours {got.tolist()}")


def _around_threshold(fires: Callable[[int, float], bool]) -> Iterator[tuple[int, float, None]]:
    """States on either side of where our termination starts to fire."""
    for seed in range(2):
        high = next((spread for spread in _SPREADS[::3] if fires(seed, spread)), None)
        if high is None:
            continue
        low = high / 4
        for _ in range(12):
            middle = (low + high) / 2
            low, high = (low, middle) if fires(seed, middle) else (middle, high)
        yield from ((seed, low * 0.999, None), (seed, high * 1.001, None))


def _without_jit(function: Any, done: dict[Any, Any]) -> Any:
    """A copy that calls the Python source of its njit helpers, so that probing compiles nothing."""
    function = getattr(function, "py_func", function)
    if function not in done:
        names = dict(function.__globals__)
        done[function] = types.FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
        for name in function.__code__.co_names:
            if inspect.isfunction(getattr(names.get(name), "py_func", None)):
                names[name] = _without_jit(names[name], done)
    return done[function]
