"""Runs a host's term as plain Python beside our rows, and compares values, written state and draws.

Users edit their checkout, so a term's name proves nothing.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from ..._program import Builder
from ..._types import Array
from .._compare import require_same
from .._report import Mismatch
from . import _recipes
from ._host_term import HostTerm
from ._plan import Plan, Term
from ._probe_states import ProbeStates
from ._scene import RANDOM_STATE, Scene, with_action_views

_SPREADS = np.logspace(-3, 3, 32)


def compare(plan: Plan, term: Term) -> None:
    """Raises unless the two agree."""
    scene = Scene(Builder(term.address, xyzw=True), plan, term)
    _recipes.add_rows(scene)
    program, states = scene.program.build(), ProbeStates(plan, scene.used, len(_SPREADS))

    def ours(arrays: dict[str, Array]) -> dict[str, Array]:
        if program.names:
            program(with_action_views(arrays, program.names), np.arange(len(_SPREADS)))
        return arrays

    def check(arrays: dict[str, Array], envs: Iterable[int], may_raise: bool = False) -> None:
        got = ours({name: array.copy() if array.flags.writeable else array for name, array in arrays.items()})
        _compare_arrays(plan, got, arrays, _run_host(HostTerm(plan, term, arrays), envs, may_raise))

    with np.errstate(all="ignore"):
        check(states.at(_SPREADS), range(len(_SPREADS)))
        for name, values in states.spoilable():
            check(*_spoiled(states.at(np.full_like(_SPREADS, 0.1)), name, values), may_raise=True)
        if term.kind in ("reward", "termination"):
            low, high, envs = _steepest(lambda spreads: ours(states.at(spreads))[term.output][:, term.columns])
            check(states.at(low * 0.999), envs)
            check(states.at(high * 1.001), envs)


def _run_host(host: HostTerm, envs: Iterable[int], may_raise: bool) -> list[int]:
    """The envs that it got through. Python raises on some values that are not finite, where Numba goes on."""
    done = []
    for env in envs:
        try:
            host(env)
        except (OverflowError, ValueError):
            if not may_raise:
                raise
        else:
            done.append(env)
    return done


def _spoiled(arrays: dict[str, Array], name: str, values: tuple[float, ...]) -> tuple[dict[str, Array], range]:
    """For each value, an env with nothing else in the slot, and one with it in the last place."""
    rows = arrays[name].reshape(len(arrays[name]), -1)
    for index, value in enumerate(values):
        rows[2 * index] = rows[2 * index + 1, -1] = value
    return arrays, range(2 * len(values))


def _steepest(result: Callable[[Array], Array]) -> tuple[Array, Array, list[int]]:
    """Spreads just either side of where our result changes most, such as at a threshold, for a few envs."""
    low, high = np.full_like(_SPREADS, _SPREADS[0]), np.full_like(_SPREADS, _SPREADS[-1])
    at_low, at_high = result(low).astype(float), result(high).astype(float)
    for _ in range(13):
        middle = np.sqrt(low * high)
        at_middle = result(middle).astype(float)
        below = np.abs(at_middle - at_low) >= np.abs(at_high - at_middle)
        low, at_low = np.where(below, (low, at_low), (middle, at_middle))
        high, at_high = np.where(below, (middle, at_middle), (high, at_high))
    return low, high, np.flatnonzero(at_low != at_high)[:3].tolist()


def _compare_arrays(plan: Plan, got: Mapping[str, Array], expected: Mapping[str, Array], envs: list[int]) -> None:
    if not np.array_equal(got[RANDOM_STATE][envs], expected[RANDOM_STATE][envs]):
        raise Mismatch("it draws another count of random numbers")
    for name, theirs in expected.items():
        scope = plan.slots[name].scope
        if scope == "frame" or not theirs.size:
            continue
        ours, theirs = (got[name][None], theirs[None]) if scope == "shared" else (got[name][envs], theirs[envs])
        require_same(name, ours, theirs)
