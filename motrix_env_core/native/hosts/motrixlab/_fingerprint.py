"""A digest of all that Numba freezes into a function's machine code. The host's own misses arrays, among others."""

import dis
import enum
import hashlib
import inspect
import sys
import sysconfig
import types
from collections.abc import Iterator

import numba
import numpy as np
from motrix_env_core.numba.kernel_data import methods
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.typing.templates import builtin_registry
from numba.np.ufunc.dufunc import DUFunc

from ..._compiler.front.matching import code_within
from ..._version import VERSION
from ._records import methods_of

_OURS = "motrix_env_core.native."
_LIBRARIES = {"llvmlite", "numba", "numpy"}
_PYTHON = sysconfig.get_path("stdlib")
_LITERALS = type(None), type(...), bool, int, float, complex, str, bytes, range, slice
_MISSING = object()

# Numba keeps what it has compiled of a function, so this process may still run the values that it saw first.
_first_seen: dict[tuple[int, str], tuple[object, bytes]] = {}


class _Unknown(Exception):
    """No digest would be sure to change with this value."""


def fingerprint(value: object) -> str | None:
    """Of a function, or of a kernel's globals. None if code that is compiled from it must not be cached."""
    from .._entry_points import STAMP  # slow to import, and most tasks leave no term to Numba

    try:
        parts = _Walk().parts_of(value)
    except _Unknown:
        return None
    return hashlib.sha256(repr((numba.__version__, np.__version__, VERSION, STAMP, parts)).encode()).hexdigest()


class _Walk:
    """Visits each function, module and class once. Of the last two, only attributes that some code names count."""

    def __init__(self) -> None:
        self._owners: list[object] = []
        self._numbers: dict[int, int] = {}
        self._references: list[int] = []  # two closures may have one name
        self._attribute_names: set[str] = set()
        self._open: set[int] = set()
        self._overloads = list(_users_overloads())

    def parts_of(self, root: object) -> list[object]:
        parts: list[object] = [self._described(root)]
        digests: dict[tuple[int, str], bytes] = {}
        while self._visit_what_is_new(digests):
            pass
        return [*parts, list(digests.items()), self._references]

    def _visit_what_is_new(self, digests: dict[tuple[int, str], bytes]) -> bool:
        before = len(digests), len(self._owners), len(self._attribute_names)
        for number, owner in enumerate(self._owners):
            for name, value in self._members(owner):
                if (number, name) not in digests:
                    digest = digests[number, name] = hashlib.sha256(repr(self._described(value)).encode()).digest()
                    is_frozen = not isinstance(value, list | dict | set)  # registries, which grow with each env
                    if is_frozen and _first_seen.setdefault((id(owner), name), (owner, digest))[1] != digest:
                        raise _Unknown
        for target, overload in self._overloads:
            if id(overload) not in self._numbers and self._may_call(target):
                self._described(overload)
        return before != (len(digests), len(self._owners), len(self._attribute_names))

    def _may_call(self, target: object) -> bool:
        if isinstance(target, str):
            return target in self._attribute_names
        return id(target) in self._numbers or _is_of_a_library(target)

    def _members(self, owner: object) -> list[tuple[str, object]]:
        if isinstance(owner, types.FunctionType):
            return self._members_of_function(owner)
        if isinstance(owner, type) and issubclass(owner, tuple):
            return [(name, method) for name, method in methods_of(owner).items() if name in self._attribute_names]
        found = [(name, getattr(owner, name, _MISSING)) for name in sorted(self._attribute_names)]
        return [(name, value) for name, value in found if value is not _MISSING and not name.startswith("__")]

    def _members_of_function(self, function: types.FunctionType) -> list[tuple[str, object]]:
        code = function.__code__
        self._attribute_names.update(name for each in code_within(code) for name in each.co_names)
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        return [
            ("its code", code),
            ("its defaults", (function.__defaults__, *(function.__kwdefaults__ or {}).items())),
            *[(f"its cell {name}", cell.cell_contents) for name, cell in cells if cell != types.CellType()],
            *[(name, function.__globals__[name]) for name in _globals_read(code) if name in function.__globals__],
        ]

    def _described(self, value: object) -> object:
        """Nested lists of plain values."""
        if id(value) in self._open:
            raise _Unknown
        self._open.add(id(value))
        description = [type(value).__name__, self._contents(value)]
        self._open.remove(id(value))
        return description

    def _contents(self, value: object) -> object:
        if type(value) in _LITERALS or isinstance(value, np.dtype | numba.types.Type):
            return repr(value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return repr(value.dtype), value.shape, value.strides, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, enum.Enum):
            return value.name, self._described(type(value))
        if isinstance(value, tuple | list):
            return self._described(type(value)) if hasattr(value, "_fields") else None, list(
                map(self._described, value)
            )
        if isinstance(value, dict):
            return list(map(self._described, value.items()))
        if isinstance(value, set | frozenset):
            return list(map(self._described, sorted(value, key=repr)))
        if isinstance(value, types.CodeType):
            counts = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
            handlers = getattr(value, "co_exceptiontable", None)
            return value.co_code, handlers, counts, names, self._described(value.co_consts)
        return self._contents_of_callable(value)

    def _contents_of_callable(self, value: object) -> object:
        if isinstance(value, Dispatcher):
            signatures = None if value._can_compile else repr(value.nopython_signatures)
            return signatures, self._described((value.py_func, value.targetoptions, value.locals))
        if isinstance(value, DUFunc):
            signatures = repr(value.types) if value._frozen else None
            return signatures, self._described((value._dispatcher.py_func, value._dispatcher.targetoptions))
        if isinstance(value, _Intrinsic):
            return self._described(value._defn)
        if isinstance(value, enum.EnumMeta):
            return value.__qualname__, self._described([(name, each.value) for name, each in _members_of_enum(value)])
        if isinstance(value, type) and issubclass(value, tuple):
            fields = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
            self._refer_to(value)
            return value.__qualname__, self._described(fields)
        if isinstance(value, np.ufunc):
            return value.__name__
        is_definition = inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)
        name = getattr(value, "__name__", None)
        if (is_definition or type(value) is type(np.sum)) and _is_of_a_library(value) and not inspect.ismethod(value):
            return _module_of(value), name
        if isinstance(value, types.FunctionType | types.ModuleType) or type(value) is type:
            self._refer_to(value)
            return name
        raise _Unknown

    def _refer_to(self, owner: object) -> None:
        self._references.append(self._numbers.setdefault(id(owner), len(self._owners)))
        if self._references[-1] == len(self._owners):
            self._owners.append(owner)


