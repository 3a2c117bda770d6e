"""A program as text, for people to read."""

import linecache
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._source import SourceLine

Description = tuple[str, tuple[Any, ...], tuple[Any, ...]]
"""The arguments of `_core.make_program`."""
_REGISTER_LETTERS = {"float32": "f", "float64": "d", "int64": "i", "mask": "m"}


def listing(description: Description, sources: Sequence[SourceLine | None], constants: Sequence[object]) -> str:
    """One line for each instruction. A line of source stands beside the first instruction that comes from it."""
    name, slots, instructions = description
    arrays = sum(scope not in ("scratch", "uniform", "window") for _, scope, *_ in slots)
    pools = dict(enumerate(constants, arrays - len(constants)))

    def operand(slot: int, offset: int, count: int) -> str:
        if slot < 0:
            return f"to {offset}"
        slot_name, scope, dtype, shape, *base = slots[slot]
        if slot in pools:
            numbers = np.asarray(pools[slot])[offset : offset + count]
            return str(numbers[0]) if count == 1 else np.array2string(numbers, threshold=4, edgeitems=1)
        if scope in ("scratch", "uniform") and shape == (1,) and dtype in _REGISTER_LETTERS:
            return f"{'u' * (scope == 'uniform')}{_REGISTER_LETTERS[dtype]}{slot}"
        if scope == "window":
            slot_name = f"window{slot}({slots[base[0]][0]})"
        elif scope == "scratch":
            slot_name = f"scratch{slot}"
        return f"{slot_name}[{offset}]" if count == 1 else f"{slot_name}[{offset}:{offset + count}]"

    lines = [f"{name}: {len(instructions)} instructions"]
    shown = None
    for number, ((operation, runs), source) in enumerate(zip(instructions, sources, strict=True)):
        line = f"{number:5}  {operation:30} {', '.join(operand(*run) for run in runs)}"
        if source and source[1] and source != shown:
            line = f"{line:84}  # {os.path.basename(source[0])}:{source[1]}: {linecache.getline(*source).strip()}"
        shown = source
        lines.append(line.rstrip())
    return "\n".join(lines)
