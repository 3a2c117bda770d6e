"""The config of the joint-position term, and how it becomes per-actuator arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._config.checks import bounds, one_of, pair, positive_number, whole_number
from .._config.names import Value, values_by_name
from .._types import Array
from ._actuators import ActuatorSpec, position_ranges
from ._joint_position import JointPositionActionState, JointPositionActionTerm
from ._spaces import joint_position_action_space
from ._term import ActionCfg, ActionContext


@dataclass(kw_only=True)
class JointPositionActionCfg(ActionCfg):
    """Joint-position targets from raw policy actions. The first four fields are MotrixLab's."""

    action_scale: float | Mapping[str, float] = 0.25
    """One scale, or one for each actuator or joint name or regular expression."""
    action_scales_by_effort_limit_over_p_gain: bool = False
    """Multiply each scale by the actuator's largest force over its kp."""
    action_delay_steps: tuple[int, int] = (0, 0)
    """The inclusive range that each env's delay is drawn from at reset, in control steps."""
    raw_clip: float | tuple[float, float] | None = None
    """Bounds on the raw action before it is scaled. The ring keeps it unclipped."""
    target_clip: bool | tuple[float, float] | Mapping[str, tuple[float, float]] = False
    """Bounds on the target: True for the joint limits, one pair, or pairs by name, as for the scale."""
    reset_fill: Literal["zeros", "first_action"] = "zeros"
    """What a delay reads until the episode is old enough."""

    def __call__(self, env: ActionContext, actuators: tuple[ActuatorSpec, ...]) -> JointPositionActionTerm:
        """The term for these actuators, with each env's first delay drawn."""
        position_ranges(actuators)  # refuse a motor as a motor, before its missing gain is noticed
        one_of("reset_fill", self.reset_fill, ("zeros", "first_action"))
        low, high = pair("action_delay_steps", self.action_delay_steps)
        low = whole_number("action_delay_steps[0]", low, 0)
        high = whole_number("action_delay_steps[1]", high, low)
        state = JointPositionActionState(
            action_queue=np.zeros((env.num_envs, max(high + 1, 2), len(actuators)), np.float32),
            action_ptr=np.zeros(1, np.int64),
            default_angles=np.array([actuator.default_angle for actuator in actuators], np.float32),
            joint_lower=np.array([actuator.joint_range[0] for actuator in actuators], np.float32),
            joint_upper=np.array([actuator.joint_range[1] for actuator in actuators], np.float32),
            action_scales=self._scales(actuators),
            delay_steps=np.zeros(env.num_envs, np.int64),
            delay_lo=low,
            delay_hi=high,
        )
        term = JointPositionActionTerm(
            joint_position_action_space(actuators, state.default_angles, state.action_scales),
            state,
            env=env,
            raw_clip=self._raw_bounds(),
            target_clip=self._target_bounds(state, actuators),
            fill_with_first_action=self.reset_fill == "first_action",
        )
        term._draw_delays(np.arange(env.num_envs))  # noqa: SLF001
        return term

    def _scales(self, actuators: tuple[ActuatorSpec, ...]) -> Array:
        if isinstance(self.action_scale, Mapping):
            scales = np.array(_scales_by_name(self.action_scale, actuators), np.float32)
        else:
            scales = np.full(len(actuators), positive_number("action_scale", self.action_scale), np.float32)
        for scale in scales:
            positive_number("action_scale, as float32", scale)
        if not self.action_scales_by_effort_limit_over_p_gain:
            return scales
        efforts = np.array([_effort_limit(actuator) for actuator in actuators], np.float32)
        gains = np.array([actuator.kp for actuator in actuators], np.float32)
        return np.asarray(np.divide(scales * efforts, gains, out=np.zeros_like(scales), where=gains != 0))

    def _raw_bounds(self) -> tuple[float, float] | None:
        if self.raw_clip is None:
            return None
        if np.ndim(self.raw_clip) == 0:
            bound = positive_number("raw_clip", self.raw_clip)
            return -bound, bound
        return bounds("raw_clip", self.raw_clip)

    def _target_bounds(
        self, state: JointPositionActionState, actuators: tuple[ActuatorSpec, ...]
    ) -> tuple[Array, Array] | None:
        if isinstance(self.target_clip, bool):
            return (state.joint_lower, state.joint_upper) if self.target_clip else None
        if isinstance(self.target_clip, Mapping):
            found = _by_actuator("target_clip", self.target_clip, actuators)
            pairs = [bounds("target_clip", found.get(actuator.name, (-np.inf, np.inf))) for actuator in actuators]
        else:
            pairs = [bounds("target_clip", self.target_clip)] * len(actuators)
        lower, upper = np.array(pairs, np.float32).reshape(-1, 2).T.copy()
        return lower, upper


def _effort_limit(actuator: ActuatorSpec) -> float:
    largest = np.abs(actuator.force_range or 0.0).max()
    return positive_number(f"the force limit of actuator {actuator.name!r}", largest)


def _by_actuator(label: str, values: Mapping[str, Value], actuators: tuple[ActuatorSpec, ...]) -> dict[str, Value]:
    joints = {actuator.name: [actuator.joint_name or actuator.name] for actuator in actuators}
    return values_by_name(label, values, joints, "actuator")


def _scales_by_name(scales: Mapping[str, float], actuators: tuple[ActuatorSpec, ...]) -> list[float]:
    for key, scale in scales.items():
        positive_number(f"action_scale[{key!r}]", scale)
    found = _by_actuator("action_scale", scales, actuators)
    for actuator in actuators:
        if actuator.name not in found:
            raise ValueError(f"action_scale: expected one entry for actuator {actuator.name!r}, got []")
    return list(found.values())
