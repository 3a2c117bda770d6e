"""Three of MuJoCo's options that solve the same problem sooner, and the rules for where each one pays.

The rules read the model and never a clock, so runs repeat. `benchmarks/physics_options.py` has their evidence.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._config.checks import one_of
from .mujoco import mujoco

_SPARSE_BY_DEFAULT = 60  # degrees of freedom from which MuJoCo itself turns to the sparse Jacobian
_SPARSE_PAYS = 32
# Below these a solve can stop far from its answer, at a point that depends on the options.
_ITERATIONS, _ELLIPTIC_ITERATIONS, _TWO_TREE_ITERATIONS, _LINE_SEARCH_ITERATIONS = 10, 20, 50, 20
_TOLERANCE = 1e-8
_FEW_GEOMS = 32
_WRITTEN = "motrix_native/sets_"
_COSTLY_GEOMS = [int(mujoco.mjtGeom.mjGEOM_MESH), int(mujoco.mjtGeom.mjGEOM_SDF)]
_ISLAND, _MIDPHASE = int(mujoco.mjtDisableBit.mjDSBL_ISLAND), int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)


class Option(NamedTuple):
    """`attribute` is its name in a model's file."""

    attribute: str
    pays: Callable[[Any], bool]
    apply: Callable[[Any], None]


def _is_elliptic(model: mujoco.MjModel) -> bool:
    return bool(model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC)


def _inexact_settings(model: mujoco.MjModel) -> list[str]:
    """Those with which the result depends on the order of the solver's work, as the model's file would write them."""
    option = model.opt
    solver = mujoco.mjtSolver(option.solver).name.removeprefix("mjSOL_")
    is_inexact = {
        "iterations": option.iterations < (_ELLIPTIC_ITERATIONS if _is_elliptic(model) else _ITERATIONS),
        "ls_iterations": option.ls_iterations < _LINE_SEARCH_ITERATIONS,
        "tolerance": option.tolerance > _TOLERANCE,
        "noslip_iterations": option.noslip_iterations > 0,
    }
    numbers = [f'{name}="{getattr(option, name):g}"' for name, holds in is_inexact.items() if holds]
    return numbers if solver == "NEWTON" else [f'solver="{solver}"', *numbers]


def _sparse_pays(model: Any) -> bool:
    """Friction in the joints adds a row with one entry for each joint, which a dense Jacobian stores whole."""
    if model.opt.jacobian != mujoco.mjtJacobian.mjJAC_AUTO or model.nv >= _SPARSE_BY_DEFAULT:
        return False
    has_many_short_rows = model.nv >= _SPARSE_PAYS and model.dof_frictionloss.any()
    # MuJoCo 4 made its dense elliptic cones faster than its sparse ones.
    has_slow_cones = _is_elliptic(model) and mujoco.__version__.startswith("3.")
    return bool(has_many_short_rows or has_slow_cones)


def _one_island_pays(model: Any) -> bool:
    """With a robot and at most one object, there is little to split. Sleeping needs the islands."""
    sleeps = model.opt.enableflags & int(getattr(mujoco.mjtEnableBit, "mjENBL_SLEEP", 0))
    # Two trees solved as one take other iterations. They end at the same point only if the solver gets there exactly.
    ends_exactly = not _is_elliptic(model) and model.opt.iterations >= _TWO_TREE_ITERATIONS
    is_small = model.ntree <= (2 if ends_exactly else 1) and not model.nflex
    return bool(is_small and not sleeps and not model.opt.disableflags & _ISLAND)


def _no_midphase_pays(model: Any) -> bool:
    """Its trees of bounding boxes cost more than they save, unless a body has many geoms or costly ones."""
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    most_geoms = np.bincount(model.geom_bodyid[collides], minlength=1).max()
    is_costly = model.nflex or np.isin(model.geom_type[collides], _COSTLY_GEOMS).any()
    return bool(most_geoms <= _FEW_GEOMS and not is_costly and not model.opt.disableflags & _MIDPHASE)


def _make_sparse(model: Any) -> None:
    model.opt.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE


def _disable_islands(model: Any) -> None:
    model.opt.disableflags |= _ISLAND


def _disable_midphase(model: Any) -> None:
    model.opt.disableflags |= _MIDPHASE


OPTIONS = {
    "sparse Jacobian": Option("jacobian", _sparse_pays, _make_sparse),
    "islands off": Option("island", _one_island_pays, _disable_islands),
    "midphase off": Option("midphase", _no_midphase_pays, _disable_midphase),
}


def note_written_options(spec: Any, file: Path) -> None:
    """Has the model that this spec compiles to remember which of our options its file sets."""
    written = _options_written_in(file, file.parent, set())
    for option in OPTIONS.values():
        if option.attribute in written and spec.numeric(_WRITTEN + option.attribute) is None:
            spec.add_numeric(name=_WRITTEN + option.attribute, size=1)


def tune(model: Any, source: object = None) -> tuple[str, ...]:
    """Changes the model, and returns the names of the changes. `source` is the file that it came from, if known."""
    if _inexact_settings(model):
        return ()
    written = {model.numeric(index).name.removeprefix(_WRITTEN) for index in range(model.nnumeric)}
    if isinstance(source, str | os.PathLike):
        written |= _options_written_in(Path(source), Path(source).parent, set())
    chosen = [name for name, option in OPTIONS.items() if option.attribute not in written and option.pays(model)]
    return set_options(model, chosen)


def why_untuned(model: mujoco.MjModel) -> str:
    """For a model in which `tune` changed nothing."""
    if settings := _inexact_settings(model):
        return f"with {' '.join(settings)}, tuning could change more than the last bits of a step"
    return "no option pays for this model"


def set_options(model: Any, names: Sequence[str]) -> tuple[str, ...]:
    """Sets these whatever the rules say, as a checkpoint may need. Returns them in their usual order."""
    wanted = {one_of("tune_physics", name, list(OPTIONS)) for name in names}
    for name in wanted:
        OPTIONS[name].apply(model)
    return tuple(name for name in OPTIONS if name in wanted)


def _options_written_in(file: Path, model_folder: Path, seen: set[Path]) -> set[str]:
    """A compiled model cannot tell a default from the same value in its file, so we read the file and its includes."""
    if file.resolve() in seen or file.suffix == ".mjb" or not file.is_file():
        return set()
    seen.add(file.resolve())
    # MuJoCo accepts files that a strict XML parser refuses.
    text = re.sub(r"<!--.*?-->", "", file.read_text(encoding="utf-8", errors="replace"), flags=re.DOTALL)
    written = set(re.findall(r"(\w+)\s*=", " ".join(re.findall(r"<(?:option|flag)\b([^>]*)>", text))))
    for _, included in re.findall(r"""<include\s+file\s*=\s*(["'])(.*?)\1""", text):
        for folder in (model_folder, file.parent):
            written |= _options_written_in(folder / included, model_folder, seen)
    return written
