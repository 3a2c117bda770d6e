"""Decides whether a part of the host is one that we know, and keeps deciding while the env runs."""

import csv
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._report import IN_C
from .._support import log
from ._arrays import REFUSALS
from ._dependencies import Dependencies, StandIn

TABLE = Path(__file__).with_name("known_sources.csv")
"""`make unilab-sources` writes it."""

Member = tuple[Any, str]
"""An object or a module, and the name of one of its functions."""


@functools.cache
def _table() -> dict[tuple[str, str], frozenset[str]]:
    with TABLE.open(encoding="utf-8", newline="") as file:
        return {(row["part"], row["digest"]): frozenset(row["releases"].split()) for row in csv.DictReader(file)}


def releases_with(part: str, digest: str) -> frozenset[str]:
    return _table().get((part, digest), frozenset())


def _first_difference(dependencies: Dependencies) -> str:
    """The reason why the host keeps these functions, or "". Those of one package must all come from one release."""
    if dependencies.foreign:
        return f"{dependencies.foreign[0]} is not UniLab's own function"
    releases: dict[str, frozenset[str]] = {}
    for part, digest in dependencies.digests.items():
        package, found = part.partition(".")[0], releases_with(part, digest)
        releases[package] = releases.get(package, found) & found
        if not releases[package]:
            return f"the source of {part} is not one that we know"
    return ""


class Source:
    """Some of the host's functions. `search` adds them to its argument, and returns the main one's full name."""

    def __init__(self, search: Callable[[Dependencies], str]) -> None:
        self._search = search
        self._look()

    def _look(self) -> None:
        self._dependencies = Dependencies()
        self.name = self._search(self._dependencies)
        self._difference = _first_difference(self._dependencies)

    def difference(self) -> str:
        """Why the host must run these functions now, or "" if it need not."""
        if not self._dependencies.is_current():
            self._look()
            if self._difference:
                log.info("a part goes back to UniLab: %s", self._difference)
        return self._difference


class Replacement(StandIn):
    """Takes the place of a method on one object, or of a function in a module.

    `ours` runs only while that function and the `others` that it stands for are known. The host's function runs
    otherwise, and also when `ours` returns NotImplemented or refuses its arguments.
    """

    def __init__(self, owner: Any, name: str, ours: Callable[..., Any], *others: Member) -> None:
        self._owner, self._name, self._ours, self._others = owner, name, ours, others
        self._in_module = vars(owner)[name] if inspect.ismodule(owner) else None
        self.source = Source(self._search)
        functools.update_wrapper(self, self.original, updated=())

    @property
    def original(self) -> Any:
        """A method is looked up at each call, since its class may be patched later."""
        if self._in_module is not None:
            return self._in_module
        member = inspect.getattr_static(type(self._owner), self._name)
        return member.__get__(self._owner) if hasattr(type(member), "__get__") else member

    def _search(self, dependencies: Dependencies) -> str:
        name = dependencies.add_member(self._owner, self._name)
        for member in self._others:
            dependencies.add_member(*member)
        return name

    def reason(self) -> str:
        """For the report."""
        return self.source.difference() or IN_C

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        result = NotImplemented
        if not self.source.difference():
            try:
                result = self._ours(*arguments, **keywords)
            except REFUSALS:
                result = NotImplemented
        return self.original(*arguments, **keywords) if result is NotImplemented else result

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A copy of the owner gets the host's method."""
        if self._in_module is not None:
            return self._name
        return functools.partial, (getattr(type(self._owner), self._name), self._owner)


class Wrapper(Replacement):
    """A replacement that runs the host's terms or methods. What those raise is final, so nothing runs twice."""

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return (self.original if self.source.difference() else self._ours)(*arguments, **keywords)


def replace(
    owner: Any, name: str, ours: Callable[..., Any], *others: Member, kind: type[Replacement] = Replacement
) -> Replacement:
    """Replaces a method on this one object. A patch that the object already has stays in its place."""
    if not hasattr(type(owner), name):
        raise NotOurs(f"this {type(owner).__name__} has no {name}")
    replacement = kind(owner, name, ours, *others)
    vars(owner).setdefault(name, replacement)
    return replacement


class NotOurs(Exception):
    """A part that we do not cover. The message is its reason in the report."""
