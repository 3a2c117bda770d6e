"""Sums, extremes and flags over envs have the bits of a plain loop, whatever the threads."""

import math

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native import _core

from .kernels import function_from, normal
from .random_stages import in_python
from .stages import arguments, assert_like_python, assert_refused, jitted, outcome, source_of, steps_of


def loop(first, turn, header="range(n)"):
    lines = "".join(f"    {line}\n" for line in turn.splitlines())
    return f"t, at = {first}, -1\nfor i in {header}:\n{lines}return t, at"


@pytest.mark.parametrize(
    ("first", "turn"),
    [
        ("0.0", "t += v[i]\nt -= x[i, 0]"),
        ("0", "t = v[i] + t - x[i, 1]"),
        ("np.float32(0)", "t += np.float32(v[i])"),
        ("1.0", "t *= 1 + v[i] / 9"),
        ("-0.0", "if v[i] > 9:\n    t += 1"),
        ("0", "for j in range(k[i]):\n    t += j"),
        ("np.zeros(4)", "t += x[i]"),
        ("False", "t = t or v[i] > 2"),
        ("True", "if v[i] > 2:\n    t = False"),
        ("0", "sums[0] += v[i]\nsums[k[i]] += w[i]\nsums[0] += x[i, 0]"),
        ("0", "singles[k[i] - 5] += v[i]"),
        ("0", "if v[i] < sums[i % 5]:\n    sums[i % 5] = v[i]\nif w[i] < sums[k[i]]:\n    sums[k[i]] = w[i]"),
        ("np.zeros((5, 4))", "t[k[i]] -= x[i]"),
    ],
)
def test_a_total_has_the_bits_of_a_plain_loop(first, turn):
    assert steps_of(assert_like_python(loop(first, turn)))[1] == 1
    assert_like_python(loop(first, turn), [1])


EXTREMES = [
    *[f"t = {name}({pair})" for name in ("min", "max", "np.minimum", "np.maximum") for pair in ("t, e", "e, t")],
    *[f"if {test}: t, at = e, 4 * i + j" for test in ("e < t", "e <= t", "t < e", "t <= e")],
]


@pytest.mark.parametrize("turns", ["4", "k[i]"])
@pytest.mark.parametrize("update", EXTREMES)
def test_an_extreme_treats_nan_and_ties_as_a_plain_loop_does(update, turns):
    body = loop("sums[0]", f"for j in range({turns}):\n    e = x[i, j]\n    {update}")
    kernel, python = jitted(body), in_python(source_of(body), 0)
    for seed in range(40):
        random, envs = np.random.default_rng(seed), seed % 8
        x = random.choice([np.nan, -np.inf, -1, -0.0, 0, 1, np.inf][seed % 2 : 7 - seed % 3], (envs, 4))
        changed = {"x": x, "sums": np.full(5, [0.0, np.inf, -np.inf, np.nan, -0.0][seed % 5])}
        got, expected = (outcome(function, arguments(envs, **changed)) for function in (kernel, python))
        assert (repr(float(got[0])), got[1]) == (repr(float(expected[0])), expected[1]), seed


def test_a_total_that_rounds_is_compared_as_it_is_stored():
    turn = "for j in range(4):\n    e = 1 + abs(x[i, j]) * 1e-9\n    if e > singles[0]:\n        singles[0], at = e, j"
    assert_like_python(loop("0", turn), singles=np.zeros(5, np.float32))


@pytest.mark.parametrize(("header", "fastmath"), [("range(n)", False), ("prange(n)", False), ("range(n)", True)])
def test_no_total_depends_on_the_threads(header, fastmath):
    turn = "t += v[i]\nsums[k[i]] += x[i, 0]\nfor j in range(k[i]):\n    singles[1] += x[i, j]"
    kernel, found = jitted(loop("0.0", turn, header), fastmath=fastmath), set()
    for threads in (1, 2, 3, 7):
        native.set_num_threads(threads)
        got = outcome(kernel, arguments(20000))
        found.add((got[0], got["sums"].tobytes(), got["singles"].tobytes()))
    assert len(found) == 1
    # the bound for a sum in any order
    assert abs(got[0] - math.fsum(got["v"])) <= 20000 * 2.0**-53 * np.abs(got["v"]).sum()


