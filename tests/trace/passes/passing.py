"""Runs a few lines with all passes and with none, on awkward numbers."""

import collections
import copy
from typing import NamedTuple

import numpy as np

from motrix_env_core.native._compiler.passes.pipeline import NAMES
from tests.trace.kernels import assert_same_bits, kernel_from, last_places, operations_in

ENVS = 200


def awkward(*shape, seed):
    """Mostly ordinary, with some of every size and some that are not numbers."""
    random = np.random.default_rng(seed)
    shape = ENVS, *shape
    values = random.normal(size=shape) * np.where(random.random(shape) < 0.1, 10.0 ** random.uniform(-44, 37, shape), 1)
    values[:100] = random.normal(size=(100, *shape[1:]))
    special = random.choice([0.0, -0.0, np.nan, np.inf, -np.inf], shape)
    return np.where(random.random(shape) < 0.01, special, values).astype(np.float32)


ARGUMENTS = {
    "x": awkward(24, seed=0),
    "y": awkward(24, seed=1),
    "wide": awkward(seed=2).astype(float),
    "k": np.arange(ENVS) % 7,
    "table": awkward(24, seed=3)[:7],
    "gain": 0.3,
    "state": awkward(24, seed=4),
    "doubles": np.zeros((ENVS, 24)),
    "out": np.zeros((ENVS, 24), np.float32),
}


class Outcome(NamedTuple):
    """`counts` has the program's instructions, and `last_places` says how far the float32 results have moved."""

    counts: collections.Counter
    last_places: float
    text: str


def outcome(body, without=(), fastmath=False, **changed):
    """The body has `a, b, c`, which are x's first numbers. Nothing but `out` and `state` may differ in any bit.

    So `vectorise` is left out. It has tests of its own.
    """
    arguments = ARGUMENTS | changed
    source, parameters = f"a, b, c = x[e, :3]\n{body}", ", ".join(arguments)
    without = {"vectorise", *without}
    ours, plain = (kernel_from(source, parameters, without=left, fastmath=fastmath) for left in (without, NAMES))
    got, expected = (copy.deepcopy(arguments) for _ in range(2))
    ours(*got.values())
    plain(*expected.values())
    assert_same_bits(got["doubles"], expected["doubles"])
    moved = max(last_places(got[name], expected[name]).max() for name in ("out", "state"))
    return Outcome(collections.Counter(operations_in(ours, *got.values())), moved, ours.program(*got.values()))


def counts(body, without=(), **changed):
    """The program's instructions. It gives the very bits that it gives without passes."""
    found = outcome(body, {"patterns", "narrow", *without}, **changed)
    assert found.last_places == 0
    return found.counts
