"""UniLab 1.3: its Numba kernels, and the body-state copy of its backends."""

import functools
import sys
from types import ModuleType

from ... import kernels
from .._support import Installation

KERNELS_MODULE = "unilab.tasks.motion_tracking.common.kernels"
COPY_MODULE = "unisim.backend.body_state"
_NAMES = {
    KERNELS_MODULE: (
        "configure_motion_kernel_runtime",
        "reward_motion_body_ang_vel_kernel",
        "reward_motion_body_lin_vel_kernel",
        "reward_motion_body_ori_kernel",
        "reward_motion_body_pos_kernel",
        "termination_anchor_pos_kernel",
        "update_motion_metrics_kernel",
        "update_motion_relative_state_kernel",
        "update_object_relative_state_kernel",
    ),
    COPY_MODULE: ("copy_selected_body_state",),
}


def swap(installation: Installation) -> list[str]:
    for module in _NAMES:
        installation.when_imported(module, functools.partial(_patch, installation))
    return [name for names in _NAMES.values() for name in names]


def _patch(installation: Installation, module: ModuleType) -> None:
    for name in _NAMES[module.__name__]:
        theirs, ours = getattr(module, name), getattr(kernels, name)
        _rebind(name, theirs, ours)
        installation.on_end(functools.partial(_rebind, name, ours, theirs))


def _rebind(name: str, old: object, new: object) -> None:
    """In the defining module, and in each of the host's modules that from-imported the name."""
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] in ("unilab", "unisim") and getattr(module, "__dict__", {}).get(name) is old:
            setattr(module, name, new)
