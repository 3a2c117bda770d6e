"""Runs a host's Numba code as plain Python, so that probing it compiles nothing."""

import inspect
import types
from collections.abc import Iterator
from typing import Any

_LIBRARIES = ("builtins", "math", "numba", "numpy")


def without_jit(function: Any, done: dict[Any, Any] | None = None) -> Any:
    """A copy of a function that calls the Python source of its njit helpers, by name or through their module."""
    done = {} if done is None else done
    function = getattr(function, "py_func", function)
    if function not in done:
        names = dict(function.__globals__)
        done[function] = types.FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
        done[function].__kwdefaults__ = function.__kwdefaults__
        _replace_helpers(names, set(_names_in(function.__code__)), done)
    return done[function]


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _replace_helpers(namespace: dict[str, Any], used: set[str], done: dict[Any, Any]) -> None:
    for name in used & namespace.keys():
        value = getattr(namespace[name], "py_func", namespace[name])
        if inspect.isfunction(value) and value.__module__.partition(".")[0] not in _LIBRARIES:
            namespace[name] = without_jit(value, done)
        elif inspect.ismodule(value) and value.__name__.partition(".")[0] not in _LIBRARIES:
            members = dict(vars(value))
            _replace_helpers(members, used - {name}, done)
            namespace[name] = types.SimpleNamespace(**members)
