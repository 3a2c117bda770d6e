"""Adapters for MotrixLab, UniLab and rsl-rl. Nothing else in the package imports a host, Numba or torch."""

import importlib as _importlib

from . import motrixlab, unilab
from ._report import report
from ._support import UnsupportedHostError

__all__ = ["UnsupportedHostError", "motrixlab", "report", "unilab"]


def __getattr__(name: str) -> object:
    if name in ("lanes", "rsl_rl"):  # these need Numba and torch
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
