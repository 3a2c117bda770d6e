"""An array variable that a loop on data replaces in each turn."""

import pytest

from .stages import assert_like_python, assert_refused

LOOP = "for j in range(k[i]):"


def for_each_env(*lines):
    return "\n    ".join(["for i in prange(n):", *lines])


@pytest.mark.parametrize(
    "lines",
    [
        ("a = x[i]", LOOP, "    a = a * 0.5 + v[i]", "y[i] = a"),
        ("a = y[i]", LOOP, "    a = a[::-1] + x[i]", "y[i] = a"),
        ("a, b = x[i], y[i].copy()", LOOP, "    a, b = b, a + b", "y[i] = a - b"),
        ("a = x[i]", LOOP, "    if v[j] > 0:", "        a = x[j]", "w[i] = a[k[i] % 4]"),
        ("a = x[i]", LOOP, "    a = a + 1", "    if a[0] > 1:", "        break", "    a[1] = j", "y[i] = a"),
        ("a = x[i]", "while True:", "    a = a + 1", "    if a[0] > 3:", "        break", "y[i] = a"),
        ("a = x[i]", LOOP, "    for _ in range(j):", "        a = a * 1.5", "    a = a - 1", "y[i] = a"),
        ("a = np.eye(2)", LOOP, "    a = a + a.T * x[i, :2]", "y[i] = a.ravel()"),
        ("a = x[i]", "for _ in range(3000):", "    a = a * 0.999 + 0.01", "y[i] = a"),
        ("a = y[i]", "for _ in range(300):", "    y[i, 0] += a[1]", "    a = a * 0.5"),
    ],
)
def test_the_loop_carries_its_numbers(lines):
    assert_like_python(for_each_env(*lines), (70, 1) if "v[j]" not in "".join(lines) else (70,))


@pytest.mark.parametrize(
    "lines",
    [
        ("a = y[i]", LOOP, "    a[0] = 1", "    a = a + 1"),
        ("a = y[i]", LOOP, "    y[i, 0] += 1", "    w[i] += a[0]", "    a = a + 1"),
        ("a = x[i]", LOOP, "    y[i, 0] += 1", "    w[i] += a[0]", "    a = y[i]"),
        ("a = y[i]", LOOP, "    a = a + 1", "y[i, 0] = 7", "w[i] = a[0]"),
        ("a = y[i]", LOOP, "    a = a + 1", "a[0] = 7"),
        ("a = y[i]", LOOP, "    a = a + 1", LOOP, "    w[i] += a[0]", "    y[i, 0] = j"),
        ("a = x[i]", LOOP, "    y[i, 0] += 1", "    w[i] += a[0]", "    for _ in range(j):", "        a = y[i]"),
    ],
)
def test_it_is_refused_where_a_write_could_tell_it_from_a_copy(lines):
    assert_refused(for_each_env(*lines), "from turn to turn")
