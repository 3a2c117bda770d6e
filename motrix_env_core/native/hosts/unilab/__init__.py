"""Runs UniLab's motion-tracking kernels on our C. See wiki/unilab.md."""

from .. import _support
from . import _numba_release, _releases, _torch_release

__all__ = ["install", "uninstall"]

_installation = _support.Installation("unilab")


def install() -> None:
    """Swap UniLab's kernels for ours, in this process and in the workers that it spawns.

    UniLab may be imported before or after. An unknown release raises UnsupportedHostError.
    """
    if _installation.active:
        return
    version, kind = _releases.recognise()
    _installation.begin()
    swapped = (_numba_release if kind == "numba" else _torch_release).swap(_installation)
    _support.log.info("UniLab %s: swapped %s", version, ", ".join(swapped))


def uninstall() -> None:
    """Give UniLab its own kernels back."""
    _installation.end()
