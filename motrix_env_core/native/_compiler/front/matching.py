"""Proves which definition in a text is the source of some code, by compiling it to the same code."""

import __future__

import ast
import copy
import functools
import inspect
import sys
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

Definition = ast.FunctionDef | ast.Lambda
_CODE_FIELDS = (
    *("co_code", "co_names", "co_varnames", "co_freevars", "co_cellvars"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount"),
    *(("co_exceptiontable",) if sys.version_info >= (3, 11) else ()),
)
_STARRED_PARAMETERS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_FILENAME = "<a traced function's source>"
_PYTEST_REWRITER = "_pytest.assertion.rewrite"


class _Recipe(NamedTuple):
    """How a text was compiled. `pytest_loader` is the module's loader, if pytest rewrote the asserts."""

    flags: int
    has_pytest_asserts: bool
    pytest_loader: object


def definition_in(text: str, code: CodeType, loader: object) -> Definition | None:
    """It may have moved to another line. `loader` is what imported the code, if that is known."""
    rewritten = _PYTEST_REWRITER in sys.modules and any("@pytest_ar" in each.co_names for each in code_within(code))
    recipe = _Recipe(code.co_flags & __future__.annotations.compiler_flag, rewritten, loader if rewritten else None)
    try:
        return _parsed(text, recipe).definition_of(code)
    except (SyntaxError, ValueError):
        return None


def is_pytest_loader(loader: object) -> bool:
    return type(loader).__module__ == _PYTEST_REWRITER


def code_within(code: CodeType) -> Iterator[CodeType]:
    """Itself, and that of its nested functions and comprehensions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_within(constant)


@functools.lru_cache(maxsize=64)
def _parsed(text: str, recipe: _Recipe) -> "_File":
    return _File(text, recipe)


class _File:
    def __init__(self, text: str, recipe: _Recipe) -> None:
        self._text, self._recipe = text, recipe
        _silence_the_compiler()
        self._statements = ast.parse(text, _FILENAME).body
        self._imports = [each for each in self._statements if isinstance(each, ast.Import | ast.ImportFrom)]
        self._definitions: dict[CodeType, Definition | None] = {}
        self._compiled: dict[tuple[ast.AST, ...], list[CodeType]] = {}

    def definition_of(self, code: CodeType) -> Definition | None:
        if code not in self._definitions:
            found = (node for holder, node in self._candidates(code) if self._compiles_to(code, holder, node))
            self._definitions[code] = next(found, None)
        return self._definitions[code]

    def _candidates(self, code: CodeType) -> Iterator[tuple[ast.stmt, Definition]]:
        """Those with its name, each with its statement of the module. The nearest to its line come first."""
        line = code.co_firstlineno
        for holder in self._statements:
            if _first_line(holder) <= line <= (holder.end_lineno or 0):
                yield from ((holder, node) for node in _named(holder, code.co_name) if _first_line(node) == line)
        others = [(holder, node) for holder in self._statements for node in _named(holder, code.co_name)]
        yield from sorted(others, key=lambda pair: abs(_first_line(pair[1]) - line))

    def _compiles_to(self, code: CodeType, holder: ast.stmt, node: Definition) -> bool:
        place = code.co_name, _first_line(node)
        lambdas = _named(holder, code.co_name) if isinstance(node, ast.Lambda) else ()
        rivals = [each for each in lambdas if each is not node and each.lineno == node.lineno]
        # Python compiles a call differently if the module imports its object. A notebook compiles each statement alone.
        for statements in ([*self._imports, holder], self._statements, [holder]):
            at_its_place = [each for each in self._code_of(statements, rivals) if _place_of(each) == place]
            if any(_is_same_code(each, code) for each in at_its_place):
                return True
        return False

    def _code_of(self, statements: list[ast.stmt], rivals: list[Definition]) -> list[CodeType]:
        """Kept, since a large class may be asked for one method after another."""
        key = *statements, *rivals
        if key not in self._compiled:
            module = ast.Module(statements, [])
            if rivals or self._recipe.has_pytest_asserts:
                module = self._edited(module, rivals)
            _silence_the_compiler()
            flags = self._recipe.flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            self._compiled[key] = list(code_within(compile(module, _FILENAME, "exec", flags, dont_inherit=True)))
        return self._compiled[key]

    def _edited(self, module: ast.Module, rivals: list[Definition]) -> ast.Module:
        """A copy with pytest's asserts, and the rivals on another line, since code records no column."""
        module, rivals = copy.deepcopy((module, rivals))
        for rival in rivals:
            rival.lineno = rival.end_lineno = len(self._text) + 1
            rival.col_offset = 0
        if self._recipe.has_pytest_asserts:
            config = getattr(self._recipe.pytest_loader, "config", None)
            sys.modules[_PYTEST_REWRITER].rewrite_asserts(module, self._text.encode(), None, config)
        return module


def _silence_the_compiler() -> None:
    """The import has shown its warnings. `catch_warnings` could leave all warnings off after two threads' traces."""
    warnings.filterwarnings("ignore", module=_FILENAME)


def _first_line(node: ast.stmt | ast.Lambda) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _place_of(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _named(statement: ast.stmt, name: str) -> Iterator[Definition]:
    for node in ast.walk(statement):
        if isinstance(node, Definition) and getattr(node, "name", "<lambda>") == name:
            yield node


def _is_same_code(a: CodeType, b: CodeType) -> bool:
    if len(a.co_consts) != len(b.co_consts) or any(getattr(a, field) != getattr(b, field) for field in _CODE_FIELDS):
        return False
    return not (a.co_flags ^ b.co_flags) & _STARRED_PARAMETERS and all(map(_is_same_constant, a.co_consts, b.co_consts))


def _is_same_constant(a: object, b: object) -> bool:
    if isinstance(a, CodeType) and isinstance(b, CodeType):
        return _is_same_code(a, b)
    if isinstance(a, frozenset):
        return a == b
    return repr(a) == repr(b)  # == takes 1 for 1.0, and 0.0 for -0.0
