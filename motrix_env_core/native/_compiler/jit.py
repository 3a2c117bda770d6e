"""`jit`: a function over envs, traced into C."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, SupportsIndex, overload

from .fastmath import fastmath_flags
from .front.callees import refuse_ufunc
from .front.source import remember_file, take_in, texts_to_send
from .kernel import Kernel
from .options import Options
from .passes.pipeline import checked_names
from .signatures import is_signature, signatures_from

# Numba's options that change how it compiles, and not what the function computes.
_IGNORED_OPTIONS = {"boundscheck", "cache", "debug", "error_model", "forceinline", "inline", "nogil", "nopython"}
_IGNORED_OPTIONS |= {"parallel"}
_TWIN_SUFFIX = "._twin"
_DOTTED_NAMES = 4  # the first protocol of pickle that has them


class JitFunction(Kernel):
    """What `jit` returns. `py_func` is the Python function, which you can call to debug it."""

    py_func: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        function = function.py_func if isinstance(function, JitFunction) else function
        python = getattr(function, "py_func", function)
        refuse_ufunc(function, getattr(function, "__name__", "the function"))
        if not inspect.isfunction(python):
            raise TypeError(f"jit: expected a function, or one that njit has wrapped, got {function!r}")
        self.py_func = self._python = python
        super().__init__(function, options=options)
        functools.update_wrapper(self, python, updated=())
        remember_file(python)

    def program(self, *arguments: Any, **keywords: Any) -> str:
        """The instructions that would run for these arguments, each with its line of your source."""
        return str(self.variant_for(*self.by_position(arguments, keywords)))

    def graphs(self, *arguments: Any, **keywords: Any) -> dict[str, str]:
        """The graph for these arguments as "traced", and then as each optimising pass leaves it, by its name."""
        dumps: dict[str, list[str]] = {}
        options = self.options._replace(watch=lambda name, graph: dumps.setdefault(name, []).insert(0, graph.dump()))
        Kernel(self.function, options=options).variant_for(*self.by_position(arguments, keywords))
        return {name: "\n\n".join(filter(None, parts)) for name, parts in dumps.items()}

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        python = self._python
        named, is_importable = _at_name(python.__module__, python.__qualname__), python.__module__ != "__main__"
        if named is self and (is_importable or int(protocol) < _DOTTED_NAMES):
            return python.__qualname__
        if is_importable and named is self.function is python:
            return JitFunction, (python, self.options)
        function = self._twin if named is self and self.function is python else self.function
        return _unpickled, (function, self.options, texts_to_send(python))

    @functools.cached_property
    def _twin(self) -> FunctionType:
        """The Python function under a name that leads to it: pickle sends that name, and cloudpickle the code."""
        python = self._python
        twin = FunctionType(python.__code__, python.__globals__, None, python.__defaults__, python.__closure__)
        functools.update_wrapper(twin, python)
        del vars(twin)["__wrapped__"]
        twin.__kwdefaults__, twin.__qualname__ = python.__kwdefaults__, python.__qualname__ + _TWIN_SUFFIX
        return twin

    def __repr__(self) -> str:
        return f"jit({self.py_func!r})"


def _fastmath_of(wrapped: object) -> frozenset[str]:
    if isinstance(wrapped, JitFunction):
        return wrapped.options.fastmath
    return fastmath_flags(getattr(wrapped, "targetoptions", {}).get("fastmath", False))


def _at_name(module: str, qualified_name: str) -> object:
    found: object = sys.modules.get(module)
    for name in qualified_name.split("."):
        found = getattr(found, name, None)
    return found


def _unpickled(function: Callable[..., object], options: Options, texts: tuple[str, ...]) -> JitFunction:
    if function.__qualname__.endswith(_TWIN_SUFFIX):
        name = function.__qualname__.removesuffix(_TWIN_SUFFIX)
        owner = _at_name(function.__module__, name)
        if isinstance(owner, JitFunction) and _at_name(function.__module__, function.__qualname__) is function:
            return owner
        function.__qualname__ = name
    take_in(texts)
    return JitFunction(function, options)


@overload
def jit(function: Callable[..., Any], /, **options: Any) -> JitFunction: ...
@overload
def jit(signatures: object = None, /, **options: Any) -> Callable[[Callable[..., Any]], JitFunction]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Runs a function that loops over envs, or works on whole arrays, in C, in the place of `numba.njit`.

    The function is traced at its first call, with no compiler. It takes NumPy arrays and CPU tensors with any strides,
    scalars and tuples. It is traced again for other types or inner shapes, but not for other floats or another number
    of envs. `fastmath` is a bool or a set of LLVM's flags, as in Numba; a function that `njit` has wrapped brings its
    own. A signature, or a list of them, converts numbers as in Numba. Numba's other options, such as `cache`, are
    accepted and make no difference. A call raises TraceError, with the line, if the function uses something that cannot
    be traced. `without` names optimising passes to leave out.

    A `jit` function for one env can also be a term of `tracking.TrackingCfg`.
    """
    for name in options.keys() - _IGNORED_OPTIONS - {"fastmath", "without"}:
        raise TypeError(f"jit: the option {name!r} is not supported")
    fastmath = fastmath_flags(options["fastmath"]) if "fastmath" in options else None
    without = checked_names(options.get("without", ()))

    signatures = signatures_from(function) if is_signature(function) else ()

    def wrap(function: Callable[..., Any]) -> JitFunction:
        flags = _fastmath_of(function) if fastmath is None else fastmath
        declared = signatures or (function.options.signatures if isinstance(function, JitFunction) else ())
        return JitFunction(function, Options(flags, without, signatures=declared))

    return wrap if function is None or signatures else wrap(function)
