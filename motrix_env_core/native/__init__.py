"""C kernels for the work between two physics steps: delayed actions and motion tracking."""

import importlib as _importlib
import typing as _typing

from . import kernels
from ._runtime import get_num_threads, info, set_num_threads
from ._version import VERSION as _VERSION
from .action import (
    ActionCfg,
    ActionContext,
    ActionManager,
    ActionState,
    ActionTerm,
    ActuatorSpec,
    JointPositionActionCfg,
    JointPositionActionState,
    JointPositionActionTerm,
    asymmetric_residual_action_space,
    joint_position_action_space,
    joint_position_action_space_from_ctrl_ranges,
    symmetric_residual_action_space,
)

if _typing.TYPE_CHECKING:
    from . import hosts as hosts
    from . import motion as motion
    from . import sim as sim
    from . import tracking as tracking

__version__ = _VERSION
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
    "get_num_threads",
    "info",
    "joint_position_action_space",
    "joint_position_action_space_from_ctrl_ranges",
    "kernels",
    "set_num_threads",
    "symmetric_residual_action_space",
]


if not _typing.TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name in ("hosts", "motion", "sim", "tracking"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
