"""Tunes the options of each MuJoCo model that the backend makes, if the user asks for that."""

import functools
import os
from types import ModuleType
from typing import Any

from ..._process.settings import wants_tuned_physics
from .._support import Installation
from ._host import Env

CHOICE_VARIABLE = "MOTRIX_NATIVE_UNILAB_PHYSICS"
"""Carries the argument of `install` to spawned workers, without reaching a `TrackingEnv`."""
_RECORD = "_motrix_native_tuned"


def is_wanted() -> bool:
    choice = os.environ.get(CHOICE_VARIABLE)
    return wants_tuned_physics(None if choice is None else choice == "tuned")


def choose(installation: Installation, tune_physics: bool) -> None:
    os.environ[CHOICE_VARIABLE] = "tuned" if tune_physics else "stock"
    installation.on_end(lambda: os.environ.pop(CHOICE_VARIABLE, None))


def swap(installation: Installation) -> None:
    installation.when_imported("unisim.backend.mujoco.backend", functools.partial(_patch, installation))


def _patch(installation: Installation, module: ModuleType) -> None:
    configure = vars(module.MuJoCoBackend).get("_configure_model")
    if configure is None:
        return

    @functools.wraps(configure)
    def configure_and_tune(self: Any, model: Any) -> None:
        configure(self, model)
        if is_wanted():
            from ..._model.physics_options import tune, why_untuned

            changes = tune(model, getattr(self, "_model_file", None))
            said = f"tuned: {', '.join(changes)}" if changes else f"not tuned: {why_untuned(model)}"
            vars(self).setdefault(_RECORD, {})[id(model)] = said

    installation.replace(module.MuJoCoBackend, "_configure_model", configure_and_tune)


def outcome(env: Env) -> str:
    """What the report says about this env's physics, or "" if tuning was not asked for."""
    if not is_wanted():
        return ""
    backend = env._backend
    said = getattr(backend, _RECORD, {}).get(id(getattr(backend, "_model", None)))
    return said or "not tuned: we tune the models of the MuJoCo backend alone"
