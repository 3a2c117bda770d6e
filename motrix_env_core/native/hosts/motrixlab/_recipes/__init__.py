"""Each term class that we know, as rows of a program.

A recipe takes a scene and the term's config. A reward's returns its raw value, a termination's whether it fires, and an
observation's its columns before scale and noise. Resets and a command's hooks write for themselves.
"""

from collections.abc import Callable
from typing import Any

from ...._program import Run
from .._plan import Term
from .._scene import RANDOM_STATE, Scene
from . import ball, generic, motion, walk, wbt

# By module and name, because the task package is not ours to import.
_RECIPES: dict[str, Callable[[Scene, Any], Any]] = {
    f"{module}.{name}": recipe
    for part in (generic, motion, wbt, walk, ball)
    for module, recipes in part.RECIPES.items()
    for name, recipe in recipes.items()
}


def recipe_for(term: Term) -> Callable[[Scene, Any], Any] | None:
    """None for a config class that we do not know, which includes a subclass of one that we do."""
    name = f"{type(term.cfg).__module__}.{type(term.cfg).__qualname__}"
    return _RECIPES.get(name) or _RECIPES.get(f"{name}.{term.kind}")


def add_rows(scene: Scene) -> None:
    """Adds the scene's term to its program, with the write of its result."""
    term = scene.term
    recipe = recipe_for(term)
    assert recipe is not None
    result = recipe(scene, term.cfg)
    if term.kind == "reward":
        scene.program.move(result, scene.state(term.output)[term.columns])
    elif term.kind == "termination":
        scene.apply("to_flag", result, into=scene.state(term.output)[term.columns])
    elif term.kind == "observation":
        _observe(scene, result if isinstance(result, list) else [result])


def _observe(scene: Scene, parts: list[Run]) -> None:
    term = scene.term
    columns = scene.state(term.output)[term.columns]
    scale = getattr(term.cfg, "scale", 1)
    amplitude = term.cfg.noise.amplitude if hasattr(term.cfg, "noise") else 0
    for values in parts:
        values = values if scale == 1 else values * scale
        if amplitude:
            values = scene.apply("add_splitmix_noise", scene.state(RANDOM_STATE), values, amplitude)
        scene.program.move(values, columns[: values.size])
        columns = columns[values.size :]
