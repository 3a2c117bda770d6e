"""Lets a host's method run on a view of its object, so that the object itself is never changed."""

from typing import Any


class Overlay:
    """An object with some attributes in front of its own. Assignments go to the object."""

    def __init__(self, target: object, **attributes: object) -> None:
        vars(self).update(attributes, _target=target)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._target, name, value)