def test_there_is_one_row_for_the_threads():
    numba = pytest.importorskip("numba")
    source = """
        def kernel(k):
            rows = np.zeros((numba.get_num_threads(), 5), np.int64)
            for i in prange(len(k)):
                rows[numba.get_thread_id(), k[i]] += 1
            return rows
    """
    native.set_num_threads(3)
    k = arguments(20000)["k"]
    assert native.jit(function_from(source, numba=numba))(k).tolist() == [np.bincount(k).tolist()]


@pytest.mark.parametrize(
    ("turn", "reason"),
    [
        ("t += v[i]\nw[i] = t", "from one env to another"),
        ("t = v[i] - t", "from one env to another"),
        ("t += v[i]\nt = max(t, 0)", "from one env to another"),
        ("if v[i] > t:\n    t = w[i]", "the very number"),
        ("sums[0] += v[i]\nw[i] = sums[1]", "sums"),
        ("sums[0] += v[i]\nsums[k[i]] *= 2", "in two ways"),
        ("singles[0] = singles[0] + v[i] + w[i]", "in brackets"),
        ("k[0] += v[i]", "holds integers"),
        ("if v[i] > sums[k[i]]:\n    sums[k[i]], at = v[i], i", "only one minimum or maximum"),
    ],
)
def test_what_depends_on_the_order_of_envs_is_refused(turn, reason):
    assert_refused(loop("0.0", turn), reason)


def valid_fold():
    return {"how": "add", "totals": np.zeros(3), "values": np.ones((4, 2)), "places": np.array([0, 2]), "free": False}


@pytest.mark.parametrize(
    "changed",
    [
        {"how": "divide"},
        {"totals": np.zeros((3, 1))},
        {"totals": np.zeros(3, np.int64)},
        {"totals": np.zeros(3, ">f8")},
        {"totals": np.broadcast_to(0.0, 3)},
        {"totals": np.zeros(25, np.uint8)[1:].view(float)},
        {"totals": [0.0]},
        {"values": np.ones(2)},
        {"values": np.ones((4, 4))[:, ::2]},
        {"values": np.ones((4, 2), np.float16)},
        {"values": np.ones((4, 2), np.int32), "totals": np.zeros(3, np.int32)},
        {"places": np.array([0, 2], np.int32)},
        {"places": np.array([0])},
        {"places": np.zeros((3, 2), np.int64)},
        {"places": np.arange(4)[::2]},
    ],
)
def test_fold_refuses_bad_arguments(changed):
    given = valid_fold() | changed
    with pytest.raises((ValueError, TypeError)):
        _core.fold(*given.values())
    assert not np.any(given["totals"])


def test_fold_skips_places_out_of_range_and_names_the_last_winner():
    memory = np.zeros(7)
    _core.fold("add", memory[1:-1:2], np.ones((1, 6)), np.array([[-1, 3, 2**63 - 1, -(2**63), 2, 2]]), False)
    assert memory.tolist() == [0, 0, 0, 0, 0, 2, 0]
    values = np.array([[1.0], [-2], [-2], [np.nan]])
    winners = [_core.fold(how, np.zeros(1), values, np.array([0]), False) for how in ("less", "less_equal", "greater")]
    assert winners == [1, 2, 0] and _core.fold("less", np.zeros(0), values, np.array([0]), False) == -1


def test_near_pairs_finds_what_may_overlap_with_the_first_arrays():
    a, b = normal(9), normal(9)
    assert _core.near_pairs([a[:4], b, a[4:], a[::-1], b, a[:0]], 1) == [(0, 3)]
    assert _core.near_pairs([a, a], -1) == _core.near_pairs([], 5) == []
    for bad in ((a, b), [a, None]):
        with pytest.raises(TypeError):
            _core.near_pairs(bad, 1)


@pytest.mark.parametrize(
    "result",
    [
        "sum(v), sum(k)",
        "total(v), total(k)",
        "total(v), total(k, np.int64)",
        "total(k, lambda z: z * 1.0) * 0 + 70, total(k, lambda z: z)",
    ],
)
def test_each_call_of_a_helper_on_one_line_has_totals_of_its_own_type(result):
    source = f"""
    def total(values, change=abs):
        t = 0
        for item in values:
            t += change(item)
        return t

    def kernel(v, k):
        return {result}
    """
    floats, integers = native.jit(function_from(source))(np.ones(70), np.full(70, 2**53 + 1))
    assert (repr(floats), repr(integers)) == ("70.0", repr(70 * (2**53 + 1)))
