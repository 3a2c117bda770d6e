"""Runs generated functions with all our passes, with some and with none, and as plain Python or in Numba.

Without passes we must give the others' very bits. With them, only float32 results may differ, by what the manual says.
`vectorise` is always left out, since these functions cancel and compare at will. passes/test_vectorise.py judges it.

    python -m tests.trace.random_functions FIRST_SEED COUNT [python] [numba]
"""

import copy
import ctypes
import ctypes.util
import functools
import math
import random
import sys
from types import SimpleNamespace

import numpy as np

from motrix_env_core.native._compiler.front.iteration import prange
from motrix_env_core.native._compiler.front.source import register_source
from motrix_env_core.native._compiler.kernel import Kernel
from motrix_env_core.native._compiler.options import Options
from motrix_env_core.native._compiler.passes.pipeline import NAMES, SHORTCUTS

from .kernels import assert_same_bits, last_places, verify
from .random_source import EXPONENTIALS, ROWS, SCALED_EXPONENTIALS, SHARED, WIDTH, Writer, unmarked

LAST_PLACES = 8  # of a chain of about a dozen operations or terms
LARGEST_EXPONENT = 104  # beyond it, a float32 exp is 0 or infinite
_LIBM = ctypes.CDLL(ctypes.util.find_library("m"))


def from_libm(name):
    """In the type of its operands, as in Numba. It never raises."""

    def function(*operands):
        is_single = all(type(each) is np.float32 for each in operands)
        kind, call = (ctypes.c_float, _LIBM[name + "f"]) if is_single else (ctypes.c_double, _LIBM[name])
        call.restype = kind
        return (np.float32 if is_single else np.float64)(call(*map(kind, operands)))

    return function


def widened(value):
    return np.asarray(value).astype(np.uint64 if np.asarray(value).dtype.kind == "u" else np.int64)[()]


def python_names(small):
    """For the marked source. NumPy's own sums and extremes may take their numbers in another order."""

    def extreme(beyond):
        return lambda a, b: b if beyond(b, a) or b != b else a

    functions = {name: from_libm(name) for name in ("exp", "cos", "sqrt", "atan2")}
    ordered = {
        "sum": lambda values: functools.reduce(np.add, values, np.float32(0)),
        "max": lambda values: functools.reduce(extreme(np.greater), values),
        "minimum": extreme(np.less),
    }
    return {
        "math": SimpleNamespace(**vars(math) | functions),
        "np": SimpleNamespace(**vars(np) | ordered),
        **{"W_": np.float64, "L_": np.int64, "U_": widened, "S_": lambda value: np.int64(value).astype(small)},
    }


def arguments_for(seed, small, envs=71):
    numbers = np.random.default_rng(seed)

    def floats(*shape):
        values = np.where(numbers.random(shape) < 0.3, numbers.integers(-2, 3, shape), numbers.normal(size=shape))
        values *= np.where(numbers.random(shape) < 0.1, 10.0 ** numbers.uniform(-44, 37, shape), 1)
        special = numbers.choice([np.nan, np.inf, -np.inf, -0.0], shape)
        return np.where(numbers.random(shape) < 0.02, special, values).astype(np.float32)

    def integers(shape, dtype):
        limits = np.iinfo(dtype)
        usual, large = (
            numbers.integers(-9, 9, shape).astype(dtype),
            numbers.integers(limits.min, limits.max, shape, dtype),
        )
        return np.where(numbers.random(shape) < 0.15, large, usual)

    offset = float(numbers.choice([1000.00003, 100000.02, -4500000.3]))
    given = {
        "ids": numbers.permutation(envs)[:-3],
        "x": floats(envs, WIDTH),
        "k": integers((envs, 4), np.int64),
        "small": integers((envs, 3), small),
        "memory": floats(envs, WIDTH),
        "state": numbers.integers(2**64, size=(envs, 1), dtype=np.uint64),
        "exact": np.zeros((envs, 6)),
        "table": floats(5, WIDTH),
        "scale": np.float32(numbers.normal()),
        "cursor": int(numbers.integers(WIDTH)),
        "gain": np.float64(numbers.normal() * 10.0 ** numbers.integers(-5, 6)),
        "offset": np.float64(offset),
        "extreme": np.float64(numbers.choice([0.0, 1e-50, -1e-30, 1e25, 1e300, np.inf, 1e-7])),
        "never": False,
        "near": np.zeros((envs, 7), np.float32),
    }
    given["x"][:, 11] = offset + numbers.normal(size=envs) * 0.05
    return given


