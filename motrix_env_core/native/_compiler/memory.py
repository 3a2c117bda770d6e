"""What a graph reads and writes: arrays, places in them, and the variables of loops."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(eq=False)
class Memory:
    """An array, or a `local` one that each env has for itself. `width` is the count of numbers in a row.

    In a `spaced` one, neighbouring columns are likely not to lie together, so they are best moved one at a time.
    Once the graph has run, nothing sees a `temporary` one, and another graph computes with one that is `read_later`.
    """

    name: str
    dtype: str
    width: int
    local: bool = False
    spaced: bool = False
    temporary: bool = False
    read_later: bool = False


@dataclass(eq=False)
class Place:
    """Where an env's accesses to a memory start, in a row of `width` numbers.

    An `indexed` place is in a computed row, and a `shifted` one at a computed column. Apart from those, a `shared`
    place is the same for every env.
    """

    memory: Memory
    width: int
    shared: bool = False
    indexed: bool = False
    shifted: bool = False

    @property
    def located(self) -> bool:
        return self.indexed or self.shifted


class Access(NamedTuple):
    """`length` numbers, from `offset` columns after a place on."""

    place: Place
    offset: int
    length: int = 1

    def may_overlap(self, other: "Access") -> bool:
        if self.place is not other.place:
            return self.place.memory is other.place.memory
        return self.offset < other.offset + other.length and other.offset < self.offset + self.length

    def __str__(self) -> str:
        end = f":{self.offset + self.length}" if self.length != 1 else ""
        return f"{self.place.memory.name}[{self.offset}{end}]"


@dataclass(eq=False)
class Variable:
    """A number that goes from one turn of a loop to the next."""

    name: str
    dtype: str
