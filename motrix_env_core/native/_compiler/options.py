"""How a function is compiled."""

from collections.abc import Collection
from typing import NamedTuple


class Options(NamedTuple):
    """`fastmath` is as in Numba: True, or a set of LLVM's flags. `without` names optimising passes to leave out."""

    fastmath: bool | Collection[str] = False
    without: frozenset[str] = frozenset()
