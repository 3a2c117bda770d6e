"""Recognises a host's control flow by its source, whatever its comments, docstrings and layout."""

import ast
import hashlib
import inspect
from typing import Any

from .._compiler.errors import TraceError
from .._compiler.front.source import definition_of


def digest_of_function(function: object) -> str:
    """Of the source that the function's code was compiled from. Empty if that cannot be found."""
    try:
        definition = definition_of(function) if inspect.isfunction(function) else None
    except TraceError:
        return ""
    return hashlib.sha256(repr(essence(definition)).encode()).hexdigest()[:12] if definition else ""


def essence(node: Any) -> Any:
    """A syntax tree as lists, without docstrings, and without the empty fields that each Python adds."""
    if isinstance(node, list):
        return [essence(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        fields = [(name, essence(value)) for name, value in ast.iter_fields(node) if value not in (None, [])]
        return [type(node).__name__, *fields]
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
