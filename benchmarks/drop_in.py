"""Functions in the field's styles, through `native.jit` and through Numba. wiki/performance.md has the method."""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import motrix_env_core.native as native
from tests.trace.field_kernels import CASES, Case

from .timing import Report, race

ENVS = 4096


def times_of(case: Case, envs: int) -> dict[str, Any]:
    """Each call gets new numbers, or the CPU would learn Numba's branches."""
    random, arguments = np.random.default_rng(0), []

    def draw() -> None:
        arguments[:] = case.arguments(random, envs)

    def call(function: Callable[..., object]) -> None:
        function(*arguments)

    compilers = {"native.jit": native.jit, "Numba": numba.njit}
    contenders = {
        name: functools.partial(call, wrap(**case.options)(case.function)) for name, wrap in compilers.items()
    }
    draw()
    return race(contenders, before=draw)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    names = parser.parse_args().names
    for library in (native, numba):
        library.set_num_threads(1)
    report, ratios = Report("drop_in", numba=numba.__version__), []
    for name in names:
        times = times_of(CASES[name], ENVS)
        report.add(f"{name}: {ENVS} envs", times)
        ratios.append(np.median(times["Numba"] / times["native.jit"]))
    report.note("all", geometric_mean=round(float(np.exp(np.mean(np.log(ratios)))), 2))


if __name__ == "__main__":
    main()
