"""Where in the user's code an operation comes from."""

import linecache
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple


class Site(NamedTuple):
    """A line of a function, which `caller` called by the name `function`. It has these flags of Numba's `fastmath`."""

    filename: str = ""
    line: int = 0
    function: str = ""
    caller: "Site | None" = None
    fastmath: frozenset[str] = frozenset()

    def chain(self) -> Iterator["Site"]:
        """This site and its callers, the innermost first."""
        site: Site | None = self
        while site is not None:
            yield site
            site = site.caller

    def traceback(self) -> str:
        """Each line of source in the chain, for the end of an error's message."""
        lines = []
        for site in self.chain():
            if site is not self:
                lines.append(f"  called from {site.filename}, line {site.line}, in {site.function}")
            if source := linecache.getline(site.filename, site.line).strip():
                lines.append(f"    {source}")
        return "".join(f"\n{line}" for line in lines)


def start_of(code: CodeType) -> Site:
    return Site(code.co_filename, code.co_firstlineno)
