"""The settings of the whole process: the instruction set, the threads, and the default for tuned physics."""

import os
from typing import Any

from .. import _core
from .._config.checks import one_of, whole_number
from .._version import VERSION
from .cpus import cpu_quota

_LAYER_VARIABLE = "MOTRIX_NATIVE_THREADING_LAYER"


def set_num_threads(n: int | None) -> None:
    """Give `n` threads, from 1 to 1024, to every C call that touches 32 KB or more, for the whole process.

    None goes back to the default: one thread for each 0.5 MB that a call touches, capped by OpenMP's thread count,
    NUMBA_NUM_THREADS, the CPU affinity and a container's CPU quota. Results do not depend on the count.
    MOTRIX_NATIVE_THREADS sets `n` at import.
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
    openmp: whether the build has OpenMP.
    threading_layer: whose threads a call uses now: "helpers", which are ours, or "openmp".
        MOTRIX_NATIVE_THREADING_LAYER chooses it at import.
    threads: the most threads that a call may use now.
    """
    return {
        "version": VERSION,
        "isa": _core.isa(),
        "isas": _core.isas(),
        "openmp": _core.OPENMP,
        "threading_layer": "openmp" if _core.uses_openmp() else "helpers",
        "threads": get_num_threads(),
    }


def wants_tuned_physics(tune_physics: bool | None) -> bool:
    """The argument, or if that is None, what MOTRIX_NATIVE_PHYSICS says."""
    if tune_physics is None:
        choice = os.environ.get("MOTRIX_NATIVE_PHYSICS", "").strip().lower() or "stock"
        return one_of("MOTRIX_NATIVE_PHYSICS", choice, ["stock", "tuned"]) == "tuned"
    if not isinstance(tune_physics, bool):
        raise TypeError(f"tune_physics: expected True, False or None, got {tune_physics!r}")
    return tune_physics


def _chosen_layer() -> str:
    return os.environ.get(_LAYER_VARIABLE, "").strip().lower()


def share_torchs_threads() -> None:
    """For a host whose torch calls keep OpenMP's workers spinning, on the cores that our helpers would need.

    A layer that the user chose stays.
    """
    if not _chosen_layer():
        _core.prefer_openmp(True)


def _read_environment() -> None:
    _core.set_cpu_quota(min(cpu_quota() or 0, _core.MAX_THREADS))
    if layer := _chosen_layer():
        layers = ["helpers", "openmp"] if _core.OPENMP else ["helpers"]
        _core.prefer_openmp(one_of(_LAYER_VARIABLE, layer, layers) == "openmp")
    isa = os.environ.get("MOTRIX_NATIVE_ISA", "").strip()
    if isa and not _core.select_isa(isa.lower()):
        raise ValueError(f"MOTRIX_NATIVE_ISA: expected one of {_core.isas()}, got {isa!r}")
    threads = os.environ.get("MOTRIX_NATIVE_THREADS", "").strip()
    if threads:
        if not threads.isdecimal():
            raise ValueError(f"MOTRIX_NATIVE_THREADS: expected a positive integer, got {threads!r}")
        set_num_threads(whole_number("MOTRIX_NATIVE_THREADS", int(threads), 1, _core.MAX_THREADS))


_read_environment()
