"""Runs the terms of MotrixLab's manager envs in C, so that Numba need not compile them.

Call `install()` before the env is built, or set MOTRIX_NATIVE_HOST=motrixlab. `accelerate(cfg)` does it for one config.
"""

import copy as _copy
import importlib.metadata as _metadata
import pathlib as _pathlib
import sys as _sys
import typing as _typing

from .. import _support
from . import _hooks

__all__ = ["accelerate", "install", "run_term", "term_program", "uninstall"]

_Cfg = _typing.TypeVar("_Cfg")
_RELEASE = "0.4."


def accelerate(cfg: _Cfg) -> _Cfg:
    """A deep copy of a `ManagerBasedEnvCfg`, whose envs run their terms in C.

    Each term is traced from its source. One that cannot be traced stays in Numba, with a RuntimeWarning, and
    `hosts.report(env)` has the reason. Raises TypeError for another kind of config, and UnsupportedHostError without
    motrix-env-core 0.4.
    """
    _check_host()
    from motrix_env_core.manager import ManagerBasedEnvCfg

    if not isinstance(cfg, ManagerBasedEnvCfg):
        raise TypeError(f"cfg: expected a ManagerBasedEnvCfg, got {type(cfg).__name__}")
    marked: _Cfg = _copy.deepcopy(cfg)
    for action_cfg in _typing.cast(_typing.Any, marked).action_cfgs().values():
        _hooks.request_for_action(action_cfg)
    return marked


def install() -> None:
    """Accelerate every ManagerEnv that this process, or a worker that it spawns, builds from now on.

    After its first step, each env prints one line to stderr that says how many of its terms ran in C. Workers are
    reached by adding "motrixlab" to MOTRIX_NATIVE_HOST. A second call does nothing. Raises UnsupportedHostError
    without motrix-env-core 0.4.
    """
    if not _hooks.installation.active:
        _check_host()
        _hooks.install()


def uninstall() -> None:
    """Undo `install()` or MOTRIX_NATIVE_HOST=motrixlab for MotrixLab envs built later. Those that exist stay in C."""
    _hooks.installation.end()


def run_term(env: object, name: str, env_id: int = 0) -> object:
    """Runs one term of a swapped env as plain Python, on a copy of one env's present state.

    `name` is as in the report, such as "rewards.alive". Breakpoints and prints work in the term and in its helpers, and
    the env is not changed. Returns a reward's unweighted value, a termination's flag or an observation's row. For a
    reset term it returns its writes by name, and for a command's hook the state that it changed.
    """
    from ._one_term import OneTerm

    return OneTerm(env, name).run_in_python(env_id)


def term_program(env: object, name: str) -> str:
    """The instructions of one term of a swapped env, each with its line of source. Raises TraceError if it has none."""
    from ._one_term import OneTerm

    return str(OneTerm(env, name).traced())


def _check_host() -> None:
    host_file = getattr(_sys.modules["motrix_env_core"], "__file__", None)
    if host_file is None:
        raise _support.UnsupportedHostError("MotrixLab is not installed: expected motrix-env-core[numba] 0.4.0")
    try:
        version = _metadata.version("motrix-env-core")
    except _metadata.PackageNotFoundError:
        version = None  # a checkout on the path: its layout decides
    has_numba_terms = (_pathlib.Path(host_file).parent / "numba" / "manager" / "env.py").is_file()
    if not has_numba_terms or not (version or _RELEASE).startswith(_RELEASE):
        raise _support.UnsupportedHostError(
            f"motrix-env-core {version or 'of unknown version'} is not supported: expected {_RELEASE}x, "
            "with its Numba terms. Nothing was swapped"
        )
