"""Finds the Python function behind something that traced code calls, and matches a call to its parameters."""

import ast
import functools
import sys
from types import FunctionType
from typing import Any, NamedTuple

from ..._formulas import entry_points as formulas
from ..errors import TraceError
from .inputs import ARRAY_DTYPES
from .values import Variables

_LIBRARIES = {"numpy", "numba", "torch", "scipy", *sys.stdlib_module_names}
_LANES = __name__.replace("_compiler.front.callees", "hosts.lanes")


class Callee(NamedTuple):
    """A signature that was given to `njit` converts numbers: `casts` has a dtype or None for each, the result last."""

    function: FunctionType
    casts: tuple[str | None, ...] = ()


def python_behind(callee: Any, name: str) -> Callee:
    """Refuses what would run other code in Numba than its Python source."""
    if type(callee).__name__ == "JitFunction":
        callee = callee.function
    is_dispatcher = type(callee).__name__ == "CPUDispatcher"
    function = callee.py_func if is_dispatcher else callee
    if not isinstance(function, FunctionType) or (function.__module__ or "").partition(".")[0] in _LIBRARIES:
        raise TraceError(f"{name} is not among the functions that can be traced")
    if function.__module__ == _LANES:
        return Callee(getattr(formulas, function.__name__))
    if is_dispatcher:
        return Callee(function, _casts_of(callee, name))
    if function in _overloaded_in_numba():
        raise TraceError(f"{name} has a Numba overload, which is not its Python source")
    return Callee(function)


def _casts_of(dispatcher: Any, name: str) -> tuple[str | None, ...]:
    if dispatcher.locals or dispatcher.targetoptions.get("forceobj"):
        raise TraceError(f"{name} was given the option locals or forceobj, which is not supported")
    if dispatcher._can_compile:  # noqa: SLF001
        return ()
    if len(dispatcher.nopython_signatures) != 1:
        raise TraceError(f"{name} was given several signatures, which is not supported")
    (signature,) = dispatcher.nopython_signatures
    return tuple(str(each) if str(each) in ARRAY_DTYPES else None for each in (*signature.args, signature.return_type))


def _overloaded_in_numba() -> set[Any]:
    templates = sys.modules.get("numba.core.typing.templates")
    return _overloaded_among(len(templates.builtin_registry.globals)) if templates else set()


@functools.lru_cache(maxsize=1)
def _overloaded_among(count: int) -> set[Any]:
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
    parameters: ast.arguments, defaults: Variables, arguments: list[Any], keywords: Variables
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


def by_parameter(parameters: ast.arguments, last_defaults: tuple[Any, ...]) -> Variables:
    """The defaults of the last positional parameters."""
    names = [parameter.arg for parameter in parameters.posonlyargs + parameters.args]
    return dict(zip(reversed(names), reversed(last_defaults), strict=False))
