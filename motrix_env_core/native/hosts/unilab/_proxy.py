"""Lets a host's method see other attributes on its object, so that the object itself is never changed."""

import functools
from typing import Any


class Proxy:
    """It shares its target's own attributes, also when they are assigned, and asks the target for any other."""

    __slots__ = ("__dict__", "_target")

    def __init__(self, target: object) -> None:
        self._target: Any = target
        self.__dict__ = vars(target)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)


def proxy(target: object, **attributes: object) -> Any:
    """The target, with these attributes in front of its own."""
    result = _with_slots(tuple(attributes))(target)
    for name, value in attributes.items():
        setattr(result, name, value)
    return result


@functools.cache
def _with_slots(names: tuple[str, ...]) -> type[Proxy]:
    return type("Proxy", (Proxy,), {"__slots__": names})
