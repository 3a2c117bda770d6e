"""Statements on whole arrays outside the loops, and selections by a mask."""

import numpy as np
import pytest

import motrix_env_core.native as native

from .kernels import function_from, normal, operations_in
from .stages import arguments, assert_like_python, assert_refused, jitted, steps_of


@pytest.mark.parametrize(
    "body",
    [
        "w[:] = w[::-1] + w",
        "w[1:] = w[:-1]",
        "y -= sums[:4]\ny *= v.reshape(n, 1)",
        "a = w * 2\nw[:] = 2\nreturn a",
        "a = np.sum(w)\nw[:] = a\nreturn a, w",
        "a = np.zeros(n)\nb = a\na += v\nb *= 2\nreturn a",
        "a = np.zeros(40)\na[0] = 1\na[::2] = 3\nb = a[0]\na[0] = 5\nreturn b, np.sum(a)",
        "return np.sum(x, axis=0), np.sum(x, axis=1), np.sum(k), np.any(v > 2), np.count_nonzero(k)",
        "return np.concatenate((v, sums, w)), np.stack((v, w)), np.hstack((x, y)), np.vstack((x, y))",
        "return x.reshape(-1), x.reshape(2 * n, 2), x.T.flatten(), sums[k], np.roll(v, 3), np.cumsum(v), np.diff(v)",
        "return x.T, x[1:, ::2], v[::-1], np.sort(v), np.arange(n)",
    ],
)
def test_one_function_is_right_for_every_batch_size(body):
    assert_like_python(body)
    assert_like_python(body, (0, 1, 70))


@pytest.mark.parametrize(
    "results",
    [
        "np.ptp(v), np.ptp(x), np.ptp(k)",
        "np.allclose(v, w), np.allclose(x, x + 1e-9), np.allclose(x, sums[:4], atol=9.0), np.allclose(0.0, v)",
        "np.array_equal(k, k * 1.0), np.array_equal(v, w), np.array_equal(v, v[1:]), np.array_equal(v, x)",
        "np.outer(v, sums), np.outer(sums, k), np.outer(x, sums)",
        "np.repeat(v, 2), x.repeat(3), np.repeat(x.T, 1), np.repeat(k, 0)",
    ],
)
def test_more_functions_take_a_large_batch(results):
    assert_like_python(f"return {results}", (20000, 70, 1))
    assert_like_python(f"return {results}", (1, 5, 70))


def test_a_returned_view_shares_its_memory_and_a_new_array_is_new_in_each_call():
    kernel, given = jitted("return w[::2], v * 2, len(v), v.sum() > 0"), arguments(70)
    first, second = kernel(*given.values()), kernel(*given.values())
    assert np.shares_memory(first[0], given["w"]) and not np.shares_memory(first[1], second[1])
    assert [type(each) for each in first[2:]] == [int, bool]


def test_a_length_of_one_broadcasts_whatever_was_traced_before():
    kernel = native.jit(function_from("def kernel(a, b):\n    return a - b"))
    for first, second in ((70, 70), (70, 1), (1, 70), (1, 1), (0, 1), (1, 0), (0, 0), (5, 5)):
        a, b = normal(first, 3), normal(second, 3, seed=1)
        assert np.array_equal(kernel(a, b), a - b)
    with pytest.raises(native.TraceError, match="do not fit"):
        kernel(normal(70, 3), normal(69, 3))


@pytest.mark.parametrize("result", ["v.max()", "np.argmin(v)", "v[v > 9].min()"])
def test_nothing_has_no_extreme(result):
    kernel = jitted(f"return {result}")
    kernel(*arguments(70, v=np.full(70, 10.0)).values())
    with pytest.raises(ValueError, match="empty"):
        kernel(*arguments(0).values())


