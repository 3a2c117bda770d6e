"""The kernels that UniLab would compile, with Numba or with torch. They are replaced in their modules."""

import functools
import operator
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ... import kernels
from .._support import Installation
from ._arrays import REFUSALS, Bodies, is_on_cpu
from ._recognition import Replacement

_COMMON = "unilab.tasks.motion_tracking.common"
_CONFIGURE = "configure_motion_kernel_runtime"
_NUMBA_KERNELS = sorted(set(kernels.__all__) - {_CONFIGURE})
_BINDER_PREFIX = "_bind_compiled_motion_"

reasons: dict[str, Callable[[], str]] = {}
"""For each kernel of the modules that have been imported."""


def is_replaced(name: str) -> bool:
    """Whether we replace what the host's modules have under this name."""
    return name in kernels.__all__ or name.startswith(_BINDER_PREFIX)


def swap(installation: Installation) -> None:
    """Replaces each module's kernels as soon as it has been imported."""
    installation.on_end(reasons.clear)
    for module in (f"{_COMMON}.kernels", "unisim.backend.body_state"):
        installation.when_imported(module, functools.partial(_swap_numba, installation))
    installation.when_imported(f"{_COMMON}.manager_terms", functools.partial(_swap_torch, installation))


def _swap_numba(installation: Installation, module: ModuleType) -> None:
    names = [name for name in _NUMBA_KERNELS if hasattr(module, name)]
    replacements = {name: Replacement(module, name, getattr(kernels, name)) for name in names}
    reasons.update({f"kernels.{name}": replacement.reason for name, replacement in replacements.items()})
    if hasattr(module, _CONFIGURE):  # it starts Numba's threads, which only a kernel that stays the host's needs
        members = [(module, name) for name in names]
        replacements[_CONFIGURE] = Replacement(module, _CONFIGURE, getattr(kernels, _CONFIGURE), *members)
    for name, replacement in replacements.items():
        if not replacement.source.difference():
            _rebind(name, replacement.original, replacement)
            installation.on_end(functools.partial(_rebind, name, replacement, replacement.original))


def _rebind(name: str, old: object, new: object) -> None:
    """In the defining module, and in each of the host's modules that from-imported the name."""
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] in ("unilab", "unisim") and getattr(module, "__dict__", {}).get(name) is old:
            setattr(module, name, new)


def _metrics(*args: Any) -> None:
    *inputs, outputs = args
    kernels.update_motion_metrics_kernel(*inputs, *outputs)


def _copy_bodies(rows: Any, source: Bodies, target: Bodies) -> None:
    if all(map(operator.is_, source, target)):
        return
    envs, bodies = source.pos.shape[:2]
    if len(rows) != envs:
        raise ValueError("the copy takes whole batches")
    kernels.copy_selected_body_state(*source, np.arange(bodies), *target)


def _robot_refresh(rows: Any, *tensors: Any) -> None:
    _copy_bodies(rows, Bodies(*tensors[:4]), Bodies(*tensors[4:]))


def _post_compute(rows: Any, anchor: int, *tensors: Any) -> None:
    simulated, robot = Bodies(*tensors[:4]), Bodies(*tensors[4:8])
    clip_local_pos, clip_pos, clip_quat, *outputs = tensors[8:]
    _copy_bodies(rows, simulated, robot)
    kernels.update_motion_relative_state_kernel(
        rows, anchor, clip_local_pos, clip_pos, clip_quat, robot.pos, robot.quat, *outputs
    )


# By the name of its binder: the host's function, and ours. Those without one are small, and run uncompiled.
_TORCH_KERNELS: dict[str, tuple[str, Callable[..., None] | None]] = {
    "relative_state": ("_update_motion_relative_state_torch", kernels.update_motion_relative_state_kernel),
    "metrics": ("_update_motion_metrics_torch", _metrics),
    "robot_refresh": ("_refresh_motion_robot_state_kernel", _robot_refresh),
    "post_compute": ("_motion_post_compute_kernel", _post_compute),
    "reset_values": ("_motion_reset_values_kernel", None),
    "packet_ingest": ("_ingest_motion_packet_kernel", None),
}


def _swap_torch(installation: Installation, module: ModuleType) -> None:
    for name, (function, ours) in _TORCH_KERNELS.items():
        binder = _BINDER_PREFIX + name
        if hasattr(module, binder) and hasattr(module, function):
            replacement = Replacement(module, binder, _binder(ours, getattr(module, function), getattr(module, binder)))
            installation.replace(module, binder, replacement)
            if ours:
                reasons[f"kernels.{name}"] = replacement.reason


def _binder(ours: Any, uncompiled: Any, bind_compiled: Any) -> Callable[[], Callable[..., None]]:
    """Only tensors on a GPU make the host compile."""

    def run(*args: Any, **kwargs: Any) -> None:
        if ours:
            try:
                ours(*args, **kwargs)
            except REFUSALS:
                pass
            else:
                return
        (uncompiled if is_on_cpu(args[0]) else bind_compiled())(*args, **kwargs)

    return lambda: run
