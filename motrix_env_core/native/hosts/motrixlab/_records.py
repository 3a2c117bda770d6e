"""The host's named tuples in a term's arguments, and stand-ins that have only what the term uses of them."""

import collections
import dataclasses
import functools
import hashlib
from types import FunctionType

from motrix_env_core.numba.kernel_data import map as maps
from motrix_env_core.numba.kernel_data import methods


@dataclasses.dataclass(eq=False)
class Record:
    """`members` are its fields, or a map's entries, with None for an array or a number.

    `used` and `called` are what the term takes from it by name. It `escapes` if the term may do anything else with it.
    """

    kind: type
    members: dict[str, "Record | None"]
    used: set[str] = dataclasses.field(default_factory=set)
    called: set[str] = dataclasses.field(default_factory=set)
    escapes: bool = False

    @property
    def is_map(self) -> bool:
        return maps.map_keys(self.kind) is not None

    @property
    def kept(self) -> tuple[str, ...]:
        """A map's order is the task's, so it must not show."""
        return tuple(sorted(self.used) if self.is_map else (name for name in self.members if name in self.used))

    def stand_in(self) -> type:
        """Its fields are those that are `kept`, and its methods those that are `called`."""
        called = tuple(each for each in methods_of(self.kind).items() if each[0] in self.called)
        # The host ends a name with a digest of the whole task, and knows its random state by the rest.
        return _stand_in(self.kind.__name__.rpartition("_")[0], self.is_map, self.kept, called)


def member_names(kind: type) -> tuple[str, ...]:
    names: tuple[str, ...] = maps.map_keys(kind) or vars(kind)["_fields"]
    return names


def methods_of(kind: type) -> dict[str, FunctionType]:
    """Those that are marked with `dispatch`."""
    return {name: by_kind[kind] for name, by_kind in sorted(methods._METHOD_OVERLOADS.items()) if kind in by_kind}


@functools.cache
def _stand_in(title: str, is_map: bool, names: tuple[str, ...], called: tuple[tuple[str, FunctionType], ...]) -> type:
    # Numba's symbols have the name of a type, and not those of its fields or methods.
    identity = names, [(name, method.__module__, method.__qualname__) for name, method in called]
    title += "_" + hashlib.sha256(repr(identity).encode()).hexdigest()[:12]
    fields = [f"value_{index}" for index in range(len(names))] if is_map else names
    kind = collections.namedtuple(title, fields)  # type: ignore[misc]
    if is_map:
        setattr(kind, maps._MAP_KEYS, names)
    for name, method in called:
        methods.register_proxy_method(kind, name, method)
    return kind
