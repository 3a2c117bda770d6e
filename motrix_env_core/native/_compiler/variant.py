"""One trace of a function: its programs, and how a call's arguments reach them."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._program import Builder, Program, Run
from .._types import Array
from .emit import emit
from .errors import LimitError, TraceError
from .front.arrays import Rows
from .front.assumptions import evaluator
from .front.boundary import Boundary, ForeignCall, NewArray
from .front.callees import python_behind
from .front.dialect import Dialect
from .front.foreign import split_at_cuts
from .front.frozen_globals import FrozenGlobals
from .front.inputs import OWN_ROW, Input
from .front.interpreter import Interpreter
from .front.kinds import Value, is_none
from .front.tracer import NeverReturns
from .graph import Graph
from .listed_envs import index_by_listed_envs
from .memory import Place
from .options import Options
from .passes.pipeline import SHORTCUTS, optimise
from .sites import start_of

_MOST_AXES = 3  # that C takes; an array with more is passed with two

Leaves: TypeAlias = list[Any]
"""A call's arrays, with its other arguments between them."""
_Positions: TypeAlias = int | tuple["_Positions", ...] | None


class _Stage(NamedTuple):
    """`pick` takes its arrays from the call's. `work` is a program, or a host's kernel that takes a count of rows."""

    pick: Callable[[Leaves], Sequence[Array]]
    work: Program | Callable[..., object]
    by_ids: bool = False


class Settings(NamedTuple):
    """With `specialise`, a trace may assume more about its arguments than it must, where that gives faster code."""

    dialect: Dialect
    frozen: FrozenGlobals
    options: Options
    specialise: bool


