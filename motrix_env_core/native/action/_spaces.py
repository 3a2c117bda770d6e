"""The raw actions that reach each actuator's control range, as float32 boxes."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from ._actuators import ActuatorSpec, position_ranges


def asymmetric_residual_action_space(
    control_ranges: ArrayLike, default_values: ArrayLike, action_scales: ArrayLike
) -> Box:
    """From (lower - default) / scale to (upper - default) / scale. `control_ranges` is (2, A)."""
    ranges, defaults, scales = (
        np.asarray(value, dtype=np.float32) for value in (control_ranges, default_values, action_scales)
    )
    if defaults.ndim != 1 or ranges.shape != (2, defaults.size) or scales.shape not in ((), defaults.shape):
        raise ValueError(
            "expected control ranges (2, A), defaults (A,) and scales (A,) or one scale, "
            f"got {ranges.shape}, {defaults.shape} and {scales.shape}"
        )
    if not np.all(np.isfinite(scales) & (scales >= 0)):
        raise ValueError(f"action_scales: expected finite numbers of at least 0, got {scales}")
    if not (np.all(ranges[0] <= ranges[1]) and np.all(np.isfinite(defaults))):
        raise ValueError(f"expected lower <= upper and finite defaults, got {ranges} and {defaults}")
    low, high = np.divide(ranges - defaults, scales, out=np.zeros_like(ranges), where=scales > 0)
    return Box(low, high, dtype=np.float32)


def symmetric_residual_action_space(
    control_ranges: ArrayLike, default_values: ArrayLike, action_scales: ArrayLike
) -> Box:
    """The smallest box around zero that holds the asymmetric one."""
    reach = asymmetric_residual_action_space(control_ranges, default_values, action_scales)
    bound = np.maximum(np.abs(reach.low), np.abs(reach.high))
    return Box(-bound, bound, dtype=np.float32)


def joint_position_action_space_from_ctrl_ranges(
    ctrl_ranges: ArrayLike,
    default_angles: ArrayLike,
    action_scales: ArrayLike,
    actuator_indices: ArrayLike | None = None,
) -> Box:
    """The symmetric box for (A, 2) ranges. Defaults and scales are already in the subset's order."""
    ranges = np.asarray(ctrl_ranges)
    if ranges.ndim != 2 or ranges.shape[1] != 2:
        raise ValueError(f"ctrl_ranges: expected shape (A, 2), got {ranges.shape}")
    if actuator_indices is not None:
        ranges = ranges[np.asarray(actuator_indices)]
    return symmetric_residual_action_space(ranges.T, default_angles, action_scales)


def joint_position_action_space(
    actuators: Sequence[ActuatorSpec],
    default_angles: ArrayLike,
    action_scales: ArrayLike,
    actuator_indices: ArrayLike | None = None,
) -> Box:
    """The symmetric box for position actuators, or for those at `actuator_indices`."""
    if actuator_indices is not None:
        actuators = [actuators[index] for index in np.asarray(actuator_indices)]
    ranges = np.reshape(position_ranges(actuators), (-1, 2))
    return joint_position_action_space_from_ctrl_ranges(ranges, default_angles, action_scales)
