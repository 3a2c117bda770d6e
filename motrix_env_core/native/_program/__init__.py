"""Programs: lists of instructions, which C runs over a tile of envs at a time.

A program is either written with a `Builder`'s array operations, or emitted by the compiler.
"""

from ._builder import ARRAY_OPERATIONS, LANE_INSTRUCTIONS, Builder, Instruction, Operand, Program, Run, Target
from ._source import Failure

__all__ = [
    "ARRAY_OPERATIONS",
    "LANE_INSTRUCTIONS",
    "Builder",
    "Failure",
    "Instruction",
    "Operand",
    "Program",
    "Run",
    "Target",
]
