"""The optimising passes, in their order. Any of them can be left out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..graph import Graph
from ..options import Options
from .blend import blend
from .combine import combine
from .forward import forward
from .fuse import fuse
from .join import join_stores
from .merge import merge
from .moves import use_moves
from .narrow import narrow
from .patterns import use_row_sums
from .prune import prune
from .ranges import Scalars
from .simplify import simplify
from .vectorise import vectorise

SHORTCUTS = frozenset({"patterns", "narrow", "vectorise", "fuse"})
"""These may change the last bits of a float. The others change no bit."""


class Pass(NamedTuple):
    """A pass may ask what it can assume about the call's scalar arguments."""

    name: str
    run: Callable[[Graph, Scalars], None]


def _needing_no_scalars(name: str, run: Callable[[Graph], None]) -> Pass:
    return Pass(name, lambda graph, _: run(graph))


PASSES = (
    _needing_no_scalars("merge", merge),
    _needing_no_scalars("prune", prune),
    Pass("patterns", use_row_sums),
    _needing_no_scalars("forward", forward),
    _needing_no_scalars("blend", blend),
    _needing_no_scalars("simplify", simplify),
    Pass("narrow", narrow),
    _needing_no_scalars("moves", use_moves),
    _needing_no_scalars("join", join_stores),
    _needing_no_scalars("prune again", prune),
    _needing_no_scalars("vectorise", vectorise),
    _needing_no_scalars("combine", combine),
    _needing_no_scalars("fuse", fuse),
)
NAMES = tuple(each.name for each in PASSES)


def checked_names(names: object) -> frozenset[str]:
    if not isinstance(names, set | frozenset | list | tuple) or not all(name in NAMES for name in names):
        raise ValueError(f"jit: without: expected a set of passes among {', '.join(map(repr, NAMES))}, got {names!r}")
    return frozenset(names)


def optimise(graph: Graph, scalars: Scalars, options: Options, idioms: Sequence[Pass] = ()) -> None:
    """`idioms` are a host's own passes. They come before the patterns, so they see each load that the source has."""
    options.watch("traced", graph)
    for name, run in (*PASSES[:2], *idioms, *PASSES[2:]):
        if name not in options.without:
            run(graph, scalars)
            options.watch(name, graph)
