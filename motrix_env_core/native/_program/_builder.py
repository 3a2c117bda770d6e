"""Turns named arrays and operations on them into the slots and instructions that C checks and runs."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core
from .._users_errors import as_users_error
from ._listing import Description, listing
from ._source import Failure, SourceLine


class OperandSpec(NamedTuple):
    name: str
    access: str
    dtype: str
    length: int
    axis: str
    quaternions: bool


def _declared(operations: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, tuple[OperandSpec, ...]]:
    return {name: tuple(OperandSpec(**spec) for spec in specs) for name, specs in operations.items()}


ARRAY_OPERATIONS = _declared(_core.array_operations())
LANE_INSTRUCTIONS = _declared(_core.lane_instructions())


@dataclass(eq=False)
class Slot:
    name: str
    scope: str
    dtype: str
    shape: tuple[int, ...]
    base: "Slot | None" = None  # of a window


@dataclass(frozen=True, eq=False)
class Run:
    """Numbers that lie together in each env's row of a slot. Indexing takes items along the first axis."""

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


@dataclass(eq=False)
class Target:
    """Where a jump goes: the number of an instruction of the body."""

    instruction: int = -1


class Instruction(NamedTuple):
    """`source` is the line that it was traced from, and `failure` what to raise if it stops the program."""

    name: str
    operands: list[Any]
    source: SourceLine | None = None
    failure: Failure | None = None


_ENDLESS = Failure(RuntimeError, f"the loops have not ended after {_core.MAX_TURNS} turns")


class Program:
    """A checked program. `names` are the arrays that a call needs. Printed, it lists its instructions."""

    def __init__(self, builder: "Builder") -> None:
        self._description = builder.describe()
        self._sources = [instruction.source for instruction in builder.instructions()]
        self._failures = {number: each.failure for number, each in enumerate(builder.instructions()) if each.failure}
        self._checked = _core.make_program(*self._description)
        self._constants = builder.constants()
        self.names = builder.array_names()

    def __call__(self, arrays: Mapping[str, Any], env_ids: Any = None) -> None:
        """Run over all envs, or those listed. A call that is refused writes nothing."""
        self.run([arrays[name] for name in self.names], env_ids)

    def run(self, arrays: Sequence[Any], envs: Any) -> None:
        """The arrays are in the order of `names`. `envs` is their ids, how many to run, or None for all."""
        stop = _core.run_program(self._checked, *arrays, *self._constants, envs)
        if stop is not None:
            raise self._error(*stop)

    def check(self, arrays: Sequence[Any], envs: Any) -> None:
        """Raises if `run` would refuse these arguments."""
        _core.check_call(self._checked, *arrays, *self._constants, envs)

    def _error(self, instruction: int, row: int, value: int) -> Exception:
        error, message, traceback = self._failures.get(instruction, _ENDLESS)
        source = self._sources[instruction]
        where = f"{source[0]}, line {source[1]}, " if source else ""
        text = f"{message.format(value)} ({where}iteration {row} of {self._description[0]}){traceback}"
        return as_users_error(error(text))

    def __str__(self) -> str:
        return listing(self._description, self._sources, self._constants)


class Builder:
    """`name` starts the message of a refused call."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._arrays: dict[str, Slot] = {}
        self._scratch: list[Slot] = []
        self._pools: dict[str, tuple[Slot, bytearray]] = {}
        self._constants: dict[tuple[str, bytes], Run] = {}
        # What is the same for all envs runs once, before the body.
        self.setup: list[Instruction] = []
        self.body: list[Instruction] = []

    def array(self, name: str, shape: Sequence[int], dtype: DTypeLike = np.float32, scope: str = "env") -> Run:
        """An array that each call passes. `shape` is a row's; in the scope "shared", the whole array's."""
        slot = self._arrays.setdefault(name, Slot(name, scope, np.dtype(dtype).name, tuple(shape)))
        return Run(slot, 0, slot.shape)

    def scratch(self, size: int, dtype: DTypeLike = np.float32) -> Run:
        self._scratch.append(Slot("scratch", "scratch", np.dtype(dtype).name, (size,)))
        return Run(self._scratch[-1], 0, (size,))

    def register(self, dtype: str, *, uniform: bool = False) -> Run:
        """A "mask" has a bit for each env. A `uniform` one holds one value for all the envs of a tile."""
        self._scratch.append(Slot("register", "uniform" if uniform else "scratch", dtype, (1,)))
        return Run(self._scratch[-1], 0, (1,))

    def window(self, base: Run, width: int) -> Run:
        """`width` numbers in the rows of the base's slot. The instruction `locate` says where."""
        self._scratch.append(Slot("window", "window", base.slot.dtype, (width,), base.slot))
        return Run(self._scratch[-1], 0, (width,))

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Run:
        with np.errstate(over="ignore"):
            array = np.asarray(values).astype(dtype)
        name, content = array.dtype.name, array.tobytes()
        if (name, content) not in self._constants:
            slot, pool = self._pools.setdefault(name, (Slot("constants", "shared", name, (0,)), bytearray()))
            self._constants[name, content] = Run(slot, slot.shape[0], (array.size,))
            pool += content
            slot.shape = (slot.shape[0] + array.size,)
        return self._constants[name, content].reshape(*array.shape)

    def array_names(self) -> tuple[str, ...]:
        return tuple(self._arrays)

    def instructions(self) -> list[Instruction]:
        return [*self.setup, Instruction("end_setup", []), *self.body] if self.setup else self.body

    def describe(self) -> Description:
        """Among the slots, the arrays come first, then the constants, then the scratch and the windows."""
        slots = [*self._arrays.values(), *(slot for slot, _ in self._pools.values()), *self._scratch]
        numbers = {slot: number for number, slot in enumerate(slots)}
        instructions = self.instructions()
        body_start = len(instructions) - len(self.body)

        @functools.cache
        def run_of(operand: Run | Target) -> tuple[int, int, int]:
            if isinstance(operand, Target):
                return -1, body_start + operand.instruction, 0
            return numbers[operand.slot], operand.offset, operand.size

        def described(slot: Slot) -> tuple[Any, ...]:
            return slot.name, slot.scope, slot.dtype, slot.shape, *([numbers[slot.base]] if slot.base else [])

        return (
            self._name,
            tuple(map(described, slots)),
            tuple((instruction.name, tuple(map(run_of, instruction.operands))) for instruction in instructions),
        )

    def constants(self) -> list[NDArray[Any]]:
        return [np.frombuffer(bytes(pool), slot.dtype) for slot, pool in self._pools.values()]

    def build(self) -> Program:
        return Program(self)
