"""The host's three kernels as runs of C, with the terms that stay the host's between them."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from ..._program import Builder
from .._report import IN_C, warn_of_difference
from . import _probe, _recipes
from ._foreign import ForeignSegment
from ._plan import Plan, Term
from ._scene import Scene, with_action_views


class NativeSegment:
    """Neighbouring terms as one program. The last of the evaluate kernel also adds up the rewards and the flags."""

    def __init__(self, plan: Plan, kind: str, terms: Sequence[Term], *, ends_evaluation: bool = False) -> None:
        program, used = Builder(f"MotrixLab's {kind} kernel", xyzw=True), set[str]()
        for term in terms:
            scene = Scene(program, plan, term)
            _recipes.add_rows(scene)
            used.update(scene.used)
        if ends_evaluation:
            _add_totals(program, plan)
        self._program, self._kind, self._buffer_names = program.build(), kind, plan.buffer_names
        self._inputs = {name: index for name in used if (index := plan.slots[name].place) is not None}

    def __call__(self, inputs: Sequence[Any], *rest: Any) -> None:
        """Arrays come from the call: `warmup()` passes copies, and the host swaps its outputs."""
        arrays, env_ids = {name: inputs[index] for name, index in self._inputs.items()}, None
        if self._kind == "reset":
            env_ids, buffers = rest
            arrays.update(zip(self._buffer_names, buffers, strict=True))
        else:
            arrays.update(rest[-1]._asdict())
        if self._kind == "evaluate":
            weights, (raw, weighted, fired), _ = rest
            arrays.update(weights=weights, raw=raw, weighted=weighted, fired=fired)
        if self._program.names:
            self._program(with_action_views(arrays, self._program.names), env_ids)

    def compile(self, signature: Sequence[Any]) -> None:
        """There is nothing to compile."""


def _add_totals(program: Builder, plan: Plan) -> None:
    raw, weighted, fired, reward, terminated = (
        program.array(name, plan.slots[name].value.shape[1:], plan.slots[name].value.dtype)
        for name in ("raw", "weighted", "fired", "reward", "terminated")
    )
    shares = raw * program.array("weights", raw.shape, scope="shared") * plan.slots["dt"].value
    program.apply("copy", shares, into=weighted)
    program.apply("weighted_sum", shares, 1, into=reward)
    program.apply("to_flag", program.apply("any_flag", fired), into=terminated)


class Kernel:
    """Has what the host asks of a compiled Numba function."""

    nopython_signatures = ("motrix-native",)

    def __init__(self, segments: Sequence[NativeSegment | ForeignSegment]) -> None:
        self.segments = segments

    def __call__(self, *arguments: Any) -> None:
        for segment in self.segments:
            segment(*arguments)

    def compile(self, signature: Sequence[Any]) -> None:
        for segment in self.segments:
            segment.compile(signature)


def build_program(env: Any) -> tuple[Any, dict[str, str]]:
    """The host's compiled program with our kernels in it, and each term's reason."""
    plan, reasons, kernels = Plan(env), {}, {}
    for kind, terms in plan.kernels.items():
        reasons.update({term.address: _reason(plan, term) for term in terms})
        kernels[f"{kind}_kernel"] = _kernel(plan, kind, reasons)
    return dataclasses.replace(plan.compiled, task=dataclasses.replace(plan.compiled.task, **kernels)), reasons


def _kernel(plan: Plan, kind: str, reasons: Mapping[str, str]) -> Kernel:
    segments: list[NativeSegment | ForeignSegment] = []
    has_totals = False
    for in_c, neighbours in itertools.groupby(plan.kernels[kind], lambda term: reasons[term.address] == IN_C):
        terms = list(neighbours)
        if in_c:
            has_totals = kind == "evaluate" and terms[-1] is plan.kernels[kind][-1]
            segments.append(NativeSegment(plan, kind, terms, ends_evaluation=has_totals))
        else:
            segments.append(ForeignSegment(plan, kind, terms))
    if kind == "evaluate" and not has_totals:
        segments.append(NativeSegment(plan, kind, [], ends_evaluation=True))
    return Kernel(segments)


def _reason(plan: Plan, term: Term) -> str:
    if _recipes.recipe_for(term) is None:
        return f"{type(term.cfg).__name__} is not a class that we know"
    try:
        _probe.compare(plan, term)
    except Exception as error:  # whatever an edited term raises, it still works in the host
        return warn_of_difference(f"{term.address} ({type(term.cfg).__name__})", "MotrixLab", error)
    return IN_C
