"""The vector functions against long doubles and against the C library, on every instruction set."""

import functools
import itertools

import numpy as np
import pytest

from motrix_env_core.native import _core
from motrix_env_core.native._program import Builder
from motrix_env_core.native._program._builder import Instruction
from tests.oracles.lanes import ORACLES, VECTOR_FUNCTIONS
from tests.trace.kernels import assert_same_bits

OF_TWO = "pow", "atan2", "hypot", "fmod"
# Where a function changes its formula, or leaves a lane to the library.
EDGES = [0.5, 1, 2, 3, 20, 120, 708, 709.782712893384, 745.1332191019411, 746, 1075, np.pi / 4, np.pi / 2, np.pi]
EDGES += [2.0**power for power in (-1074, -1022, -500, -360, -300, -100, -80, -60, -28, 20, 30, 53, 100, 300, 500)]
EDGES += [np.sqrt(0.5), np.sqrt(2), 1e-310, 1e22, np.finfo(float).max]


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def run(name, *operands):
    program, dtype = Builder(name), operands[0].dtype.name
    result, everywhere = program.register(dtype), program.register("mask")
    arrays = {str(number): each for number, each in enumerate(operands)}
    registers = [program.register(dtype) for _ in operands]
    for key, register in zip(arrays, registers, strict=True):
        program.body.append(Instruction(f"load_{dtype}", [register, program.array(key, (), dtype)]))
    program.body += [
        Instruction(f"{name}_{dtype}", [result, *registers]),
        Instruction("load_bool", [everywhere, program.array("everywhere", (), bool)]),
        Instruction(f"store_{dtype}", [program.array("out", (), dtype), everywhere, result]),
    ]
    out = np.empty_like(operands[0])
    program.build()({**arrays, "everywhere": np.ones(len(out), bool), "out": out})
    return out


def kinds_of_numbers(random, count):
    def spread():
        return random.uniform(-1, 1, count)

    return [
        *(spread() * size for size in (1, 4, 30, 760)),
        *(spread() * 2 ** (power * spread()) for power in (70, 520)),
        random.integers(2**64, size=count, dtype=np.uint64).view(float),
        np.sign(spread()) + spread() * 2 ** (26 * spread() - 26),
        np.rint(20 * spread()),
        np.rint(spread() * 2 ** (11 + 10 * spread())) * (np.pi / 2),
    ]


@functools.cache
def samples(arity):
    """Each kind of number with each other, and each edge with each other."""
    random, count = np.random.default_rng(0), 4000 if arity == 1 else 400
    edges = np.concatenate([EDGES, np.nextafter(EDGES, 0), np.nextafter(EDGES, np.inf), [0, np.inf, np.nan]])
    columns = [np.reshape(np.meshgrid(*[np.concatenate([edges, -edges])] * arity), (arity, -1))]
    columns += itertools.product(*[kinds_of_numbers(random, count) for _ in range(arity)])
    return tuple(np.concatenate(columns, axis=1))


def operands_for(name):
    return samples(2 if name in OF_TWO else 1)


@functools.cache
def true_values(name):
    return ORACLES[f"fast_{name}_float64"](*[each.astype(np.longdouble) for each in operands_for(name)])


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="a long double is no longer than a double here")
@pytest.mark.parametrize("name", VECTOR_FUNCTIONS)
def test_a_result_is_within_one_unit_of_the_true_value(isa, name):
    operands, true = operands_for(name), true_values(name)
    ours, is_finite = run(f"fast_{name}", *operands), np.isfinite(true.astype(float))
    assert_same_bits(ours[~is_finite], true[~is_finite].astype(float))
    unit = np.maximum(np.ldexp(np.longdouble(1), np.frexp(true)[1] - 53), 2.0**-1074)
    errors = np.where(is_finite, np.abs(ours - true) / unit, 0)
    assert errors.max() < 1, [each[errors.argmax()].hex() for each in operands]


@pytest.mark.parametrize("name", VECTOR_FUNCTIONS)
def test_a_result_is_within_two_units_of_the_c_library_and_has_its_sign(isa, name):
    ours, theirs = (run(each, *operands_for(name)) for each in (f"fast_{name}", name))
    is_special = ~np.isfinite(theirs) | (theirs == 0)
    assert_same_bits(ours[is_special], theirs[is_special])
    gaps = np.abs(ours.view(np.int64) - theirs.view(np.int64))[~is_special]
    assert gaps.max() <= 2 and (np.sign(ours) == np.sign(theirs))[~is_special].all()


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_a_huge_angle_has_the_bits_of_the_c_library(isa, name):
    """Even at the double that is closest to a multiple of pi / 2, where glibc's cosine is off by eight units."""
    x = np.array([2.0**20 + 1, -1e22, 6381956970095103 * 2.0**797])
    assert_same_bits(run(f"fast_{name}", x), run(name, x))


def test_a_result_that_a_double_can_hold_is_exact(isa):
    base, power = np.reshape(np.meshgrid(np.r_[-20:0, 1:21], np.arange(12)), (2, -1))
    assert_same_bits(run("fast_pow", base * 1.0, power * 1.0), (base**power).astype(float))
    powers, whole = np.arange(-1074, 1024), np.arange(2.0, 999)
    assert_same_bits(run("fast_pow", np.full(len(powers), 2.0), powers * 1.0), np.ldexp(1.0, powers))
    assert_same_bits(run("fast_pow", whole**2, np.full(len(whole), 0.5)), whole)
    assert_same_bits(run("fast_hypot", whole**2 - 1, 2 * whole), whole**2 + 1)
    for name, x, y in (("log", 1, 0), ("exp", 0, 1), ("cos", 0, 1), ("acos", 1, 0), ("tanh", -30, -1)):
        assert_same_bits(run(f"fast_{name}", np.array([x], float)), np.array([y], float), name)


@pytest.mark.parametrize("name", ["fmod", *[f"fast_{name}" for name in VECTOR_FUNCTIONS]])
def test_bits_do_not_depend_on_neighbours_that_go_to_the_library(isa, name):
    operands = operands_for(name.removeprefix("fast_"))
    order = np.random.default_rng(1).permutation(len(operands[0]))[:10_001]
    assert run(name, *[each[order] for each in operands]).tobytes() == run(name, *operands)[order].tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fmod_is_exact(isa, dtype):
    a, b = (each.astype(dtype) for each in samples(2))
    random = np.random.default_rng(2)
    multiples = b * np.rint(2 ** random.uniform(0, 54, len(b))).astype(dtype)
    for dividend in (a, multiples, np.nextafter(multiples, dtype(0))):
        assert_same_bits(run("fmod", dividend, b), np.fmod(dividend, b))


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos"])
def test_a_float32_function_has_the_bits_of_the_c_library(isa, name):
    """The generic set calls the library. A change to that library's formulas would show here."""
    random = np.random.default_rng(3)
    anything = random.integers(2**32, size=100_000, dtype=np.uint32).view(np.float32)
    usual = random.uniform(-1, 1, 400_000) * 2 ** random.uniform(-2, 8, 400_000)
    x = np.concatenate([anything, usual, *samples(1)]).astype(np.float32)
    ours = run(name, x)
    assert _core.select_isa("generic")
    assert_same_bits(ours, run(name, x))
