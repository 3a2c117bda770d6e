"""NumPy's functions on small arrays give the shape, the type and the bits that they give in Numba.

Numba compiles slowly, so most expressions are tested on float32 alone. This runs them all on other dtypes:

python -m tests.trace.test_numpy_functions [DTYPE ...]
"""

import functools
import itertools
import sys

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._compiler.front import sorting
from motrix_env_core.native._compiler.passes.pipeline import SHORTCUTS

from .kernels import assert_same_bits, function_from, kernel_from, normal, operations_in

numba = pytest.importorskip("numba")
ENVS = 200
PARAMETERS = "x, y, z, table, two, half, never"
# `w` has ties and special numbers, `v` is moderate, and `k` has small integers. All are 64 long, and `u` is 6 long.
NAMES = "w, v, k, u, m = x[e], y[e], z[e], x[e, :6], x[e, :6].reshape(2, 3)"


@numba.njit
def written(view, array):
    """Shows whether one is a view of the other, and whether its type says that it is packed."""
    view[...] = 3
    view.ravel()[0] = 0
    return array


@numba.njit
def sorted_in_place(array):
    array[1::2].sort()
    return array


HELPERS = {"written": written, "sorted_in_place": sorted_in_place}
REARRANGED = [
    *("np.roll(u, 2)", "np.roll(u, -two)", "np.roll(u, k[0])", "np.roll(m.T, k[1] * 1000)", "np.roll(u[:1], k[0])"),
    *("np.stack((u, v[:6]))", "np.stack((u, v[:6]), axis=-1)", "np.hstack((u, k[:2]))"),
    *("np.vstack((u, v[:6]))", "np.column_stack((m, v[:2]))", "np.concatenate((m, m), axis=two - 1)"),
    *("np.append(m, half)", "np.repeat(u, two)", "np.diag(u[:3], -1)", "np.diag(u, two)[0]"),
    *("np.flip(m)", "np.expand_dims(m, -1)", "np.transpose(w.reshape(2, 4, 8), (1, -1, 0))"),
    *("np.ascontiguousarray(m.T)", "np.ascontiguousarray(w[:9:2])"),
]
VIEWS = [
    *[f"written({view}, c)" for view in ("np.flip(c)", "np.expand_dims(c, 1)", "c.transpose(0, 1)")],
    *[f"written({view}, c)" for view in ("np.atleast_1d(c)", "np.atleast_2d(c[1])", "np.atleast_2d(c[:, 1])")],
    *[f"written(np.ascontiguousarray({part}), c)" for part in ("c", "c.T", "c[::1]", "c[:, 1:]", "c[1:, 1:]")],
]
COMPUTED = [
    *("np.diff(u)", "np.diff(u, two)", "np.diff(u, 7)", "np.outer(u, v[:2])", "np.trace(m, 1)"),
    *("np.fmod(w, v)", "np.fmod(u[0], 3)", "np.exp2(u)", "np.reciprocal(u)"),
    *("round(w[0], 2)", "round(v[0], k[0])", "round(w[0], k[0] * 40)", "np.round(v[0], 1)", "np.round(v[0], k[0])"),
    *("np.round(v, 2)", "np.round(v, -1)", "np.round(v, two - 2)"),
    *("np.isclose(w, w[::-1].copy())", "np.isclose(w, v[0], 0.5, half, True)", "np.isclose(w[0], w[1])"),
    *("np.allclose(u[:2], u[4:], half, 1.0, True)", "np.identity(two)"),
    *("np.linspace(w[0], v[0], 7)", "np.linspace(w[0], v[0], two - 1)", "np.eye(3, two, -1, x.dtype)"),
]
REDUCED = [
    *[f"np.nan{name}({part})" for name in ("sum", "mean", "min", "max") for part in ("u", "w[:2]")],
    *("np.cumsum(m, 0)", "m.cumsum(axis=two - 3)", "np.sum(m, 0)", "np.nansum(w.reshape(8, 8).T)"),
]
SORTED = [
    *[f"np.sort(w[:{length}])" for length in (0, 1, 2, 7, 15, 16, 37, 64)],
    *[f"np.median(w[:{length}])" for length in (1, 2, 5, 6, 33, 64)],
]
INTERPOLATED = [
    *[f"np.interp(w, w[:{length}], w[-{length}:])" for length in (1, 2, 4, 5, 40)],
    *("np.interp(w, np.sort(v[:30]), w[:30])", "np.interp(w, table[0], table[1])"),
]
# Only for the long run: most would have Numba compile much the same code again.
RARE = [
    *("np.stack((m.T, m.T), two)", "np.take(m, k[:3] % 6)", "np.ptp(u)", "np.argsort(w[:15])", "u.argsort()"),
    *("np.array_equal(u[:2], u[4:])", "np.array_equal(u, w)", "np.interp(w[0], table[0], table[1])"),
    *("np.arange(0.1, half, 0.1)", "np.arange(np.float32(0.1), np.float32(2), np.float32(0.3))"),
    *("np.hstack((m, m))", "np.vstack((m, m))", "np.append(m, m, axis=1)", "np.append(u, (1, 2))", "np.roll(u, True)"),
    *("np.concatenate((k[:1].astype(np.int16), u, k[:1].astype(np.uint16)))", "np.stack((m.T, m.T)).sum()"),
    *("np.repeat(m, np.arange(6))", "u.repeat(0)", "np.repeat(w[0], 3)", "np.diag(m, 1)", "np.roll(w[0], 1)"),
    *("u.take(k[0] % 6)", "np.take(m, k[:4] % 3, axis=-1)", "np.take(m, k[0] % 2, 0)", "np.take(m.T, (4, -1))"),
    *("np.take(u, (k[:4] % 6).reshape(2, 2).T)", "np.take(table[0], k[0])", "m.transpose((1, 0))", "m.transpose()"),
    *("np.ascontiguousarray(w[0])", "np.expand_dims(u, 1)", "np.diff(m)", "np.diff(m, 0)", "np.ptp(m.T)"),
    *("np.outer(m.T, k[:2])", "np.outer(half, u)", "np.outer(u, u, np.zeros((6, 6)))", "np.trace(m, -5)"),
    *("np.around(v[:6].reshape(2, 3).T, 1)", "np.round(v, 1, np.zeros(64))", "np.round(v[0])", "round(v[0], 30)"),
    *("round(v[0], -400)", "round(v[0])", "np.isclose(w[0], m)", "np.isclose(w, v[:1], atol=2.0)"),
    *("np.isclose(w, v, np.float32(0.1), np.float32(0.7))", "np.allclose(m, u[:3])", "np.allclose(w[0], 1)"),
    *("np.array_equal(w[0], k[0])", "np.linspace(0, 1)", "np.linspace(w[0], 1, 0)", "np.eye(2)", "np.eye(2, k=1)"),
    *("np.identity(2, np.int32)", "np.arange(half * 7)", "np.arange(2.5, -1, -0.7, np.int32)", "np.arange(3.0, 1.0)"),
    *("np.arange(np.float32(0.1), np.float32(3.1))", "np.arange(1, two * 3, two)", "np.arange(two, dtype=np.float32)"),
    *("np.arange(np.float32(0.1), np.float32(0.1) * np.float32(8), np.float32(0.1))", "np.sort(w.reshape(2, 32))"),
    *("np.sort(m.T)", "sorted_in_place(w.copy())", "np.argsort(u, kind='mergesort')", "np.median(m.T)"),
    *("np.interp(m.T, (0.0, 1.0, 3.0), [2, 5, -1])", "np.interp(k[0], table[0, ::7], table[1, ::7])"),
    *("np.interp((0.5, half), k[:9], v[:9])", "np.atleast_2d(u, m.T)[0]", "np.diff(m.T)", "np.nanmean(m.T)"),
    *("np.nanmax(m.T)", "np.nanmin((w[0], w[1]))", "np.nanmean(u[:0])", "np.nansum(u > 0)", "np.cumsum(u, 0)"),
    *("np.cumsum(w.reshape(2, 4, 8).T, 1)", "np.cumsum(m.T)", "np.column_stack((m.T, m.T)).sum()"),
]
ON_OTHER_DTYPES = [
    *("np.fmod(w, v)", "round(v[0], k[0])", "np.round(v[0], k[0])", "np.isclose(w[0], w[1], half)"),
    *("np.nansum(u)", "np.nanmean(u)"),
]


