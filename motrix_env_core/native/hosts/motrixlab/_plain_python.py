"""Makes a term and all that it calls run as plain Python, where the host would compile them."""

import functools
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba

from ..._compiler.errors import TraceError
from ..._compiler.front.callees import has_numba_overload, is_from_a_library, python_behind
from ..._compiler.front.source import names_in
from ._dialect import MotrixLabDialect


class PlainPython:
    """A function's plain form has the same code, so that breakpoints in its file work, but plain globals."""

    def __init__(self, dialect: MotrixLabDialect) -> None:
        self._dialect = dialect
        self._functions: dict[FunctionType, FunctionType] = {}

    def of(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return _PlainModule(value, self)
        if isinstance(value, FunctionType) and not is_from_a_library(value) and has_numba_overload(value):
            return numba.njit(lambda *arguments: value(*arguments))  # its Python source is not what Numba runs
        try:
            function, *_ = python_behind(value, "")
        except TraceError:  # a library's function, or no function at all
            return value
        return self._function(function)

    def _function(self, function: FunctionType) -> FunctionType:
        if function not in self._functions:
            names, cells = dict(function.__globals__), tuple(CellType() for _ in function.__closure__ or ())
            plain = self._functions[function] = FunctionType(
                function.__code__, names, None, function.__defaults__, cells
            )
            plain.__kwdefaults__ = function.__kwdefaults__
            names.update({name: self.of(names[name]) for name in names_in(function.__code__) if name in names})
            for cell, original in zip(cells, function.__closure__ or (), strict=True):
                cell.cell_contents = self.of(original.cell_contents)
        return self._functions[function]

    def record(self, kind: type[tuple[object, ...]]) -> type:
        """The host's records get their methods, and its maps their keys, from Numba's overloads."""

        def as_hosts(record: tuple[object, ...]) -> tuple[object, ...]:
            return tuple.__new__(kind, record)

        def item(record: tuple[object, ...], key: Any) -> object:
            return self._dialect.item(as_hosts(record), key) if isinstance(key, str) else as_hosts(record)[key]

        def method(record: tuple[object, ...], name: str) -> Callable[..., object]:
            if (found := self._dialect.method(as_hosts(record), name)) is None:
                raise AttributeError(f"{kind.__name__} has no attribute {name!r}")
            return functools.partial(self.of(found), record)

        return type(kind.__name__, (kind,), {"__getitem__": item, "__getattr__": method})


class _PlainModule:
    def __init__(self, module: ModuleType, plain: PlainPython) -> None:
        self.__module, self.__plain = module, plain

    def __getattr__(self, name: str) -> Any:
        return self.__plain.of(getattr(self.__module, name))
