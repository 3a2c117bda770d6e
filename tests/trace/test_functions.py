"""Each function in the table gives what Python and NumPy give, on ordinary and on special numbers."""

import re

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._compiler.front import functions
from tests.process import ROOT

from .kernels import function_from, kernel_from, normal

ENVS = 70
ON_ARRAYS = [
    *[f"np.{name}(w)" for name in "exp expm1 sin cos tan sinh cosh tanh arctan arcsinh fabs abs sqrt log".split()],
    *[f"np.{name}(w)" for name in "degrees radians rad2deg deg2rad isnan isinf isfinite floor ceil trunc rint".split()],
    *[f"np.{name}(w)" for name in "negative positive sign square logical_not nan_to_num log2 log10 log1p".split()],
    *[f"np.{name}(w)" for name in "arcsin arccos arctanh arccosh copy cumsum ravel".split()],
    *[f"np.{name}(w, w[::-1])" for name in "add subtract multiply divide remainder power".split()],
    "w // w[::-1]",
    *[f"np.{name}(w, w[::-1])" for name in "less less_equal equal not_equal greater greater_equal hypot".split()],
    *[f"np.{name}(w, w[::-1])" for name in "minimum maximum fmin fmax arctan2 copysign".split()],
    *[f"np.logical_{name}(w, w[::-1])" for name in ("and", "or", "xor")],
    *[f"np.{name}(k, k[::-1])" for name in "bitwise_and bitwise_or bitwise_xor floor_divide remainder minimum".split()],
    *[
        f"np.{name}(w)"
        for name in "sum prod mean var std min max amin amax argmin argmax any all count_nonzero".split()
    ],
    *[
        f"w.{name}()"
        for name in "sum prod mean var std min max argmin argmax any all cumsum copy ravel flatten".split()
    ],
    *[f"m.{name}(axis={axis})" for name in ("sum", "argmax") for axis in (0, 1, -1)],
    *[
        f"np.{dtype}(k[0] * 100)"
        for dtype in "int8 int16 int32 int64 uint8 uint16 uint32 float32 float64 bool_".split()
    ],
    *("np.uint64(k[0]) >> np.uint64(60)", "np.invert(k)", "~(w > 0)", "np.left_shift(k, 3)", "np.right_shift(k, 1)"),
    *("np.clip(w, -0.5, 0.5)", "w.clip(None, v[0])", "np.where(w > 0, w, v)", "np.dot(v, v[::-1])", "v.dot(v)"),
    *(
        "m @ v[:3]",
        "np.dot(m, m.T)",
        "np.transpose(m)",
        "m.transpose()",
        "np.cross(v[:3], v[3:])",
        "np.cross(m, v[:3])",
    ),
    *("np.linalg.norm(v)", "np.linalg.norm(m)", "np.linalg.norm(v, 1)", "np.linalg.norm(v, np.inf)", "m - v[:3]"),
    *("np.searchsorted(EDGES, w)", "np.searchsorted(EDGES, w[0], side='right')", "EDGES.searchsorted(k[0])"),
    *("np.reshape(v, (3, -1))[1]", "v.reshape(3, 2)[:, 1]", "v.astype(np.int32)", "v[k % 6]", "m[:, k[:2] % 3]"),
    *(
        "np.zeros(3) + v[0]",
        "np.ones((2, 3), np.float32) * m",
        "np.full(2, v[0])",
        "np.zeros_like(m)",
        "np.ones_like(k)",
    ),
    *(
        "np.full_like(v, 2)",
        "np.empty(2).shape[0]",
        "np.empty_like(m).size",
        "np.array([v[0], 1, k[0]])",
        "v[:1].item()",
    ),
    *("np.asarray((v[1], v[0]))", "np.arange(1, 6, 2) * v[0]", "np.concatenate((v[:2], k[:2]))", "m[None, ..., 1]"),
    *("np.array([x * x for x in v])", "k.astype(np.int32) * k.astype(np.int32)", "(v > 0) * (v < 1)"),
    *(
        "np.round(w * 3)",
        "m[0] * np.finfo(np.float32).eps * 1e7",
        "np.iinfo(np.int8).max",
        "v[k[0] % 3 - 5 : k[0] % 3 - 3]",
    ),
    *[f"np.{name}(w)" for name in "sort flip diff ptp exp2 reciprocal atleast_1d atleast_2d".split()],
    *[f"np.{name}(w)" for name in "nansum nanmean nanmin nanmax".split()],
    *[f"np.{name}(w, w[::-1])" for name in "fmod isclose allclose array_equal".split()],
    *[f"np.{name}((v[:3], w[3:]))" for name in "stack hstack vstack column_stack".split()],
    *("np.roll(w, k[0])", "np.append(m[0], w[0])", "np.repeat(w[:2], 3)", "w[:3].repeat(2)", "np.take(w, k % 6)"),
    *("w.take(k[0] % 6)", "np.diag(m)", "np.trace(m)", "np.outer(v[:2], w[:3])", "np.expand_dims(m, 1)"),
    *("np.ascontiguousarray(m.T)", "np.argsort(v)", "v.argsort()", "np.median(v)", "np.around(v, 1)", "m.cumsum(0)"),
    *("np.interp(w, EDGES[2:5], v[:3])", "np.linspace(v[0], v[1], 5)", "np.eye(2, 3)", "np.identity(2)"),
]
ON_NUMBERS = [
    *[f"math.{name}(a)" for name in "exp expm1 sin cos tan sinh cosh tanh atan asinh erf erfc fabs".split()],
    *[f"math.{name}(float(a))" for name in "degrees radians floor ceil trunc".split()],
    *[f"math.{name}(abs(a) / 9 + 0.01)" for name in "sqrt log log2 log10 log1p asin acos atanh".split()],
    *[f"math.{name}(w[0])" for name in ("isnan", "isinf", "isfinite")],
    *[f"math.{name}(a, b)" for name in ("atan2", "hypot", "copysign", "fmod")],
    *(
        "math.acosh(abs(a) + 1)",
        "math.pow(abs(a), b)",
        "pow(a, 3)",
        "a ** -2",
        "abs(a) ** 0.5",
        "k[0] ** 2",
        "2 ** abs(k[0])",
    ),
    *(
        "min(w[0], w[1])",
        "max(w[0], w[1], 0.0)",
        "min(v)",
        "sum(v)",
        "round(a * 2)",
        "bool(w[0])",
        "int(a * 9)",
        "float(k[0])",
    ),
    *("10**-3 * a", "2**-1", "(2**64 - 1) / 2**62", "(1 << 63) > a", "min(float('inf'), a)"),
    *(
        "divmod(k[0], -4)",
        "a // b",
        "a % b",
        "k[0] / 4",
        "len(m)",
        "k[0] in (1, 3)",
        "(k[0], 1) == (2, 1)",
        "+a",
        "k[0] and a",
    ),
    *("sum([i * x for i, x in enumerate(v, 1)])", "sum([x * y for x, y in zip(v, k)])", "len(range(k[0], k[1], 2))"),
]