@functools.cache
def arguments_for(dtype):
    random, shape = np.random.default_rng(0), (ENVS, 64)
    moderate = np.clip(normal(*shape, dtype=float) * 30, -99, 99)
    if "float" in dtype:
        moderate[::2] = np.round(moderate[::2] * 8) / 8
        special = random.choice([0.0, -0.0, 0.0, -0.0, 1, -1, 2.5, 1e-42, 3e38, np.inf, -np.inf, np.nan], shape)
        special[1::3] = np.nan_to_num(special[1::3], nan=0, posinf=1, neginf=-0.0)
    else:
        moderate = moderate.astype(int)
        special = random.choice([0, 1, -1, 2, 127, -(2**31), 2**53 + 1, 2**63 - 1, -(2**63)], shape)
    mixed = np.where(random.random(shape) < random.random((ENVS, 1)), special, moderate)
    table = np.stack([np.sort(normal(20_000) * 20), normal(20_000, seed=1)])
    return mixed.astype(dtype), moderate.astype(dtype), random.integers(-9, 9, shape), table, 2, 0.5, False


@functools.cache
def numbas_results(expressions, dtype):
    """For each expression, an array with a row for each env."""
    items = "".join(
        "\n    c = m.copy()" * (each in VIEWS) + f"\n    r{place} = {each}" for place, each in enumerate(expressions)
    )
    results = "".join(f"r{place}, " for place in range(len(expressions)))
    function = function_from(f"def kernel({PARAMETERS}, e):\n    {NAMES}{items}\n    return {results}", **HELPERS)
    function = numba.njit(function, error_model="numpy")
    rows = [function(*arguments_for(dtype), env) for env in range(ENVS)]
    types = function.nopython_signatures[0].return_type
    return [np.array(each, str(getattr(kind, "dtype", kind))) for kind, *each in zip(types, *rows, strict=True)]


