"""What an action term needs to know about an actuator, from any simulator."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class ActuatorSpec:
    """One column of the control array."""

    name: str
    _: KW_ONLY
    joint_name: str | None = None
    kp: float = 0.0
    force_range: tuple[float, float] | None = None
    ctrl_range: tuple[float, float] | None = None
    joint_range: tuple[float, float] = (-math.inf, math.inf)
    default_angle: float = 0.0
    not_position_reason: str | None = None
    """Why its control is not a joint-position target, or None if it is one."""


def position_ranges(actuators: Iterable[ActuatorSpec]) -> list[tuple[float, float]]:
    """Each actuator's control range, or else its joint's. Refuses all but position actuators."""
    ranges = []
    for actuator in actuators:
        if actuator.not_position_reason:
            raise ValueError(
                f"actuator {actuator.name!r} cannot take a joint-position target: {actuator.not_position_reason}"
            )
        ranges.append(actuator.ctrl_range or actuator.joint_range)
    return ranges
