"""How a function is compiled."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from .graph import Graph


def _unwatched(name: str, graph: Graph) -> None:
    pass


class Options(NamedTuple):
    """`fastmath` is as in Numba: True, or a set of LLVM's flags. `without` names optimising passes to leave out.

    `watch` gets the graph as traced and after each pass, with that pass's name.
    """

    fastmath: bool | Collection[str] = False
    without: frozenset[str] = frozenset()
    watch: Callable[[str, Graph], None] = _unwatched