def assert_gives(expression, dtype, expected):
    """`untaken` gets its type from code that does not run."""
    body = f"""
        {NAMES}
        c, untaken = m.copy(), False
        if never:
            untaken = np.asarray(({expression},))[{"0, " * expected.ndim}]
        result = np.asarray(({expression},))
        assert result.shape[1:] == SHAPE, "the shape"
        assert result.dtype == DTYPE, "the type"
        assert np.asarray((untaken,)).dtype == DTYPE, "the type in untaken code"
        out[e] = result[0]
    """
    names = {"SHAPE": expected.shape[1:], "DTYPE": expected.dtype, **HELPERS}
    out = np.zeros_like(expected)
    kernel_from(body, f"{PARAMETERS}, out", without=SHORTCUTS, **names)(*arguments_for(dtype), out)
    assert_same_bits(out, expected, expression)


GROUPS = [
    *[("float32", tuple(group)) for group in (REARRANGED, VIEWS, COMPUTED, REDUCED, SORTED, INTERPOLATED)],
    *[(dtype, tuple(ON_OTHER_DTYPES)) for dtype in ("float64", "int32")],
]
CASES = [pytest.param(dtype, group, each, id=f"{dtype} {each}") for dtype, group in GROUPS for each in group]


@pytest.mark.sweep
@pytest.mark.parametrize(("dtype", "group", "expression"), CASES)
def test_an_expression_is_numbas(dtype, group, expression):
    assert_gives(expression, dtype, numbas_results(group, dtype)[group.index(expression)])


def test_a_network_sorts_every_row_of_zeros_and_ones():
    """So it sorts every row."""
    for length, network in itertools.product(range(18), (sorting._neighbours, sorting._merges)):
        columns = [np.arange(2**length) >> bit & 1 for bit in range(length)]
        for low, high in network(length):
            columns[low], columns[high] = columns[low] & columns[high], columns[low] | columns[high]
        assert all((a <= b).all() for a, b in itertools.pairwise(columns))


@pytest.mark.parametrize(
    "body",
    [
        "out[e] = x[e]\nif x[e, 0] > 0:\n    out[e].sort()",
        "out[e] = x[e]\nfor _ in range(z[e, 0]):\n    out[e] = np.roll(out[e], z[e, 1])\n    out[e, 3:23].sort()",
        "np.flip(out[e, :9] if z[e, 0] > 0 else out[e, 9:18])[:] = np.sort(x[e, :9])",
        "np.transpose((out[e, :6] if z[e, 0] > 0 else out[e, 6:12]).reshape(3, 2), (1, 0))[1] = x[e, :3]",
        "np.ascontiguousarray(out)[e, :3] = np.take(x, (e, 0, -1), axis=0)[:, 0]",
    ],
)
def test_writing_in_place_in_branches_and_loops(body):
    x, _, z, *_ = arguments_for("float32")
    kernel, outputs = kernel_from(body, "x, z, out"), np.zeros((2, *x.shape), np.float32)
    kernel(x, z, outputs[0])
    kernel.py_func(x, z, outputs[1])
    np.testing.assert_array_equal(*outputs)


def test_a_stable_sort_keeps_the_order_of_zeros():
    x, out = arguments_for("float32")[0], np.zeros((ENVS, 64), np.float32)
    kernel_from("out[e] = x[e]\nout[e].sort(kind='stable')")(x, out)
    assert_same_bits(out, np.sort(x, kind="stable"))


BEFORE_THE_LOOP = """
def kernel(x, shift, digits, top, out):
    grid = np.linspace(0, top, 20)
    values = np.sort(np.roll(grid, shift)) + np.roll(grid, shift) + np.interp(top / 3, grid, grid) + np.median(grid)
    for e in prange(len(out)):
        out[e] = np.round(np.interp(x[e], grid, values), digits) + np.roll(x[e], shift)
"""


def test_a_shift_digits_and_bounds_may_change_without_a_new_trace(traces):
    kernel, x = native.jit(function_from(BEFORE_THE_LOOP)), normal(ENVS, 5, dtype=float)
    for scalars in ((1, 2, 1.5), (-7, 0, 2.5), (23, 4, 0.5)):
        kernel(x, *scalars, ours := np.zeros_like(x))
        kernel.py_func(x, *scalars, numpys := np.zeros_like(x))
        np.testing.assert_allclose(ours, numpys, atol=1e-12)
    assert len(traces) == 1


