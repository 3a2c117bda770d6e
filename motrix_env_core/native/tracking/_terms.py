"""Typed configs for the terms of the one-pass step. wiki/tracking.md has the formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

from numpy.typing import ArrayLike, NDArray

from ._state import RobotState

# In the order of csrc/tracking/args.h.
Measure = IntEnum(
    "Measure",
    "BODY_POSITION BODY_ORIENTATION BODY_LINEAR_VELOCITY BODY_ANGULAR_VELOCITY BODY_HEIGHT "
    "REFERENCE_POSITION REFERENCE_ORIENTATION REFERENCE_HEIGHT REFERENCE_TILT "
    "ACTION_RATE SOFT_JOINT_LIMIT CONTACTS HARD_JOINT_LIMIT JOINT_SPEED GIVEN",
    start=0,
)

BatchedTerm = Callable[[RobotState, NDArray[Any]], ArrayLike]
"""From the robot's state and each env's frame to one value for each env."""


@dataclass(frozen=True, kw_only=True)
class RewardCfg:
    """Adds raw value * weight * ctrl_dt to the total."""

    _measure: ClassVar[Measure]
    weight: float


@dataclass(frozen=True, kw_only=True)
class ExpRewardCfg(RewardCfg):
    std: float


@dataclass(frozen=True, kw_only=True)
class BodyRewardCfg(ExpRewardCfg):
    body_names: tuple[str, ...] | None = None


class ReferencePositionRewardCfg(ExpRewardCfg):
    """The anchor's distance from the clip's, in the world."""

    _measure = Measure.REFERENCE_POSITION


class ReferenceOrientationRewardCfg(ExpRewardCfg):
    """The anchor's angle from the clip's, in the world."""

    _measure = Measure.REFERENCE_ORIENTATION


class BodyPositionRewardCfg(BodyRewardCfg):
    """Body positions against the clip's, once it is moved to the robot's place and heading."""

    _measure = Measure.BODY_POSITION


class BodyOrientationRewardCfg(BodyRewardCfg):
    """Body orientations against the clip's, once it is turned to the robot's heading."""

    _measure = Measure.BODY_ORIENTATION


class BodyLinearVelocityRewardCfg(BodyRewardCfg):
    """Linear velocities in the world."""

    _measure = Measure.BODY_LINEAR_VELOCITY


class BodyAngularVelocityRewardCfg(BodyRewardCfg):
    """Angular velocities in the world."""

    _measure = Measure.BODY_ANGULAR_VELOCITY


class ActionRateRewardCfg(RewardCfg):
    """The squared change in the raw action."""

    _measure = Measure.ACTION_RATE


@dataclass(frozen=True, kw_only=True)
class JointLimitRewardCfg(RewardCfg):
    """The summed distance beyond the middle `soft_limit` share of each range, at most `cap`."""

    _measure = Measure.SOFT_JOINT_LIMIT
    soft_limit: float = 0.9
    cap: float = 5.0


@dataclass(frozen=True, kw_only=True)
class UndesiredContactsRewardCfg(RewardCfg):
    """The number of contact forces above `threshold`."""

    _measure = Measure.CONTACTS
    threshold: float = 1.0


@dataclass(frozen=True, kw_only=True)
class PythonRewardCfg(RewardCfg):
    """`function(state, frames)` gives the raw values, (N,)."""

    _measure = Measure.GIVEN
    function: BatchedTerm


@dataclass(frozen=True, kw_only=True)
class TerminationCfg:
    """Ends an env whose error is strictly above `threshold`."""

    _measure: ClassVar[Measure]
    threshold: float


@dataclass(frozen=True, kw_only=True)
class BodyTerminationCfg(TerminationCfg):
    body_names: tuple[str, ...] | None = None


class ReferenceHeightTerminationCfg(TerminationCfg):
    """The anchor's height error."""

    _measure = Measure.REFERENCE_HEIGHT


class ReferenceTiltTerminationCfg(TerminationCfg):
    """The error in the vertical component of gravity, in the anchor's frame."""

    _measure = Measure.REFERENCE_TILT


class BodyHeightTerminationCfg(BodyTerminationCfg):
    """The largest height error among the bodies."""

    _measure = Measure.BODY_HEIGHT


class BodyPositionTerminationCfg(BodyTerminationCfg):
    """The root-mean-square position error of the bodies."""

    _measure = Measure.BODY_POSITION


class JointPositionTerminationCfg(TerminationCfg):
    """The largest distance outside the joint limits."""

    _measure = Measure.HARD_JOINT_LIMIT


class JointVelocityTerminationCfg(TerminationCfg):
    """The largest joint speed."""

    _measure = Measure.JOINT_SPEED


@dataclass(frozen=True, kw_only=True)
class PythonTerminationCfg(TerminationCfg):
    """`function(state, frames)` gives a mask, or errors to compare with `threshold`."""

    _measure = Measure.GIVEN
    function: BatchedTerm
    threshold: float = 0.5
