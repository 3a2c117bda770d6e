"""One trace of a function: its programs, and how a call's arguments reach them."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._program import Builder, Program, Run
from .._types import Array
from .emit import lower
from .errors import LimitError, TraceError
from .front.arrays import Rows
from .front.assumptions import evaluate
from .front.boundary import Boundary, NewArray
from .front.branches import NeverReturns
from .front.callees import python_behind
from .front.dialect import Dialect
from .front.foreign import ForeignCall, split_at_cuts
from .front.frozen_globals import FrozenGlobals
from .front.inputs import OWN_ROW, Input, ListedRow
from .front.interpreter import Interpreter
from .graph import Graph, Number, Place
from .options import Options

_MOST_AXES = 3  # that C takes; an array with more is passed with two


class _Stage(NamedTuple):
    """`pick` takes its arrays from the call's. Without a program, `kernel` is the host's, and takes a count of rows."""

    pick: Callable[[list[Any]], Sequence[Any]]
    program: Program | None = None
    by_ids: bool = False
    kernel: Any = None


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
        function: Any,
        arguments: tuple[Any, ...],
        flattened: Sequence[Any],
        settings: Settings,
    ) -> None:
        dialect, frozen, _, specialise = settings
        self._name = function.__name__
        boundary = Boundary(*flattened, specialise=specialise)
        names = dialect.argument_names(arguments) or _parameter_names(function, len(arguments))
        tracer = Interpreter(boundary, dialect, frozen)
        try:
            result = tracer.call_function(function, self._name, boundary.arguments(arguments, names), {})
        except NeverReturns:
            result = None
        try:
            self._finish(boundary, dialect, result)
        except TraceError as error:
            code = python_behind(function, self._name).function.__code__
            raise type(error)(error.reason, code.co_filename, code.co_firstlineno) from None

    def _finish(self, boundary: Boundary, dialect: Dialect, result: Any) -> None:
        self._result = _positions_of(result)
        listed = boundary.inputs.listed
        self._ids = None if listed is None else listed.ids
        _index_by_listed_envs(boundary)
        parts = split_at_cuts(boundary)
        self._flattened: dict[int, Input] = {}
        self._stages = [
            self._foreign_stage(part, dialect) if isinstance(part, ForeignCall) else self._lower(boundary, part)
            for part in parts
        ]
        self._inputs = boundary.inputs.arrays
        self._written_if_packed = [storage for storage in self._inputs if storage.raveled and storage.written]
        self.written_leaves = [
            each.leaf for each in self._inputs if each.leaf is not None and (each.written or each.filled)
        ]
        self._extras, self._fills = boundary.extras, boundary.fills
        self._row_count: Number = (
            1 if boundary.state.row_count is None else boundary.state.row_count
        )  # once, to raise if it does
        self.serves = boundary.state.assumptions.hold_for

    @staticmethod
    def _foreign_stage(call: ForeignCall, dialect: Dialect) -> _Stage:
        return _Stage(_picker(call.positions), kernel=dialect.foreign_kernel(call.name, call.parameters, call.body))

    def _lower(self, boundary: Boundary, graph: Graph) -> _Stage:
        builder, leaves = Builder(self._name), len(boundary.leaves)
        sources: dict[str, tuple[int, str]] = {}  # each array's position and scope, by its name in the program

        def array(name: str, position: int, scope: str, shape: tuple[int, ...], dtype: str) -> Run:
            while sources.setdefault(name, (position, scope)) != (position, scope):
                name += "'"
            return builder.array(name, shape, dtype, scope)

        def row_of(place: Place) -> Run:
            storage, row = place.memory, boundary.state.row_of_place[place]
            assert isinstance(storage, Input)
            scope = (
                "shared"
                if row is None
                else "iteration"
                if row == OWN_ROW
                else "env"
                if place.entry is None
                else "table"
            )
            shape = storage.example.shape[1:]
            if len(shape) >= _MOST_AXES:
                self._flattened[storage.position], shape = storage, (storage.width,)
            shape = (storage.whole_length, *shape) if row is None else shape
            return array(storage.name, storage.position, scope, shape, storage.dtype)

        def scalars(dtype: str) -> Run:
            return array(f"{dtype} arguments", leaves + (dtype == "int64"), "shared", (leaves,), dtype)

        lower(graph, builder, row_of, scalars)
        if len(sources) + len(builder.constants()) > _core.MAX_ARRAYS:
            raise LimitError(f"the function uses more than {_core.MAX_ARRAYS} arrays")
        program = builder.build()
        by_ids = any(scope == "env" for _, scope in sources.values())
        return _Stage(_picker([sources[name][0] for name in program.names]), program, by_ids)

    def run(self, leaves: list[Any], floats: Array, integers: Array) -> Any:
        given = self._with_extras(leaves, floats, integers)
        arrays = self._with_few_axes(given) if self._flattened else given
        rows = max(int(evaluate(self._row_count, floats, integers)), 0)
        ids = None if self._ids is None else _first_ids(arrays[self._ids.position], rows, self._ids.name)
        for storage in self._written_if_packed:
            if not given[storage.position].flags.c_contiguous:
                raise TraceError(f"{self._name}: ravel would copy {storage.name}, which is strided and is written")
        if self._fills:
            self._fill(arrays, rows, ids, floats, integers)
        for pick, program, by_ids, kernel in self._stages:
            if program is None:
                kernel(rows, *pick(given))
            else:
                program.run(pick(arrays), ids if by_ids else rows)
        return None if self._result is None else _results(self._result, given)

    def compile_foreign_calls(self, arguments: tuple[Any, ...]) -> None:
        """Has the host compile its kernels now, by running them for no rows."""
        given = self._with_extras(*_core.flatten_arguments(arguments)[1:])
        for stage in self._stages:
            if stage.kernel:
                stage.kernel(0, *stage.pick(given))

    def _with_extras(self, leaves: list[Any], floats: Array, integers: Array) -> list[Any]:
        given = [*leaves, floats, integers]
        for extra in self._extras:
            given.append(_made(extra, floats, integers) if isinstance(extra, NewArray) else extra)
        return given

    def _with_few_axes(self, given: list[Any]) -> list[Any]:
        arrays = list(given)
        for position, storage in self._flattened.items():
            array = given[position]
            arrays[position] = array.reshape(len(array), storage.width)
            if (storage.written or storage.filled) and array.size and not np.may_share_memory(arrays[position], array):
                raise ValueError(f"{self._name}: {storage.name}: an output of four or more axes must have packed rows")
        return arrays

    def _fill(self, arrays: list[Any], rows: int, ids: Array | None, floats: Array, integers: Array) -> None:
        """Checks the call first, since one that is refused must change nothing."""
        for pick, program, by_ids, _ in self._stages:
            if program is not None:
                program.check(pick(arrays), ids if by_ids else rows)
        if not all(arrays[position].flags.writeable for position in self._fills):
            raise ValueError(f"{self._name}: expected a writable array to fill, got a read-only one")
        for position, other in itertools.product(self._fills, self._inputs):
            if position != other.position and np.shares_memory(arrays[position], arrays[other.position]):
                raise ValueError(f"{self._name}: {other.name} shares some of its memory with an array that is filled")
        for position, value in self._fills.items():
            arrays[position][...] = evaluate(value, floats, integers)

    def __str__(self) -> str:
        return "\n\n".join(
            "a call that runs in the host" if stage.kernel else str(stage.program) for stage in self._stages
        )


def _parameter_names(function: Any, count: int) -> list[str]:
    code = python_behind(function, function.__name__).function.__code__
    names = code.co_varnames[: code.co_argcount]
    return [names[number] if number < len(names) else f"argument {number}" for number in range(count)]


def _index_by_listed_envs(boundary: Boundary) -> None:
    """Arrays that are indexed by the listed env ids get them from the runner, which has checked them."""
    state, listed = boundary.state, boundary.inputs.listed
    written = [storage for storage in boundary.inputs.arrays if storage.written and listed in storage.rows]
    lengths = {state.assumptions.example(storage.length) for storage in written}
    by_ids = [storage.length for storage in written]
    for place, row in state.row_of_place.items():
        storage = place.memory
        is_listed = isinstance(row, ListedRow) and row == listed
        if is_listed and isinstance(storage, Input) and state.assumptions.example(storage.length) in lengths:
            place.entry, place.shared = None, False
            by_ids.append(storage.length)
    if len(lengths) == 1:
        state.assumptions.fix_equal(by_ids)
    checks = {check for check, place in state.row_checks.items() if place.entry is None}
    state.graph.effects = [node for node in state.graph.effects if node not in checks]


def _picker(positions: list[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return lambda arrays: [arrays[position] for position in positions]


def _made(new: NewArray, floats: Array, integers: Array) -> Array:
    return np.full(
        (int(evaluate(new.length, floats, integers)), *new.row_shape), evaluate(new.fill, floats, integers), new.dtype
    )


def _first_ids(ids: Array, count: int, name: str) -> Array:
    if len(ids) < count:
        raise IndexError(f"{name}: expected at least {count} env ids, got {len(ids)}")
    return ids if len(ids) == count else ids[:count]


def _positions_of(result: Any) -> Any:
    if isinstance(result, Rows) and not any(result.inner.keys or ()):
        return result.storage.position
    if type(result) is tuple:
        return tuple(map(_positions_of, result))
    if result is not None:
        raise TraceError("the function may return nothing, or whole arrays with a row for each env")
    return None


def _results(positions: Any, arrays: list[Any]) -> Any:
    if isinstance(positions, tuple):
        return tuple(_results(each, arrays) for each in positions)
    return None if positions is None else arrays[positions]
