"""Adapters for MotrixLab, UniLab and rsl-rl. Nothing else in the package imports a host, Numba or torch."""

import importlib as _importlib

from .._compiler import twins as _twins
from .._formulas import entry_points as _formulas
from . import motrixlab, unilab
from ._report import report
from ._support import UnsupportedHostError

__all__ = ["UnsupportedHostError", "motrixlab", "report", "unilab"]

_twins.register_twins(f"{__name__}.lanes", _formulas)


def __getattr__(name: str) -> object:
    if name in ("lanes", "rsl_rl"):  # these need Numba and torch
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
