"""What runs in C in a host's env, and why the rest does not."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from .. import info
from ._support import log

IN_C = "runs in C"
_ATTRIBUTE = "_motrix_native_report"


class Report(dict[str, str]):
    """Each term's reason, by name. It prints as a table."""

    def __str__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:{width}}  {reason}" for name, reason in self.items())


def report(env: object) -> Mapping[str, str]:
    """Each term of a MotrixLab or UniLab env by name: "runs in C", or the reason why it does not.

    Printed, it is a table. A wrapper that keeps its env in `env` or `_env` is looked through.
    """
    inner: Any = env
    for _ in range(16):
        if hasattr(inner, _ATTRIBUTE):
            return Report(getattr(inner, _ATTRIBUTE)())
        inner = getattr(inner, "env", None) or getattr(inner, "_env", None)
    return Report({type(env).__name__: "was built without motrix-native"})


def attach(env: object, reasons: Callable[[], Mapping[str, str]]) -> None:
    """Makes `report(env)` answer with `reasons()`."""
    setattr(env, _ATTRIBUTE, reasons)


def announce(subject: str, reasons: Mapping[str, str], remark: str = "") -> None:
    """The one line that an env prints."""
    left = [name for name, reason in reasons.items() if reason != IN_C]
    line = f"motrix-native: {subject}: {len(reasons) - len(left)} of {len(reasons)} terms run in C ({info()['isa']})"
    if remark:
        line += f"; {remark}"
    elif left:
        line += f"; left to the host: {', '.join(left)}"
    log.info(line)
    if os.environ.get("MOTRIX_NATIVE_QUIET", "") in ("", "0"):
        print(line, file=sys.stderr)


class NotOurs(Exception):
    """A part that we do not cover, which is no cause for a warning."""


class Mismatch(Exception):
    """The host's term is not the one that ours stands for."""


def warn_of_difference(name: str, host: str, error: Exception) -> str:
    """For a term that we know by name and cannot take. Returns the reason."""
    reason = str(error) if isinstance(error, Mismatch) else f"it cannot be probed: {type(error).__name__}: {error}"
    warn_of_host_term(name, host, reason)
    return reason


def warn_of_host_term(name: str, host: str, reason: str) -> None:
    warnings.warn(f"{name} stays {host}'s: {reason}", RuntimeWarning, stacklevel=2)
