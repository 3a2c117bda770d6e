"""The tuned C operations that our formulas may call. csrc/ops/list.h has each one's operands."""

import numpy as np

from .._compiler.front.intrinsics import Operation
from .._types import Array

copy = Operation[Array]("copy")
add = Operation[Array]("add")
subtract = Operation[Array]("subtract")
multiply = Operation[Array]("multiply")
at_most = Operation[Array]("at_most")
at_least = Operation[Array]("at_least")
clear_where = Operation[None]("clear_where")
large_squares = Operation[np.float32]("large_squares")

squared_difference = Operation[np.float32]("squared_difference")
soft_limit_excess = Operation[np.float32]("soft_limit_excess")
hard_limit_excess = Operation[np.float32]("hard_limit_excess")
largest_magnitude = Operation[np.float32]("largest_magnitude")
count_contacts = Operation[np.float32]("count_contacts")

translate = Operation[Array]("translate")
squared_angles = Operation[np.float32]("squared_angles")
weighted_sum = Operation[np.float32]("weighted_sum")
weighted_largest = Operation[np.float32]("weighted_largest")

locate_frames = Operation[None]("locate_frames")
measure_bodies = Operation[tuple[Array, ...]]("measure_bodies")

free_link = Operation[tuple[Array, Array]]("free_link")
follow_joint = Operation[tuple[Array, Array, Array, Array]]("follow_joint")

relative_orientation = Operation[Array]("relative_orientation")
positions_from = Operation[Array]("positions_from")
columns_from = Operation[Array]("columns_from")
rows_from = Operation[Array]("rows_from")

step_key = Operation[Array]("step_key")
add_keyed_noise = Operation[Array]("add_keyed_noise")

draw_start_frame = Operation[Array]("draw_start_frame")
settle_start_frame = Operation[None]("settle_start_frame")
start_base = Operation[Array]("start_base")
start_joints = Operation[Array]("start_joints")

fast_exp = Operation[np.float32]("fast_exp")
"""Our polynomial, which the compiler takes by itself only where the last bits cannot matter."""
