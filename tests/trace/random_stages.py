"""Runs generated functions of several stages for many batch sizes, against plain Python or Numba, bit for bit.

python -m tests.trace.random_stages FIRST_SEED COUNT [numba]
"""

import collections
import copy
import functools
import itertools
import random
import sys
from types import SimpleNamespace

import numpy as np

import motrix_env_core.native as native
from motrix_env_core.native._compiler.passes.pipeline import NAMES

from .kernels import assert_same_bits, function_from, verify
from .random_stage_source import PARAMETERS, Writer, unmarked

STEP = 0x9E3779B97F4A7C15
SIZES = 0, 1, 2, 4, 5, 31, 33, 64, 65, 130


def mixed(state):
    state %= 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> shift) * factor % 2**64
    return state ^ state >> 31


class Draws:
    """Those of the first call after `native.seed(seed)`."""

    def __init__(self, seed):
        self.key, self.loops, self.state = mixed(mixed(seed)), itertools.count(), None

    def over(self, envs):
        key = mixed(self.key + next(self.loops) * STEP)
        for env in envs:
            self.state = mixed(key + env * STEP)
            yield env

    def random(self):
        self.state += STEP
        return np.float64((mixed(self.state) >> 12) * 2.0**-52)

    def rand(self, count=None):
        return self.random() if count is None else np.array([self.random() for _ in range(count)])

    def uniform(self, low, high):
        return low + (high - low) * self.random()

    def randint(self, low, high):
        return low + int(self.random() * (high - low))


def in_python(source, seed):
    """NumPy's own sums take their numbers in another order, and its extremes may choose the other zero."""

    def total(values, axis=None):
        items = values.ravel() if axis is None else np.moveaxis(values, axis, 0)
        return functools.reduce(np.add, items, np.zeros(items.shape[1:], np.result_type(values, np.int64))[()])

    def extreme(beyond):
        return lambda a, b: b if beyond(b, a) or b != b else a

    draws = Draws(seed)
    ordered = {"sum": total, "minimum": extreme(np.less), "maximum": extreme(np.greater), "random": draws}
    ordered |= {"max": lambda values: values[values.argmax()], "cumsum": lambda values: np.cumsum(values) + 0.0}
    names = {"np": SimpleNamespace(**vars(np) | ordered), "W_": np.float64, "S_": draws.over}
    return function_from(source, f32=np.float32, get_thread_id=lambda: 0, **names)


def arguments_for(seed, envs):
    numbers = np.random.default_rng([seed, envs])
    odd = numbers.choice([0, 0.02, 0.2])

    def floats(*shape):
        values = np.where(numbers.random(shape) < 0.3, numbers.integers(-2, 3, shape), numbers.normal(size=shape))
        return np.where(numbers.random(shape) < odd, numbers.choice([np.nan, np.inf, -np.inf, -0.0], shape), values)

    given = {name: floats(envs) for name in "vw"} | {name: floats(envs, 4) for name in "xy"}
    given |= {"f": floats(envs, 3).astype(np.float32), "g": floats(envs).astype(np.float32)}
    given |= {"k": numbers.integers(5, size=envs), "c": numbers.integers(-9, 9, envs)}
    given |= {"q": numbers.integers(-40, 40, envs) / 8, "t": floats(4, envs), "u": floats(2 * envs + 1)}
    given["ids"] = numbers.permutation(envs) if numbers.random() < 0.5 else numbers.integers(envs or 1, size=envs)
    given |= {"cube": floats(2, envs, 3), "sums": floats(5), "singles": floats(5).astype(np.float32)}
    given |= {"counts": numbers.integers(9, size=5), "grid": floats(5, 4), "flags": np.zeros(5, bool)}
    given |= {"rows": floats(2, 5), "gain": np.float64(numbers.normal()), "shift": int(numbers.integers(4))}
    return {name: given[name] for name in PARAMETERS.split(", ")}


def results_of(function, given):
    """A refused call must have changed nothing, unless it is an env's data that shows the dependence."""
    changed = copy.deepcopy(given)
    try:
        with np.errstate(all="ignore"):
            returned = function(*changed.values())
    except native.TraceError as error:
        if ", iteration " not in str(error):
            assert_same(changed, given, "after a refusal")
        raise
    return changed | {f"result {place}": value for place, value in enumerate(returned)}


def assert_same(got, expected, what, *, types=False):
    assert got.keys() == expected.keys(), what
    for name in expected:
        ours, theirs = np.asarray(got[name]), np.asarray(expected[name])
        assert ours.shape == theirs.shape, f"the shape of {name}, {what}"
        assert not types or ours.dtype == theirs.dtype, f"the type of {name}, {what}"
        assert_same_bits(ours.ravel(), theirs.ravel(), f"{name}, {what}")


def check(seed, *, against_numba=False):
    """Returns "taken", "dependent", or why an independent function was refused for the first batch size."""
    import numba

    writer, chance = Writer(seed, draws=not against_numba), random.Random(seed)
    source = writer.module()
    function = function_from(unmarked(source), f32=np.float32, get_thread_id=numba.get_thread_id)
    if against_numba:
        peer = function_from(unmarked(source), f32=np.float32, prange=range, get_thread_id=numba.njit(lambda: 0))
        peer = numba.njit(peer, error_model="numpy")
    some = [name for name in NAMES if chance.random() < 0.4]
    kernels = [native.jit(function, without=without) for without in ((), NAMES, some)]
    kernels[0].options = kernels[0].options._replace(watch=verify)
    outcome = "dependent" if writer.is_dependent else "taken"
    sizes = [71, *chance.sample(SIZES, 3)]
    for turn, envs in enumerate(sizes if seed % 2 else sizes[::-1]):
        given = arguments_for(seed, envs)
        expected = results_of(peer if against_numba else in_python(source, seed), given)
        for kernel in kernels if envs == 71 else [kernels[0]]:
            native.set_num_threads(1 + turn % 3)
            native.seed(seed)
            what = f"seed {seed}, {envs} envs of {sizes}, without {sorted(kernel.options.without)}:\n{source}"
            try:
                assert_same(results_of(kernel, given), expected, what, types=against_numba)
            except native.TraceError as error:
                assert ", line " in str(error), what
                if outcome == "taken":
                    outcome = f"refused for {envs} envs: {error}"
                break
    return outcome


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    outcomes = collections.Counter()
    for seed in range(first, first + count):
        try:
            outcome = check(seed, against_numba="numba" in sys.argv)
        except Exception as error:
            outcome = f"failed {type(error).__name__} {str(error).partition('def kernel')[0]}"
        outcomes[outcome.split()[0]] += 1
        if " " in outcome:
            print(seed, " ".join(outcome.split())[:260], flush=True)
    print(dict(outcomes))
    sys.exit(bool(outcomes["failed"]))
