"""Programs: lists of instructions, which C runs over a tile of envs at a time. Only the compiler makes them."""

from ._builder import ARRAY_OPERATIONS, LANE_INSTRUCTIONS, Builder, Instruction, OperandSpec, Program, Run, Slot, Target
from ._source import Failure

__all__ = [
    "ARRAY_OPERATIONS",
    "LANE_INSTRUCTIONS",
    "Builder",
    "Failure",
    "Instruction",
    "OperandSpec",
    "Program",
    "Run",
    "Slot",
    "Target",
]
