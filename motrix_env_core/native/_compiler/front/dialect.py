"""What a host adds to the language of traced functions."""

from collections.abc import Callable, Sequence
from typing import Any

from ..errors import TraceError


class Dialect:
    """This one adds nothing. `foreign` names the globals whose calls are left to the host."""

    def __init__(self) -> None:
        self.foreign: set[str] = set()

    def argument_names(self, arguments: tuple[Any, ...]) -> Sequence[Any]:
        """A name for each argument, or for a tuple one for each item. Empty to use the parameters' names."""
        return ()

    def method(self, record: tuple[Any, ...], name: str) -> Any:
        """The function behind a method of a named tuple, or None."""
        return None

    def item(self, record: tuple[Any, ...], key: str) -> Any:
        raise TraceError("a tuple cannot be indexed by a string")

    def foreign_kernel(self, name: str, parameters: Sequence[str], body: Sequence[str]) -> Callable[..., object]:
        """A kernel that takes `rows` and the parameters, and runs `body`, which calls `name`, for each `row`."""
        raise NotImplementedError
