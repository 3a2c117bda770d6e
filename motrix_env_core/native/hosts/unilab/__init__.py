"""Runs the work between UniLab's physics steps in C.

Call `install()` before the env is built, or set MOTRIX_NATIVE_HOST=unilab.
"""

import importlib.util as _importlib_util
import pathlib as _pathlib

from ..._process import settings
from .. import _support
from . import _physics

__all__ = ["install", "uninstall"]

_installation = _support.Installation("unilab")


def install(*, tune_physics: bool | None = None) -> None:
    """Accelerate every UniLab env that this process, or a worker that it spawns, builds from now on.

    UniLab may be imported before or after. A part whose source differs from a known release stays UniLab's. After its
    first step, each env prints one line to stderr that says how many parts ran in C. Workers are reached by
    adding "unilab" to MOTRIX_NATIVE_HOST. Raises UnsupportedHostError without UniLab 1.0 or later.

    `tune_physics=True` also sets the MuJoCo options that make the model faster, which changes the last bits of a step.
    The default is False, unless MOTRIX_NATIVE_PHYSICS is "tuned". A second call changes only this choice.
    """
    settings.wants_tuned_physics(tune_physics)  # a bad value raises before anything is swapped
    if not _installation.active:
        _swap()
    if tune_physics is not None:
        _physics.choose(_installation, tune_physics)


def _swap() -> None:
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
    _physics.swap(_installation)
    _env.swap(_installation)


def uninstall() -> None:
    """Undo `install()` or MOTRIX_NATIVE_HOST=unilab in every module and class of the host.

    Envs that exist keep what we added to their own objects. Their kernels and kinematics go back to UniLab.
    """
    _installation.end()
