"""Loads the configs that release 0.2's `accelerate` returned and users pickled. They name this module and function."""

from typing import Any

from ._hooks import request_for_action


def _native_cfg(original: type, fields: dict[str, Any]) -> Any:
    action: Any = object.__new__(original)
    vars(action).update(fields)
    request_for_action(action)
    return action
