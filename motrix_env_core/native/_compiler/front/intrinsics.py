"""Calls of C's tuned operations from our own formulas."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ..._program import ARRAY_OPERATIONS, OperandSpec
from ..._types import Array
from ..errors import TraceError
from ..memory import Access
from ..nodes import Call, Node
from ..ops import Op
from .arrays import View, new_array, packed_strides
from .elements import elements_of
from .inputs import OWN_ROW
from .kinds import Value, as_number
from .state import UNTAKEN, State
from .storage import Storage

Result_co = TypeVar("Result_co", covariant=True)


@dataclass(frozen=True)
class Operation(Generic[Result_co]):
    """An array operation of csrc/ops/list.h, or one of the graph's on floats.

    An array operation takes the operands that it reads, in their order. It returns those that it only writes, unless
    `out` gives their places.
    """

    name: str

    def __call__(self, *operands: object, out: Array | tuple[Array, ...] | None = None) -> Result_co:
        raise TypeError(f"{self.name} runs only in a traced formula")

    def trace(self, state: State, *operands: Value, out: Value = None) -> Value:
        if self.name in ARRAY_OPERATIONS:
            return _call(state, self.name, operands, out)
        nodes = [state.graph.node(as_number(operand)) for operand in operands]  # Python cannot fold it
        return state.graph.formula(Op(self.name), nodes[-1].dtype, *nodes)


def _call(state: State, name: str, inputs: tuple[Value, ...], out: Value) -> Value:
    specs = ARRAY_OPERATIONS[name]
    outputs = [spec for spec in specs if spec.access == "out"]
    if state.mask is UNTAKEN:
        return _result([_scratch(state, spec, 1) for spec in outputs], outputs)
    if state.mask.value is not True or state.loops_on_data:
        raise TraceError(f"{name} runs for all envs, so no branch or loop on data may hold it")
    given = dict(zip([spec for spec in specs if spec.access != "out"], inputs, strict=True))
    if out is not None:
        given.update(zip(outputs, out if isinstance(out, tuple) else (out,), strict=True))
    counts = [
        each.size // spec.length for spec, each in given.items() if spec.axis == "each" and isinstance(each, View)
    ]
    items = counts[0] if counts else 1
    made = [_scratch(state, spec, items) for spec in outputs] if out is None else []
    given.update(zip(outputs, made, strict=False))

    operands = {spec: _operand(state, name, spec, given[spec], items) for spec in specs}
    runs = {spec: each for spec, each in operands.items() if isinstance(each, Access)}
    written = [run for spec, run in runs.items() if spec.access in ("out", "update")]
    if name == "locate_frames":
        written = [Access(state.position(each, OWN_ROW, None, None).place, 0, each.width) for each in state.clip_tables]
    read = [run for spec, run in runs.items() if spec.access != "out"]
    state.graph.effect(Call(name, list(operands.values()), written, read))
    for run in written:
        state.overwritten(run.place.memory)
    return _result(made, outputs)


def _size(spec: OperandSpec, items: int) -> int:
    return spec.length * (items if spec.axis == "each" else 1)


def _scratch(state: State, spec: OperandSpec, items: int) -> View:
    shape = (_size(spec, items),)
    storage = Storage(spec.name, spec.dtype, shape[0], local=True, cuts_before=state.cuts)
    return View(state, storage, shape, packed_strides(shape), keys=None)


def _result(views: list[View], specs: list[OperandSpec]) -> Value:
    """A lone float is a number, and anything else a flat array."""
    results = [
        view.load()[0] if (spec.axis, spec.length, spec.dtype) == ("fixed", 1, "float32") else view
        for view, spec in zip(views, specs, strict=False)
    ]
    return results[0] if len(results) == 1 else tuple(results) or None


def _operand(state: State, name: str, spec: OperandSpec, value: Value, items: int) -> Access | Array:
    """One known number stands for a run of any length."""
    if not isinstance(value, View):
        elements = elements_of(state, value)
        if not any(isinstance(number, Node) for number in elements.numbers):
            return _constant(np.array(elements.numbers * (1 if elements.shape else _size(spec, items))), spec)
        value = new_array(state, elements.shape, spec.dtype, elements.numbers)
    assert isinstance(value, View)
    if value.strides != packed_strides(value.shape) or isinstance(value.shift, Node):
        raise TraceError(f"{name}: the numbers of {spec.name} must lie together, at a place that is known")
    if value.storage.contents is not None:
        return _constant(value.storage.contents[value.offset : value.offset + value.size], spec)
    return Access(value.position().place, value.offset, value.size)


def _constant(numbers: Array, spec: OperandSpec) -> Array:
    with np.errstate(over="ignore"):
        return numbers.astype(spec.dtype)
