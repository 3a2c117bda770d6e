"""Finds a function's syntax tree, and proves that it is the source of the code that would run."""

import __future__

import ast
import functools
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from ..errors import TraceError
from ..sites import Site

Definition = ast.FunctionDef | ast.Lambda
_CODE_FIELDS = (
    *("co_code", "co_names", "co_varnames", "co_freevars", "co_cellvars"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount"),
)


def definition_of(function: FunctionType) -> Definition:
    """A file can be edited after its import, so the source must compile to the function's own code."""
    code = function.__code__
    found = _matching_definition(code, function.__globals__)
    if found is None:
        linecache.checkcache(code.co_filename)  # the module may have been edited and imported again
        found = _matching_definition(code, function.__globals__)
    if found is not None:
        return found
    if linecache.getlines(code.co_filename):
        reason = f"the file is not the source of {code.co_name}: it has changed since it was imported"
    else:
        reason = f"the source of {code.co_name} cannot be found: define it in a file or a notebook"
    raise TraceError(reason, Site(code.co_filename, code.co_firstlineno))


def register_source(filename: str, text: str) -> None:
    """Makes generated code traceable under a name that is no file's."""
    linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename


def _matching_definition(code: CodeType, module_globals: dict[str, Any]) -> Definition | None:
    text = "".join(linecache.getlines(code.co_filename, module_globals))
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        return _parsed(text, flags).definition_of(code)
    except (SyntaxError, ValueError):
        return None


@functools.lru_cache(maxsize=64)
def _parsed(text: str, flags: int) -> "_File":
    return _File(text, flags)


class _File:
    def __init__(self, text: str, flags: int) -> None:
        self._flags = flags
        self._statements = self._compile(text, ast.PyCF_ONLY_AST).body
        self._imports = [each for each in self._statements if isinstance(each, ast.Import | ast.ImportFrom)]
        self._definitions: dict[CodeType, Definition] = {}
        self._compiled: dict[tuple[ast.stmt, ...], list[CodeType]] = {}

    def definition_of(self, code: CodeType) -> Definition | None:
        if code not in self._definitions:
            found = self._search(code)
            if found is None:
                return None
            self._definitions[code] = found
        return self._definitions[code]

    def _search(self, code: CodeType) -> Definition | None:
        line = code.co_firstlineno
        holders = [each for each in self._statements if _first_line(each) <= line <= (each.end_lineno or 0)]
        candidates = [found for holder in holders for found in _definitions_at(holder, line, code.co_name)]
        if len(candidates) != 1:  # several lambdas on one line cannot be told apart
            return None
        # Python compiles a call differently if the module imports its object. A notebook compiles each statement alone.
        for statements in ([*self._imports, *holders], self._statements, holders):
            if any(inner.co_firstlineno == line and _is_same_code(inner, code) for inner in self._code_of(statements)):
                return candidates[0]
        return None

    def _code_of(self, statements: list[ast.stmt]) -> list[CodeType]:
        """Kept, since a large class may be asked for one method after another."""
        key = tuple(statements)
        if key not in self._compiled:
            self._compiled[key] = list(_nested_code(self._compile(ast.Module(statements, []))))
        return self._compiled[key]

    def _compile(self, source: str | ast.Module, flags: int = 0) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the import has shown them
            flags |= self._flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            return compile(source, "<source>", "exec", flags, dont_inherit=True)


def _first_line(node: ast.stmt | ast.Lambda) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _definitions_at(statement: ast.stmt, line: int, name: str) -> list[Definition]:
    if isinstance(statement, ast.FunctionDef) and (statement.name, _first_line(statement)) == (name, line):
        return [statement]
    definitions = [node for node in ast.walk(statement) if isinstance(node, Definition)]
    return [node for node in definitions if (getattr(node, "name", "<lambda>"), _first_line(node)) == (name, line)]


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested_code(constant)


def _is_same_code(a: CodeType, b: CodeType) -> bool:
    if len(a.co_consts) != len(b.co_consts) or any(getattr(a, field) != getattr(b, field) for field in _CODE_FIELDS):
        return False
    return all(map(_is_same_constant, a.co_consts, b.co_consts))


def _is_same_constant(a: object, b: object) -> bool:
    if isinstance(a, CodeType) and isinstance(b, CodeType):
        return _is_same_code(a, b)
    if isinstance(a, frozenset):
        return a == b
    return repr(a) == repr(b)  # == takes 1 for 1.0, and 0.0 for -0.0
