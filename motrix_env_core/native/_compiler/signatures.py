"""A signature as Numba takes it, in a string or in Numba's own types, reduced to what decides a result."""

import ast
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from .dtypes import ALL_DTYPES

_DTYPES = {
    **{dtype: dtype for dtype in ALL_DTYPES},
    **{f"{dtype[0]}{np.dtype(dtype).itemsize}": dtype for dtype in ALL_DTYPES - {"bool"}},
    **{"boolean": "bool", "bool_": "bool", "b1": "bool", "double": "float64", "intc": "int32", "uintc": "uint32"},
    **{"intp": "int64", "int_": "int64", "uintp": "uint64", "byte": "uint8"},
}
_WITHOUT_NUMBERS = "NoneType", "Omitted", "UnicodeType", "EnumMember", "IntEnumMember"


@dataclass(frozen=True)
class ArrayType:
    dtype: str
    axes: int


Declared: TypeAlias = str | ArrayType | tuple["Declared", ...] | None
"""The dtype that a number is converted to, an array's type, one of these for each item of a tuple, or anything."""


class Signature(NamedTuple):
    arguments: tuple[Declared, ...]
    result: Declared = None


def is_signature(value: object) -> bool:
    return isinstance(value, str | list | tuple) or type(value).__name__ == "Signature"


def signatures_from(given: object) -> tuple[Signature, ...]:
    """Of one, or of a list. Raises ValueError for a type that cannot be traced."""
    if given == []:
        raise ValueError("expected at least one signature")
    return tuple(dict.fromkeys(map(_signature, given if isinstance(given, list) else [given])))


def _signature(given: object) -> Signature:
    if isinstance(given, tuple):
        return Signature(tuple(map(_from_numba, given)))
    if type(given).__name__ == "Signature":
        arguments, result = operator.attrgetter("args", "return_type")(given)
        return Signature(tuple(map(_from_numba, arguments)), None if result is None else _from_numba(result))
    try:
        tree = ast.parse(str(given).strip(), mode="eval").body
    except SyntaxError:
        tree = None
    if isinstance(tree, ast.Tuple):
        return Signature(tuple(map(_from_syntax, tree.elts)))
    if not isinstance(tree, ast.Call) or tree.keywords:
        raise ValueError(f"expected a signature such as 'f8(f8[:], i8)', got {given!r}")
    return Signature(tuple(map(_from_syntax, tree.args)), _from_syntax(tree.func))


def _from_syntax(node: ast.expr) -> Declared:
    match node:
        case ast.Name("void" | "none" | "string" | "unicode_type"):
            return None
        case ast.Name(name) if name in _DTYPES:
            return _DTYPES[name]
        case ast.Subscript(ast.Name(name), ast.Tuple(axes)) if name in _DTYPES:
            return ArrayType(_DTYPES[name], len(axes))
        case ast.Subscript(ast.Name(name), ast.Slice()) if name in _DTYPES:
            return ArrayType(_DTYPES[name], 1)
        case ast.Call(ast.Name("UniTuple"), [item, ast.Constant(int(count))]):
            return (_from_syntax(item),) * count
        case ast.Call(ast.Name("Tuple"), [ast.Tuple(items) | ast.List(items)]):
            return tuple(map(_from_syntax, items))
        case ast.Call(ast.Name("optional" | "Optional"), [inner]):
            return _from_syntax(inner)
    raise ValueError(f"the type {ast.unparse(node)} in a signature is not supported")


def _from_numba(given: object) -> Declared:
    kind, parts = type(given).__name__, getattr(given, "__dict__", {})
    if kind in ("Boolean", "Integer", "Float") and str(given) in ALL_DTYPES:
        return str(given)
    if kind == "Array" and str(parts["dtype"]) in ALL_DTYPES:
        return ArrayType(str(parts["dtype"]), parts["ndim"])
    if kind == "Optional":
        return _from_numba(parts["type"])
    if kind.endswith("Tuple") and isinstance(given, Iterable):
        return tuple(map(_from_numba, given))
    if kind not in _WITHOUT_NUMBERS:
        raise ValueError(f"the type {given} in a signature is not supported")
    return None
