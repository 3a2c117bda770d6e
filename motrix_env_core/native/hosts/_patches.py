"""Our code in the place of a host's function, on one object or in a module."""

import copyreg
import functools
import inspect
from collections.abc import Callable
from typing import Any

PREFIX = "_motrix_native_"


class Patch:
    """It is called in the place of a method of one object, or of a function in a module."""

    def __init__(self, owner: object, name: str, call: Callable[..., object]) -> None:
        self.owner, self._name, self._call = owner, name, call
        self._in_module = vars(owner)[name] if inspect.ismodule(owner) else None
        functools.update_wrapper(self, self.original, updated=())

    @property
    def original(self) -> Any:
        """A method is looked up each time, since its class may be patched later."""
        if self._in_module is not None:
            return self._in_module
        member = next(vars(cls)[self._name] for cls in type(self.owner).__mro__ if self._name in vars(cls))
        return member.__get__(self.owner) if hasattr(type(member), "__get__") else member

    def call_original(self, /, *arguments: object, **keywords: object) -> Any:
        return self.original(*arguments, **keywords)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        return self._call(*arguments, **keywords)

    def __reduce__(self) -> str | tuple[object, ...]:
        return self._name if self._in_module is not None else (getattr, (self.owner, self._name))


def patch_method(owner: object, name: str, call: Callable[..., object]) -> Patch:
    """On this one object. A patch that the object already has stays in its place."""
    patch = Patch(owner, name, call)
    if name not in vars(owner):
        add_to_object(owner, name, patch)
    return patch


def add_to_object(owner: object, name: str, value: object) -> None:
    """Sets a patch, or an attribute whose name starts with PREFIX. No copy gets it: it works on the object itself."""
    vars(owner)[name] = value
    vars(owner)["__reduce_ex__"] = functools.partial(_reduced_without_ours, owner)  # copy and pickle look there


def copies_itself(owner: object) -> bool:
    """Whether its class has a way to copy it that would take our additions along."""
    cls = type(owner)
    return hasattr(cls, "__copy__") or hasattr(cls, "__deepcopy__") or cls in copyreg.dispatch_table


def _reduced_without_ours(owner: object, protocol: int) -> object:
    def is_ours(name: str, value: object) -> bool:
        return name == "__reduce_ex__" or name.startswith(PREFIX) or (isinstance(value, Patch) and value.owner is owner)

    def without_ours(state: object) -> object:
        if isinstance(state, dict) and "__reduce_ex__" in state:
            return {name: value for name, value in state.items() if not is_ours(name, value)}
        return tuple(map(without_ours, state)) if type(state) is tuple else state

    return without_ours(type(owner).__reduce_ex__(owner, protocol))
