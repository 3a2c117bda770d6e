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


def kernel_from(body, parameters="x, out", **names):
    """The body is for the env `e`, and the last parameter has a row for each env."""
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8)
    last = parameters.split()[-1]
    return native.jit(
        function_from(f"def kernel({parameters}):\n    for e in prange(len({last})):\n{lines}\n", **names)
    )


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def operations_in(kernel, *arguments):
    return [line.split()[1] for line in kernel.program(*arguments).splitlines()[1:]]
