"""An env that has diverged, and lists of env ids that are not all valid."""

import numpy as np
import pytest

import motrix_env_core.native as native

from .kernels import function_from, kernel_from

GROUND = np.arange(20, dtype=np.float32).reshape(4, 5)
READS = [
    "out[e] = ground[np.int32(x[e]) // 4, 0]",
    "cells = np.zeros(1, np.int64)\nfor _ in range(e % 2 + 2):\n    out[e] = ground[cells[0], 0]\n    cells[0] = x[e]",
    "out[e] = ground[int(x[e]), 1]",
    "out[e] = ground[1, int(x[e]) + 1]",
    "out[e] = ground[np.int32(x[e]) - 1, 0]",
    "out[e] = ground[math.floor(x[e])].sum()",
    "out[e] = ground.ravel()[round(x[e]) * 5 + 1]",
    "out[e] = ground[0, int(x[e]) : int(x[e]) + 2].sum()",
    "out[e] = ground[0][np.full(1, x[e]).astype(np.int64)][0]",
    "out[e] = (0.5, 1.5, 2.5)[int(x[e])]",
    "i = int(x[e])\nfor _ in range(e % 2 + 1):\n    out[e] = ground[i, 0]\n    i += 1",
    "i = 0\nfor _ in range(e % 2 + 2):\n    out[e] = ground[i, 0]\n    i = int(x[e])",
    "cells = np.zeros(2, np.int64)\ncells[e % 2] = x[e]\nout[e] = ground[cells[e % 2], 0]",
]


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf, 1e12])
@pytest.mark.parametrize("body", READS)
def test_a_read_at_a_diverged_index_gives_nan_and_spares_the_other_envs(body, wild):
    kernel, x = kernel_from(body, "ground, x, out"), np.linspace(0, 1.4, 70)
    expected, out = np.zeros((2, 70))
    kernel.py_func(GROUND, x, expected)
    x[5], expected[5] = wild, np.nan
    kernel(GROUND, x, out)
    np.testing.assert_array_equal(out, expected)


def test_a_write_at_a_diverged_index_is_dropped():
    kernel, out = kernel_from("out[e, int(x[e])] += 1\nout[e, 3] = out[e, 0]"), np.zeros((3, 4))
    kernel(np.array([0, np.nan, 2]), out)
    assert out.tolist() == [[1, 0, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]]


@pytest.mark.parametrize("body", READS)
def test_an_index_from_an_ordinary_float_is_still_checked(body):
    with pytest.raises(IndexError, match="iteration 1"):
        kernel_from(body, "ground, x, out")(GROUND, np.array([0, 50.0]), np.zeros(2))


def test_an_index_that_a_clamp_has_saved_is_read_as_in_numba():
    kernel_from("out[e] = ground[min(max(int(x[e]), 0), 3), 2]", "ground, x, out")(
        GROUND, np.array([np.nan]), out := np.zeros(1)
    )
    assert out == 2


def listed(*lines):
    return native.jit(
        function_from("\n        ".join(["def kernel(ids, a, b):\n    for row in prange(len(ids)):", *lines]))
    )


PADDED = [
    (["if ids[row] < len(a):", "    a[ids[row]] += row + 1"], [4, 99, 0, 4, 2**40, -1], 5, 5),
    (["if ids[row] < 0:", "    continue", "a[ids[row]] += 1", "b[ids[row]] = row"], [-1, 3, -99, 4, -1], 9, 5),
    (["a[ids[row]] = 1", "b[ids[row]] = 2"], [3, 1], 9, 5),
    (["a[ids[row]] += 1", "if ids[row] < len(b):", "    b[ids[row]] += a[ids[row]]"], [8, 1, 1, 5], 9, 5),
    (["if ids[row] < len(a):", "    a[ids[row]] = 1"], [0, 1], 0, 0),
]


@pytest.mark.parametrize(("lines", "ids", "first", "second"), PADDED)
def test_ids_need_only_be_valid_where_they_are_used(lines, ids, first, second):
    kernel = listed(*lines)
    ours, expected = ([np.array(ids), np.zeros(first), np.zeros(second, np.int32)] for _ in range(2))
    kernel(*ours)
    kernel.py_func(*expected)
    assert [each.tolist() for each in ours] == [each.tolist() for each in expected]


@pytest.mark.parametrize(
    ("lines", "ids", "message"),
    [
        (["if row:", "    a[ids[row]] = 1"], [0, 9], "index 9 is out of range"),
        (["a[ids[row]] = 1", "b[ids[row]] = 2"], [7], "index 7 is out of range"),
        (["a[ids[row]] = 1", "b[ids[row]] = 2"], [-1], "is negative while the arrays differ in length"),
    ],
)
def test_an_id_that_is_used_must_be_valid(lines, ids, message):
    with pytest.raises(IndexError, match=message):
        listed(*lines)(np.array(ids), np.zeros(9), np.zeros(5))
