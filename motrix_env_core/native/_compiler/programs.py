"""Makes one program of our formulas and of users' terms, each a function for one env."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import DTypeLike

from .._program import Builder, Program, Run, Slot
from .._types import Array
from .emit import emit
from .errors import TraceError
from .fastmath import ALL_FLAGS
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
from .passes.outputs import without_copied_outputs
from .passes.pipeline import optimise
from .sites import start_of

__all__ = ["Program", "ProgramCompiler", "Run"]


class ProgramCompiler:
    """The program does what is added to it, in that order. `name` starts the message of a refused call.

    An argument is a constant, a run, or a tuple of arguments. A run arrives as an array, or without axes as a number.
    """

    def __init__(self, name: str) -> None:
        self._builder = Builder(name)
        self._spaced: set[Slot] = set()
        self._clip_tables: dict[Slot, Run] = {}

    def array(
        self,
        name: str,
        shape: Sequence[int],
        dtype: DTypeLike = np.float32,
        scope: str = "env",
        *,
        spaced: bool = False,
    ) -> Run:
        """One that each call passes. `shape` is a row's, or in the scope "shared" the whole array's.

        In the scope "frame", the intrinsic `locate_frames` chooses the row. A `spaced` array is stored by columns.
        """
        run = self._builder.array(name, shape, dtype, scope)
        if spaced:
            self._spaced.add(run.slot)
        if scope == "frame":
            self._clip_tables[run.slot] = run
        return run

    def scratch(self, size: int, dtype: DTypeLike = np.float32) -> Run:
        return self._builder.scratch(size, dtype)

    def add_formula(self, formula: Callable[..., None], *arguments: Value) -> None:
        """One of ours. It may call intrinsics and write to its runs, and has the freedom of `fastmath`."""
        options = Options(fastmath=ALL_FLAGS)
        boundary = _RunBoundary(self._spaced, may_write=True)
        boundary.state.clip_tables = [boundary.view(run, may_write=True).storage for run in self._clip_tables.values()]
        _traced(boundary, _FormulaDialect(), formula, arguments, options)
        without_copied_outputs(boundary.state.graph)
        self._emit(boundary, options)

    def add_term(self, function: Callable[..., object], arguments: Sequence[Value], size: int, options: Options) -> Run:
        """A user's. It only reads its runs, and gives `size` numbers, which become float32."""
        boundary, result, name = _RunBoundary(self._spaced, may_write=False), self.scratch(size), function.__name__
        state, value = boundary.state, _traced(boundary, _TermDialect(), function, arguments, options)
        if isinstance(value, UnknownType):
            raise TraceError(f"the result of {name} {value.reason}", state.graph.site)
        try:
            numbers = elements_of(state, value).numbers
        except TraceError:
            numbers = []
        if len(numbers) != size:
            plural = "s" * (size > 1)
            raise TraceError(f"expected {name} to return {size} number{plural} on every path", state.graph.site)
        boundary.view(result, may_write=True).store(numbers)
        self._emit(boundary, options)
        return result

    def build(self) -> Program:
        return self._builder.build()

    def _emit(self, boundary: Boundary, options: Options) -> None:
        optimise(boundary.state.graph, boundary.state.assumptions, options)
        emit(boundary.state.graph, self._builder, self._row_of, _no_scalars)

    def _row_of(self, place: Place) -> Run:
        storage = place.memory
        if isinstance(storage, _SlotStorage):
            return Run(storage.slot, 0, storage.slot.shape)
        assert isinstance(storage, Input)
        return self._builder.constant(storage.example.ravel(), storage.dtype)


def _no_scalars(dtype: str) -> NoReturn:
    raise AssertionError("the numbers among the arguments are constants")


def _traced(
    boundary: "_RunBoundary",
    dialect: Dialect,
    function: Callable[..., object],
    arguments: Sequence[Value],
    options: Options,
) -> Value:
    callee = python_behind(function, function.__name__)
    tracer = Interpreter(boundary, dialect, FrozenGlobals(), options.fastmath)
    try:
        value = tracer.call_function(callee, function.__name__, list(map(boundary.symbol, arguments)), {})
    except NeverReturns:
        value = None
    boundary.state.graph.site = start_of(callee.function.__code__)
    return value


class _TermDialect(Dialect):
    against_draws = "a term cannot draw, since a checkpoint would not hold that state: give its observation a noise"


class _FormulaDialect(Dialect):
    unrolls = True


@dataclass(eq=False, kw_only=True)
class _SlotStorage(Storage):
    slot: Slot
    may_write: bool

    def note_access(self, stage: Stage, row: Hashable, *, writes: bool) -> None:
        if writes and not self.may_write:
            raise TraceError(f"a term may only read {self.name}: copy it to change it")


class _RunBoundary(Boundary):
    """The arguments are runs of the program, and the program holds the constants."""

    def __init__(self, spaced: set[Slot], *, may_write: bool) -> None:
        super().__init__((), np.zeros(0), np.zeros(0, np.int64), specialise=True, plan=Plan())
        self.state.stage, self.state.in_env_loop = EnvLoop(count=1), True
        self._spaced, self._may_write = spaced, may_write
        self._storages: dict[Slot, Storage] = {}

    def view(self, run: Run, *, may_write: bool) -> View:
        slot = run.slot
        if slot not in self._storages:
            width, spaced = math.prod(slot.shape), slot in self._spaced
            self._storages[slot] = _SlotStorage(
                slot.name, slot.dtype, width, spaced=spaced, slot=slot, may_write=may_write
            )
        row = None if slot.scope == "shared" else OWN_ROW
        return View(self.state, self._storages[slot], run.shape, packed_strides(run.shape), offset=run.offset, row=row)

    def symbol(self, value: Value) -> Value:
        if isinstance(value, Run):
            view = self.view(value, may_write=self._may_write)
            return view if view.shape else view.load()[0]
        if isinstance(value, tuple):
            return same_kind_of_tuple(value, map(self.symbol, value))
        return self.constant(value, "an argument")

    def constant_array(self, array: Array, name: str) -> Value:
        return as_array(self.state, super().constant_array(array, name))
