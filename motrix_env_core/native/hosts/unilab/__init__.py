"""Runs the work between UniLab's physics steps in C.

Call `install()` before the env is built, or set MOTRIX_NATIVE_HOST=unilab.
"""

import importlib.util as _importlib_util
import pathlib as _pathlib

from .. import _support

__all__ = ["install", "uninstall"]

_installation = _support.Installation("unilab")


def install() -> None:
    """Accelerate every UniLab env that this process, or a worker that it spawns, builds from now on.

    UniLab may be imported before or after. Each part is checked first, and one that differs stays UniLab's. Each env
    prints one line to stderr that says how many parts run in C. Workers are reached by adding "unilab" to
    MOTRIX_NATIVE_HOST. A second call does nothing. Raises UnsupportedHostError without UniLab 1.0 or later.
    """
    if _installation.active:
        return
    spec = _importlib_util.find_spec("unilab")
    if spec is None or spec.origin is None:
        raise _support.UnsupportedHostError("UniLab is not installed: expected 1.0 or later. Nothing was swapped")
    if not (_pathlib.Path(spec.origin).parent / "envs" / "manager_based_rl_env.py").is_file():
        raise _support.UnsupportedHostError(
            "this UniLab has no manager env: expected 1.0 or later. Nothing was swapped"
        )
    from . import _env, _kernels

    _installation.begin()
    _kernels.swap(_installation)
    _env.swap(_installation)


def uninstall() -> None:
    """Undo `install()` or MOTRIX_NATIVE_HOST=unilab for UniLab envs built later.

    Envs that exist keep their terms and stages in C, but the motion command's kernels may go back to UniLab's.
    """
    _installation.end()
