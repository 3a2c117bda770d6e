"""Runs a whole function with `jit` and as plain Python, for several numbers of envs."""

import copy
import textwrap

import numpy as np
import pytest

import motrix_env_core.native as native

from .kernels import function_from, normal, verify
from .random_stages import assert_same, in_python

SIZES = 70, 0, 1, 5, 200
PARAMETERS = "x, v, k, y, w, sums, singles"


def arguments(envs, **changed):
    given = {
        "x": normal(envs, 4, dtype=float, seed=1),
        "v": normal(envs, dtype=float, seed=2),
        "k": np.random.default_rng(3).integers(5, size=envs),
        "y": normal(envs, 4, dtype=float, seed=4),
        "w": normal(envs, dtype=float, seed=5),
        "sums": normal(5, dtype=float, seed=6),
        "singles": normal(5, seed=7),
    }
    return given | copy.deepcopy(changed)


def source_of(body):
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return f"def kernel({PARAMETERS}):\n    n = len(v)\n{lines}\n"


def jitted(body, **options):
    kernel = native.jit(function_from(source_of(body)), **options)
    kernel.options = kernel.options._replace(watch=verify)
    return kernel


def outcome(function, given):
    with np.errstate(all="ignore"):
        result = function(*given.values())
    results = () if result is None else result if isinstance(result, tuple) else (result,)
    return given | dict(enumerate(results))


def assert_like_python(body, sizes=SIZES, options=None, **changed):
    kernel, python = jitted(body, **options or {}), in_python(source_of(body), 0)
    for envs in sizes:
        got, expected = (outcome(function, arguments(envs, **changed)) for function in (kernel, python))
        assert_same(got, expected, f"for {envs} envs")
    return kernel


def assert_refused(body, reason, envs=200):
    given = arguments(envs)
    with pytest.raises(native.TraceError, match=reason) as caught:
        jitted(body)(*given.values())
    assert caught.value.line > 1
    assert_same(given, arguments(envs), "after a refusal")


def steps_of(kernel, envs=70):
    """How many programs a call runs, and how many steps on whole arrays."""
    steps = kernel.program(*arguments(envs).values()).split("\n\n")
    others = steps.count("a step on whole arrays")
    return len(steps) - others, others