def _members_of_enum(kind: enum.EnumMeta) -> list[tuple[str, enum.Enum]]:
    return list(kind.__members__.items())


def _globals_read(code: types.CodeType) -> list[str]:
    instructions = (instruction for each in code_within(code) for instruction in dis.get_instructions(each))
    return sorted({instruction.argval for instruction in instructions if instruction.opname == "LOAD_GLOBAL"})


def _module_of(value: object) -> str:
    if isinstance(value, types.FunctionType):  # `functools.wraps` would hide a user's wrapper of a library's function
        return str(value.__globals__.get("__name__"))
    if isinstance(value, types.ModuleType):
        return value.__name__
    return getattr(value, "__module__", None) or type(value).__module__


def _is_of_a_library(value: object) -> bool:
    """Its version stands for its code. A user's module may have the name of one of Python's, such as `code`."""
    name = _module_of(value)
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names:
        return str(getattr(sys.modules.get(package), "__file__", None) or _PYTHON).startswith(_PYTHON)
    return package in _LIBRARIES or name.startswith(_OURS)


def _users_overloads() -> Iterator[tuple[object, object]]:
    """Each function or method name that has an `overload`, with that."""
    targets = [
        (each, template) for each, kind in builtin_registry.globals for template in getattr(kind, "templates", ())
    ]
    targets += [(getattr(template, "_attr", None), template) for template in builtin_registry.attributes]
    for target, template in targets:
        overload = getattr(template, "_overload_func", None)
        # The host's overload of a method leads to every record of the task. We reach a method from its own record.
        if overload and not _is_of_a_library(overload) and _module_of(overload) != methods.__name__:
            yield target, overload
