"""Decides whether a part of the host is one that we know, and keeps deciding while the env runs."""

import csv
import functools
from collections.abc import Callable
from pathlib import Path

from ..._core import Refusal
from .._parts import Part
from .._patches import Patch, copies_itself, patch_method
from .._support import log
from ._dependencies import Dependencies

TABLE = Path(__file__).with_name("known_sources.csv")
"""`make unilab-sources` writes it."""

Member = tuple[object, str]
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
        dependencies = Dependencies()
        self.name = self._search(dependencies)
        self.watch, self._difference = dependencies.watch, _first_difference(dependencies)

    def difference(self) -> str:
        """Why the host must run these functions now, or "" if it need not."""
        if not self.watch.holds():
            self._look()
            if self._difference:
                log.info("a part goes back to UniLab: %s", self._difference)
        return self._difference


def source_of(*members: Member) -> Source:
    """The first is the main one."""
    return Source(lambda dependencies: [dependencies.add_member(*member) for member in members][0])  # noqa: RUF015


def wrap(owner: object, name: str, call: Callable[..., object], *others: Member) -> tuple[Patch, Source]:
    """Puts `call` in the place of a method on this one object. It stands for that method and for the `others`."""
    if not hasattr(type(owner), name):
        raise Refusal(f"this {type(owner).__name__} has no {name}")
    if copies_itself(owner):
        raise Refusal(f"{type(owner).__name__} copies itself in a way of its own")
    return patch_method(owner, name, call), source_of((owner, name), *others)


def take_over(part: Part, owner: object, name: str, ours: Callable[..., object], *others: Member) -> Source:
    """`ours` does the work of a method, as long as that and the `others` are known, and unless it refuses."""

    def call(*arguments: object, **keywords: object) -> object:
        return part.run(source.difference(), ours, patch.call_original, arguments, keywords)

    patch, source = wrap(owner, name, call, *others)
    part.obstacles.append(source.difference)
    return source
