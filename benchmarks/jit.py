"""UniLab 1.3.3's kernels, unchanged, through `native.jit` and through Numba. wiki/performance.md has the method."""

import functools
import time
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
import torch

import motrix_env_core.native as native
from tests import g1
from tests.kernels.calls import all_calls

from . import fastmath, peers
from .timing import Report, Work, race
from .workload import Workload

ENVS = 8192


def first_call(kernel: Any, arguments: list[Any]) -> float:
    began = time.perf_counter()
    kernel(*arguments)
    return time.perf_counter() - began


def shuffler(arguments: Iterable[object]) -> Work:
    """Puts the envs in a new order, so that the CPU cannot learn Numba's branches. It also disturbs the caches."""
    random = np.random.default_rng(0)
    arrays = [each for each in arguments if isinstance(each, np.ndarray) and len(each) == ENVS]

    def shuffle() -> None:
        order = random.permutation(ENVS)
        for array in arrays:
            array[:] = array[order]

    return shuffle


def main() -> None:
    names = [name for name in peers.unilab().__all__ if "configure" not in name]
    sources = {name: getattr(peers.unilab(), name).py_func for name in names}
    compilers = {
        "native.jit": native.jit,
        "Numba": numba.njit(nogil=True, parallel=True),
        "the same source with fastmath": numba.njit(nogil=True, parallel=True, fastmath=True),
    }
    compiled = {label: {name: wrap(source) for name, source in sources.items()} for label, wrap in compilers.items()}
    for library in (native, numba, torch):
        library.set_num_threads(1)
    report = Report("jit", numba=numba.__version__, torch=torch.__version__)

    clip = "B_Fence1.npz" if g1.MODEL.exists() else None
    for envs in (ENVS, 1):
        calls = all_calls(envs, clip=clip)
        for name in names:
            arguments = list(calls[name].arguments.values())
            if envs == ENVS:
                report.add(
                    f"{name}: ready", {label: [first_call(each[name], arguments)] for label, each in compiled.items()}
                )
            contenders = {label: functools.partial(each[name], *arguments) for label, each in compiled.items()}
            if envs == 1:  # a parallel Numba function spends most of such a call on its threads
                contenders["serial Numba"] = functools.partial(numba.njit(sources[name]), *arguments)
            report.add(f"{name}: {envs} envs", race(contenders))
            if envs == ENVS:
                report.add(f"{name}: {envs} envs, shuffled", race(contenders, before=shuffler(arguments)))

    load = Workload(ENVS)
    pair = load.reference, load.actual
    contenders = {label: peers.five_terms(SimpleNamespace(**each), *pair) for label, each in compiled.items()}
    contenders["Numba rewritten for fastmath"] = peers.five_terms(fastmath.KERNELS, *pair)
    contenders["torch.compile"] = torch.compile(peers.array_five_terms(torch, *pair))
    contenders["native.kernels"] = peers.five_terms(native.kernels, *pair)
    report.add(f"five terms, {ENVS} envs", race(contenders, 61))
    report.add(f"five terms, {ENVS} envs, shuffled", race(contenders, 61, shuffler([*load.reference, *load.actual])))


if __name__ == "__main__":
    main()
