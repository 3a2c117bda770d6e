"""The instruction set and the thread count."""

import os
from typing import Any

from . import _core
from ._checks import whole_number
from ._version import VERSION


def set_num_threads(n: int | None) -> None:
    """Give `n` threads, from 1 to 1024, to every C call that touches 32 KB or more, for the whole process.

    None goes back to the default: one thread for each 0.5 MB that a call touches, capped by OpenMP's thread count,
    NUMBA_NUM_THREADS and the CPU affinity. Results do not depend on the count. MOTRIX_NATIVE_THREADS sets `n` at
    import. A forked child, and a build without OpenMP, stay serial.
    """
    _core.set_threads(0 if n is None else whole_number("n", n, 1, _core.MAX_THREADS))


def get_num_threads() -> int:
    """The most threads that a C call may use now: the count given to `set_num_threads`, or else the default's cap.

    By default, a call gets one thread for each 0.5 MB that it touches, up to this number.
    """
    return _core.thread_limit()


def info() -> dict[str, Any]:
    """What this build does on this machine, as a new dict.

    version: the package's version.
    isa: the instruction set in use: "avx512", "avx2", "neon" or "generic". MOTRIX_NATIVE_ISA chooses it at import.
    isas: a list of those that this CPU can run, best first.
    openmp: whether the build has OpenMP. Without it, every call is serial.
    threads: the most threads that a call may use now.
    """
    return {
        "version": VERSION,
        "isa": _core.isa(),
        "isas": _core.isas(),
        "openmp": _core.OPENMP,
        "threads": get_num_threads(),
    }


def _read_environment() -> None:
    isa = os.environ.get("MOTRIX_NATIVE_ISA", "").strip()
    if isa and not _core.select_isa(isa.lower()):
        raise ValueError(f"MOTRIX_NATIVE_ISA: expected one of {_core.isas()}, got {isa!r}")
    threads = os.environ.get("MOTRIX_NATIVE_THREADS", "").strip()
    if threads:
        if not threads.isdecimal():
            raise ValueError(f"MOTRIX_NATIVE_THREADS: expected a positive integer, got {threads!r}")
        set_num_threads(whole_number("MOTRIX_NATIVE_THREADS", int(threads), 1, _core.MAX_THREADS))


_read_environment()
