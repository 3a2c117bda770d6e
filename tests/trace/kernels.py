"""Makes kernels from a few lines of source."""

import itertools
import math
import textwrap

import numpy as np

import motrix_env_core.native as native
from motrix_env_core.native._compiler.front.source import register_source

_NUMBERS = itertools.count()
FIRST_LINE = 3  # of a body in its kernel's source


def function_from(source, name="kernel", **names):
    filename, source = f"<test {next(_NUMBERS)}>", textwrap.dedent(source).lstrip("\n")
    register_source(filename, source)
    names = {"np": np, "math": math, "prange": native.prange, **names}
    exec(compile(source, filename, "exec"), names)
    return names[name]


def kernel_from(body, parameters="x, out", *, fastmath=False, without=(), **names):
    """The body is for the env `e`, and the last parameter has a row for each env."""
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8)
    last = parameters.split()[-1]
    function = function_from(f"def kernel({parameters}):\n    for e in prange(len({last})):\n{lines}\n", **names)
    kernel = native.jit(function, fastmath=fastmath, without=without)
    kernel.options = kernel.options._replace(watch=verify)
    return kernel


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def operations_in(kernel, *arguments):
    return [line.split()[1] for line in kernel.program(*arguments).splitlines()[1:]]


def verify(name, graph):
    graph.verify()


def assert_same_bits(got, expected, what=""):
    """Any NaN is the same as any other."""
    same = (got == expected) & (np.signbit(got) == np.signbit(expected)) | (got != got) & (expected != expected)
    place = (*np.argwhere(~same)[0].tolist(),) if not same.all() else None
    assert place is None, f"at {place}: {got[place]!r}, not {expected[place]!r}: {what}"


def last_places(got, expected):
    """How many float32 numbers apart they are. A gap below the smallest normal one counts as none."""

    def rank(values):
        bits = values.view(np.int32).astype(np.int64)
        return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)

    with np.errstate(invalid="ignore"):
        gaps = np.where(np.abs(got.astype(float) - expected) <= 2.0**-126, 0, np.abs(rank(got) - rank(expected)))
    return np.where(np.isnan(got) | np.isnan(expected), np.where(np.isnan(got) == np.isnan(expected), 0, np.inf), gaps)
