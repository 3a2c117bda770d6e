"""Traces a function for one env into a program that is being built."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from .._program import Builder, Run
from .._types import Array
from .emit import lower
from .errors import TraceError
from .front.array_math import shape_and_numbers
from .front.arrays import View, packed_strides
from .front.boundary import Boundary
from .front.branches import NeverReturns
from .front.callees import python_behind
from .front.dialect import Dialect
from .front.frozen_globals import FrozenGlobals
from .front.inputs import OWN_ROW
from .front.interpreter import Interpreter
from .front.state import Storage
from .front.values import Unusable, same_kind_of_tuple
from .graph import Place


@dataclass(eq=False, kw_only=True)
class _RunStorage(Storage):
    run: Run
    is_result: bool = False

    def note_access(self, row: Hashable, *, writes: bool) -> None:
        if writes and not self.is_result:
            raise TraceError(f"a term may only read {self.name}: copy it to change it")


class _RunBoundary(Boundary):
    """The arguments are runs of the program, and the program holds the constants."""

    def __init__(self) -> None:
        super().__init__((), np.zeros(0), np.zeros(0, np.int64), specialise=True)
        self.state.in_env_loop = True

    def view(self, run: Run, *, is_result: bool = False) -> View:
        storage = _RunStorage(run.slot.name, run.slot.dtype, run.size, run=run, is_result=is_result)
        return View(self.state, storage, run.shape, packed_strides(run.shape), row=OWN_ROW)

    def symbol(self, value: Any) -> Any:
        if isinstance(value, Run):
            view = self.view(value)
            return view if view.shape else view.load()[0]
        if isinstance(value, tuple):
            return same_kind_of_tuple(value, map(self.symbol, value))
        return self.constant(value, "an argument")

    def constant_array(self, array: Array, name: str) -> Any:
        return super().constant_array(array, name).whole()


def trace_into(builder: Builder, function: Any, arguments: Sequence[Any], size: int) -> Run:
    """Appends `function(*arguments)`, and returns a run of the `size` numbers that it gives, as float32."""
    boundary, result = _RunBoundary(), builder.scratch(size)
    code = python_behind(function, function.__name__).function.__code__
    try:
        value = Interpreter(boundary, Dialect(), FrozenGlobals()).call_function(
            function, function.__name__, list(map(boundary.symbol, arguments)), {}
        )
    except NeverReturns:
        value = Unusable("")
    boundary.state.graph.source = code.co_filename, code.co_firstlineno
    try:
        _, numbers = shape_and_numbers(boundary.state, value)
    except TraceError:
        numbers = []
    if len(numbers) != size:
        reason = f"expected {function.__name__} to return {size} number{'s' * (size > 1)} on every path"
        raise TraceError(reason, *boundary.state.graph.source)
    boundary.view(result, is_result=True).store(numbers)

    def row_of(place: Place) -> Run:
        storage = place.memory
        assert isinstance(storage, Storage)
        return storage.run if isinstance(storage, _RunStorage) else builder.constant(storage.contents, storage.dtype)

    lower(boundary.state.graph, builder, row_of, _no_scalars)
    return result


def _no_scalars(dtype: str) -> NoReturn:
    raise AssertionError("the numbers among the arguments are constants")
