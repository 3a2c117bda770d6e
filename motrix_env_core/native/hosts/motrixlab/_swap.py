"""Swaps the known term configs in a manager config."""

import copy
import functools
import warnings
from collections.abc import Callable
from typing import Any

from motrix_env_core.manager import ManagerBasedEnvCfg

from .._support import log
from . import _action, _terms

# By module and name, because the task package is not ours to import.
_BUILDERS: dict[str, Callable[..., Any]] = {
    "motrix_env_core.mdp.action.JointPositionActionCfg": _action.build,
    **_terms.BUILDERS,
}


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def accelerated(cfg: Any) -> Any:
    if not isinstance(cfg, ManagerBasedEnvCfg):
        raise TypeError(f"cfg: expected a ManagerBasedEnvCfg, got {type(cfg).__name__}")
    cfg = copy.deepcopy(cfg)
    swapped: list[str] = []
    left: list[str] = []
    for group_name, terms in (
        ("actions", cfg.action_cfgs()),
        ("rewards", cfg.reward_cfgs()),
        ("terminations", cfg.termination_cfgs()),
    ):
        group = getattr(cfg, group_name)
        for name, term in terms.items():
            if _full_name(type(term)) in _BUILDERS:
                term = _native_cfg(type(term), vars(term))
                if isinstance(group, dict):
                    group[name] = term
                else:
                    object.__setattr__(group, name, term)
            (swapped if type(term).__module__ == __name__ else left).append(f"{group_name}.{name}")
    log.info(
        "MotrixLab: swapped %s; left to the host: %s",
        ", ".join(swapped) or "nothing",
        ", ".join(left) or "nothing",
    )
    return cfg


def _native_cfg(original: type, fields: dict[str, Any]) -> Any:
    cfg: Any = object.__new__(_native_class(original))
    vars(cfg).update(fields)
    return cfg


@functools.cache
def _native_class(original: type[Any]) -> type:
    """A subclass with the same fields, whose term is ours if that matches the original's."""
    build = _BUILDERS[_full_name(original)]

    def call(self: Any, context: Any, *args: Any) -> Any:
        theirs = original.__call__(self, context, *args)  # its own checks and errors come first
        try:
            return build(self, context, theirs)
        except Exception as error:  # whatever an edited term raises, it still works in the host
            where = getattr(context, "address", "the action")
            message = f"{where} ({original.__name__}) stays MotrixLab's: {type(error).__name__}: {error}"
            log.info(message)
            warnings.warn(message, RuntimeWarning, stacklevel=2)
            return theirs

    members = {
        "__call__": call,
        "__reduce__": lambda self: (_native_cfg, (original, vars(self))),
        "__module__": __name__,
    }
    return type(original)(f"Native{original.__name__}", (original,), members)  # type: ignore[no-any-return,misc]
