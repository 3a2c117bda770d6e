"""A term that cannot be traced, in a Numba kernel of its own."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numba
from motrix_env_core.numba.manager.compiler import cache
from numba.core.caching import NullCache

from ._fingerprint import fingerprint

LoadKernel = Callable[[str, str], Any]
"""Has Numba load a kernel from its source and its key in the host's caches."""
_DAMAGED_CACHE = AttributeError, EOFError, ImportError, OSError, pickle.UnpicklingError


def kernel_around(
    term: Any, kind: str, parameters: Sequence[str], body: Sequence[str], load_kernel: LoadKernel
) -> Callable[..., object]:
    """It takes `rows` and the parameters, and runs `body`, which calls the term, for each `row`."""
    lines = [
        f"def generated_{kind}_kernel(rows, {', '.join(parameters)}):",
        "    for row in numba.prange(rows):",
        *[f"        {line}" for line in body],
    ]
    return _NumbaKernel(load_kernel, "\n".join(lines) + "\n", term)


class _NumbaKernel:
    """Compiled at its first call."""

    def __init__(self, load_kernel: LoadKernel, source: str, term: object) -> None:
        self._load_kernel, self._source, self._term = load_kernel, source, term
        self.dispatcher: Any = None

    def __call__(self, *arguments: Any) -> None:
        if self.dispatcher is None:
            self.dispatcher = self._compiled(tuple(map(numba.typeof, arguments)))
        self.dispatcher(*arguments)

    def _compiled(self, signature: tuple[Any, ...]) -> Any:
        frozen = fingerprint(self._term)  # only now, which is when Numba reads the values
        key = hashlib.sha256(repr((self._source, frozen)).encode()).hexdigest()
        if frozen is None:
            dispatcher = self._load_kernel(self._source, key)
            del cache._KERNEL_CACHE[key]
            dispatcher._cache = NullCache()
            dispatcher.compile(signature)
            return dispatcher
        try:
            return self._compiled_or_cached(key, signature)
        except _DAMAGED_CACHE:
            # left to the host, it would drop its own cache and keep ours
            cache.invalidate_generated_cache(key)
            cache._KERNEL_CACHE.pop(key, None)
            return self._compiled_or_cached(key, signature)

    def _compiled_or_cached(self, key: str, signature: tuple[Any, ...]) -> Any:
        dispatcher = self._load_kernel(self._source, key)
        dispatcher.compile(signature)
        return dispatcher
