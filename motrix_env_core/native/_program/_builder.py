"""Turns named arrays and operations on them into the slots and rows that C checks and runs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core


class OperandSpec(NamedTuple):
    name: str
    access: str
    dtype: str
    length: int
    axis: str
    quaternions: bool


OPERATIONS = {name: tuple(OperandSpec(**spec) for spec in specs) for name, specs in _core.operations().items()}


@dataclass(eq=False)
class Slot:
    name: str
    scope: str
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Run:
    """Numbers that lie together in each env's row of a slot.

    Indexing takes items along the first axis, and arithmetic adds a row to the program.
    """

    builder: "Builder"
    slot: Slot
    offset: int
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def reshape(self, *shape: int) -> "Run":
        return replace(self, shape=np.empty(self.size, bool).reshape(shape).shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int | slice) -> "Run":
        chosen, rest = range(len(self))[index], self.shape[1:]
        if isinstance(chosen, int):
            return replace(self, offset=self.offset + chosen * math.prod(rest), shape=rest)
        if chosen.step != 1:
            raise IndexError("a run has no gaps")
        return replace(self, offset=self.offset + chosen.start * math.prod(rest), shape=(len(chosen), *rest))

    def __add__(self, other: "Operand") -> "Run":
        return self.builder.apply("add", self, other)

    def __sub__(self, other: "Operand") -> "Run":
        return self.builder.apply("subtract", self, other)

    def __rsub__(self, other: "Operand") -> "Run":
        return self.builder.apply("subtract", other, self)

    def __mul__(self, other: "Operand") -> "Run":
        return self.builder.apply("multiply", self, other)

    def __truediv__(self, other: "Operand") -> "Run":
        return self.builder.apply("divide", self, other)

    def __gt__(self, other: "Operand") -> "Run":
        return self.builder.apply("above", self, other)

    def __lt__(self, other: "Operand") -> "Run":
        return self.builder.apply("above", other, self)


Operand = Run | ArrayLike
"""Anything but a run is a constant. One number stands for a run of any length."""


class Program:
    """A checked program. `names` are the arrays that a call needs."""

    def __init__(self, checked: object, names: Sequence[str], constants: Sequence[NDArray[Any]]) -> None:
        self._checked, self.names, self._constants = checked, tuple(names), tuple(constants)

    def __call__(self, arrays: Mapping[str, Any], env_ids: Any = None) -> None:
        """Run over all envs, or those listed. A call that is refused writes nothing."""
        _core.run_program(self._checked, *[arrays[name] for name in self.names], *self._constants, env_ids)


class Builder:
    """`name` starts the message of a refused call. `xyzw` is the order of all the program's quaternions."""

    def __init__(self, name: str, *, xyzw: bool = False) -> None:
        self._name, self._xyzw = name, xyzw
        self._arrays: dict[str, Slot] = {}
        self._scratch: list[Slot] = []
        self._pools: dict[str, tuple[Slot, bytearray]] = {}
        self._constants: dict[tuple[str, bytes], Run] = {}
        self._rows: list[tuple[str, list[Run]]] = []

    def array(self, name: str, shape: Sequence[int], dtype: DTypeLike = np.float32, scope: str = "env") -> Run:
        """An array that each call passes. `shape` is a row's; in the scope "shared", the whole array's."""
        slot = self._arrays.setdefault(name, Slot(name, scope, np.dtype(dtype).name, tuple(shape)))
        return Run(self, slot, 0, slot.shape)

    def scratch(self, size: int, dtype: DTypeLike = np.float32) -> Run:
        self._scratch.append(Slot("scratch", "scratch", np.dtype(dtype).name, (size,)))
        return Run(self, self._scratch[-1], 0, (size,))

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Run:
        with np.errstate(over="ignore"):
            array = np.asarray(values).astype(dtype)
        name, content = array.dtype.name, array.tobytes()
        if (name, content) not in self._constants:
            slot, pool = self._pools.setdefault(name, (Slot("constants", "shared", name, (0,)), bytearray()))
            self._constants[name, content] = Run(self, slot, slot.shape[0], (array.size,))
            pool += content
            slot.shape = (slot.shape[0] + array.size,)
        return self._constants[name, content].reshape(*array.shape)

    def apply(self, operation: str, *inputs: Operand, into: Run | None = None) -> Run:
        """Add a row with one output, which goes to new scratch or `into`."""
        (output,) = self.emit(operation, *inputs, into=() if into is None else (into,))
        return output

    def emit(self, operation: str, *inputs: Operand, into: Sequence[Run] = ()) -> list[Run]:
        """Add a row, and return its outputs. `inputs` are all its other operands, in order."""
        specs = OPERATIONS[operation]
        outputs = [spec for spec in specs if spec.access == "out"]
        given = dict(zip([spec for spec in specs if spec.access != "out"], inputs, strict=True))
        if into:
            given.update(zip(outputs, into, strict=True))
        counts = [
            value.size // spec.length for spec, value in given.items() if spec.axis == "each" and isinstance(value, Run)
        ]
        items = counts[0] if counts else 1
        runs = {spec: self._run_for(spec, given.get(spec), items) for spec in specs}
        self._rows.append((operation, list(runs.values())))
        return [runs[spec] for spec in outputs]

    def move(self, values: Run, into: Run) -> None:
        """Copy values that nothing else will read. If the last row made them, it writes them there instead."""
        name, runs = self._rows[-1] if self._rows else ("copy", [])
        for index, (spec, run) in enumerate(zip(OPERATIONS[name], runs, strict=False)):
            if run is values and spec.access == "out" and run.slot.scope == "scratch" and run.size == into.size:
                runs[index] = into
                return
        self.apply("copy", values, into=into)

    def _run_for(self, spec: OperandSpec, value: Operand | None, items: int) -> Run:
        size = spec.length * (items if spec.axis == "each" else 1)
        if isinstance(value, Run):
            return value
        if value is None:
            return self.scratch(size, spec.dtype)
        return self.constant(value if np.ndim(value) else np.full(size, value), spec.dtype)

    def describe(self) -> tuple[str, tuple[Any, ...], tuple[Any, ...], bool]:
        """The arguments of `_core.make_program`: the arrays come first, then the constants, then the scratch."""
        slots = [*self._arrays.values(), *(slot for slot, _ in self._pools.values()), *self._scratch]
        numbers = {slot: number for number, slot in enumerate(slots)}
        return (
            self._name,
            tuple((slot.name, slot.scope, slot.dtype, slot.shape) for slot in slots),
            tuple((name, tuple((numbers[r.slot], r.offset, r.size) for r in runs)) for name, runs in self._rows),
            self._xyzw,
        )

    def constants(self) -> list[NDArray[Any]]:
        return [np.frombuffer(bytes(pool), slot.dtype) for slot, pool in self._pools.values()]

    def build(self) -> Program:
        return Program(_core.make_program(*self.describe()), list(self._arrays), self.constants())
