"""Programs: lists of instructions, which C runs over a tile of envs at a time.

A program is either written with a `Builder`'s array operations, or lowered from a traced graph.
"""

from ._builder import ARRAY_OPERATIONS, LANE_INSTRUCTIONS, Builder, Operand, Program, Run

__all__ = ["ARRAY_OPERATIONS", "LANE_INSTRUCTIONS", "Builder", "Operand", "Program", "Run"]
