"""The optimising passes, in their order. Any of them can be left out."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..graph import Graph
from ..options import Options
from .combine import combine
from .forward import forward
from .fuse import fuse
from .join import join_stores
from .narrow import narrow
from .patterns import use_row_sums
from .prune import prune
from .ranges import Scalars
from .simplify import simplify

SHORTCUTS = frozenset({"patterns", "narrow", "fuse"})
"""These may change the last bits of a float. The others change no bit."""


class Pass(NamedTuple):
    name: str
    run: Callable[[Graph], None]


def passes(scalars: Scalars, idioms: Sequence[Pass] = ()) -> list[Pass]:
    """`idioms` are a host's own passes. Like the patterns, they see each load that the source has."""
    return [
        Pass("prune", prune),
        *idioms,
        Pass("patterns", functools.partial(use_row_sums, scalars=scalars)),
        Pass("forward", forward),
        Pass("simplify", simplify),
        Pass("narrow", functools.partial(narrow, scalars=scalars)),
        Pass("join", join_stores),
        Pass("prune", prune),
        Pass("combine", combine),
        Pass("fuse", fuse),
    ]


def optimise(graph: Graph, scalars: Scalars, options: Options, idioms: Sequence[Pass] = ()) -> None:
    options.watch("trace", graph)
    for name, run in passes(scalars, idioms):
        if name not in options.without:
            run(graph)
            options.watch(name, graph)
