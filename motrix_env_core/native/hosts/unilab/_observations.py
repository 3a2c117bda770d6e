"""An observation group in one pass: its terms side by side, and the scan for what is not finite.

The terms and their noise are the host's own calls, in its order. Groups with history or delay stay in its loop.
"""

import functools
import sys
import time
from typing import Any

import numpy as np

from ..._program import Builder, Program
from ..._types import Array
from .._report import IN_C
from ._arrays import REFUSALS, like
from ._recognition import Wrapper, replace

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


class Groups:
    """Stands in for the manager's `compute_group`."""

    def __init__(self, manager: Any) -> None:
        self._manager = manager
        self._is_torch = hasattr(manager, "_scale_tensors")
        self._library: Any = sys.modules["torch"] if self._is_torch else np
        self._noise_cfgs = sys.modules["unilab.managers.observation_manager"].noise_cfg
        self._replacement = replace(manager, "compute_group", self._compute, kind=Wrapper)

    def reason(self, group: str) -> str:
        """For the report."""
        return self._replacement.source.difference() or self._obstacle(group) or IN_C

    def _obstacle(self, group: str) -> str:
        """Why the host must compute the group now, or "" if it need not."""
        manager, cfg = self._manager, self._manager.cfg[group]
        terms = manager._group_obs_term_cfgs[group]
        if manager._group_obs_temporal[group] or any(term.delay_max_lag or term.history_length for term in terms):
            return "it has history or delay, which the host keeps"
        if not (manager._group_obs_concatenate[group] and cfg.nan_check_per_term and cfg.nan_policy == "error"):
            return "it is not concatenated, or has another NaN policy than the default"
        has_rows = all(len(dims) == 1 for dims in manager._group_obs_term_dim[group])
        if not has_rows or manager._group_obs_concatenate_dim[group] not in (1, -1):
            return "its terms are not rows that lie side by side"
        return ""

    def _compute(self, group_name: str, *arguments: Any, **keywords: Any) -> Any:
        manager, share_cache = self._manager, keywords.get("share_cache")
        env_ids = arguments[1] if len(arguments) > 1 else keywords.get("env_ids")
        # The NumPy releases compute only the rows that were reset, which are few.
        some_rows = env_ids is not None and not self._is_torch
        if share_cache is None or some_rows or self._obstacle(group_name):
            return self._replacement.original(group_name, *arguments, **keywords)
        started = time.perf_counter()
        terms = zip(manager._group_obs_term_names[group_name], manager._group_obs_term_cfgs[group_name], strict=False)
        parts = {name: self._term(group_name, name, cfg, share_cache) for name, cfg in terms}
        computed = time.perf_counter()
        result = self._joined(group_name, parts)
        if self._is_torch and env_ids is None:
            self._add_times(term_dispatch=computed - started, concatenation=time.perf_counter() - computed)
        return result

    def _term(self, group: str, name: str, cfg: Any, shared: dict[Any, Any]) -> Any:
        manager = self._manager
        key = manager._group_obs_term_share.get(group, {}).get(name)
        values = shared[key] if key in shared else cfg.func(manager._env, **cfg.params)
        if key is not None:
            shared[key] = values
        if not self._is_plain(values):
            self._raise_hosts_error(group, cfg, values)
        if isinstance(cfg.noise, self._noise_cfgs.NoiseModelCfg):
            values = manager._group_obs_class_instances[group][name](values)
        elif isinstance(cfg.noise, self._noise_cfgs.NoiseCfg) and self._is_torch:
            values = cfg.noise.apply(values.clone(), torch_rng=manager._generator)
        elif isinstance(cfg.noise, self._noise_cfgs.NoiseCfg):
            values = cfg.noise.apply(values, rng=manager._env.rng)
        elif cfg.clip is not None or cfg.scale is not None:
            values = values.clone() if self._is_torch else values.copy()
        # In place, as in the host: that keeps the dtype, and changes a noise model's state if it returned that.
        if cfg.clip:
            self._library.clip(values, cfg.clip[0], cfg.clip[1], out=values)
        if cfg.scale is not None:
            self._library.multiply(values, manager._scale_tensors[id(cfg)] if self._is_torch else cfg.scale, out=values)
        return values

    def _is_plain(self, values: Any) -> bool:
        """As the host asks."""
        if self._is_torch:
            is_its_type = str(getattr(values, "dtype", "")) == "torch.float32" and values.is_cpu
        else:
            is_its_type = isinstance(values, np.ndarray)
        return bool(is_its_type and values.ndim >= 2 and len(values) == self._manager.num_envs)

    def _raise_hosts_error(self, group: str, cfg: Any, values: Any) -> None:
        function, cfg.func = cfg.func, lambda *args, **kwargs: values
        try:
            self._replacement.original(group)
        finally:
            cfg.func = function

    def _joined(self, group: str, parts: dict[str, Any]) -> Any:
        values = list(parts.values())
        widths = tuple(part.shape[1] for part in values)
        rows: Array = np.empty((self._manager.num_envs, sum(widths)), np.float32)
        largest: Array = np.empty(len(rows), np.float32)
        try:
            _join(widths)({"out": rows, "largest": largest, **{str(i): part for i, part in enumerate(values)}})
        except REFUSALS:  # such as a user's term in float64
            result = self._library.concatenate(values, 1)
            if self._is_torch:
                result = self._manager._observations_to_tensor_boundary(result)
            largest.fill(np.inf)
        else:
            result = like(values[0], rows)
        if not np.isfinite(largest).all():
            for name, part in parts.items():
                self._manager._check_and_handle_nans(part, context=f"{group}/{name}", policy="error")
        return result

    def _add_times(self, **seconds: float) -> None:
        timing = self._manager.last_step_timing_ms
        for timer in _TIMERS:
            key = f"update_state_observation_{timer}_ms"
            timing[key] = timing.get(key, 0.0) + 1e3 * seconds.get(timer, 0)
