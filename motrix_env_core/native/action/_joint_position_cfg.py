"""The config of the joint-position term, and how it becomes per-actuator arrays."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._checks import one_of, positive_number, whole_number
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
    target_clip: bool | tuple[float, float] = False
    """Bounds on the target: True for the joint limits."""
    reset_fill: Literal["zeros", "first_action"] = "zeros"
    """What a delay reads until the episode is old enough."""

    def __call__(self, env: ActionContext, actuators: tuple[ActuatorSpec, ...]) -> JointPositionActionTerm:
        position_ranges(actuators)  # refuse a motor as a motor, before its missing gain is noticed
        one_of("reset_fill", self.reset_fill, ("zeros", "first_action"))
        low, high = _pair("action_delay_steps", self.action_delay_steps)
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
            target_clip=self._target_bounds(state),
            fill_with_first_action=self.reset_fill == "first_action",
        )
        term._draw_delays(np.arange(env.num_envs))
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
        return _bounds("raw_clip", self.raw_clip)

    def _target_bounds(self, state: JointPositionActionState) -> tuple[Array, Array] | None:
        if isinstance(self.target_clip, bool):
            return (state.joint_lower, state.joint_upper) if self.target_clip else None
        low, high = _bounds("target_clip", self.target_clip)
        return np.full_like(state.joint_lower, low), np.full_like(state.joint_upper, high)


def _pair(name: str, value: Any) -> tuple[Any, Any]:
    if np.shape(value) != (2,):
        raise ValueError(f"{name}: expected a pair (low, high), got {value!r}")
    return value[0], value[1]


def _bounds(name: str, value: object) -> tuple[float, float]:
    low, high = map(float, _pair(name, value))
    if not low <= high:
        raise ValueError(f"{name}: expected low <= high, got {value!r}")
    return low, high


def _effort_limit(actuator: ActuatorSpec) -> float:
    largest = np.abs(actuator.force_range or 0.0).max()
    return positive_number(f"the force limit of actuator {actuator.name!r}", largest)


def _matches(pattern: str, names: set[str]) -> bool:
    try:
        return pattern in names or any(re.fullmatch(pattern, name) for name in names)
    except re.error as error:
        raise ValueError(f"action_scale: {pattern!r} is no name and no regular expression ({error})") from None


def _scales_by_name(scales: Mapping[str, float], actuators: tuple[ActuatorSpec, ...]) -> list[float]:
    """An exact name wins over patterns. Otherwise exactly one pattern must match."""
    names_of = [{actuator.name, actuator.joint_name or actuator.name} for actuator in actuators]
    for key, scale in scales.items():
        positive_number(f"action_scale[{key!r}]", scale)
        if not any(_matches(key, names) for names in names_of):
            valid = ", ".join(actuator.name for actuator in actuators)
            raise ValueError(f"action_scale: {key!r} matches no actuator of this term; valid names: {valid}")
    result = []
    for actuator, names in zip(actuators, names_of, strict=True):
        keys = [key for key in scales if key in names] or [key for key in scales if _matches(key, names)]
        if len(keys) != 1:
            raise ValueError(f"action_scale: expected one entry for actuator {actuator.name!r}, got {keys}")
        result.append(scales[keys[0]])
    return result
