"""Plain loops go over envs if their turns are independent, and are refused if they are not."""

import numpy as np
import pytest

import motrix_env_core.native as native

from .kernels import function_from
from .random_stages import assert_same
from .stages import arguments, assert_like_python, assert_refused, jitted, steps_of


@pytest.mark.parametrize(
    "body",
    [
        "for i in range(n):\n    w[i] = v[i] * 2",
        "for i in range(2, n - 1, 3):\n    w[i] += v[i + 1]",
        "for i in range(n - 1, -1, -2):\n    w[i] = i",
        "for i, item in enumerate(v[1:], 1):\n    w[i] = item",
        "for row, item in zip(y, v):\n    row *= item",
        "for i in range(n):\n    y.T[1, i] = x[:, 2][i]",
        "for i in range(n // 2):\n    w[2 * i + 1] = w[2 * i]",
        "s = np.zeros(3)\nfor i in range(n):\n    s[:] = 0\n    s[k[i] % 3] += v[i]\n    w[i] = s[1]",
        "for i in range(n):\n    try:\n        w[i] = v[i] / 2\n    except Exception:\n        w[i] = 0",
    ],
)
def test_independent_turns_are_one_program_for_every_batch_size(traces, body):
    kernel = assert_like_python(body)
    assert steps_of(kernel) == (1, 0)
    before = len(traces)
    kernel(*arguments(333).values())
    assert len(traces) == before


@pytest.mark.parametrize(
    "body",
    [
        "for _ in range(3):\n    for i in range(n):\n        w[i] += v[i]\n    w[:] = w[::-1]",
        "for i in range(n):\n    w[i] = v[i]\nfor i in range(n):\n    y[i, 0] = w[n - 1 - i]",
        "if sums[0] > 0:\n    for i in range(n):\n        w[i] = 1\nelse:\n    for i in range(n):\n        w[i] = 2",
        "for i in range(n):\n    if v[i] > 1:\n        return i, v[i]\nw[:] = 0\nreturn -1, 0.0",
        "for i in range(n):\n    for j in range(4):\n        if x[i, j] > 2:\n            return 4 * i + j\nreturn -1",
        "a = -1\nfor i in range(n):\n    if v[i] > 1:\n        a = i\n        break\nreturn a",
        "a = -1\nfor i in range(n):\n    if len(sums) > 9 and v[i] > 1:\n        a = i\n        break\nreturn a",
        "return np.array([v[i] * k[i] for i in range(n)])",
        "a = []\nfor i in range(n):\n    a.append(k[i])\nreturn len(a), sum(a), np.array(a)",
        "a = []\nfor item in sums:\n    a.append(item * 2)\nreturn np.array(a)",
    ],
)
def test_several_loops_searches_and_lists(body):
    assert_like_python(body)


SCRATCH_LOOP = "for i in range(n):\n    s[:] = y[i] * 2\n    y[i] = s[::-1]"


@pytest.mark.parametrize(
    "body",
    [
        f"s = np.zeros(4)\n{SCRATCH_LOOP}\ny[:] = y[::-1]\n{SCRATCH_LOOP}",
        "s = np.zeros(4)\nfor _ in range(3):\n    " + SCRATCH_LOOP.replace("\n", "\n    "),
        "s, out = np.zeros(4), np.zeros(n)\nfor i in range(n):\n    s[:] = x[i]\n    out[i] = s[1]\nreturn out",
        "s, total = np.zeros(4), np.zeros(4)\nfor i in range(n):\n    s[:] = x[i]\n    total += s\nreturn total",
    ],
)
def test_scratch_serves_several_loops_and_may_share_its_line(body):
    assert_like_python(body)


@pytest.mark.parametrize("later", ["w[i] = s[0]", "s[0] += v[i]", "s[0] = 1\n    w[i] = s[k[i] % 4]"])
def test_a_later_loop_cannot_read_what_an_earlier_one_left_in_scratch(later):
    assert_refused(f"s = np.zeros(4)\n{SCRATCH_LOOP}\nfor i in range(n):\n    {later}", "index it by the env")


