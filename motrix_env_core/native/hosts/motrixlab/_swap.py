"""Gets into an env through its action configs, which the env calls with itself as it is built."""

import copy
import functools
from typing import Any

from motrix_env_core.manager import ManagerBasedEnvCfg
from motrix_env_core.mdp.action import JointPositionActionCfg

from .._report import IN_C, warn_of_difference
from . import _action, _takeover


def accelerated(cfg: Any) -> Any:
    """A copy of a manager config, in which each action config also starts the takeover."""
    if not isinstance(cfg, ManagerBasedEnvCfg):
        raise TypeError(f"cfg: expected a ManagerBasedEnvCfg, got {type(cfg).__name__}")
    cfg = copy.deepcopy(cfg)
    for name, action in cfg.action_cfgs().items():
        if type(action).__module__ == __name__:
            continue
        native = _native_cfg(type(action), vars(action))
        if isinstance(cfg.actions, dict):
            cfg.actions[name] = native
        else:
            object.__setattr__(cfg.actions, name, native)
    return cfg


def _native_cfg(original: type, fields: dict[str, Any]) -> Any:
    cfg: Any = object.__new__(_native_class(original))
    vars(cfg).update(fields)
    return cfg


@functools.cache
def _native_class(original: type[Any]) -> type:
    """A subclass with the same fields."""

    def call(self: Any, env: Any, *args: Any) -> Any:
        term = original.__call__(self, env, *args)  # its own checks and errors come first
        name = next((f"actions.{name}" for name, cfg in env.action_cfgs.items() if cfg is self), "the action")
        reason = f"{original.__name__} is not a class that we know"
        if original is JointPositionActionCfg:
            try:
                term, reason = _action.build(term), IN_C
            except Exception as error:  # whatever an edited term raises, it still works in the host
                reason = warn_of_difference(name, "MotrixLab", error)
        _takeover.note_action(env, name, reason)
        return term

    members = {
        "__call__": call,
        "__reduce__": lambda self: (_native_cfg, (original, vars(self))),
        "__module__": __name__,
    }
    return type(original)(f"Native{original.__name__}", (original,), members)  # type: ignore[no-any-return,misc]
