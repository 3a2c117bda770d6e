"""The kernels that UniLab would compile, with Numba or with torch. They are replaced in their modules."""

import contextlib
import contextvars
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from ... import kernels
from ..._core import Refusal
from .._parts import Alarm, Part
from .._patches import Patch
from .._support import Installation
from ._arrays import Bodies, is_on_cpu, view
from ._recognition import Source, source_of

_COMMON = "unilab.tasks.motion_tracking.common"
_NUMBA_MODULES, _TORCH_MODULE = (f"{_COMMON}.kernels", "unisim.backend.body_state"), f"{_COMMON}.manager_terms"
_CONFIGURE = "configure_motion_kernel_runtime"
_NUMBA_KERNELS = sorted(set(kernels.__all__) - {_CONFIGURE})
_BINDER_PREFIX = "_bind_compiled_motion_"

_caller: contextvars.ContextVar["KernelCalls | None"] = contextvars.ContextVar("caller", default=None)


class KernelCalls:
    """One env's use of the kernels, which all envs share."""

    def __init__(self, alarm: Alarm) -> None:
        self._alarm = alarm
        self._parts: dict[str, Part] = {}

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        token = _caller.set(self)
        try:
            yield
        finally:
            _caller.reset(token)

    def part(self, name: str) -> Part:
        if name not in self._parts:
            self._parts[name] = Part(self._alarm)
        return self._parts[name]

    def parts(self) -> dict[str, Part]:
        """By their names in the report, with no call counted yet. Call it once, when the env is built."""
        places = [(name, sys.modules.get(module), name) for module in _NUMBA_MODULES for name in _NUMBA_KERNELS]
        places += [(name, sys.modules.get(_TORCH_MODULE), _BINDER_PREFIX + name) for name in _TORCH_KERNELS]
        parts = {}
        for name, module, attribute in places:
            if hasattr(module, attribute) and name not in _UNCOMPILED:
                part = parts[f"kernels.{name}"] = self.part(name)
                part.forget_calls()
                part.obstacles = [
                    source_of((module, attribute)).difference,
                    functools.partial(_absence, module, attribute),
                ]
        return parts


def _absence(module: object, name: str) -> str:
    return "" if isinstance(getattr(module, name), Patch) else "UniLab has its own kernel back, as after uninstall()"


def is_replaced(name: str) -> bool:
    """Whether we replace what the host's modules have under this name."""
    return name in kernels.__all__ or name.startswith(_BINDER_PREFIX)


def swap(installation: Installation) -> None:
    """Replaces each module's kernels as soon as it has been imported."""
    outside_steps = KernelCalls(Alarm())

    def part_for(name: str) -> Part:
        return (_caller.get() or outside_steps).part(name)

    for module in _NUMBA_MODULES:
        installation.when_imported(module, functools.partial(_swap_numba, installation, part_for))
    installation.when_imported(_TORCH_MODULE, functools.partial(_swap_torch, installation, part_for))


def _swap_numba(installation: Installation, part_for: Callable[[str], Part], module: ModuleType) -> None:
    def call(
        name: str, source: Source, original: Callable[..., object], /, *arguments: object, **keywords: object
    ) -> object:
        return part_for(name).run(source.difference(), getattr(kernels, name), original, arguments, keywords)

    members = [(module, name) for name in _NUMBA_KERNELS if hasattr(module, name)]
    sources = {name: source_of((module, name)) for _, name in members}
    if hasattr(module, _CONFIGURE):  # it starts Numba's threads, which only a kernel that stays the host's needs
        sources[_CONFIGURE] = source_of((module, _CONFIGURE), *members)
    for name, source in sources.items():
        if not source.difference():
            patch = Patch(module, name, functools.partial(call, name, source, getattr(module, name)))
            _rebind(name, patch.original, patch)
            installation.on_end(functools.partial(_rebind, name, patch, patch.original))


def _rebind(name: str, old: object, new: object) -> None:
    """In the defining module, and in each of the host's modules that from-imported the name."""
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] in ("unilab", "unisim") and getattr(module, "__dict__", {}).get(name) is old:
            setattr(module, name, new)


def _metrics(*args: Any) -> None:
    *inputs, outputs = args
    kernels.update_motion_metrics_kernel(*inputs, *map(view, outputs))


def _copy_bodies(rows: Any, source: Bodies, target: Bodies) -> None:
    if all(map(operator.is_, source, target)):
        return
    envs, bodies = source.pos.shape[:2]
    if len(rows) != envs:
        raise Refusal("the copy takes whole batches")
    kernels.copy_selected_body_state(*source, np.arange(bodies), *target)


def _robot_refresh(rows: Any, *tensors: Any) -> None:
    _copy_bodies(rows, Bodies(*tensors[:4]), Bodies(*tensors[4:]))


def _post_compute(rows: Any, anchor: int, *tensors: Any) -> None:
    simulated, robot = Bodies(*tensors[:4]), Bodies(*tensors[4:8])
    clip_local_pos, clip_pos, clip_quat, *outputs = tensors[8:]
    _copy_bodies(rows, simulated, robot)
    kernels.update_motion_relative_state_kernel(
        rows, anchor, clip_local_pos, clip_pos, clip_quat, robot.pos, robot.quat, *map(view, outputs)
    )


# By the name of its binder: the host's function, and ours.
_TORCH_KERNELS: dict[str, tuple[str, Callable[..., None] | None]] = {
    "relative_state": ("_update_motion_relative_state_torch", kernels.update_motion_relative_state_kernel),
    "metrics": ("_update_motion_metrics_torch", _metrics),
    "robot_refresh": ("_refresh_motion_robot_state_kernel", _robot_refresh),
    "post_compute": ("_motion_post_compute_kernel", _post_compute),
    "reset_values": ("_motion_reset_values_kernel", None),
    "packet_ingest": ("_ingest_motion_packet_kernel", None),
}
_UNCOMPILED = {name for name, (_, ours) in _TORCH_KERNELS.items() if ours is None}
"""These are small, so we only keep the host from compiling them."""


def _swap_torch(installation: Installation, part_for: Callable[[str], Part], module: ModuleType) -> None:
    for name, (function, _) in _TORCH_KERNELS.items():
        binder = _BINDER_PREFIX + name
        if hasattr(module, binder) and hasattr(module, function):
            installation.replace(module, binder, Patch(module, binder, _binder(module, name, part_for)))


def _binder(module: ModuleType, name: str, part_for: Callable[[str], Part]) -> Callable[[], object]:
    function, ours = _TORCH_KERNELS[name]
    uncompiled, bind_compiled = getattr(module, function), getattr(module, _BINDER_PREFIX + name)
    source = source_of((module, _BINDER_PREFIX + name))

    def hosts(*arguments: object, **keywords: object) -> None:
        """Only tensors on a GPU make the host compile."""
        (uncompiled if is_on_cpu(arguments[0]) else bind_compiled())(*arguments, **keywords)

    def run(*arguments: object, **keywords: object) -> None:
        part_for(name).run("", ours or hosts, hosts, arguments, keywords)

    def bind() -> object:
        if difference := source.difference():
            part_for(name).hand_back(difference)
            return bind_compiled()
        return run if ours else hosts

    return bind