@pytest.mark.parametrize("expression", ON_ARRAYS + ON_NUMBERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_expression_gives_numpys_value(expression, dtype):
    random = np.random.default_rng(0)
    usual = normal(ENVS, 6, dtype=dtype)
    special = random.choice([0.0, -0.0, 1, -1, 0.5, 2, np.nan, np.inf, -np.inf], (ENVS, 6)).astype(dtype)
    special = np.where(random.random((ENVS, 6)) < 0.3, special, usual)
    body = f"""
        v, w, k, m, a, b = x[e], y[e], z[e], x[e].reshape(2, 3), x[e, 0], x[e, 1]
        result = np.asarray(({expression},)).ravel()
        out[e, : len(result)] = result
    """
    kernel = kernel_from(body, "x, y, z, out", EDGES=np.array([-1, 0, 0, 1, 2, np.nan]))
    inputs, outputs = (usual, special, random.integers(-9, 9, (ENVS, 6))), np.zeros((2, ENVS, 6))
    kernel(*inputs, outputs[0])
    with np.errstate(all="ignore"):
        kernel.py_func(*inputs, outputs[1])
    tolerance = 2e-6 if dtype is np.float32 else 1e-13
    np.testing.assert_allclose(*outputs, rtol=tolerance, atol=tolerance)


def test_those_expressions_call_every_function_of_the_table():
    text = " ".join(ON_ARRAYS + ON_NUMBERS) + " .fill("
    names = [
        *functions.BUILTINS,
        *[f"math.{name}" for name in functions.MATH],
        *[f"np.{name}" for name in functions.NUMPY],
    ]
    assert [
        name for name in [*names, *[f".{name}" for name in functions.ARRAY_METHODS]] if f"{name}(" not in text
    ] == []


def test_the_manual_lists_the_table():
    listed = re.search(r"<!-- functions -->\n(.*?)\n<!-- end -->", (ROOT / "wiki/tracing.md").read_text(), re.DOTALL)
    assert listed[1] == functions.as_markdown(), "paste in what _compiler.front.functions.as_markdown() gives"


LANE_CALLS = [
    "vector_reward(a[:, :3].copy(), b[:, :3].copy(), 2.0)",
    "orientation_reward(a, b, 2.0)",
    "subset_squared_distance(a[:, :3].copy(), b[:, :3].copy(), IDS)",
    "height_error(a[0, :3], b[0, :3])",
    "squared_distance(a.ravel(), b.ravel())",
    "weighted_squared_distance(a[0], b[0], a[1])",
    "soft_limit_penalty(a[0], LOWER, UPPER, 0.9, 1.5)",
    "largest_limit_excess(a[0], LOWER, UPPER)",
    "largest_magnitude(a)",
    "contact_count(a, 0.8)",
]


@pytest.mark.parametrize("call", LANE_CALLS)
def test_an_entry_point_is_traced_as_what_its_c_function_computes(call):
    pytest.importorskip("numba")
    lanes = native.hosts.lanes
    assert [each.partition("(")[0] for each in sorted(LANE_CALLS)] == lanes.__all__
    limits = {"LOWER": np.float32([-0.1, -np.inf, 0, -1]), "UPPER": np.float32([0.1, np.inf, 0.2, 0])}
    kernel = kernel_from(
        f"a, b = x[e], y[e]\nout[e] = lanes.{call}", "x, y, out", lanes=lanes, IDS=np.array([4, -1, 0]), **limits
    )
    x, y, outputs = 0.3 * normal(ENVS, 5, 4), 0.3 * normal(ENVS, 5, 4, seed=1), np.zeros((2, ENVS), np.float32)
    x[3, 0, 2], x[4, 0, 0] = np.nan, np.inf
    kernel(x, y, outputs[0])
    kernel.py_func(x, y, outputs[1])
    np.testing.assert_allclose(*outputs, rtol=2e-6, atol=2e-6)


TYPED = """
def kernel(steps, x, dt, out):
    for e in prange(len(out)):
        out[e, 0] = steps[e] * dt >= 0.3
        out[e, 1] = x[e] > 0.3
        out[e, 2] = int(min(max(x[e] * 1000, 0.0), 128 - 1.0 - 1e-6))
        grown = math.exp(200.0 * x[e])
        out[e, 3] = grown / (1.0 + grown)
        out[e, 4] = math.sin(2 * math.pi * 7.3 * (steps[e] + x[e] * 300))
        out[e, 5] = x[e] * 1e-60 * 1e60
        out[e, 6] = math.sqrt(x[e] * x[e] - x[e] * x[e])
        out[e, 7] = (x[e] / np.float32(steps[e])) * 0
        out[e, 8] = np.int32(steps[e]) * np.int32(2**30) // 2**30
        out[e, 9] = math.log(1.0 + grown)
"""


def test_where_a_last_bit_matters_we_keep_numbas_types():
    """With float32 for Python's floats, as in NumPy 2, each of these would be wrong somewhere."""
    numba = pytest.importorskip("numba")
    function = function_from(TYPED, prange=numba.prange)
    x = np.float32([0.3, 0.7, 0.1, *normal(27)])
    ours, theirs = np.zeros((2, 30, 10), np.float32)
    native.jit(function)(np.arange(30), x, np.float32(0.02), ours)
    numba.njit(error_model="numpy")(function)(np.arange(30), x, np.float32(0.02), theirs)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)
