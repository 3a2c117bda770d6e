"""Typed configs for the terms of the one-pass step."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from .._config.checks import finite_numbers, positive_number
from .._formulas import intrinsics, robot
from .._formulas.step import Measure
from .._types import Array
from ._state import RobotState
from ._task import TermInputs

BatchedTerm = Callable[[RobotState, Array], ArrayLike]
"""From the robot's state and each env's frame to one value for each env. A `jit` function is for one env instead."""


class TermCfg:
    # Users see these classes, so the hooks that only this package calls have private names.
    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        """The formula that gives one number for an env."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class RewardCfg(TermCfg):
    """Adds raw value * weight * ctrl_dt to the total."""

    weight: float


@dataclass(frozen=True, kw_only=True)
class ExpRewardCfg(RewardCfg):
    """Its measure is a squared error."""

    std: float


@dataclass(frozen=True, kw_only=True)
class BodyRewardCfg(ExpRewardCfg):
    body_names: tuple[str, ...] | None = None


class ReferencePositionRewardCfg(ExpRewardCfg):
    """The anchor's distance from the clip's, in the world."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return Measure(robot.squared_distance, (inputs.reference_pos, inputs.anchor_pos))


class ReferenceOrientationRewardCfg(ExpRewardCfg):
    """The anchor's angle from the clip's, in the world."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return Measure(
            intrinsics.squared_angles,
            (
                inputs.reference_quat,
                inputs.anchor_quat,
            ),
        )


class BodyPositionRewardCfg(BodyRewardCfg):
    """Body positions against the clip's, once it is moved to the robot's place and heading."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return inputs.mean_over_bodies(inputs.body_errors.position, name, self.body_names)


class BodyOrientationRewardCfg(BodyRewardCfg):
    """Body orientations against the clip's, once it is turned to the robot's heading."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return inputs.mean_over_bodies(inputs.body_errors.orientation, name, self.body_names)


class BodyLinearVelocityRewardCfg(BodyRewardCfg):
    """Linear velocities in the world."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return inputs.mean_over_bodies(inputs.body_errors.linear_velocity, name, self.body_names)


class BodyAngularVelocityRewardCfg(BodyRewardCfg):
    """Angular velocities in the world."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return inputs.mean_over_bodies(inputs.body_errors.angular_velocity, name, self.body_names)


class ActionRateRewardCfg(RewardCfg):
    """The squared change in the raw action."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return Measure(intrinsics.squared_difference, (inputs.robot["action"], inputs.robot["previous_action"]))


@dataclass(frozen=True, kw_only=True)
class JointLimitRewardCfg(RewardCfg):
    """The summed distance beyond the middle `soft_limit` share of each range, at most `cap`."""

    soft_limit: float = 0.9
    cap: float = 5.0

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        limits = inputs.task.lower, inputs.task.upper
        soft_limit, cap = (
            positive_number(f"{name}.soft_limit", self.soft_limit),
            positive_number(f"{name}.cap", self.cap),
        )
        return Measure(robot.capped_limit_excess, (inputs.robot["joint_pos"], *limits, soft_limit, cap))


@dataclass(frozen=True, kw_only=True)
class UndesiredContactsRewardCfg(RewardCfg):
    """The number of contact forces above `threshold`."""

    threshold: float = 1.0

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        threshold = finite_numbers(f"{name}.threshold", self.threshold, lowest=0)
        return Measure(
            intrinsics.count_contacts,
            (
                inputs.robot["contact_forces"],
                3,
                float(threshold),
            ),
        )


@dataclass(frozen=True, kw_only=True)
class PythonRewardCfg(RewardCfg):
    """`function(state, frames)` gives the raw values, (N,).

    A `jit` function is traced into the step instead. It takes one env's `(state, frame)`, or
    `(state, frame, reference)` with the clip at that frame, and returns a number.
    """

    function: BatchedTerm

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return inputs.users_measure(name, self.function)


@dataclass(frozen=True, kw_only=True)
class TerminationCfg(TermCfg):
    """Ends an env whose error is strictly above `threshold`."""

    threshold: float


@dataclass(frozen=True, kw_only=True)
class BodyTerminationCfg(TerminationCfg):
    body_names: tuple[str, ...] | None = None


class ReferenceHeightTerminationCfg(TerminationCfg):
    """The anchor's height error."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return Measure(robot.height_error, (inputs.reference_pos, inputs.anchor_pos))


class ReferenceTiltTerminationCfg(TerminationCfg):
    """The error in the vertical component of gravity, in the anchor's frame."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return Measure(robot.tilt_error, (inputs.reference_quat, inputs.anchor_quat))


class BodyHeightTerminationCfg(BodyTerminationCfg):
    """The largest height error among the bodies."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        chosen = inputs.body_counts(name, self.body_names) > 0
        return Measure(
            intrinsics.weighted_largest,
            (
                inputs.body_errors.height,
                chosen,
            ),
        )


class BodyPositionTerminationCfg(BodyTerminationCfg):
    """The root-mean-square position error of the bodies."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return Measure(
            robot.root_of_weighted_sum, (inputs.body_errors.position, inputs.body_shares(name, self.body_names))
        )


class JointPositionTerminationCfg(TerminationCfg):
    """The largest distance outside the joint limits."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return Measure(
            intrinsics.hard_limit_excess,
            (
                inputs.robot["joint_pos"],
                inputs.task.lower,
                inputs.task.upper,
            ),
        )


class JointVelocityTerminationCfg(TerminationCfg):
    """The largest joint speed."""

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return Measure(intrinsics.largest_magnitude, (inputs.robot["joint_vel"],))


@dataclass(frozen=True, kw_only=True)
class PythonTerminationCfg(TerminationCfg):
    """`function(state, frames)` gives a mask, or errors to compare with `threshold`.

    A `jit` function is for one env, as in PythonRewardCfg.
    """

    function: BatchedTerm
    threshold: float = 0.5

    def _measure(self, inputs: TermInputs, name: str) -> Measure:
        return inputs.users_measure(name, self.function)
