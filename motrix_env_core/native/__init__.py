"""The work between two physics steps in C: delayed actions, motion tracking, and your own terms."""

import importlib as _importlib
import typing as _typing

from ._process.cpus import affinity_kept as _affinity_kept

with _affinity_kept():
    from . import _core as _core

from . import kernels
from ._process.settings import get_num_threads, info, set_num_threads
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
    from ._compiler.errors import TraceError
    from ._compiler.front.iteration import prange
    from ._compiler.jit import jit
    from ._compiler.streams import seed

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
    "TraceError",
    "asymmetric_residual_action_space",
    "get_num_threads",
    "info",
    "jit",
    "joint_position_action_space",
    "joint_position_action_space_from_ctrl_ranges",
    "kernels",
    "prange",
    "seed",
    "set_num_threads",
    "symmetric_residual_action_space",
]


if not _typing.TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name
    # The tracer is imported only by those who use it.
    _HOMES = {
        "jit": "_compiler.jit",
        "prange": "_compiler.front.iteration",
        "seed": "_compiler.streams",
        "TraceError": "_compiler.errors",
    }

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            value = globals()[name] = getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
            return value
        if name in ("hosts", "motion", "sim", "tracking"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
