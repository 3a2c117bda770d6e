"""Finds everything that a function reaches in the host: its helpers, the methods that it calls, and its constants."""

import ast
import dataclasses
import hashlib
import inspect
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from ..._compiler.errors import TraceError
from ..._compiler.front.source import Definition, definition_of, names_in
from .._patches import Patch
from .._sources import essence
from ._watch import Watch

_HOST_PACKAGES = {"unilab", "unisim"}
_LIBRARIES = {"mujoco", "numba", "numpy", "torch", *sys.stdlib_module_names}
_LITERALS = type(None), bool, int, float, str, slice


class Dependencies:
    """What some functions depend on. A search starts with `add_function` or `add_member`.

    `digests` has each host function that was reached, with its helpers before it. A function's digest covers its source
    and what each name in it stands for. `foreign` has the callables that are not the host's or have no source.
    `watch` holds for as long as every name that the search followed stands for the same thing.
    """

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self.foreign: list[str] = []
        self._visited: set[tuple[FunctionType, int]] = set()
        self.watch = Watch()

    def add_function(self, function: object) -> str:
        """Returns the full name of what a call runs. For an instance, that is its `__call__`."""
        if inspect.isroutine(function) or not hasattr(function, "__dict__"):
            return self._root(self._describe(function, None), _label(function))
        return self.add_member(function, "__call__")

    def add_member(self, owner: object, name: str) -> str:
        """Returns the full name of the function that an object or a module has under this name."""
        found = self._member(owner, name)
        label = f"{getattr(owner, '__name__', type(owner).__name__)}.{name}"
        return self._root(found if found.endswith(f".{name}") else "", label)

    def _root(self, found: str, label: str) -> str:
        if found not in self.digests:
            self.foreign.append(label)
        return found

    def _global(self, namespace: dict[str, Any], name: str) -> Any:
        # One count stands for all the names that a module lacks, such as those of builtins.
        if name in namespace:
            return self.watch.equal(dict.get, namespace, name)
        self.watch.equal(len, namespace)
        return None

    def _member(self, owner: object, name: str) -> str:
        if inspect.ismodule(owner):
            return self._describe(self._global(vars(owner), name), None)
        if inspect.isclass(owner):
            return self._describe(self._in_class(owner, name), None)
        in_class = self._in_class(self.watch.equal(type, owner), name)
        if in_class is None or (name in vars(owner) and not callable(vars(owner)[name])):
            return "data"  # our code reads an instance's own data at every call
        own = self.watch.equal(dict.get, vars(owner), name)
        if own is None or isinstance(own, Patch):
            return self._describe(in_class, owner)
        return self._describe(own, None)

    def _in_class(self, cls: type, name: str) -> Any:
        if not hasattr(cls, name):
            return None
        self.watch.equal(getattr, cls, name, None)
        return inspect.getattr_static(cls, name)

    def _describe(self, value: Any, owner: object) -> str:
        """What a name stands for, in words that do not depend on the process or on Python's version."""
        if isinstance(value, Patch):
            return self._describe(value.original, owner)
        if inspect.ismethod(value):
            return self._describe(value.__func__, value.__self__)
        if isinstance(value, staticmethod | classmethod):
            return self._describe(value.__func__, None)
        if isinstance(value, property):
            return self._describe(value.fget, owner)
        if _package(type(value).__module__) == "numba" and hasattr(value, "py_func"):
            return self._describe(value.py_func, None)
        if inspect.isfunction(value):
            return self._function(value, owner)
        if inspect.ismodule(value):
            return f"module {value.__name__}"
        if inspect.isclass(value) or inspect.isbuiltin(value):
            return f"{_package(value.__module__ or '')} {value.__name__}"
        self.watch.contents(value)
        return _constant(value)

    def _function(self, function: FunctionType, owner: object) -> str:
        # A wrapper can copy the names of what it wraps, but not its globals or its code.
        module = function.__globals__.get("__name__", "")
        if _package(module) in _LIBRARIES:
            return f"{_package(module)} {function.__code__.co_name}"
        if _package(module) not in _HOST_PACKAGES:
            self.foreign.append(function.__qualname__)
            return "foreign"
        name = f"{module}.{function.__qualname__}"
        if (function, id(owner)) not in self._visited:
            self._visited.add((function, id(owner)))
            self._add_digest(name, function, owner)
        return name

    def _add_digest(self, name: str, function: FunctionType, owner: object) -> None:
        self.watch.equal(getattr, function, "__code__")
        try:
            definition = definition_of(function)
        except TraceError:
            self.foreign.append(function.__qualname__)
            return
        meanings = [
            *self._defaults(function),
            *self._globals(function, definition),
            *self._attributes(function, definition, owner),
        ]
        self.digests[name] = hashlib.sha256(repr([essence(definition), meanings]).encode()).hexdigest()[:12]

    def _defaults(self, function: FunctionType) -> Iterator[str]:
        positional = self.watch.equal(getattr, function, "__defaults__") if function.__defaults__ else ()
        by_keyword = self.watch.equal(getattr, function, "__kwdefaults__") if function.__kwdefaults__ else {}
        cells = _closure(function)
        cells.pop("__class__", None)
        for value in (*positional, *by_keyword.values(), *cells.values()):
            yield self._describe(value, None)

    def _globals(self, function: FunctionType, definition: Definition) -> Iterator[str]:
        nodes = list(ast.walk(definition))
        # An annotation is in the tree but not in the code. A name that the function assigns is its cache.
        names = {node.id for node in nodes if isinstance(node, ast.Name)} & set(names_in(function.__code__))
        names -= {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        for name in sorted(names):
            yield self._describe(self._global(function.__globals__, name), None)

    def _attributes(self, function: FunctionType, definition: Definition, owner: object) -> Iterator[str]:
        nodes = [node for node in ast.walk(definition) if isinstance(node, ast.Attribute)]
        accesses = {
            (ast.unparse(node.value), node.attr) for node in nodes if isinstance(node.value, ast.Name | ast.Call)
        }
        for base, name in sorted(accesses):
            if base == "self" and owner is not None:
                yield self._member(owner, name)
            elif base == "super()" and owner is not None:
                classes = type(owner).__mro__
                later = classes[classes.index(_closure(function)["__class__"]) + 1 :]
                inherited = [self.watch.equal(_own_attribute, cls, name) for cls in later]
                yield self._describe(next(filter(None, inherited), None), owner)
            elif _is_host_namespace(function.__globals__.get(base)):
                yield self._member(function.__globals__[base], name)


def _own_attribute(cls: type, name: str) -> Any:
    return vars(cls).get(name)


def _is_host_namespace(value: Any) -> bool:
    if inspect.ismodule(value):
        return _package(value.__name__) in _HOST_PACKAGES
    return inspect.isclass(value) and _package(value.__module__) in _HOST_PACKAGES


def _package(module: str) -> str:
    return module.partition(".")[0]


def _label(function: object) -> str:
    return str(getattr(function, "__qualname__", type(function).__name__))


def _closure(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def _constant(value: Any) -> str:
    if isinstance(value, _LITERALS) or dataclasses.is_dataclass(value):
        return repr(value)
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype} {value.tolist()}"
    if isinstance(value, tuple | list):
        return repr([_constant(item) for item in value])
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_constant, value)))
    if isinstance(value, dict):
        return _constant(list(value.items()))
    return f"an object of {_package(type(value).__module__)}"
