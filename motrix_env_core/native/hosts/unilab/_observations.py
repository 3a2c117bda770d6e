"""An observation group in one pass: its terms side by side, and the scan for what is not finite.

The terms and their noise are the host's own calls, in its order. Groups with history or delay stay in its loop.
"""

import collections
import functools
import sys
import time
from typing import Any

import numpy as np

from ..._compiler.programs import Program, ProgramCompiler
from ..._core import all_finite
from ..._formulas.unilab_buffers import side_by_side
from ..._types import Array
from .._parts import Alarm, Part
from ._arrays import like
from ._proxy import proxy
from ._recognition import wrap

_TIMERS = "term_dispatch", "validation", "noise", "transform", "temporal", "concatenation", "boundary"


@functools.cache
def _join(widths: tuple[int, ...]) -> Program:
    program = ProgramCompiler("UniLab's observations")
    row = program.array("out", (sum(widths),))
    parts = tuple(program.array(str(index), (width,)) for index, width in enumerate(widths))
    program.add_formula(side_by_side, parts, row)
    return program.build()


def _joined_in_c(values: list[Any]) -> tuple[object, bool]:
    """The terms side by side, and whether all are finite."""
    widths = tuple([each.shape[1] for each in values])
    rows: Array = np.empty((values[0].shape[0], sum(widths)), np.float32)
    _join(widths).run([rows, *values], None)
    return like(values[0], rows), all_finite(rows)


class Groups:
    """Takes the place of the manager's `compute_group`."""

    def __init__(self, alarm: Alarm, manager: Any) -> None:
        self._manager = manager
        self._is_torch = hasattr(manager, "_scale_tensors")
        self._library: Any = sys.modules["torch"] if self._is_torch else np
        self._parts: dict[str, Part] = collections.defaultdict(lambda: Part(alarm))
        self._patch, self._source = wrap(manager, "compute_group", self._compute)

    def reason(self, group: str) -> str:
        """For the report."""
        return self._obstacle(group) or self._parts[group].reason()

    def _obstacle(self, group: str) -> str:
        """Why the host must compute the group now, or "" if it need not."""
        if difference := self._source.difference():
            return difference
        manager, cfg = self._manager, self._manager.cfg[group]
        if cfg is None:
            return "it is disabled"
        terms = manager._group_obs_term_cfgs[group]
        if manager._group_obs_temporal[group] or any(term.delay_max_lag or term.history_length for term in terms):
            return "it has history or delay, which the host keeps"
        if not (manager._group_obs_concatenate[group] and cfg.nan_check_per_term and cfg.nan_policy == "error"):
            return "it is not concatenated, or has another NaN policy than the default"
        has_rows = all(len(dims) == 1 for dims in manager._group_obs_term_dim[group])
        if not has_rows or manager._group_obs_concatenate_dim[group] not in (1, -1):
            return "its terms are not rows that lie side by side"
        return ""

    def _compute(self, group_name: str, *arguments: Any, **keywords: Any) -> object:
        manager, part = self._manager, self._parts[group_name]
        if obstacle := part.bug or self._obstacle(group_name):
            part.hand_back(obstacle)
            return self._patch.original(group_name, *arguments, **keywords)
        env_ids = arguments[1] if len(arguments) > 1 else keywords.get("env_ids")
        rows = None if self._is_torch else env_ids  # the NumPy releases compute only the rows that were reset
        shared = {} if keywords.get("share_cache") is None else keywords["share_cache"]
        started = time.perf_counter()
        terms = zip(manager._group_obs_term_names[group_name], manager._group_obs_term_cfgs[group_name], strict=False)
        values = {
            name: self._treated(group_name, name, cfg, self._raw(group_name, name, cfg, shared), rows)
            for name, cfg in terms
        }
        computed = time.perf_counter()
        result, is_finite = part.run("", _joined_in_c, self._joined_by_host, [list(values.values())])
        for name, each in () if is_finite else values.items():
            where = {} if rows is None else {"env_ids": rows}
            manager._check_and_handle_nans(each, context=f"{group_name}/{name}", policy="error", **where)
        if self._is_torch and env_ids is None:
            self._add_times(term_dispatch=computed - started, concatenation=time.perf_counter() - computed)
        return result

    def _raw(self, group: str, name: str, cfg: Any, shared: dict[object, Any]) -> Any:
        manager = self._manager
        key = manager._group_obs_term_share.get(group, {}).get(name)
        values = shared[key] if key in shared else cfg.func(manager._env, **cfg.params)
        if key is not None:
            shared[key] = values
        if self._is_torch:
            is_plain = (
                isinstance(values, self._library.Tensor) and values.dtype is self._library.float32 and values.is_cpu
            )
        else:
            is_plain = isinstance(values, np.ndarray)
        if not (is_plain and values.ndim >= 2 and values.shape[0] == manager.num_envs):
            self._raise_hosts_error(group, name, proxy(cfg, func=lambda *_, **__: values))
        return values

    def _raise_hosts_error(self, group: str, name: str, cfg: object) -> None:
        """The host's loop gets a group of this one term."""
        terms = {"_group_obs_term_names": {group: [name]}, "_group_obs_term_cfgs": {group: [cfg]}}
        type(self._manager).compute_group(proxy(self._manager, **terms), group)

    def _treated(self, group: str, name: str, cfg: Any, values: Any, rows: Array | None) -> Any:
        """With the term's noise, clip and scale."""
        manager = self._manager
        values = values if rows is None else values[rows]
        if cfg.noise is None and cfg.clip is None and cfg.scale is None:
            return values
        noise_cfgs = sys.modules["unilab.managers.observation_manager"].noise_cfg
        if isinstance(cfg.noise, noise_cfgs.NoiseModelCfg):
            values = manager._group_obs_class_instances[group][name](values)
        elif isinstance(cfg.noise, noise_cfgs.NoiseCfg) and self._is_torch:
            values = cfg.noise.apply(values.clone(), torch_rng=manager._generator)
        elif isinstance(cfg.noise, noise_cfgs.NoiseCfg):
            values = cfg.noise.apply(values, rng=manager._env.rng)
        else:
            values = values.clone() if self._is_torch else values.copy()
        # In place, as in the host: that keeps the dtype, and changes a noise model's state if it returned that.
        if cfg.clip:
            self._library.clip(values, cfg.clip[0], cfg.clip[1], out=values)
        if cfg.scale is not None:
            self._library.multiply(values, manager._scale_tensors[id(cfg)] if self._is_torch else cfg.scale, out=values)
        return values

    def _joined_by_host(self, values: list[Any]) -> tuple[object, bool]:
        """As for a user's term in float64. The result is not yet known to be finite."""
        result = self._library.concatenate(values, 1)
        return self._manager._observations_to_tensor_boundary(result) if self._is_torch else result, False

    def _add_times(self, **seconds: float) -> None:
        timing = self._manager.last_step_timing_ms
        for timer in _TIMERS:
            key = f"update_state_observation_{timer}_ms"
            timing[key] = timing.get(key, 0.0) + 1e3 * seconds.get(timer, 0)
