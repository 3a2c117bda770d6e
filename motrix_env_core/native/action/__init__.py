"""Action terms and their manager."""

from ._actuators import ActuatorSpec
from ._joint_position import JointPositionActionState, JointPositionActionTerm
from ._joint_position_cfg import JointPositionActionCfg
from ._manager import ActionManager
from ._spaces import (
    asymmetric_residual_action_space,
    joint_position_action_space,
    joint_position_action_space_from_ctrl_ranges,
    symmetric_residual_action_space,
)
from ._term import ActionCfg, ActionContext, ActionState, ActionTerm

__all__ = [
    "ActionCfg",
    "ActionContext",
    "ActionManager",
    "ActionState",
    "ActionTerm",
    "ActuatorSpec",
    "JointPositionActionCfg",
    "JointPositionActionState",
    "JointPositionActionTerm",
    "asymmetric_residual_action_space",
    "joint_position_action_space",
    "joint_position_action_space_from_ctrl_ranges",
    "symmetric_residual_action_space",
]