def test_a_variable_has_the_type_that_an_untaken_break_gives_it():
    body = "a = -1\nfor i in range(n):\n    if len(sums) > 9 and v[i] > 1:\n        a = v[i]\n        break\nreturn a"
    assert repr(jitted(body)(*arguments(70).values())) == "-1.0"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("for i in range(1, n):\n    w[i] = w[i - 1] + 1", "another may read or write"),
        ("for i, item in enumerate(w[:-1]):\n    w[i + 1] = item", "another may read or write"),
        ("for i in range(n // 2 - 1):\n    w[2 * i + 2] = w[2 * i]", "another may read or write"),
        ("for i in range(-n, n):\n    w[i] = w[i] * 2 + 1", "index it by the env"),
        ("a = 0.0\nfor i in range(n):\n    w[i] = a\n    a = v[i]", "from one env to another"),
        ("i = -1\nfor i in range(n):\n    w[i] = 1\nreturn i", "out of the loop over envs"),
        ("s = np.zeros(2)\nfor i in range(n):\n    w[i] = s[0]\n    s[0] = v[i]", "set it in each turn|another may"),
        ("s = np.zeros(2)\nfor i in range(n):\n    s[0] = v[i]\n    w[i] = s[0]\nreturn s", "index it by the env"),
        ("for i in range(n):\n    w[i] = 1\n    if v[i] > 1:\n        break", "writes nothing"),
        ("a = 0\nfor i in range(n):\n    if v[i] > 1:\n        break\n    a += 1\nreturn a", "from one env to another"),
        (
            "a = 0\nfor i in range(n):\n    if v[i] > 9:\n        a = i\n        break\n"
            "    for j in range(k[i]):\n        a = j\nreturn a",
            "from one env to another",
        ),
        (
            "for i in range(n):\n    try:\n        w[i] = 1 / v[i]\n    except Exception:\n        pass",
            "inside a `try`",
        ),
    ],
)
def test_dependent_turns_are_refused(body, reason):
    assert_refused(f"y[:] = 0\n{body}", reason)


def test_a_short_dependent_loop_runs_one_turn_at_a_time_beside_a_loop_over_envs():
    body = "for i in range(1, n):\n    w[i] += w[i - 1] * k[i]\nfor i in prange(n):\n    y[i, 0] = w[i] + k[i]"
    assert_like_python(body, (64, 5, 1, 0))


@pytest.mark.parametrize(
    ("envs", "substeps"), [(1, 3), (5, 3), (31, 20), (8, 100), (200, 0), (200, -1), (0, 3), (200, 100)]
)
@pytest.mark.parametrize(
    "turn",
    [
        "for i in range(n):\n        w[i] = w[i] * 0.5 + v[i]",
        "for i in range(n):\n        for j in range(k[i]):\n            w[i] = w[i] * 0.5 + x[i, j]",
        "w[:] = w * 0.5 + v",
    ],
)
def test_substeps_are_taken_whatever_their_count_and_the_first_batch(turn, envs, substeps):
    assert_like_python(f"for _ in range(sums):\n    {turn}", (envs, 70), sums=substeps)


def test_each_env_reads_its_own_item_of_a_list_whose_contents_the_trace_has_fixed():
    assert_like_python("sums[0] = k[1] + k[2]\nfor i in prange(n):\n    w[i] = k[i]", (70, 5))


STAGES = "w[:] = 1\nsums[0] = np.sum(w)\nfor i in range(n):\n    y[i, 0] = x[i, 0] + v[n - 1 - i]"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda given: given["y"].setflags(write=False),
        lambda given: given.update(y=given["y"][:50]),
        lambda given: given.update(x=given["x"][:50]),
        lambda given: given.update(v=given["w"][::-1]),
        lambda given: given.update(sums=given["y"].reshape(-1)[:5]),
    ],
)
def test_a_call_that_a_later_stage_refuses_changes_nothing(spoil):
    kernel, given, before = jitted(STAGES), arguments(70), arguments(70)
    kernel(*arguments(70).values())
    assert steps_of(kernel)[0] > 1
    spoil(given), spoil(before)
    with pytest.raises((ValueError, IndexError, native.TraceError)):
        kernel(*given.values())
    assert_same(given, before, "after a refusal")


@pytest.mark.parametrize("name", ["vectorize", "guvectorize"])
def test_numbas_ufuncs_are_refused_by_name(name):
    numba = pytest.importorskip("numba")
    function = function_from("def kernel(a, b):\n    b[0] = a[0]")
    ufunc = numba.vectorize(function) if name == "vectorize" else numba.guvectorize("(n)->(n)")(function)
    with pytest.raises((native.TraceError, TypeError), match=name):
        native.jit(ufunc)
    with pytest.raises(native.TraceError, match=name):
        native.jit(function_from("def kernel(a):\n    ufunc(a, a)", ufunc=ufunc))(np.zeros(70))


@pytest.mark.parametrize(
    ("turn", "swaps"),
    [
        ("y[i, j] = x[i, j] * w[j]", True),
        ("sums[j] += x[i, j]", True),
        ("y[i, j] = y[i - 1, j] + x[i, j]", False),
    ],
)
def test_a_short_plain_loop_leaves_the_envs_to_a_long_one_inside(turn, swaps):
    kernel = assert_like_python(f"for j in range(len(w)):\n    for i in range(n):\n        {turn}", [600], w=np.ones(4))
    assert ("begin_loop" not in kernel.program(*arguments(600, w=np.ones(4)).values())) == swaps