class Variant:
    """Traces `function` for arguments like these. `flattened` is what `flatten_arguments` gives, without the key."""

    def __init__(
        self,
        function: Callable[..., object],
        arguments: tuple[Value, ...],
        flattened: Sequence[Any],
        settings: Settings,
    ) -> None:
        dialect, frozen, options, specialise = settings
        self._name = function.__name__
        callee = python_behind(function, self._name)
        code = callee.function.__code__
        parameters = itertools.chain(
            code.co_varnames[: code.co_argcount], map("argument {}".format, itertools.count(code.co_argcount))
        )
        names = dialect.argument_names(arguments) or list(itertools.islice(parameters, len(arguments)))
        boundary = Boundary(*flattened, specialise=specialise)
        tracer = Interpreter(boundary, dialect, frozen, options.fastmath)
        try:
            try:
                result = tracer.call_function(callee, self._name, boundary.arguments(arguments, names), {})
            except NeverReturns:
                result = None
            self._finish(boundary, settings, result)
        except TraceError as error:
            error.site = error.site or start_of(code)
            raise
        finally:
            boundary.release()

    def _finish(self, boundary: Boundary, settings: Settings, result: Value) -> None:
        dialect, _, options, _ = settings
        state, self._inputs = boundary.state, boundary.inputs.arrays
        self._result = _positions_of(result)
        self._listed = index_by_listed_envs(boundary)
        parts = split_at_cuts(boundary)
        if len(parts) > 1:  # one part cannot see what the others do with its stores
            options = options._replace(without=options.without | SHORTCUTS)
        self._flattened: dict[int, Input] = {}
        self._stages = []
        for part in parts:
            if isinstance(part, ForeignCall):
                kernel = dialect.foreign_kernel(part.name, part.parameters, part.body)
                self._stages.append(_Stage(_picker(part.positions), kernel))
            else:
                optimise(part, state.assumptions, options, dialect.idioms)
                self._stages.append(self._program_for(boundary, part))
        self._written_if_packed = [storage for storage in self._inputs if storage.raveled and storage.written]
        self.written_leaves = [
            each.leaf for each in self._inputs if each.leaf is not None and (each.written or each.filled)
        ]
        self._extras = [_maker(each) if isinstance(each, NewArray) else each for each in boundary.extras]
        self._filled, self._fill_values = list(boundary.fills), evaluator(boundary.fills.values())
        self._row_count = evaluator([1 if state.row_count is None else state.row_count])  # once, to raise if it does
        self.serves = state.assumptions.checker()
        for storage in self._inputs:
            storage.positions.clear()  # they hold on to the graph

    def _program_for(self, boundary: Boundary, graph: Graph) -> _Stage:
        builder, leaves = Builder(self._name), len(boundary.leaves)
        sources: dict[str, tuple[int, str]] = {}  # each array's position and scope, by its name in the program

        def array(name: str, position: int, scope: str, shape: tuple[int, ...], dtype: str) -> Run:
            while sources.setdefault(name, (position, scope)) != (position, scope):
                name += "'"
            return builder.array(name, shape, dtype, scope)

        def row_of(place: Place) -> Run:
            storage, row = place.memory, boundary.state.row_of_place[place]
            assert isinstance(storage, Input)
            shape = storage.example.shape[1:]
            if len(shape) >= _MOST_AXES:
                self._flattened[storage.position], shape = storage, (storage.width,)
            if row is None:
                return array(storage.name, storage.position, "shared", (storage.whole_length, *shape), storage.dtype)
            scope = "iteration" if row == OWN_ROW else "table" if place.indexed else "env"
            return array(storage.name, storage.position, scope, shape, storage.dtype)

        def scalars(dtype: str) -> Run:
            return array(f"{dtype} arguments", leaves + (dtype == "int64"), "shared", (leaves,), dtype)

        emit(graph, builder, row_of, scalars)
        if len(sources) + len(builder.constants()) > _core.MAX_ARRAYS:
            raise LimitError(f"the function uses more than {_core.MAX_ARRAYS} arrays")
        program = builder.build()
        by_ids = any(scope == "env" for _, scope in sources.values())
        return _Stage(_picker([sources[name][0] for name in program.names]), program, by_ids)

    def run(self, leaves: Leaves, floats: Array, integers: Array) -> Value:
        given = self._with_extras(leaves, floats, integers)
        arrays = self._with_few_axes(given) if self._flattened else given
        rows = max(int(self._row_count(floats, integers)[0]), 0)
        listed = self._listed
        ids = None if listed is None else listed.ids(arrays, rows)
        for storage in self._written_if_packed:
            if not given[storage.position].flags.c_contiguous:
                raise TraceError(f"{self._name}: ravel would copy {storage.name}, which is strided and is written")
        if listed is not None and ids is not None and listed.checked_late:
            with listed.made_valid(arrays, ids) as (longer, valid_ids):
                self._run_stages(given, longer, rows, valid_ids, self._fill_values(floats, integers))
        else:
            self._run_stages(given, arrays, rows, ids, self._fill_values(floats, integers) if self._filled else ())
        return None if self._result is None else _results(self._result, given)

    def _run_stages(self, given: Leaves, arrays: Leaves, rows: int, ids: Array | None, fills: Sequence[Value]) -> None:
        if fills:
            self._check_before_filling(arrays, rows, ids)
            for position, value in zip(self._filled, fills, strict=True):
                arrays[position][...] = value
        for pick, work, by_ids in self._stages:
            if isinstance(work, Program):
                work.run(pick(arrays), ids if by_ids else rows)
            else:
                work(rows, *pick(given))

    def compile_foreign_calls(self, arguments: tuple[Value, ...]) -> None:
        """Has the host compile its kernels now, by running them for no rows."""
        given = self._with_extras(*_core.flatten_arguments(arguments)[1:])
        for pick, work, _ in self._stages:
            if not isinstance(work, Program):
                work(0, *pick(given))

    def _with_extras(self, leaves: Leaves, floats: Array, integers: Array) -> Leaves:
        given = [*leaves, floats, integers]
        for extra in self._extras:
            given.append(extra(floats, integers) if callable(extra) else extra)
        return given

    def _with_few_axes(self, given: Leaves) -> Leaves:
        arrays = list(given)
        for position, storage in self._flattened.items():
            array = given[position]
            arrays[position] = array.reshape(len(array), storage.width)
            if (storage.written or storage.filled) and array.size and not np.may_share_memory(arrays[position], array):
                raise ValueError(f"{self._name}: {storage.name}: an output of four or more axes must have packed rows")
        return arrays

    def _check_before_filling(self, arrays: Leaves, rows: int, ids: Array | None) -> None:
        """A call that is refused must change nothing."""
        for pick, work, by_ids in self._stages:
            if isinstance(work, Program):
                work.check(pick(arrays), ids if by_ids else rows)
        if not all(arrays[position].flags.writeable for position in self._filled):
            raise ValueError(f"{self._name}: expected a writable array to fill, got a read-only one")
        for position, other in itertools.product(self._filled, self._inputs):
            if position != other.position and np.shares_memory(arrays[position], arrays[other.position]):
                raise ValueError(f"{self._name}: {other.name} shares some of its memory with an array that is filled")

    def __str__(self) -> str:
        return "\n\n".join(
            str(work) if isinstance(work, Program) else "a call that runs in the host" for _, work, _ in self._stages
        )


def _picker(positions: list[int]) -> Callable[[Leaves], Sequence[Array]]:
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return lambda arrays: [arrays[position] for position in positions]


def _maker(new: NewArray) -> Callable[[Array, Array], Array]:
    length_and_fill = evaluator([new.length, new.fill])

    def made(floats: Array, integers: Array) -> Array:
        length, fill = length_and_fill(floats, integers)
        return np.full((int(length), *new.row_shape), fill, new.dtype)

    return made


def _positions_of(result: Value) -> _Positions:
    if isinstance(result, Rows) and result.is_whole:
        return result.storage.position
    if type(result) is tuple:
        return tuple(map(_positions_of, result))
    if not is_none(result):
        raise TraceError("the function may return nothing, or whole arrays with a row for each env")
    return None


def _results(positions: _Positions, arrays: Leaves) -> Value:
    if isinstance(positions, tuple):
        return tuple(_results(each, arrays) for each in positions)
    return None if positions is None else arrays[positions]
