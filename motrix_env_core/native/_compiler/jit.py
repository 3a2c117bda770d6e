"""`jit`: a function with one loop over envs, traced into C."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, overload

from .kernel import Kernel

# Numba's options that change how it compiles, and not what the function computes.
_IGNORED_OPTIONS = {"boundscheck", "cache", "debug", "error_model", "fastmath", "forceinline", "inline", "nogil"}
_IGNORED_OPTIONS |= {"nopython", "parallel"}


class JitFunction(Kernel):
    """What `jit` returns. `py_func` is the Python function, which you can call to debug it."""

    py_func: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        function = function.py_func if isinstance(function, JitFunction) else function
        self.py_func = getattr(function, "py_func", function)
        if not inspect.isfunction(self.py_func):
            raise TypeError(f"jit: expected a function, or one that njit has wrapped, got {function!r}")
        super().__init__(function)
        functools.update_wrapper(self, self.py_func, updated=())

    def program(self, *arguments: Any, **keywords: Any) -> str:
        """The instructions that would run for these arguments, each with its line of your source."""
        return str(self.variant_for(*self.by_position(arguments, keywords)))

    def __reduce__(self) -> str | tuple[Any, ...]:
        module = sys.modules.get(self.py_func.__module__)
        is_decorated = getattr(module, self.py_func.__qualname__, None) is self
        return self.py_func.__qualname__ if is_decorated else (JitFunction, (self.function,))

    def __repr__(self) -> str:
        return f"jit({self.py_func!r})"


@overload
def jit(function: Callable[..., Any], /, **options: Any) -> JitFunction: ...
@overload
def jit(**options: Any) -> Callable[[Callable[..., Any]], JitFunction]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Runs a function with one `prange` loop over envs in C, in the place of `numba.njit(parallel=True)`.

    The function is traced at its first call, with no compiler. It takes NumPy arrays and CPU tensors with any strides,
    scalars and tuples. It is traced again for other types or inner shapes, but not for other floats or another number
    of envs. Numba's options, such as `cache` and `fastmath`, are accepted and make no difference. A call raises
    TraceError, with the line, if the function uses something that cannot be traced.

    A `jit` function for one env can also be a term of `tracking.TrackingCfg`.
    """
    for name in options.keys() - _IGNORED_OPTIONS:
        raise TypeError(f"jit: the option {name!r} is not supported")
    return JitFunction if function is None else JitFunction(function)
