"""From a policy's actions to a model's controls."""

import copy
import dataclasses
import functools
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._config.checks import positions_of
from .._config.names import expand
from .._model.loading import has_added_motors
from .._model.robot import Robot
from .._types import Array
from ..action import ActionCfg, ActionManager, ActuatorSpec, JointPositionActionCfg
from ._actuators import NO_ACTUATORS, actuators_at, controls_of

TERM = "joint_position"


class Drive:
    """An action manager with one term, over the robot's actuators. `cfg` is that term's, with exact names."""

    def __init__(
        self,
        robot: Robot,
        rest_qpos: Array,
        action: ActionCfg | None,
        delay: tuple[int, int] | None,
        *,
        num_envs: int,
        seed: int,
        first_env_id: int,
    ) -> None:
        self._actuators = actuators = actuators_at(robot.model, rest_qpos)
        self.cfg = _robot_action(action, delay, robot, actuators)
        joint_of = {actuator.name: actuator.joint_name for actuator in actuators}
        self.joint_names = tuple(joint for name in self.cfg.actuator_names or () if (joint := joint_of[name]))
        self._new_manager = functools.partial(
            ActionManager, {TERM: self.cfg}, actuators, num_envs, first_env_id=first_env_id
        )
        self.manager = self._new_manager(seed)
        self.term = self.manager.terms[TERM]
        if self.term.state.action_queue.dtype != np.float32:
            raise TypeError(
                f"action: expected its term to keep float32 actions, got {self.term.state.action_queue.dtype}"
            )
        self._idle_ctrl = _idle_controls(robot, actuators)
        self.manager.ctrl[:] = self._idle_ctrl

    def reseed(self, seed: int) -> None:
        """As if built anew with this seed."""
        self.manager.load_state_dict(self._new_manager(seed).state_dict(), strict=False)
        self.manager.ctrl[:] = self._idle_ctrl

    def limits(self) -> dict[str, Any]:
        """The fields of a joint-position config that its term's state does not show."""
        cfg = self.cfg
        if not isinstance(cfg, JointPositionActionCfg):
            return {}
        target_clip = dict(cfg.target_clip) if isinstance(cfg.target_clip, Mapping) else cfg.target_clip
        return {"raw_clip": cfg.raw_clip, "target_clip": target_clip, "reset_fill": cfg.reset_fill}

    def servo_columns(self, joint_names: tuple[str, ...]) -> tuple[Array, Array]:
        """The controls that are targets for these joints, and which of the joints each is for."""
        servos = {
            column: actuator.joint_name
            for column, actuator in enumerate(self._actuators)
            if actuator.joint_name in joint_names and not actuator.not_position_reason
        }
        return np.array(list(servos), np.intp), positions_of(list(map(str, servos.values())), joint_names, "joint")


def _robot_action(
    action: ActionCfg | None, delay: tuple[int, int] | None, robot: Robot, actuators: tuple[ActuatorSpec, ...]
) -> ActionCfg:
    """With "all actuators" narrowed to the robot's: the scene may have a door or a conveyor."""
    own = [actuators[column] for index in robot.own_actuators() for column in controls_of(robot.model, index)]
    if has_added_motors(robot.model):  # a joint that got no gains stays passive
        own = [actuator for actuator in own if not actuator.not_position_reason]
    if not own:
        raise ValueError(NO_ACTUATORS)
    if has_added_motors(robot.model):
        message = (
            "the model has no actuators, so servos are added. Their effort limits and armature are the joints' own"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    if action is None:
        by_effort = all(actuator.force_range for actuator in own)
        action = JointPositionActionCfg(action_scales_by_effort_limit_over_p_gain=by_effort)
    if not isinstance(action, ActionCfg):
        raise TypeError(f"action: expected an ActionCfg, got {action!r}")
    if delay is not None:
        if not isinstance(action, JointPositionActionCfg) or any(action.action_delay_steps):
            raise ValueError("delay: it needs a JointPositionActionCfg that sets no delay of its own")
        action = dataclasses.replace(action, action_delay_steps=delay)
    action = copy.copy(action)
    wanted = [actuator.name for actuator in own] if action.actuator_names is None else action.actuator_names
    action.actuator_names = expand(wanted, [actuator.name for actuator in actuators], "actuator")
    return action


def _idle_controls(robot: Robot, actuators: tuple[ActuatorSpec, ...]) -> Array:
    """For what the action does not drive: servos hold the default pose, and the scene runs as in its keyframe."""
    model = robot.model
    controls = np.array(model.key_ctrl[robot.rest_keyframe]) if model.nkey else np.zeros(len(actuators))
    for column, actuator in enumerate(actuators):
        if not actuator.not_position_reason:
            controls[column] = actuator.default_angle
        elif actuator.joint_name in robot.joint_names:
            controls[column] = 0
    return controls
