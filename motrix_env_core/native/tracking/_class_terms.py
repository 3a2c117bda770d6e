"""The five hot terms as objects: names are resolved once, and one output is reused."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from .. import kernels
from .._config.checks import positions_of, positive_number, whole_number
from .._config.names import expand, expand_to_one
from .._types import Array


def _check_bodies(reference: Array, count: int) -> None:
    # the kernel would accept more bodies, and score the wrong ones
    shape = tuple(getattr(reference, "shape", ()))
    if len(shape) == 3 and shape[1] != count:
        raise ValueError(f"reference: expected the {count} tracked bodies, got shape {shape}")


class _BodyReward:
    _kernel: Callable[..., None]

    def __init__(
        self,
        tracked_body_names: Sequence[str],
        num_envs: int,
        *,
        std: float,
        body_names: Sequence[str] | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        """`tracked_body_names` labels the arrays' body axis; `body_names` are scored (all, for None)."""
        self.std = positive_number("std", std)
        self._count = len(tracked_body_names)
        scored = tracked_body_names if body_names is None else expand(body_names, tracked_body_names, "body")
        self._body_ids = positions_of(scored, tracked_body_names, "body")
        if not self._body_ids.size:
            raise ValueError("body_names: expected at least one body, got none")
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise TypeError(f"dtype: expected float32 or float64, got {np.dtype(dtype)}")
        self._out = np.zeros(whole_number("num_envs", num_envs, 0), dtype)

    def __call__(self, reference: Array, actual: Array) -> Array:
        """exp(-mean squared error / std**2), (N,), in the same array at every call."""
        _check_bodies(reference, self._count)
        self._kernel(reference, actual, self._body_ids, self.std, self._out)
        return self._out


class BodyPositionReward(_BodyReward):
    """Scores positions, (N, B, 3)."""

    _kernel = staticmethod(kernels.reward_motion_body_pos_kernel)


class BodyOrientationReward(_BodyReward):
    """Scores unit quaternions, (N, B, 4)."""

    _kernel = staticmethod(kernels.reward_motion_body_ori_kernel)


class BodyLinearVelocityReward(_BodyReward):
    """Scores linear velocities, (N, B, 3)."""

    _kernel = staticmethod(kernels.reward_motion_body_lin_vel_kernel)


class BodyAngularVelocityReward(_BodyReward):
    """Scores angular velocities, (N, B, 3)."""

    _kernel = staticmethod(kernels.reward_motion_body_ang_vel_kernel)


class AnchorHeightTermination:
    """Ends an env whose anchor body is more than `threshold` above or below its reference."""

    def __init__(
        self, tracked_body_names: Sequence[str], num_envs: int, *, anchor_body_name: str, threshold: float
    ) -> None:
        self.threshold = positive_number("threshold", threshold)
        self._count = len(tracked_body_names)
        self._anchor = list(tracked_body_names).index(expand_to_one(anchor_body_name, tracked_body_names, "body"))
        self._out = np.zeros(whole_number("num_envs", num_envs, 0), bool)

    def __call__(self, reference: Array, actual: Array) -> Array:
        """The mask, (N,), for positions (N, B, 3), in the same array at every call."""
        _check_bodies(reference, self._count)
        kernels.termination_anchor_pos_kernel(reference, actual, self._anchor, self.threshold, self._out)
        return self._out
