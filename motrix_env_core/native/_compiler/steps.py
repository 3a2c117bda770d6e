"""What a call does for each part of a function. A step gets all the call's arrays and numbers."""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar, cast

import numpy as np

from .. import _core
from .._program import Builder, Program, Run
from .._types import Array
from .dtypes import Known
from .emit import emit
from .errors import LimitError
from .front.inputs import OWN_ROW, Input, Recipe
from .front.rows import MOST_AXES
from .front.state import State
from .graph import Graph
from .listed_envs import ListedEnvs
from .memory import Place

Runner = Callable[[Sequence[Array], Sequence[Known]], object]
Item = TypeVar("Item")


def picker(positions: Sequence[int]) -> Callable[[Sequence[Item]], Sequence[Item]]:
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


class ProgramStep(NamedTuple):
    """`rows` is the place of its number of rows. `by_ids` has the places of the arrays whose rows `listed` picks."""

    program: Program
    positions: list[int]
    rows: int
    listed: ListedEnvs | None
    by_ids: list[int]

    def runner(self, *, only_check: bool = False) -> Runner:
        program, positions, rows, listed, by_ids = self
        run, pick = program.check if only_check else program.run, picker(positions)
        if listed is None or not by_ids:
            return lambda arrays, numbers: run(pick(arrays), numbers[rows])
        return lambda arrays, numbers: listed.run(
            run, pick(arrays), by_ids, listed.ids(arrays, max(int(numbers[rows]), 0))
        )

    def __str__(self) -> str:
        return str(self.program)


class CallStep(NamedTuple):
    """A host's kernel takes its count of rows first. Any other `work` takes its numbers last."""

    work: Callable[..., object]
    positions: list[int]
    numbers: list[int]
    is_foreign: bool = False

    def runner(self) -> Runner:
        work, pick, pick_numbers = self.work, picker(self.positions), picker(self.numbers)
        if self.is_foreign:
            return lambda arrays, numbers: work(max(0, *pick_numbers(numbers)), *pick(arrays))
        return lambda arrays, numbers: work(*pick(arrays), *pick_numbers(numbers))

    def __str__(self) -> str:
        return "a call that runs in the host" if self.is_foreign else "a step on whole arrays"


def program_step(name: str, state: State, graph: Graph, count: int, listed: ListedEnvs | None) -> ProgramStep:
    builder, leaves = Builder(name), state.inputs.leaves
    sources: dict[str, tuple[int, str]] = {}  # each array's position and scope, by its name in the program
    written = graph.written_memory()

    def array(name: str, position: int, scope: str, shape: tuple[int, ...], dtype: str) -> Run:
        while sources.setdefault(name, (position, scope)) != (position, scope):
            name += "'"
        return builder.array(name, shape, dtype, scope)

    def row_of(place: Place) -> Run:
        storage, row = cast(Input, place.memory), state.row_of_place[place]
        if row is None and storage in written:  # C lets a program write only rows, so the array becomes one
            storage, row = _as_one_row(state, storage), OWN_ROW
        length = storage.whole_length
        storage = _with_few_axes(state, storage) if storage.example.ndim > MOST_AXES else storage
        shape = storage.example.shape[1:]
        if row is None:
            return array(storage.name, storage.position, "shared", (length, *shape), storage.dtype)
        scope = "iteration" if row == OWN_ROW else "table" if place.indexed else "env"
        return array(storage.name, storage.position, scope, shape, storage.dtype)

    def scalars(dtype: str) -> Run:
        return array(f"{dtype} arguments", leaves + (dtype == "int64"), "shared", (leaves,), dtype)

    emit(graph, builder, row_of, scalars)
    if len(sources) + len(builder.constants()) > _core.MAX_ARRAYS:
        raise LimitError(f"the function uses more than {_core.MAX_ARRAYS} arrays")
    program = builder.build()
    positions = [sources[name][0] for name in program.names]
    by_ids = [place for place, name in enumerate(program.names) if sources[name][1] == "env"]
    return ProgramStep(program, positions, count, listed, by_ids)


def _as_one_row(state: State, storage: Input) -> Input:
    if storage.example.ndim < MOST_AXES:
        return state.inputs.view("one row", Recipe(operator.itemgetter(np.newaxis), storage), 1)
    shape = 1, storage.whole_length, storage.width
    return state.inputs.view("one row", Recipe(lambda array: array.reshape(shape), storage, may_copy=True), 1)


def _with_few_axes(state: State, storage: Input) -> Input:
    width = storage.width
    recipe = Recipe(lambda array: array.reshape(len(array), width), storage, may_copy=True)
    return state.inputs.view("two axes", recipe, storage.length)
