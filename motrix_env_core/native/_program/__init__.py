"""Term programs: lists of the operations in csrc/ops/list.h, which C runs over a block of envs at a time."""

from ._builder import OPERATIONS, Builder, Operand, Program, Run

__all__ = ["OPERATIONS", "Builder", "Operand", "Program", "Run"]
