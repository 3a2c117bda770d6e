"""Programs: lists of instructions, which C runs over a tile of envs at a time.

A program is either written with a `Builder`'s row operations, or lowered from a traced graph.
"""

from ._builder import LANE_INSTRUCTIONS, ROW_OPERATIONS, Builder, Operand, Program, Run

__all__ = ["LANE_INSTRUCTIONS", "ROW_OPERATIONS", "Builder", "Operand", "Program", "Run"]
