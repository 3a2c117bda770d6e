"""A term that cannot be traced, in a Numba kernel of its own."""

import functools
import hashlib
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numba
from motrix_env_core.numba.manager.compiler import cache
from numba.core.caching import NullCache
from numba.core.errors import NumbaError

from ..._users_errors import as_users_error
from .._causes import cause_of
from ._call import Call
from ._fingerprint import fingerprint

LoadKernel = Callable[[str, str, Mapping[str, Any]], Any]
"""Has Numba load a kernel from its source, its key in the host's caches, and its globals."""
_DAMAGED_CACHE = AttributeError, EOFError, ImportError, OSError, pickle.UnpicklingError


class NumbaKernel:
    """It takes `rows` and the call's old parameters, and makes the call for each `row`."""

    def __init__(self, label: str, kind: str, write_call: Callable[[], Call], load_kernel: LoadKernel) -> None:
        self._label, self._kind, self._write_call, self._load_kernel = label, kind, write_call, load_kernel
        self._ready: tuple[Call, Any] | None = None

    def __call__(self, rows: int, *given: object) -> None:
        if self._ready is None:
            call = self._write_call()  # only now, which is when Numba reads the term's globals
            try:
                self._ready = call, self._compiled(call, [rows, *call.arguments(given)])
            except NumbaError as error:
                raise as_users_error(numba.TypingError(self._advice(error))) from error
        call, dispatcher = self._ready
        arguments = call.arguments(given)
        try:
            dispatcher(rows, *arguments)
        except Exception as error:
            as_users_error(error)
            raise

    def _advice(self, error: Exception) -> str:
        return (
            f"Numba cannot compile the term {self._label}, which we cannot trace either: {cause_of(error)}\n"
            "If you added a print to look inside the term, take it out, and run the term as plain Python with "
            f"native.hosts.motrixlab.run_term(env, {self._label!r})."
        )

    def _compiled(self, call: Call, arguments: Sequence[object]) -> Any:
        lines = [
            f"def generated_{self._kind}_kernel(rows, {', '.join(call.parameters)}):",
            "    for row in numba.prange(rows):",
            *[f"        {line}" for line in call.body],
        ]
        source, frozen = "\n".join(lines) + "\n", fingerprint(call.names)
        key = hashlib.sha256(repr((source, frozen)).encode()).hexdigest()
        load = functools.partial(self._load_kernel, source, key, call.names)
        signature = tuple(map(numba.typeof, arguments))
        if frozen is None:
            dispatcher = load()
            del cache._KERNEL_CACHE[key]
            dispatcher._cache = NullCache()
            return _with_signature(dispatcher, signature)
        try:
            return _with_signature(load(), signature)
        except _DAMAGED_CACHE:
            # left to the host, it would drop its own cache and keep ours
            cache.invalidate_generated_cache(key)
            cache._KERNEL_CACHE.pop(key, None)
            return _with_signature(load(), signature)


def _with_signature(dispatcher: Any, signature: tuple[Any, ...]) -> Any:
    dispatcher.compile(signature)
    return dispatcher
