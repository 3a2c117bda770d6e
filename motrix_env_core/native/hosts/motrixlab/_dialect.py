"""What MotrixLab's terms can say only through its Numba overloads, and how a term is left to Numba."""

import functools
from collections.abc import Callable, Sequence
from types import FunctionType, SimpleNamespace
from typing import Any

from motrix_env_core.numba.kernel_data import map as maps
from motrix_env_core.numba.kernel_data import methods
from motrix_env_core.numba.manager import rand

from ..._compiler.errors import TraceError
from ..._compiler.front.dialect import Dialect, Intrinsic
from . import _draws
from ._call import Call
from ._numba_term import LoadKernel, NumbaKernel


class MotrixLabDialect(Dialect):
    """For one kernel. `names` has the terms and records of its source, and `input_names` name its inputs."""

    idioms = (_draws.NOISE,)
    has_totals = False  # another term may read them
    against_draws = "only Numba can give the draws of its own np.random"

    def __init__(self, kind: str, names: dict[str, Any], load_kernel: LoadKernel) -> None:
        super().__init__()
        self.input_names: Sequence[str] = ()
        self.labels: dict[str, str] = {}  # the report's name of each term that is left to Numba
        self._kind, self._names, self._load_kernel = kind, names, load_kernel

    def for_tracing_all(self) -> "MotrixLabDialect":
        """The same, with no term left to Numba."""
        result = MotrixLabDialect(self._kind, self._names, self._load_kernel)
        result.input_names = self.input_names
        return result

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

    def intrinsic(self, function: FunctionType) -> Intrinsic | None:
        return _draws.next_uniform if _draws.is_next_uniform(function) else None

    def foreign_kernel(self, name: str, parameters: Sequence[str], body: Sequence[str]) -> Callable[..., object]:
        write_call = functools.partial(Call, name, parameters, body, self._names)
        return NumbaKernel(self.labels.get(name, name), self._kind, write_call, self._load_kernel)
