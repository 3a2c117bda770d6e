"""The one-pass step: score an env at its frame of the clip, move it on, and observe it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Array
from . import intrinsics
from .robot import Flag

# The columns of `counters` and of `flags`.
FRAME, STEP, EPISODE, GLOBAL_ENV = range(4)
TERMINATED, TRUNCATED, CLIP_ENDED, NON_FINITE = range(4)

# Inputs of 1e8 and more count as infinite: below that, no formula here overflows a float.
_FINITE_SQUARES = np.float32(1e16)


class Measure(NamedTuple):
    """What a reward or a termination measures: `formula(*arguments)`."""

    formula: Callable[..., object]
    arguments: tuple[object, ...]


class Terms(NamedTuple):
    """`factors` has each reward's weight and then each threshold. `values` and `errors` get a number for each term.

    A reward that `is_bell` is exp(exponent * measure), and its error is the measure's root.
    """

    rewards: tuple[Measure, ...]
    terminations: tuple[Measure, ...]
    is_bell: tuple[bool, ...]
    factors: Array
    exponents: Array
    values: Array
    errors: Array


class Observation(NamedTuple):
    """`formula(*arguments)` is the true value. `history` has a row for each age, with the newest last.

    `noise` is an amplitude, and the place of the first number among the env's draws.
    """

    formula: Callable[..., Array]
    arguments: tuple[object, ...]
    bias: Array | None
    noise: tuple[float, int] | None
    clip: tuple[float, float] | None
    scale: Array | None
    history: Array


class Observer(NamedTuple):
    """The observations fill the `rows`. An env sees zeros if a number among its `sources` is not finite."""

    observations: tuple[Observation, ...]
    rows: tuple[Array, ...]
    sources: tuple[Array, ...]
    stream: Array


class BodyComparison(NamedTuple):
    """The operands of `measure_bodies`."""

    poses: tuple[Array, ...]
    errors: tuple[Array, ...]


def step(
    counters: Array,
    last_frame: Array,
    episode_limit: int,
    bodies: BodyComparison | None,
    terms: Terms,
    observer: Observer,
    reward: Array,
    flags: Array,
) -> None:
    locate(counters)
    if bodies is not None:
        intrinsics.measure_bodies(*bodies.poses, out=bodies.errors)
    total, fired = _total_reward(terms), _any_fires(terms)
    is_finite = _are_finite(observer.sources) & np.isfinite(terms.errors).all() & np.isfinite(total)
    reward[0] = total

    # The clip's last frame is held. The caller may then restart the env.
    clip_ended = counters[FRAME] >= last_frame[0]
    counters[FRAME] += not clip_ended
    counters[STEP] += 1
    terminated = fired | (not is_finite)
    flags[TERMINATED] = terminated
    flags[TRUNCATED] = (counters[STEP] >= episode_limit) & (not terminated)
    flags[CLIP_ENDED] = clip_ended
    flags[NON_FINITE] = not is_finite

    for each in observer.observations:
        for age in range(len(each.history) - 1):
            intrinsics.copy(each.history[age + 1], out=each.history[age])
    _observe(counters, observer)
    _clear_unless(is_finite, observer.rows)


def observe_start(counters: Array, observer: Observer, is_new_episode: bool) -> None:
    """A new episode fills each history. A restart of the clip only replaces its newest value."""
    _observe(counters, observer)
    if is_new_episode:
        for each in observer.observations:
            for older in each.history[:-1]:
                intrinsics.copy(each.history[-1], out=older)
    _clear_unless(_are_finite(observer.sources), observer.rows)


def locate(counters: Array) -> None:
    """From here on, the clip's tables show the frame that is first among these counters."""
    intrinsics.locate_frames(counters[FRAME : FRAME + 1])


def find_next_frame(counters: Array, last_frame: Array, out: Array) -> None:
    locate(counters)
    out[0] = counters[FRAME] + (counters[FRAME] < last_frame[0])


def key_of(stream: Array, counters: Array) -> Array:
    """For the env's draws at its present step."""
    env, episode, steps = [counters[column : column + 1] for column in (GLOBAL_ENV, EPISODE, STEP)]
    return intrinsics.step_key(stream, env, episode, steps)


def _measured(measure: Measure) -> np.float32:
    return np.float32(measure.formula(*measure.arguments))  # type: ignore[arg-type]


def _total_reward(terms: Terms) -> np.float32:
    total = np.float32(0)
    for index, measure in enumerate(terms.rewards):
        value = error = _measured(measure)
        if terms.is_bell[index]:
            value, error = intrinsics.fast_exp(error * terms.exponents[index]), np.sqrt(error)
        terms.values[index], terms.errors[index] = value, error
        total += value * terms.factors[index]
    return total


def _any_fires(terms: Terms) -> Flag:
    fired: Flag = False
    for index, measure in enumerate(terms.terminations, len(terms.rewards)):
        error = _measured(measure)
        fires = error > terms.factors[index]
        terms.values[index], terms.errors[index] = fires, error
        fired |= fires
    return fired


def _are_finite(sources: tuple[Array, ...]) -> Flag:
    squares = np.float32(0)
    for values in sources:
        squares += intrinsics.large_squares(values)
    return squares < _FINITE_SQUARES


def _observe(counters: Array, observer: Observer) -> None:
    locate(counters)
    key = key_of(observer.stream, counters)
    for each in observer.observations:
        values = each.formula(*each.arguments)
        if each.bias is not None:
            values = intrinsics.add(values, each.bias)
        if each.noise is not None:
            amplitude, place = each.noise
            values = intrinsics.add_keyed_noise(values, key, place, amplitude)
        if each.clip is not None:
            values = intrinsics.at_most(intrinsics.at_least(values, each.clip[0]), each.clip[1])
        if each.scale is not None:
            values = intrinsics.multiply(values, each.scale)
        intrinsics.copy(values, out=each.history[-1])


def _clear_unless(is_finite: Flag, rows: tuple[Array, ...]) -> None:
    for row in rows:
        intrinsics.clear_where(row, not is_finite)
