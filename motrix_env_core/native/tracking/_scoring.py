"""The rewards and terminations of a step, whose weights, stds and thresholds may change while it runs."""

import dataclasses
from typing import Any

from .._compiler.jit import JitFunction
from .._types import Array
from . import _programs
from ._cfg import TrackingCfg
from ._terms import BatchedTerm, PythonRewardCfg, PythonTerminationCfg, UndesiredContactsRewardCfg

_ADJUSTABLE = "weight", "std", "threshold"


class Scoring:
    """`cfg` has the terms that the programs were built from, and `settings` the arrays of their present numbers."""

    def __init__(self, cfg: TrackingCfg, ctrl_dt: float) -> None:
        _programs.check_terms(cfg)
        self.cfg = self._present = with_own_terms(cfg)
        self._ctrl_dt = ctrl_dt
        self.settings: dict[str, Array] = _programs.term_settings(cfg, ctrl_dt)
        terms = {**cfg.rewards, **cfg.terminations}
        self.names = list(terms)
        self.needs_contacts = any(isinstance(term, UndesiredContactsRewardCfg) for term in terms.values())
        self.batched: dict[str, BatchedTerm] = {
            name: term.function
            for name, term in terms.items()
            if isinstance(term, PythonRewardCfg | PythonTerminationCfg) and not isinstance(term.function, JitFunction)
        }

    def follow(self, cfg: TrackingCfg) -> None:
        """Takes the numbers from a config that the user may have edited. Raises ValueError for any other edit."""
        if vars(cfg) == vars(self._present):  # quick, since what has not been replaced is the same object
            return
        if changed := _other_changes(self.cfg, cfg):
            raise ValueError(
                f"cfg.{changed[0]} has changed since the step was built. Only a term's weight, std or threshold may "
                "change; for anything else, build a new step"
            )
        in_order = dataclasses.replace(
            cfg,
            rewards={name: cfg.rewards[name] for name in self.cfg.rewards},
            terminations={name: cfg.terminations[name] for name in self.cfg.terminations},
        )
        self.settings = _programs.term_settings(in_order, self._ctrl_dt)
        self._present = in_order


def with_own_terms(cfg: TrackingCfg) -> TrackingCfg:
    """A copy whose dicts of terms belong to no other config."""
    return dataclasses.replace(cfg, rewards=dict(cfg.rewards), terminations=dict(cfg.terminations))


def _other_changes(built: TrackingCfg, now: TrackingCfg) -> list[str]:
    changed = []
    for field, before in vars(built).items():
        after = getattr(now, field)
        if field in ("rewards", "terminations"):
            names = {**before, **after}
            changed += [
                f"{field}[{name!r}]" for name in names if _fixed_part(before.get(name)) != _fixed_part(after.get(name))
            ]
        elif after is not before and after != before:
            changed.append(field)
    return changed


def _fixed_part(term: Any) -> tuple[type, dict[str, Any]]:
    """The contact reward's threshold is part of its formula."""
    adjustable = ("weight",) if isinstance(term, UndesiredContactsRewardCfg) else _ADJUSTABLE
    return type(term), {name: value for name, value in getattr(term, "__dict__", {}).items() if name not in adjustable}
