"""What runs in C in a host's env, and why the rest does not."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .. import info
from ._parts import IN_C, NOT_CALLED
from ._patches import PREFIX, add_to_object, patch_method
from ._support import log

_ATTRIBUTE = f"{PREFIX}report"


class Report(dict[str, str]):
    """Each term's reason, by name. It prints as a table."""

    def __str__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:{width}}  {reason}" for name, reason in self.items())


def report(env: object) -> Mapping[str, str]:
    """Each term of a MotrixLab or UniLab env by name: "runs in C", or the reason why it does not.

    A term runs in C if it has been called, and every call ran there, so ask after the env's first step.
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
    add_to_object(env, _ATTRIBUTE, reasons)


def say_after_first_step(
    env: object, line: Callable[[], str], around_step: Callable[[], AbstractContextManager[object]] = nullcontext
) -> None:
    """Only then do we know what ran. Every step runs inside `around_step`."""
    lines = [line]

    def step(*arguments: object, **keywords: object) -> object:
        with around_step():
            result = patch.original(*arguments, **keywords)
        if lines:
            say(lines.pop()())
        return result

    patch = patch_method(env, "step", step)


def line_for(
    subject: str, terms: Mapping[str, str], remark: str = "", parts: Mapping[str, str] | None = None, physics: str = ""
) -> str:
    """The one line that an env prints. `parts` has the reasons for work that is not a term."""
    parts = {name: reason for name, reason in (parts or {}).items() if reason != NOT_CALLED}
    counts = f"{_share_in_c(terms)} terms"
    if parts:
        counts += f" and {_share_in_c(parts)} other parts"
    line = f"motrix-native: {subject}: {counts} run in C ({info()['isa']})"
    left = [*_terms_left(terms), *(name for name, reason in parts.items() if reason != IN_C)]
    if remark:
        line += f"; {remark}"
    elif left:
        line += f"; left to the host: {', '.join(left)}"
    if idle := [name for name, reason in terms.items() if reason == NOT_CALLED]:
        line += f"; not called: {', '.join(idle)}"
    if physics:
        line += f"; physics {physics}"
    return line


def say(line: str) -> None:
    log.info(line)
    if os.environ.get("MOTRIX_NATIVE_QUIET", "") in ("", "0"):
        print(line, file=sys.stderr)


def _terms_left(terms: Mapping[str, str]) -> Iterator[str]:
    """By name, or as a count where the host keeps all terms of a kind."""
    kinds: dict[str, list[str]] = {}
    for name in terms:
        kinds.setdefault(name.partition(".")[0], []).append(name)
    for kind, names in kinds.items():
        left = [name for name in names if terms[name] not in (IN_C, NOT_CALLED)]
        yield from [f"all {len(left)} {kind}"] if len(left) == len(names) > 2 else left


def _share_in_c(reasons: Mapping[str, str]) -> str:
    return f"{list(reasons.values()).count(IN_C)} of {len(reasons)}"


def warn_of_host_term(name: str, host: str, reason: str) -> None:
    warnings.warn(f"{name} stays {host}'s: {reason}", RuntimeWarning, stacklevel=2)
