"""Takes one part of a host's object, or leaves it with the reason."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._report import IN_C, NotOurs, warn_of_difference


def attempt(name: str, take: Callable[..., object], *arguments: Any) -> str:
    """Calls `take`, and returns the part's reason for the report."""
    try:
        take(*arguments)
    except NotOurs as reason:
        return str(reason)
    except Exception as error:  # whatever an edited part raises, it still works in the host
        return warn_of_difference(name, "UniLab", error)
    return IN_C


def methods(owner: object, *names: str) -> list[Any]:
    """As the class has them, for a check of their source."""
    missing = [name for name in names if not hasattr(type(owner), name)]
    if missing:
        raise NotOurs(f"this {type(owner).__name__} has no {missing[0]}")
    return [getattr(type(owner), name) for name in names]


def read_plan(env: Any, command: Any) -> Any:
    """The torch releases' packet of simulator state, filled. None for a NumPy command, which reads the backend."""
    if isinstance(command.body_pos_relative_w, np.ndarray):
        return None
    plan = getattr(env.scene, "read_plan", None) or getattr(env.scene, "_tensor_read_plan", None)
    if plan and not plan.ready:
        plan.refresh()
    return plan
