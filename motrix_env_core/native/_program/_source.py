"""Where an instruction comes from, and what it raises if it stops the program."""

from typing import NamedTuple

SourceLine = tuple[str, int]


class Failure(NamedTuple):
    """`message` may have a field for the value that the program reports. `traceback` has the lines that led there."""

    error: type[Exception]
    message: str
    traceback: str = ""