def test_a_table_of_any_length_and_strides_takes_one_short_program():
    kernel, x, lengths = kernel_from("out[e] = np.interp(x[e], t[:, 0], fp)", "x, t, fp, out"), normal(ENVS), set()
    for length in (100, 100_000):
        table, out = np.sort(normal(length, 2, dtype=float), axis=0), np.zeros(ENVS)
        kernel(x, table, table[::-1, 1], out)
        np.testing.assert_allclose(out, np.interp(x, table[:, 0], table[::-1, 1]), atol=1e-12)
        lengths.add(len(operations_in(kernel, x, table, table[::-1, 1], out)))
    assert len(lengths) == 1 and lengths.pop() < 200


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("np.sort(np.zeros(65))", "may take 64 numbers"),
        ("np.median(np.zeros((5, 13)))", "may take 64 numbers"),
        ("np.median(u[:0])", "empty array has no median"),
        ("np.argsort(w[:16])", "may take 15 numbers"),
        ("np.argsort(m)", "one dimension"),
        ("np.argsort(u, kind='heapsort')", "expected the kind"),
        ("table[0, :4].sort()", "index it by the env"),
        ("np.sort(m, axis=0)", "axis"),
        ("np.roll(m, 1, axis=0)", "axis"),
        ("np.roll(u, half)", "one integer as the shift"),
        ("np.diff(m, axis=0)", "axis"),
        ("np.diff(u, -1)", "not negative"),
        ("np.stack((u, w))", "same shape"),
        ("np.stack(())", "at least one array"),
        ("np.concatenate((u, u), axis=1)", "out of bounds"),
        ("np.concatenate((m, m), axis=k[0])", "computed from data"),
        ("np.expand_dims(u, 2)", "out of bounds"),
        ("np.transpose(m, (0, 0))", "axes once"),
        ("np.take(u, half)", "integers to take"),
        ("np.repeat(u, k[0])", "computed from data"),
        ("np.repeat(u, 10**12)", "16384 numbers"),
        ("np.diag(u, 10**6)", "16384 numbers"),
        ("np.eye(10**6)", "16384 numbers"),
        ("np.linspace(0, 1, -1)", "cannot be negative"),
        ("np.arange(0, 1, 1e-12)", "16384 numbers"),
        ("np.arange(u[0])", "computed from data"),
        ("np.arange(0, 1, half - 0.5)", "must not be 0"),
        ("np.interp(u, u, w)", "one length"),
        ("np.interp(u, m, m)", "one dimension"),
        ("np.interp(u, u, u, left=0)", "left"),
        ("np.isclose(m, m)", "only if they have one dimension"),
        ("round(u[0], half)", "integer as the number of digits"),
        ("np.round(u, 1, np.zeros(7))", "two arrays of one shape"),
        ("np.ptp(u > 0)", "does not take bools"),
        ("np.diff(w[::2])", "pass its .copy"),
        ("np.isclose(m.T, half)", "pass its .copy"),
        ("np.allclose(u, u, atol=0)", "only floats as rtol and atol"),
        ("np.hstack((u, half))", "stacks only arrays: for a number"),
        ("np.vstack((m, u[:3]))", "use np.atleast_2d"),
        ("np.atleast_1d(half)", "only arrays here"),
        ("np.nansum(m, axis=0)", "axis"),
        ("np.nansum(k.astype(np.uint8))", "use np.sum"),
        ("np.nanmax(u[:0])", "empty array has no max"),
        ("np.cumsum(m, 2)", "out of bounds"),
        ("np.trace(u)", "two dimensions"),
        ("math.isclose(u[0], u[1])", "not among the functions"),
    ],
)
def test_a_refusal_says_why(expression, reason):
    with pytest.raises(native.TraceError, match=reason):
        kernel_from(f"{NAMES}\n{expression}", f"{PARAMETERS}, out")(*arguments_for("float32"), np.zeros(ENVS))


if __name__ == "__main__":
    for dtype in sys.argv[1:] or ("float32", "float64", "int32"):
        for expression in REARRANGED + VIEWS + COMPUTED + REDUCED + SORTED + INTERPOLATED + RARE:
            try:
                (expected,) = numbas_results((expression,), dtype)
            except (numba.core.errors.NumbaError, ArithmeticError, NotImplementedError):
                print(f"Numba does not take {expression} for {dtype}", flush=True)
                continue
            try:
                assert_gives(expression, dtype, expected)
            except (AssertionError, native.TraceError) as error:
                print(f"DIFFERS: {expression} for {dtype}: {error}", flush=True)
