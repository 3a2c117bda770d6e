"""Traces a function for one env into a program that is being built."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .._program import Builder, Run
from .._types import Array
from .emit import emit
from .errors import TraceError
from .front.arrays import View, packed_strides
from .front.boundary import Boundary
from .front.callees import python_behind
from .front.dialect import Dialect
from .front.elements import as_array, elements_of
from .front.frozen_globals import FrozenGlobals
from .front.inputs import OWN_ROW, Input
from .front.interpreter import Interpreter
from .front.kinds import Value
from .front.plan import Plan
from .front.stages import EnvLoop, Stage
from .front.storage import Storage
from .front.tracer import NeverReturns
from .front.values import UnknownType, same_kind_of_tuple
from .memory import Place
from .options import Options
from .passes.pipeline import optimise
from .sites import start_of


@dataclass(eq=False, kw_only=True)
class _RunStorage(Storage):
    run: Run
    is_result: bool = False

    def note_access(self, stage: Stage, row: Hashable, *, writes: bool) -> None:
        if writes and not self.is_result:
            raise TraceError(f"a term may only read {self.name}: copy it to change it")


class _TermDialect(Dialect):
    against_draws = "a term cannot draw, since a checkpoint would not hold that state: give its observation a noise"


class _RunBoundary(Boundary):
    """The arguments are runs of the program, and the program holds the constants."""

    def __init__(self) -> None:
        super().__init__((), np.zeros(0), np.zeros(0, np.int64), specialise=True, plan=Plan())
        self.state.stage, self.state.in_env_loop = EnvLoop(count=1), True

    def view(self, run: Run, *, is_result: bool = False) -> View:
        storage = _RunStorage(run.slot.name, run.slot.dtype, run.size, run=run, is_result=is_result)
        return View(self.state, storage, run.shape, packed_strides(run.shape), row=OWN_ROW)

    def symbol(self, value: Value) -> Value:
        if isinstance(value, Run):
            view = self.view(value)
            return view if view.shape else view.load()[0]
        if isinstance(value, tuple):
            return same_kind_of_tuple(value, map(self.symbol, value))
        return self.constant(value, "an argument")

    def constant_array(self, array: Array, name: str) -> Value:
        return as_array(self.state, super().constant_array(array, name))


def trace_into(
    builder: Builder, function: Callable[..., object], arguments: Sequence[Value], size: int, options: Options
) -> Run:
    """Appends `function(*arguments)`, and returns a run of the `size` numbers that it gives, as float32."""
    boundary, result, name = _RunBoundary(), builder.scratch(size), function.__name__
    state, callee = boundary.state, python_behind(function, name)
    tracer = Interpreter(boundary, _TermDialect(), FrozenGlobals(), options.fastmath)
    try:
        value = tracer.call_function(callee, name, list(map(boundary.symbol, arguments)), {})
    except NeverReturns:
        value = None
    state.graph.site = start_of(callee.function.__code__)
    if isinstance(value, UnknownType):
        raise TraceError(f"the result of {name} {value.reason}", state.graph.site)
    try:
        numbers = elements_of(state, value).numbers
    except TraceError:
        numbers = []
    if len(numbers) != size:
        raise TraceError(f"expected {name} to return {size} number{'s' * (size > 1)} on every path", state.graph.site)
    boundary.view(result, is_result=True).store(numbers)

    def row_of(place: Place) -> Run:
        storage = place.memory
        if isinstance(storage, _RunStorage):
            return storage.run
        assert isinstance(storage, Input)
        return builder.constant(storage.example.ravel(), storage.dtype)

    optimise(state.graph, state.assumptions, options)
    emit(state.graph, builder, row_of, _no_scalars)
    return result


def _no_scalars(dtype: str) -> NoReturn:
    raise AssertionError("the numbers among the arguments are constants")
