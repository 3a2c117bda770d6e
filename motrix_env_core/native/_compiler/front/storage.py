"""A memory, with what the tracer has learnt about it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from ..._types import Array
from ..memory import Memory, Place
from ..nodes import Node
from .stages import Stage


class Position(NamedTuple):
    """A place, with its `Locate` if it needs one."""

    place: Place
    windows: tuple[Node, ...]


@dataclass(eq=False)
class Loan:
    """Of the numbers that copies have taken from their `lenders`. It was made inside this many loops on data."""

    depth: int
    give_up: Callable[[], NoReturn]
    lenders: set[Memory] = field(default_factory=set)
    is_stale: bool = False


@dataclass(eq=False)
class Storage(Memory):
    """An access names its row by a key: None for the whole array as one shared row, or else what the first index is."""

    contents: Array | None = None  # flat, if they are known
    whole_length: int = 1  # its rows, once it is used as one array that all envs share
    loops_before: int = 0  # the loops on data that were open when it was made
    cuts_before: int = 0  # a local array does not outlast its stage
    loan: Loan | None = None  # if it is a copy that stands for other arrays
    positions: dict[tuple[Hashable, Node | None, Node | None], Position] = field(default_factory=dict)

    def note_access(self, stage: Stage, row: Hashable, *, writes: bool) -> None:
        """Raises TraceError if the access is not allowed."""
