"""UniLab 1.5: its torch terms, on zero-copy views of CPU tensors.

Our kernels refuse, with nothing written, a tensor that is on another device, needs a gradient or has
another dtype. Such a call goes on to the host's code.
"""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ... import kernels
from .._support import Installation

TERMS_MODULE = "unilab.tasks.motion_tracking.common.manager_terms"
_REFUSALS = (TypeError, ValueError, IndexError)


def swap(installation: Installation) -> list[str]:
    installation.when_imported(TERMS_MODULE, functools.partial(_patch, installation))
    return ["the four body rewards", "the anchor-height termination", "the relative state", "the metrics"]


def _patch(installation: Installation, module: ModuleType) -> None:
    rewards, termination = module._BodyTerm, module.BadAnchorPosZOnly
    installation.replace(rewards, "_body_reduce", staticmethod(_body_reduce(rewards._body_reduce)))
    installation.replace(termination, "__call__", _anchor_height(termination.__call__, module))
    for name, ours in (
        ("relative_state", _relative_state),
        ("metrics", _metrics),
        ("post_compute", _post_compute),
    ):
        binder = f"_bind_compiled_motion_{name}"
        installation.replace(module, binder, _binder(ours, getattr(module, binder)))


def _body_reduce(theirs: Callable[..., Any]) -> Callable[..., Any]:
    all_bodies = functools.cache(np.arange)

    @functools.wraps(theirs)
    def reduce(command: Any, reference_attr: str, actual_attr: str, scale: float) -> Any:
        # the host takes its subset from the command, where none is set, and so scores every body
        if not hasattr(command, "_body_ids"):
            reference = getattr(command, reference_attr)
            envs, bodies, width = reference.shape
            kernel = kernels.reward_motion_body_ori_kernel if width == 4 else kernels.reward_motion_body_pos_kernel
            out = reference.new_empty(envs)
            try:
                kernel(reference, getattr(command, actual_attr), all_bodies(bodies), scale, out)
            except _REFUSALS:
                pass
            else:
                return out
        return theirs(command, reference_attr, actual_attr, scale)

    return reduce


def _anchor_height(theirs: Callable[..., Any], module: ModuleType) -> Callable[..., Any]:
    torch = module.torch

    @functools.wraps(theirs)
    def call(self: Any, env: Any, command_name: str, threshold: float) -> Any:
        if command_name == self._command_name and isinstance(threshold, int | float):
            command = module._command(self._env, command_name)
            reference = command.body_pos_w
            out = reference.new_empty(len(reference), dtype=torch.bool)
            # torch rounds the threshold to the tensor's type before it compares
            rounded = np.float32(threshold) if reference.dtype == torch.float32 else threshold
            try:
                kernels.termination_anchor_pos_kernel(
                    reference, command.robot_body_pos_w, command.anchor_body_idx, rounded, out
                )
            except _REFUSALS:
                pass
            else:
                return out
        return theirs(self, env, command_name, threshold)

    return call


def _binder(ours: Callable[..., None], bind_theirs: Callable[[], Any]) -> Callable[[], Callable[..., None]]:
    """The host compiles its kernel when it binds it, so that waits until a call needs it."""

    def run(*args: Any) -> None:
        try:
            ours(*args)
        except _REFUSALS:
            bind_theirs()(*args)

    return lambda: run


def _relative_state(*args: Any) -> None:
    kernels.update_motion_relative_state_kernel(*args)


def _metrics(*args: Any) -> None:
    kernels.update_motion_metrics_kernel(*args[:-1], *args[-1])


def _post_compute(rows: Any, anchor: int, *tensors: Any) -> None:
    views, robot, motion, outputs = tensors[:4], tensors[4:8], tensors[8:11], tensors[11:]
    if len(rows) != len(robot[0]):
        raise ValueError("the copy takes whole batches")
    copied = *views, np.arange(robot[0].shape[1]), *robot
    kernels.copy_selected_body_state(*copied)
    _relative_state(rows, anchor, *motion, *robot[:2], *outputs)
