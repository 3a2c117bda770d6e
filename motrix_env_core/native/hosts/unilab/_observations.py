"""An observation group in one pass: its terms side by side, and the scan for what is not finite.

The terms and their noise are the host's own calls, in its order. Groups with history or delay stay in its loop.
"""

import functools
import time
from typing import Any

import numpy as np

from ..._program import Builder, Program
from ..._types import Array
from .._report import NotOurs
from .._sources import require_source
from ._arrays import REFUSALS, like, view
from ._seams import methods

_NUMPY_SOURCE = "9bb44a631b7d"
_TORCH_SOURCES = "7af5526ca4bd 2f2da4974fb8"
_TIMERS = "term_dispatch", "validation", "noise", "transform", "temporal", "concatenation", "boundary"


@functools.cache
def _join(widths: tuple[int, ...]) -> Program:
    program = Builder("UniLab's observations")
    row, start = program.array("out", (sum(widths),)), 0
    for index, width in enumerate(widths):
        program.apply("copy", program.array(str(index), (width,)), into=row[start : start + width])
        start += width
    program.apply("largest_magnitude", row, into=program.array("largest", ()))
    return program.build()


class Group:
    """Stands in for the manager's `compute_group`, for one group."""

    def __init__(self, manager: Any, name: str) -> None:
        self._manager, self._name, self._theirs = manager, name, manager.compute_group
        self._is_torch = hasattr(manager, "_scale_tensors")
        self._widths = tuple(int(dims[0]) for dims in manager._group_obs_term_dim[name])
        self._terms = list(zip(manager._group_obs_term_names[name], manager._group_obs_term_cfgs[name], strict=True))

    def __call__(self, group_name: str, *args: Any, **kwargs: Any) -> Any:
        shared = kwargs.get("share_cache")
        # the NumPy releases compute only the rows that were reset, which are few
        some_rows = not self._is_torch and (args[1] if len(args) > 1 else kwargs.get("env_ids")) is not None
        if group_name != self._name or shared is None or some_rows or self.obstacle():
            return self._theirs(group_name, *args, **kwargs)
        started = time.perf_counter()
        parts = [self._term(name, cfg, shared) for name, cfg in self._terms]
        computed = time.perf_counter()
        result = self._joined(parts)
        if self._is_torch and (len(args) < 2 or args[1] is None):
            self._add_times(term_dispatch=computed - started, concatenation=time.perf_counter() - computed)
        return result

    def obstacle(self) -> str:
        """Why the host must compute the group now, or "" if it need not."""
        manager, cfg = self._manager, self._manager.cfg[self._name]
        if manager._group_obs_temporal[self._name]:
            return "it has history or delay, which the host keeps"
        if not (cfg.concatenate_terms and cfg.nan_check_per_term and cfg.nan_policy == "error"):
            return "it is not concatenated, or has another NaN policy than the default"
        return ""

    def _term(self, name: str, cfg: Any, shared: dict[Any, Any]) -> Any:
        manager = self._manager
        key = manager._group_obs_term_share.get(self._name, {}).get(name)
        values = shared[key] if key in shared else cfg.func(manager._env, **cfg.params)
        if key is not None:
            shared[key] = values
        if not self._is_plain(values):
            self._raise_hosts_error(name, cfg, values)
        if model := manager._group_obs_class_instances[self._name].get(name):
            values = model(values)
        elif hasattr(cfg.noise, "apply") and self._is_torch:
            values = cfg.noise.apply(values.clone(), torch_rng=manager._generator)
        elif hasattr(cfg.noise, "apply"):
            values = cfg.noise.apply(values, rng=manager._env.rng)
        if cfg.clip:
            values = values.clip(*cfg.clip)
        if cfg.scale is not None:
            values = values * (manager._scale_tensors[id(cfg)] if self._is_torch else cfg.scale)
        return values

    def _is_plain(self, values: Any) -> bool:
        """As the host asks."""
        if self._is_torch:
            is_its_type = str(getattr(values, "dtype", "")) == "torch.float32" and values.is_cpu
        else:
            is_its_type = isinstance(values, np.ndarray)
        return bool(is_its_type and values.ndim >= 2 and len(values) == self._manager.num_envs)

    def _raise_hosts_error(self, name: str, cfg: Any, values: Any) -> None:
        function, cfg.func = cfg.func, lambda *args, **kwargs: values
        try:
            self._theirs(self._name)
        finally:
            cfg.func = function

    def _joined(self, parts: list[Any]) -> Any:
        envs = self._manager.num_envs
        result: Any = np.empty((envs, sum(self._widths)), np.float32)
        largest: Array = np.empty(envs, np.float32)
        try:
            _join(self._widths)({"out": result, "largest": largest, **{str(i): part for i, part in enumerate(parts)}})
        except REFUSALS:  # such as a user's term in float64
            result = np.concatenate([view(part.detach() if self._is_torch else part) for part in parts], axis=1)
            largest.fill(np.inf)
        if not np.isfinite(largest).all():
            for (name, _), part in zip(self._terms, parts, strict=True):
                self._manager._check_and_handle_nans(part, context=f"{self._name}/{name}", policy="error")
        return like(parts[0], result)

    def _add_times(self, **seconds: float) -> None:
        timing = self._manager.last_step_timing_ms
        for timer in _TIMERS:
            key = f"update_state_observation_{timer}_ms"
            timing[key] = timing.get(key, 0.0) + 1e3 * seconds.get(timer, 0)


def take(manager: Any, name: str) -> None:
    """Puts our pass in front of the manager's `compute_group`, for the group of this name."""
    require_source(f"{_NUMPY_SOURCE} {_TORCH_SOURCES}", *methods(manager, "compute_group"))
    if any(len(dims) != 1 for dims in manager._group_obs_term_dim[name]):
        raise NotOurs("a term has more than one axis")
    group = Group(manager, name)
    if obstacle := group.obstacle():
        raise NotOurs(obstacle)
    _join(group._widths)
    manager.compute_group = group
