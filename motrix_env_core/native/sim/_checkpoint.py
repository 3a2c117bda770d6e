"""The stored form of a TrackingEnv: a flat mapping of arrays. See wiki/env.md."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._stored import matching
from .._types import Array

if TYPE_CHECKING:
    from ._env import TrackingEnv

FORMAT_VERSION = 1


def _own_arrays(env: "TrackingEnv") -> dict[str, Array]:
    return {
        "physics": env.batch.state,
        "streams": env._randomizer.streams,
        "awaiting_reset": env._awaiting_reset,
    }


def _under(prefix: str, mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in mapping.items() if key.startswith(prefix)}


def save(env: "TrackingEnv") -> dict[str, Array]:
    parts = {
        "": {
            "format_version": np.array(FORMAT_VERSION),
            "started": np.array(env._started),
            **_own_arrays(env),
        },
        "model/": env._physics.model_fields(),
        "actions/": env.action_manager.state_dict(),
        "tracking/": env.tracking.state_dict(),
    }
    return {prefix + key: value.copy() for prefix, part in parts.items() for key, value in part.items()}


def load(env: "TrackingEnv", state_dict: Mapping[str, Any]) -> None:
    # which model fields differ between envs depends on the resets so far, so the checkpoint says
    ours = {key: value for key, value in save(env).items() if not key.startswith("model/")}
    for name, values in _under("model/", state_dict).items():
        shape = (env.num_envs, *env._physics.shared_value(name).shape)
        if np.asarray(values).dtype.kind not in "biuf":
            raise ValueError(f"state_dict['model/{name}']: expected numbers, got {np.asarray(values).dtype}")
        ours[f"model/{name}"] = np.broadcast_to(np.zeros((), np.asarray(values).dtype), shape)
    stored = matching(state_dict, ours)

    env.action_manager.load_state_dict(_under("actions/", stored))
    try:
        env.tracking.load_state_dict(_under("tracking/", stored))
    except ValueError:
        env.action_manager.load_state_dict(_under("actions/", ours))
        raise
    env._physics.set_model_fields(_under("model/", stored))
    for key, array in _own_arrays(env).items():
        array[...] = stored[key]
    env._started = bool(stored["started"])
    env._physics.read_after_placing(np.arange(env.num_envs))
