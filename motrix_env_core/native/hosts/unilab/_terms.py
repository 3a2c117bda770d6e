"""Rewards and terminations as programs, which the host's managers call in the place of their own.

The managers keep their loops, and so their weights, order, logs and errors, in any release.
"""

import math
from typing import Any

import numpy as np

from ..._types import Array
from . import _term_probe
from ._arrays import REFUSALS, like
from ._recipes import Recipe, Scene, recipes_for
from ._seams import attempt


class NativeTerm:
    """Its other attributes are those of the host's term."""

    def __init__(self, env: Any, command: Any, cfg: Any, recipe: Recipe, dtype: type) -> None:
        self.__wrapped__ = cfg.func
        scene = Scene(env, command, cfg)
        result, out = recipe(scene), scene.program.array("out", (), dtype)
        scene.apply("to_flag" if dtype is bool else "copy", result, into=out)
        self._program, self._readers, self.settings = scene.program.build(), scene.readers, scene.settings
        self._others = self._fixed_part(cfg.params)
        self._out: Array = np.zeros(env.num_envs, dtype)
        self._result = like(command.body_pos_relative_w, self._out)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name) if "__wrapped__" in vars(self) else object.__getattribute__(self, name)

    def __call__(self, env: Any, **params: Any) -> Any:
        usable = all(_is_usable(name, params.get(name)) for name in self.settings)
        if usable and self._fixed_part(params) == self._others:
            try:
                self.run(params)
            except REFUSALS:
                pass
            else:
                return self._result
        return self.__wrapped__(env, **params)

    def run(self, params: dict[str, Any]) -> Array:
        """Our values, one for each env, in an array that the next call overwrites."""
        for name, setting in self.settings.items():
            setting.fill(params[name])
        self._program({**{name: read() for name, read in self._readers.items()}, **self.settings, "out": self._out})
        return self._out

    def _fixed_part(self, params: dict[str, Any]) -> str:
        return repr([item for item in params.items() if item[0] not in self.settings])


def _is_usable(name: str, value: Any) -> bool:
    """The host words the error for any other."""
    return isinstance(value, int | float) and not isinstance(value, bool) and (name != "std" or 0 < value < math.inf)


def take_all(env: Any, command: Any) -> dict[str, str]:
    """Takes each reward and termination that passes its probe. Returns every one's reason."""

    def take(cfg: Any, dtype: type) -> None:
        forms = [NativeTerm(env, command, cfg, recipe, dtype) for recipe in recipes_for(cfg.func)]
        cfg.func = _term_probe.first_that_agrees(env, states, cfg, forms)

    groups = ("rewards", env.reward_manager, np.float32), ("terminations", env.termination_manager, bool)
    with _term_probe.made_up_states(env, command) as states:
        return {
            f"{group}.{name}": attempt(f"{group}.{name}", take, manager.get_term_cfg(name), dtype)
            for group, manager, dtype in groups
            for name in manager.active_terms
        }
