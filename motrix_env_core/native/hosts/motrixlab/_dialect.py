"""What MotrixLab's terms can say only through its Numba overloads, and how a term is left to Numba."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numba
from motrix_env_core.numba.fingerprint import function_fingerprint
from motrix_env_core.numba.kernel_data import map as maps
from motrix_env_core.numba.kernel_data import methods
from motrix_env_core.numba.manager import rand
from motrix_env_core.numba.manager.compiler import cache

from ..._trace.dialect import Dialect
from ..._trace.errors import TraceError

LoadKernel = Callable[[str, str], Any]
"""Has Numba load a kernel from its source and its key in the host's caches."""
_DAMAGED_CACHE = AttributeError, EOFError, ImportError, OSError, pickle.UnpicklingError


class MotrixLabDialect(Dialect):
    """For one kernel. `terms` are the functions that its source may call, and `input_names` name its inputs."""

    def __init__(self, kind: str, terms: dict[str, Any], load_kernel: LoadKernel) -> None:
        super().__init__()
        self.input_names: Sequence[str] = ()
        self._kind, self._terms, self._load_kernel = kind, terms, load_kernel

    def argument_names(self, arguments: tuple[Any, ...]) -> Sequence[Any]:
        others = {
            "evaluate": ("weights", "buffers", "outputs"),
            "observe": ("outputs",),
            "reset": ("env_ids", "writes"),
        }
        names = self.input_names, *others.get(self._kind, ())
        return names if (len(names), len(self.input_names)) == (len(arguments), len(arguments[0])) else ()

    def method(self, record: tuple[Any, ...], name: str) -> Any:
        if method := methods._METHOD_OVERLOADS.get(name, {}).get(type(record)):
            return method
        # An overload takes its arguments' types and returns the code to run, or None for another kind of record.
        overload = getattr(rand, f"_overload_lowered_rand_value_{name}", None)
        if overload is None:
            return None
        return overload(SimpleNamespace(instance_class=type(record)), *[None] * (overload.__code__.co_argcount - 1))

    def item(self, record: tuple[Any, ...], key: str) -> Any:
        keys = maps.map_keys(type(record)) or ()
        if key not in keys:
            raise TraceError(f"there is no entry {key!r} among {list(keys)}")
        return record[keys.index(key)]

    def foreign_kernel(self, name: str, parameters: Sequence[str], body: Sequence[str]) -> Callable[..., object]:
        lines = [
            f"def generated_{self._kind}_kernel(rows, {', '.join(parameters)}):",
            "    for row in numba.prange(rows):",
            *[f"        {line}" for line in body],
        ]
        source = "\n".join(lines) + "\n"
        identity = numba.__version__, source, function_fingerprint(self._terms[name])
        return _NumbaKernel(self._load_kernel, source, hashlib.sha256(repr(identity).encode()).hexdigest())


class _NumbaKernel:
    """Compiled at its first call."""

    def __init__(self, load_kernel: LoadKernel, source: str, key: str) -> None:
        self._load_kernel, self._source, self._key = load_kernel, source, key
        self.dispatcher: Any = None

    def __call__(self, *arguments: Any) -> None:
        if self.dispatcher is None:
            self.dispatcher = self._compiled(tuple(map(numba.typeof, arguments)))
        self.dispatcher(*arguments)

    def _compiled(self, signature: tuple[Any, ...]) -> Any:
        try:
            return self._compiled_or_cached(signature)
        except _DAMAGED_CACHE:
            # left to the host, it would drop its own cache and keep ours
            cache.invalidate_generated_cache(self._key)
            cache._KERNEL_CACHE.pop(self._key, None)
            return self._compiled_or_cached(signature)

    def _compiled_or_cached(self, signature: tuple[Any, ...]) -> Any:
        dispatcher = self._load_kernel(self._source, self._key)
        dispatcher.compile(signature)
        return dispatcher
