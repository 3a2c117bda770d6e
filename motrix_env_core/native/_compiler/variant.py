"""One trace of a function: its steps, and how a call's arguments reach them."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from .. import _core
from .._types import Array
from .dtypes import Known
from .errors import TraceError
from .front.assumptions import evaluator
from .front.boundary import Boundary
from .front.callees import python_behind
from .front.dialect import Dialect
from .front.env_loops import require_speed
from .front.frozen_globals import FrozenGlobals
from .front.inputs import Input
from .front.interpreter import Interpreter
from .front.kinds import Value, is_none
from .front.lifting import LONGEST_UNROLLED
from .front.plan import Plan, Retrace
from .front.stages import EnvLoop, ForeignCall, Interlude
from .front.state import State
from .front.tracer import NeverReturns
from .listed_envs import ListedEnvs, index_by_listed_envs
from .nodes import MemoryNode, Number
from .options import Options
from .parts import Graphs, Part, parts_of, roots_of
from .passes.pipeline import SHORTCUTS, optimise
from .results import Results
from .sites import start_of
from .steps import CallStep, ProgramStep, picker, program_step

Leaves: TypeAlias = list[Any]
"""A call's arrays, with its other arguments between them."""
_Maker: TypeAlias = Callable[[Leaves, Sequence[Known]], Array]


class Settings(NamedTuple):
    """With `specialise`, a trace may assume more about its arguments than it must, where that gives faster code."""

    dialect: Dialect
    frozen: FrozenGlobals
    options: Options
    specialise: bool


def traced(
    function: Callable[..., object], arguments: tuple[Value, ...], flattened: Sequence[Any], settings: Settings
) -> "Variant":
    """For arguments like these. `flattened` is what `flatten_arguments` gives, without the key."""
    dialect, frozen, options, specialise = settings
    callee = python_behind(function, function.__name__)
    callee, code = callee._replace(signatures=options.signatures or callee.signatures), callee.function.__code__
    parameters = itertools.chain(
        code.co_varnames[: code.co_argcount], map("argument {}".format, itertools.count(code.co_argcount))
    )
    names = dialect.argument_names(arguments) or list(itertools.islice(parameters, len(arguments)))
    plan, first_error = Plan(), None
    other_plans: list[Plan] = []
    while True:
        for loop in plan.loops.values():
            loop.is_slow = False
        boundary = Boundary(*flattened, specialise=specialise, plan=plan)
        state, tracer = boundary.state, Interpreter(boundary, dialect, frozen, options.fastmath)
        try:
            try:
                result = tracer.call_function(callee, function.__name__, boundary.arguments(arguments, names), {})
            except NeverReturns:
                result = None
            if first_error and plan.unrolls and not any(each.is_prange for each in state.env_loops()):
                raise first_error
            require_speed(state)
            return Variant(function.__name__, state, result, settings)
        except Retrace:
            continue
        except TraceError as error:
            error.site = error.site or start_of(code)
            if first_error is None:
                first_error = error
                other_plans += [Plan(unrolls=True)] if _could_unroll(state) else []
                other_plans += [Plan(takes_few_envs=True)] if plan.has_few_envs else []
            if not other_plans:
                raise first_error from error.__cause__
            plan = other_plans.pop(0)
        finally:
            boundary.release()


def _could_unroll(state: State) -> bool:
    """Whether something short has become a loop over envs. Unrolled, it might give a number that must be known."""
    return any(
        not loop.is_prange and state.assumptions.example(loop.count) <= LONGEST_UNROLLED for loop in state.env_loops()
    )


