"""An index that cannot be out of range is not checked, and any other still is."""

import numpy as np
import pytest

from .kernels import kernel_from, normal, operations_in

PARAMETERS = "x, k, table, n, out"


def arguments(rows=9, n=9):
    k = np.resize([0, 1, 5, 8, -1, -9, 9, 10, 300, 2**63 - 1, -(2**63)], 200)
    return normal(200, 40), k, normal(rows, 40), n, np.zeros(200, np.float32)


@pytest.mark.parametrize(
    "body",
    [
        "out[e] = table[min(max(k[e], 0), len(table) - 1), 0]",
        "out[e] = table[max(0, min(k[e], n - 2)) + 1, 0]",
        "i = k[e]\nif i < 0:\n    i = 0\nelif i >= n:\n    i = n - 1\nout[e] = table[i, 0]",
        "out[e] = table[k[e] % n, k[e] & 31]",
        "out[e] = x[e, k[e] % 8 * 5 + 4]",
        "out[e] = x[e, 39 - k[e] % 40]",
        "if 0 <= (i := k[e] // 2) < n:\n    out[e] = table[i, 0]",
        "i = k[e] // 2\nif i < 0 or i > len(table) - 1:\n    continue\nout[e] = table[i, 0]",
        "out[e] = table[e % 3 + (k[e] > 0), 0]",
        "for j in range(3000):\n    out[e] += x[e, j % 40]",
    ],
)
def test_clamps_remainders_and_tests_need_no_check(body):
    kernel, got, expected = kernel_from(body, PARAMETERS), arguments(), arguments()
    assert not any(name.startswith(("bad_index", "wrap_index")) for name in operations_in(kernel, *got))
    kernel(*got)
    kernel.py_func(*expected)
    np.testing.assert_array_equal(got[-1], expected[-1])


@pytest.mark.parametrize(
    "body",
    [
        "out[e] = table[min(max(k[e], 0), len(table)), 0]",
        "out[e] = table[max(k[e], 0), 0]",
        "out[e] = table[min(max(k[e], 0) + 1, 8), 0]",
        "out[e] = table[max(min(k[e], 8) - 1, 0), 0]",
        "out[e] = x[e, k[e] % 9 * 5]",
        "out[e] = x[e, k[e] % 9 * 2**61 * 2]",
        "out[e] = table[k[e] % -n - 2, 0]",
        "if 0 <= k[e] <= n:\n    out[e] = x[e, k[e] + 31]",
        "if k[e] >= 0 or k[e] < n:\n    out[e] = table[0, k[e]]",
        "if 0 <= k[e] < n:\n    out[e] = table[0, k[e]]\nout[e] += table[0, k[e]]",
        "if not 0 <= k[e] < n:\n    out[e] = table[0, k[e]]",
        "for j in range(3000):\n    out[e] += x[e, j // 74]",
    ],
)
def test_an_index_that_can_be_out_of_range_still_raises(body):
    with pytest.raises(IndexError):
        kernel_from(body, PARAMETERS)(*arguments())


def test_a_negative_index_still_counts_from_the_end():
    kernel, given = kernel_from("out[e] = table[min(max(k[e], -1), 3), 0]", PARAMETERS), arguments()
    kernel(*given)
    np.testing.assert_array_equal(given[-1], given[2][np.clip(given[1], -1, 3), 0])


@pytest.mark.parametrize("changed", [{"n": 10}, {"rows": 8}, {"n": 2**62}, {"n": -20}])
def test_a_call_for_which_the_proof_fails_is_checked(changed):
    kernel = kernel_from("out[e] = table[min(max(k[e], 0), n - 1), 0]", PARAMETERS)
    first = kernel.variant_for(*arguments())
    assert kernel.variant_for(*arguments(rows=30, n=20)) is first
    with pytest.raises(IndexError):
        kernel(*arguments(**changed))
