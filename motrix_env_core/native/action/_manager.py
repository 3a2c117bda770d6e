"""Routes one action array through several terms into one control array."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from .._config.checks import checked_seed, env_indices, positions_of, repeated, whole_number
from .._config.names import expand
from .._types import Array
from . import _checkpoint
from ._actuators import ActuatorSpec
from ._term import ActionCfg, ActionContext, ActionTerm, checked_actions


class ActionManager:
    """Action terms over disjoint actuators. Their actions lie side by side, in the order of `cfgs`.

    A shard of a larger batch passes the global index of its first env as `first_env_id`.
    """

    def __init__(
        self,
        cfgs: Mapping[str, ActionCfg],
        actuators: Sequence[ActuatorSpec],
        num_envs: int,
        seed: int = 0,
        *,
        first_env_id: int = 0,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 0)
        seed = checked_seed(seed)
        first_env_id = whole_number("first_env_id", first_env_id, 0, 2**62)
        self._columns = _route(cfgs, [actuator.name for actuator in actuators])
        self.terms: dict[str, ActionTerm] = {}
        self.action_slices: dict[str, slice] = {}
        start = 0
        for name, cfg in cfgs.items():
            routed = tuple(actuators[column] for column in self._columns[name])
            term = cfg(ActionContext(self.num_envs, seed, first_env_id, name), routed)
            if not isinstance(term, ActionTerm):
                raise TypeError(f"action {name!r}: expected its config to build an ActionTerm, got {term!r}")
            if len(term.state.action_queue) != num_envs:
                raise ValueError(f"action {name!r}: expected {num_envs} envs, got {len(term.state.action_queue)}")
            self.terms[name] = term
            self.action_slices[name] = slice(start, start + term.action_space.shape[0])
            start = self.action_slices[name].stop
        spaces = [term.action_space for term in self.terms.values()]
        self.action_space = Box(
            np.concatenate([space.low for space in spaces], dtype=np.float32),
            np.concatenate([space.high for space in spaces], dtype=np.float32),
        )
        self.ctrl: Array = np.zeros((self.num_envs, len(actuators)), np.float32)

    def process(self, actions: Array) -> Array:
        """Run every term and return `ctrl`, (N, actuators), the same array at every call.

        Columns that no term drives are left alone.
        """
        actions = checked_actions(actions, self.num_envs, self.action_space.shape[0])
        # checked here, because by the time a later term refused, an earlier one would have advanced
        for buffer in (self.ctrl, *(term.state.action_queue for term in self.terms.values())):
            if np.may_share_memory(actions, buffer):
                raise ValueError("actions: expected an array of its own, got a view of the controls or a ring")
        for name, term in self.terms.items():
            term._process_into(actions[:, self.action_slices[name]], self.ctrl, self._columns[name])  # noqa: SLF001
        return self.ctrl

    def reset(self, env_ids: ArrayLike | None = None) -> None:
        """Start a new episode in these envs: indices, a mask, or None for all."""
        ids = env_indices(env_ids, self.num_envs)
        for term in self.terms.values():
            term.reset(ids)

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that later steps depend on, as arrays that `np.savez` can store."""
        return _checkpoint.save(self.terms, self._columns, self.ctrl)

    def load_state_dict(self, state_dict: Mapping[str, Any], *, strict: bool = True) -> None:
        """Resume from `state_dict()` of a manager with the same configs and batch size, or change nothing.

        Other delay ranges, default angles or joint limits are refused, and other scales are taken with a warning.
        With `strict=False` all of those replace the manager's own.
        """
        _checkpoint.load(self.terms, self._columns, self.ctrl, state_dict, strict=strict)


def _route(cfgs: Mapping[str, ActionCfg], names: list[str]) -> dict[str, NDArray[np.intp]]:
    """The control columns of each term."""
    if not isinstance(cfgs, Mapping):
        raise TypeError(f"cfgs: expected a mapping from names to action configs, got {cfgs!r}")
    if not cfgs:
        raise ValueError("cfgs: expected at least one action config, got none")
    if repeated(names):
        raise ValueError(f"actuators: expected each name once, got {repeated(names)} more often")
    columns = {}
    owners: dict[str, str] = {}
    for term, cfg in cfgs.items():
        if not isinstance(cfg, ActionCfg):
            raise TypeError(f"action {term!r}: expected an ActionCfg, got {cfg!r}")
        wanted = names if cfg.actuator_names is None else expand(cfg.actuator_names, names, "actuator")
        columns[term] = positions_of(wanted, names, "actuator")
        if repeated(wanted):
            raise ValueError(f"action {term!r}: expected each actuator once, got {repeated(wanted)} more often")
        for name in wanted:
            if owners.setdefault(name, term) != term:
                raise ValueError(f"actuator {name!r} is driven by both {owners[name]!r} and {term!r}")
    return columns
