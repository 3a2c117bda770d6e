"""Finds the Python function behind something that traced code calls, and matches a call to its parameters."""

import ast
import functools
import sys
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ..errors import TraceError
from ..fastmath import ALL_FLAGS, fastmath_flags
from ..signatures import Signature, signatures_from
from ..twins import twin_of
from .kinds import Value, Variables

_LIBRARIES = {"numpy", "numba", "torch", "scipy", *sys.stdlib_module_names}
_UFUNC_DECORATORS = {"GUFunc": "guvectorize", "DUFunc": "vectorize", "ufunc": "vectorize or guvectorize"}


class Callee(NamedTuple):
    """With `signatures`, a call takes the one that fits it best, and converts its numbers.

    Without `fastmath` flags of its own, a function has its caller's. A `library` function is one of ours.
    """

    function: FunctionType
    signatures: tuple[Signature, ...] = ()
    fastmath: frozenset[str] | None = None
    library: bool = False


def python_behind(callee: Any, name: str) -> Callee:
    """Refuses what would run other code in Numba than its Python source."""
    if type(callee).__name__ == "JitFunction":
        found, options = python_behind(callee.function, name), callee.options
        return found._replace(
            signatures=options.signatures or found.signatures, fastmath=options.fastmath or found.fastmath
        )
    refuse_ufunc(callee, name)
    is_dispatcher = type(callee).__name__ == "CPUDispatcher"
    function = callee.py_func if is_dispatcher else callee
    if not isinstance(function, FunctionType) or is_from_a_library(function):
        raise TraceError(f"{name} is not among the functions that can be traced")
    if twin := twin_of(function):  # it is as free with floats as the C code is
        return Callee(twin, fastmath=ALL_FLAGS, library=True)
    if is_dispatcher:
        return Callee(function, _signatures_of(callee, name), _fastmath_of(callee.targetoptions))
    if has_numba_overload(function):
        raise TraceError(f"{name} has a Numba overload, which is not its Python source")
    return Callee(function)


def is_from_a_library(function: FunctionType) -> bool:
    return (function.__module__ or "").partition(".")[0] in _LIBRARIES


def refuse_ufunc(callee: object, name: str) -> None:
    is_a_librarys = isinstance(callee, np.ufunc) and hasattr(np, callee.__name__)
    if (decorator := _UFUNC_DECORATORS.get(type(callee).__name__)) and not is_a_librarys:
        raise TraceError(f"{name} is made by {decorator}, which is not supported: call its body from a loop over envs")


def _fastmath_of(options: dict[str, object]) -> frozenset[str] | None:
    is_own = "fastmath" in options and options.get("inline") != "always"
    return fastmath_flags(options["fastmath"]) if is_own else None


def _signatures_of(dispatcher: Any, name: str) -> tuple[Signature, ...]:
    if dispatcher.locals or dispatcher.targetoptions.get("forceobj"):
        raise TraceError(f"{name} was given the option locals or forceobj, which is not supported")
    try:
        return () if dispatcher._can_compile else signatures_from(list(dispatcher.nopython_signatures))  # noqa: SLF001
    except ValueError as error:
        raise TraceError(f"{name}: {error}") from None


def has_numba_overload(function: FunctionType) -> bool:
    templates = sys.modules.get("numba.core.typing.templates")
    return templates is not None and function in _overloaded_among(len(templates.builtin_registry.globals))


@functools.lru_cache(maxsize=1)
def _overloaded_among(count: int) -> set[Value]:
    """`register_jitable` is an overload too, but one that compiles the function's own source."""
    registered = sys.modules["numba.core.typing.templates"].builtin_registry.globals[:count]
    return {
        function
        for function, numba_type in registered
        if isinstance(function, FunctionType)
        for template in getattr(numba_type, "templates", ())
        if not getattr(getattr(template, "_overload_func", None), "__qualname__", "").startswith("register_jitable.")
    }


def bound_parameters(
    parameters: ast.arguments, defaults: Variables, arguments: list[Value], keywords: Variables
) -> Variables:
    if parameters.kwarg:
        raise TraceError("a ** parameter is not supported")
    names = [parameter.arg for parameter in parameters.posonlyargs + parameters.args]
    bound = dict(zip(names, arguments, strict=False))
    if parameters.vararg:
        bound[parameters.vararg.arg] = tuple(arguments[len(names) :])
    elif len(arguments) > len(names):
        raise TraceError(f"expected at most {len(names)} arguments, got {len(arguments)}")
    unbound = names[len(arguments) :] + [parameter.arg for parameter in parameters.kwonlyargs]
    for name in keywords.keys() - set(unbound):
        raise TraceError(f"the argument {name!r} is not expected")
    for name in unbound:
        if name not in keywords and name not in defaults:
            raise TraceError(f"the argument {name!r} is missing")
        bound[name] = keywords[name] if name in keywords else defaults[name]
    return bound


def by_parameter(parameters: ast.arguments, last_defaults: tuple[Value, ...]) -> Variables:
    """The defaults of the last positional parameters."""
    names = [parameter.arg for parameter in parameters.posonlyargs + parameters.args]
    return dict(zip(reversed(names), reversed(last_defaults), strict=False))
