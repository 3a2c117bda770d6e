"""How a function is compiled."""

from collections.abc import Callable
from typing import NamedTuple

from .graph import Graph
from .signatures import Signature


def _unwatched(name: str, graph: Graph) -> None:
    pass


class Options(NamedTuple):
    """`fastmath` has the flags that are on, and `without` names optimising passes to leave out.

    `watch` gets the graph as traced and after each pass, with that pass's name.
    """

    fastmath: frozenset[str] = frozenset()
    without: frozenset[str] = frozenset()
    watch: Callable[[str, Graph], None] = _unwatched
    signatures: tuple[Signature, ...] = ()