@pytest.mark.parametrize(
    "body",
    [
        "w[w > 0] = 0\ny[v > 0] += 1\ny[x < 0] *= 2\ny[v < 0, 1] = 7",
        "m = v > 0\nw[m] = w[::-1][m] * v[m]",
        "m = w > 0\na = w[m]\nw[:] = 1\nm[:] = True\nreturn np.sum(a), len(a)",
        "a = w[w > 0]\nb = a\na += 1\nreturn np.sum(b)",
        "return np.sum(x[x > 0]), np.sum(x[v > 0] * sums[:4]), np.all(v[v > 0] > 0), np.any(v[v > 9])",
        "for i in range(n):\n    m = x[i] > 0\n    y[i][m] = x[i][m] * 2\n    w[i] = np.sum(x[i][m]) + len(x[i][m])",
        "for i in range(n):\n    if np.any(x[i] > 0):\n        w[i] = np.min(x[i][x[i] > 0])",
    ],
)
def test_a_mask_whose_size_does_not_escape(body):
    assert_like_python(body)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return v[v > 0]", "size of a selection"),
        ("return np.argmax(v[v > 0])", "size of a selection"),
        ("w[v > 0] = sums", "size of a selection"),
        ("for item in v[v > 0]:\n    sums[0] += item", "size of a selection"),
        ("for i in range(n):\n    w[i] = x[i][x[i] > 0][0]", "size of a selection"),
        ("return np.where(v > 0)", "index by the mask itself"),
        ("w[sums > 0] = 1", "shape of the axes"),
        ("w += w[::-1]", "another may read or write"),
        ("y += y[0]", "may overlap"),
    ],
)
def test_what_is_refused(body, reason):
    assert_refused(body, reason)


def test_two_masks_that_turn_out_to_differ_raise():
    with pytest.raises(native.TraceError, match="size of a selection"):
        jitted("w[v > 0] = v[w > 0]")(*arguments(70).values())


@pytest.mark.parametrize(
    ("body", "programs"),
    [
        ("a = v * 2\nw += a\nfor i in range(n):\n    y[i, 0] = w[i] + a[i]", 1),
        ("y[:, 0] = 1\nfor i in range(n):\n    y[i, k[i] % 4] = 2\nw[:] = y[:, 0]", 1),
        ("w[:] = 1\nfor i in range(n):\n    if v[i] > 0:\n        w[i] = 2\ny[:, 0] = w", 1),
        ("w[:] = 1\nfor i in range(n):\n    for _ in range(k[i]):\n        y[i, 0] += w[i]\n        w[i] += 1", 1),
        ("w[:] = v\nsums[0] = 1\ny[:, 0] = w", 2),
        ("w[:] = sums[0]\nsums[0] = 5\nw += sums[0]", 2),
        ("w[:] = v\ny[:, 0] = w[::-1]", 2),
        ("y[:, 0] = w[::-1]\nw[:] = v", 2),
        ("w[:] = v\ny[1:, 0] = 1", 2),
    ],
)
def test_neighbouring_loops_merge_where_each_env_sees_only_its_own_writes(body, programs):
    merged, apart = (assert_like_python(body, (70, 1), {"without": without}) for without in ((), ["merge"]))
    assert steps_of(merged) == (programs, 0) and steps_of(apart)[0] >= max(programs, 2)


def test_an_array_between_merged_loops_never_reaches_memory():
    names = operations_in(jitted("a = v * 2\nb = a + 1\nw[:] = a * b"), *arguments(70).values())
    moves = [name for name in names[names.index("end_setup") :] if name.startswith(("load", "store"))]
    assert moves == ["load_float64", "store_float64"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("product", ["v @ v", "v @ x", "x.T @ v", "x.T @ x[:, 1:]"])
def test_a_product_may_sum_over_the_envs(product, dtype):
    kernel = native.jit(function_from(f"def kernel(x, v):\n    return {product}"))
    for envs in (4096, 3, 0):
        # small integers add up exactly in any order
        x, v = (np.random.default_rng(0).integers(-9, 9, shape).astype(dtype) for shape in ((envs, 4), envs))
        np.testing.assert_array_equal(kernel(x, v), kernel.py_func(x, v), strict=product != "v @ v")