class Variant:
    """`serves` says whether it is right for a call's leaves, floats and integers.

    `run` takes those three with the `constants` after them, in a list that it may change, and then what `numbers`
    gives for the floats and integers.
    """

    def __init__(self, name: str, state: State, result: Value, settings: Settings) -> None:
        self._name = name
        self._wanted: list[Number] = []
        results = Results(state, self._number_at)
        self._result = results.getter(result)
        listed = {loop: index_by_listed_envs(state, loop) for loop in state.env_loops() if loop.listed}
        parts = parts_of(state, merge="merge" not in settings.options.without)
        self._steps: list[ProgramStep | CallStep] = []
        self._checked: list[ProgramStep | CallStep] = []
        self._compile(state, parts, listed, {each.root for each in results.arrays}, settings)

        inputs = state.inputs.arrays
        used = {position for step in self._steps for position in step.positions}
        used |= {step.listed.position for step in self._steps if isinstance(step, ProgramStep) and step.listed}
        used |= {each.position for each in results.arrays}
        for storage in reversed(inputs):
            if storage.position in used and storage.recipe and storage.recipe.source:
                used.add(storage.recipe.source.position)
        made = [each for each in inputs if each.recipe]
        self.constants = [each.example if each.constant else None for each in made]
        self._makers = [
            (each.position, self._maker(each)) for each in made if each.position in used and not each.constant
        ]
        self.numbers = evaluator(self._wanted)

        given = [each for each in inputs if each.root is each and not each.fresh and each.position in used]
        written = [each for each in given if each.written]
        self.written_leaves = [each.position for each in written]
        self._written_if_packed = [(each.position, each.name) for each in written if each.raveled]
        # C checks the arrays of each program, but cannot know that two programs share one by different names.
        has_stages = len({part.stage for part in parts if not isinstance(part.stage, ForeignCall)}) > 1
        self._apart = written + [each for each in given if not each.written] if has_stages and self._steps[1:] else []
        self._written = len(written)
        self.serves, self.contents = state.assumptions.checker(), state.assumptions.contents
        self._runners = [step.runner(only_check=True) for step in self._checked if isinstance(step, ProgramStep)]
        self._runners += [step.runner() for step in self._steps]
        self.run: Callable[[Leaves, Sequence[Known]], Value] = self._run
        if len(self._steps) == 1 and is_none(result) and not (self._makers or self._written_if_packed):
            self.run = self._runners[0]
        for storage in inputs:
            storage.positions.clear()  # they hold on to the graph

    def _number_at(self, number: Number) -> int:
        self._wanted.append(number)
        return len(self._wanted) - 1

    def _compile(
        self,
        state: State,
        parts: list[Part],
        listed: dict[EnvLoop, ListedEnvs],
        returned: set[Input],
        settings: Settings,
    ) -> None:
        """From the last part to the first, so that each knows which of its results matter."""
        dialect, _, options, _ = settings
        if any(isinstance(part.stage, ForeignCall) for part in parts):  # we cannot see what the host reads
            options = options._replace(without=options.without | SHORTCUTS)
        graphs, by_position = Graphs(state, parts), {each.position: each for each in state.inputs.arrays}
        read_later: set[Input] = set()
        step: ProgramStep | CallStep
        for part in reversed(parts):
            stage = part.stage
            if isinstance(stage, ForeignCall):
                # It may give nothing if nothing uses its result. Otherwise the host refuses it, as in its own kernel.
                body = stage.body if stage.result in state.graph.uses() else stage.body[:-1]
                kernel = dialect.foreign_kernel(stage.name, stage.parameters, body)
                step = CallStep(kernel, stage.positions, [self._number_at(stage.count)], True)
            elif isinstance(stage, Interlude):
                numbers = list(map(self._number_at, stage.numbers))
                step = CallStep(stage.work, stage.positions, numbers)
            else:
                graph = graphs.graph_of(part)
                for memory in {memory for memory, _ in part.writes} | {
                    each.place.memory for each in part.handed_on.values()
                }:
                    root = cast(Input, memory).root
                    memory.read_later = root in read_later
                    memory.temporary = root.fresh and not memory.read_later and root not in returned
                if graph.effects:
                    optimise(graph, state.assumptions, options, dialect.idioms)
                if not graph.effects:
                    continue
                count = self._number_at(stage.count if isinstance(stage, EnvLoop) else 1)
                step = program_step(self._name, state, graph, count, listed.get(cast(EnvLoop, stage)))
                accesses = [each for node in graph.nodes if isinstance(node, MemoryNode) for each in node.read]
                read_later |= {each.place.memory.root for each in accesses if isinstance(each.place.memory, Input)}
            if isinstance(step, CallStep):
                read_later |= {by_position[position].root for position in step.positions if position in by_position}
            if any(not root.fresh for root in roots_of(part.writes)):
                self._checked = list(self._steps)  # a call that is refused must change nothing
            self._steps.insert(0, step)

    def _maker(self, storage: Input) -> _Maker:
        assert storage.recipe is not None
        make, source, given, may_copy, _ = storage.recipe
        places = list(map(self._number_at, given))
        pick = picker(places)
        if source is None and len(places) == 1:
            (place,) = places
            return lambda arrays, numbers: make(numbers[place])
        if source is None:
            return lambda arrays, numbers: make(*pick(numbers))
        position, must_view = source.position, may_copy and source.root.written
        message = f"{self._name}: {storage.name}: an output of four or more axes must have packed rows"

        def view(arrays: Leaves, numbers: Sequence[Known]) -> Array:
            array = make(arrays[position], *pick(numbers))
            if must_view and array.size and not np.may_share_memory(array, arrays[position]):
                raise _core.ArgumentValueError(message)
            return array

        return view

    def _run(self, arrays: Leaves, numbers: Sequence[Known]) -> Value:
        for position, name in self._written_if_packed:
            if not arrays[position].flags.c_contiguous:
                raise TraceError(f"{self._name}: ravel would copy {name}, which is strided and is written")
        self._make(arrays, numbers)
        if self._apart:
            self._check_apart(arrays)
        for run in self._runners:
            run(arrays, numbers)
        return self._result(arrays, numbers)

    def _make(self, arrays: Leaves, numbers: Sequence[Known]) -> None:
        for position, make in self._makers:
            arrays[position] = make(arrays, numbers)

    def _check_apart(self, arrays: Leaves) -> None:
        given = [arrays[each.position] for each in self._apart]
        for storage, array in zip(self._apart[: self._written], given, strict=False):
            if not array.flags.writeable:
                raise _core.ArgumentValueError(
                    f"{self._name}: {storage.name}: expected a writable array, got a read-only one"
                )
        for first, second in _core.near_pairs(given, self._written):
            if np.shares_memory(given[first], given[second]):
                written, other = self._apart[first].name, self._apart[second].name
                raise _core.ArgumentValueError(
                    f"{self._name}: {other} shares some of its memory with {written}, which is written"
                )

    def compile_foreign_calls(self, arguments: tuple[Value, ...]) -> None:
        """Has the host compile its kernels now, by running them for no rows."""
        leaves, floats, integers = _core.flatten_arguments(arguments)[1:]
        arrays = [*leaves, floats, integers, *self.constants]
        self._make(arrays, self.numbers(floats, integers))
        for step in self._steps:
            if isinstance(step, CallStep) and step.is_foreign:
                step.work(0, *picker(step.positions)(arrays))

    def __str__(self) -> str:
        return "\n\n".join(map(str, self._steps))
