"""Finds a function's syntax tree among the texts that its file has had, or says why it is lost."""

import ast
import inspect
import linecache
import os
import types
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType

from ..errors import TraceError
from ..sites import start_of
from .matching import Definition, code_within, definition_in, is_pytest_loader

__all__ = ["Definition", "definition_of", "names_in", "register_source", "remember_file", "take_in", "texts_to_send"]

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_LAZY_IMPORT = getattr(types, "LazyImportType", None)  # from Python 3.15
_PYTHONS_LOADERS = "_frozen_importlib", "_frozen_importlib_external", "importlib", "zipimport"

# By filename, the newest first. linecache has only one, and any traceback may replace it.
_texts: dict[str, tuple[str, ...]] = {}
_received: dict[str, None] = {}  # from other processes, with pickled functions


def definition_of(function: FunctionType) -> Definition:
    """A file can be edited after its import, so the source must compile to the function's own code."""
    found = _find(function)
    if found is None:
        raise TraceError(_why_lost(function), start_of(function.__code__))
    if _LAZY_IMPORT:
        _finish_lazy_imports(function, found[1])
    return found[1]


def register_source(filename: str, text: str) -> None:
    """Makes generated code traceable under a name that is no file's."""
    linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename
    _remember(filename, text)


def remember_file(function: FunctionType) -> None:
    """Reads its file now, so that a later edit does not lose the source of what has been imported."""
    _texts_of(function.__code__.co_filename, function)


def texts_to_send(function: FunctionType) -> tuple[str, ...]:
    """The sources of a function and of the helpers of its own module, for a process that may lack their files."""
    functions = [function]
    for each in functions:
        for value in _values_read_by(each):
            helper = inspect.getattr_static(value, "py_func", value)
            if inspect.isfunction(helper) and helper.__module__ == function.__module__ and helper not in functions:
                functions.append(helper)
    return tuple(dict.fromkeys(found[0] for found in map(_find, functions) if found))


def take_in(texts: Iterable[str]) -> None:
    """What `texts_to_send` gave in another process."""
    _received.update(dict.fromkeys(texts))


def _find(function: FunctionType) -> tuple[str, Definition] | None:
    for text in _candidate_texts(function):
        if definition := definition_in(text, function.__code__, function.__globals__.get("__loader__")):
            return text, definition
    return None


def _candidate_texts(function: FunctionType) -> Iterator[str]:
    for filename in _filenames(function):
        yield from _texts_of(filename, function)
    yield from tuple(_received)


def _filenames(function: FunctionType) -> list[str]:
    """cloudpickle drops the code's filename, and keeps the module's."""
    names = function.__code__.co_filename, function.__globals__.get("__file__")
    return [name for name in dict.fromkeys(names) if isinstance(name, str)]


def _texts_of(filename: str, function: FunctionType) -> tuple[str, ...]:
    if filename in linecache.cache:
        _remember(filename, "".join(linecache.getlines(filename)))
        linecache.checkcache(filename)
    return _remember(filename, "".join(linecache.getlines(filename, function.__globals__)))


def _remember(filename: str, text: str) -> tuple[str, ...]:
    texts = _texts.get(filename, ())
    if text and texts[:1] != (text,):
        texts = _texts[filename] = text, *(each for each in texts if each != text)
    return texts


def _why_lost(function: FunctionType) -> str:
    code, loader = function.__code__, function.__globals__.get("__loader__")
    name, filename = code.co_name, code.co_filename
    if code.co_flags & _ASYNC:
        return f"{name} is an async function, which is not supported"
    if filename == "<dynamic-code>":
        return (
            f"{name} came through cloudpickle without its source, and no file here compiles to its code: "
            "apply jit before you pickle it, or define it in a module that this process can import"
        )
    if filename.startswith("<") and filename.endswith(">"):
        return f"the source of {name} cannot be found: define it in a file or a notebook"
    if not linecache.getlines(filename, function.__globals__) and not os.access(filename, os.R_OK):
        return f"the source of {name} cannot be found: its file is missing or cannot be read"
    reason = f"the file is not the source of {name}: it has changed since it was imported"
    if loader is None or is_pytest_loader(loader) or type(loader).__module__.partition(".")[0] in _PYTHONS_LOADERS:
        return reason
    return f"{reason}, or the import hook {type(loader).__name__} has rewritten its code"


def _global_names(function: FunctionType) -> list[str]:
    names = (name for code in code_within(function.__code__) for name in code.co_names)
    return [name for name in dict.fromkeys(names) if name in function.__globals__]


def _values_read_by(function: FunctionType) -> list[object]:
    values = [function.__globals__[name] for name in _global_names(function)]
    values += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    values += [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    for value in values:
        if isinstance(value, tuple):
            values.extend(value)
    return values


def _finish_lazy_imports(function: FunctionType, definition: Definition) -> None:
    """Running the function would. The tracer reads its globals without running it, and would find placeholders."""
    for name in _global_names(function):
        is_lazy = type(function.__globals__[name]) is _LAZY_IMPORT
        # the code's names are also those of attributes
        if is_lazy and any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(definition)):
            try:
                function.__globals__[name] = function.__globals__[name].resolve()
            except ImportError as error:
                reason = f"the lazy import of {name} failed: {error}"
                raise TraceError(reason, start_of(function.__code__)) from error


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that it uses, also in its inner functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