def with_other_scalars(given):
    """A program that was traced for the first scalars must not be used for these, unless it is right for them."""
    return given | {"gain": given["extreme"], "extreme": -given["gain"], "offset": -given["offset"]}


def load(source, name, **names):
    register_source(name, source)
    names = {"math": math, "np": np, "prange": prange, "helper": lambda function: function, **names}
    exec(compile(source, name, "exec"), names)
    return names["kernel"]


_COMPILED = {}


def in_numba(function):
    """The helpers that every seed has are compiled once."""
    import numba

    compiled = numba.njit(error_model="numpy")(function)
    return _COMPILED.setdefault(function.__name__, compiled) if function.__name__ in ("draw", "bounded") else compiled


def results_of(function, given):
    given = copy.deepcopy(given)
    given["same"] = given["memory"][:]
    with np.errstate(all="ignore"):
        function(*[given[name] for name in ("ids", *ROWS, *SHARED, "near")])
    return {name: value for name, value in given.items() if isinstance(value, np.ndarray)}


def assert_same(got, expected, what):
    for name, values in expected.items():
        assert_same_bits(got[name], values, f"{name}, {what}")


def assert_harmless(got, expected, what):
    for name, values in expected.items():
        if name not in ("near", "memory", "same"):
            assert_same_bits(got[name], values, f"{name}, {what}")
            continue
        allowed = np.full(values.shape, float(LAST_PLACES))
        if name == "near":
            with np.errstate(all="ignore"):
                exponents = np.fmin(np.abs(np.log(values[:, EXPONENTIALS])), LARGEST_EXPONENT)
            allowed[:, EXPONENTIALS] *= 1 + exponents
            allowed[:, SCALED_EXPONENTIALS] *= 1 + LARGEST_EXPONENT
        beyond = np.argwhere(last_places(got[name], values) > allowed)
        assert not len(beyond), f"{name}{beyond[0]}: {got[name][(*beyond[0],)]}, not {values[(*beyond[0],)]}, {what}"


def check(seed, peers=("python",)):
    """Returns whether the passes changed any bit. Without peers it is quick: all passes against none, and no more."""
    writer = Writer(seed)
    source, name = writer.module(), f"<random function {seed}>"
    function, first = load(unmarked(source), name), arguments_for(seed, writer.small)
    some = frozenset(each for each in NAMES if random.Random(f"{seed}{each}").random() < 0.4)
    plain, optimised, partly = (
        Kernel(function, options=Options(without=without | {"vectorise"}, **{"watch": verify} if peers else {}))
        for without in (frozenset(NAMES), frozenset(), some)
    )
    others = {}
    if "python" in peers:
        others["Python"] = load(source, f"<marked function {seed}>", **python_names(writer.small))
    if "numba" in peers:
        others["Numba"] = load(unmarked(source), name, prange=range, helper=in_numba)
    changed = False
    for given in (first, with_other_scalars(first)):
        expected, ours = results_of(plain, given), results_of(optimised, given)
        for peer, run in others.items():
            assert_same(expected, results_of(run, given), f"against {peer}, for seed {seed}:\n{source}")
        assert_harmless(ours, expected, f"with all passes, for seed {seed}:\n{source}")
        changed |= not np.array_equal(ours["near"], expected["near"], equal_nan=True)
        if given is first and peers:
            judge = assert_same if some >= SHORTCUTS - {"fuse", "vectorise"} else assert_harmless
            judge(results_of(partly, given), expected, f"without {sorted(some)}, for seed {seed}:\n{source}")
    return changed


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    failed = shortened = 0
    for seed in range(first, first + count):
        print(seed, end="\r", file=sys.stderr)
        try:
            shortened += check(seed, sys.argv[3:])
        except Exception as error:
            failed += 1
            print(seed, type(error).__name__, " ".join(str(error).split())[:160], flush=True)
    print(f"{count - failed} passed, {failed} failed; the passes changed last bits in {shortened}")
    sys.exit(bool(failed))
