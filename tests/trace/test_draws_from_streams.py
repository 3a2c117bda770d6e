"""The draws of `np.random` and `random`: their distributions, their independence and their seeds."""

import os
import random

import numpy as np
import pytest
from scipy import stats

import motrix_env_core.native as native

from .kernels import function_from, kernel_from
from .stages import arguments, assert_refused, jitted

COUNT = 40000
UNLIKELY = 1e-4


def drawn(expression, dtype=float):
    native.seed(1)
    kernel_from(f"out[e] = {expression}", "out", random=random)(out := np.zeros(COUNT, dtype))
    return out


@pytest.mark.parametrize(
    ("expression", "distribution"),
    [
        ("np.random.random()", stats.uniform()),
        ("np.random.rand(3)[2]", stats.uniform()),
        ("np.random.uniform(-2, 3)", stats.uniform(-2, 5)),
        ("np.random.randn()", stats.norm()),
        ("np.random.normal(1, 3, 2)[1]", stats.norm(1, 3)),
        ("np.random.lognormal(1, 0.5)", stats.lognorm(0.5, scale=np.e)),
        ("np.random.exponential(2)", stats.expon(scale=2)),
        ("np.random.standard_exponential()", stats.expon()),
        ("np.random.laplace(1, 2)", stats.laplace(1, 2)),
        ("np.random.triangular(1, 2, 5)", stats.triang(0.25, 1, 4)),
        ("np.random.gamma(0.3, 2)", stats.gamma(0.3, scale=2)),
        ("np.random.gamma(7.5)", stats.gamma(7.5)),
        ("np.random.beta(0.5, 3)", stats.beta(0.5, 3)),
        ("np.random.randint(-2**62, 2**63 - 1)", stats.uniform(-(2.0**62), 3 * 2.0**62)),
        ("random.random()", stats.uniform()),
        ("random.uniform(1, 2)", stats.uniform(1, 1)),
        ("random.gauss(1, 2)", stats.norm(1, 2)),
    ],
)
def test_a_continuous_distribution(expression, distribution):
    assert stats.kstest(drawn(expression), distribution.cdf).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("expression", "distribution"),
    [
        ("np.random.randint(7)", stats.randint(0, 7)),
        ("np.random.randint(-3, 4)", stats.randint(-3, 4)),
        ("np.random.choice(5)", stats.randint(0, 5)),
        ("np.random.choice(np.arange(2, 6))", stats.randint(2, 6)),
        ("np.random.binomial(12, 0.3)", stats.binom(12, 0.3)),
        ("np.random.binomial(5, 0.9)", stats.binom(5, 0.9)),
        ("np.random.poisson(3.5)", stats.poisson(3.5)),
        ("random.randint(1, 6)", stats.randint(1, 7)),
        ("random.randrange(4)", stats.randint(0, 4)),
    ],
)
def test_a_discrete_distribution(expression, distribution):
    values = drawn(expression, np.int64)
    assert distribution.pmf(values).all()
    low, high = map(int, distribution.ppf([0.002, 0.998]))
    chances = np.diff([0, *distribution.cdf(np.arange(low, high)), 1])
    counts = np.bincount(values.clip(low, high) - low, minlength=len(chances))
    assert stats.chisquare(counts, chances * COUNT).pvalue > UNLIKELY


@pytest.mark.parametrize(("call", "value"), [("binomial(4, 0.0)", 0), ("binomial(4, 1.0)", 4), ("poisson(0.0)", 0)])
def test_a_certain_outcome(call, value):
    assert (drawn(f"np.random.{call}") == value).all()


@pytest.mark.parametrize("call", ["randint(3, 3)", "gamma(-1.0)", "binomial(3, 1.5)", "poisson(-1.0)"])
def test_a_bad_parameter_raises(call):
    with pytest.raises(ValueError, match=call.partition("(")[0]):
        drawn(f"np.random.{call}")


MANY = """
a = np.zeros((n, 9))
for i in range(n):
    a[i, 0], a[i, 1] = np.random.rand(), np.random.rand()
    for j in range(2 + k[i] // 9):
        a[i, 2 + j] = np.random.rand()
for turn in range(2):
    for i in prange(n):
        a[i, 4 + turn] = np.random.rand()
a[:, 6] = np.random.rand(n)
a[:, 7:] = np.random.random((n, 2))
return a, np.random.rand(), np.random.rand()
"""


def test_envs_draws_loops_calls_and_seeds_are_independent():
    kernel, given, results = jitted(MANY), arguments(5000), []
    for seed in (1, 2):
        native.seed(seed)
        results += [kernel(*given.values()) for _ in range(2)]
    columns = np.hstack([result[0] for result in results])
    everything = [*columns.ravel(), *[number for result in results for number in result[1:]]]
    assert len(np.unique(everything)) == len(everything)
    correlations = np.corrcoef(np.hstack([columns[1:], columns[:-1]]).T)
    assert np.abs(correlations - np.eye(72)).max() < 5 / np.sqrt(5000)
    for first, second in ((columns[1:, 0], columns[:-1, 0]), *[(columns[:, 0], each) for each in columns.T[1:10]]):
        assert stats.chisquare(np.histogram2d(first, second, 8)[0].ravel()).pvalue > UNLIKELY


def test_a_seed_repeats_the_draws_whatever_the_threads_and_passes():
    found = set()
    for threads, without in ((1, ()), (2, ()), (5, ["merge", "prune"])):
        native.set_num_threads(threads)
        native.seed(2**64 - 1)
        array, *numbers = jitted(MANY, without=without)(*arguments(5000).values())
        found.add((array.tobytes(), *numbers))
    assert len(found) == 1


def test_a_seed_inside_a_function_acts_from_there_on():
    given, draw = arguments(70).values(), jitted("return np.random.rand()")
    native.seed(5)
    first, second = draw(*given), draw(*given)
    jitted("np.random.seed(5)")(*given)
    assert draw(*given) == second != first
    body = "a = np.random.rand()\nnp.random.seed(5)\nb = np.random.rand()\nnp.random.seed(5)\nc = np.random.rand()"
    native.seed(6)
    other = draw(*given)
    native.seed(6)
    assert jitted(f"{body}\nw[:] = a\nreturn a, b, c, w[0]")(*given) == (other, first, first, other)


def test_a_seed_inside_a_loop_starts_that_envs_stream():
    given = arguments(70)
    jitted("for i in range(n):\n    np.random.seed(k[i])\n    w[i] = np.random.rand()")(*given.values())
    assert len(set(given["w"])) == len(set(zip(given["k"], given["w"], strict=True))) == 5
    assert_refused("if v[0] > 0:\n    np.random.seed(1)", "must not depend on the data")


@pytest.mark.parametrize(("value", "error"), [(-1, ValueError), (2**64, ValueError), (1.0, TypeError)])
def test_a_bad_seed_is_refused(value, error):
    with pytest.raises(error):
        native.seed(value)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_has_draws_of_its_own():
    draw = native.jit(function_from("def kernel():\n    return np.random.rand(1)"))
    native.seed(1)
    draw()
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, draw().tobytes())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        theirs = pipe.read()
    os.waitpid(child, 0)
    assert len(theirs) == 8 and theirs != draw().tobytes()
