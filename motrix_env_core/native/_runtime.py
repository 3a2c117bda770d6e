"""The instruction set and the thread count."""

import os
from typing import Any

from . import _core
from ._checks import whole_number
from ._version import VERSION


def set_num_threads(n: int | None) -> None:
    """Give `n` threads to every call that is not tiny. None goes back to the default policy."""
    _core.set_threads(0 if n is None else whole_number("n", n, 1, _core.MAX_THREADS))


def get_num_threads() -> int:
    """The most threads that a call may use now. By default, a call gets one for each 0.5 MB that it touches."""
    return _core.thread_limit()


def info() -> dict[str, Any]:
    """The version, the instruction set in use and those on offer, OpenMP, and the thread limit."""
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
