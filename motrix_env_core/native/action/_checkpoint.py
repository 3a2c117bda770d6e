"""The stored form of an ActionManager: a flat mapping of arrays."""

import copy
import dataclasses
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._config.checks import finite_numbers
from .._storage.checkpoints import as_arrays, matching
from .._types import Array
from ._joint_position import JointPositionActionState
from ._term import ActionTerm

FORMAT_VERSION = 1


def save(terms: Mapping[str, ActionTerm], columns: Mapping[str, Array], ctrl: Array) -> dict[str, Array]:
    return {
        "format_version": np.array(FORMAT_VERSION),
        "ctrl": ctrl.copy(),
        **{f"{name}/columns": route.copy() for name, route in columns.items()},
        **{
            f"{name}/{part}/{field.name}": np.array(getattr(owner, field.name))
            for name, term in terms.items()
            for part, owner in term._stored().items()  # noqa: SLF001
            for field in dataclasses.fields(owner)
        },
    }


def _assign_fields(owner: Any, prefix: str, stored: Mapping[str, Array]) -> None:
    for field in dataclasses.fields(owner):
        value = stored[f"{prefix}/{field.name}"]
        if isinstance(getattr(owner, field.name), np.ndarray):
            getattr(owner, field.name)[...] = value  # in place: callers hold views
        else:
            setattr(owner, field.name, value.tolist())


def _compare_settings(term: str, stored: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
    def differs(field: str) -> bool:
        return not np.allclose(stored[field], ours[field], rtol=1e-6, atol=1e-7)

    if fields := list(filter(differs, ("delay_lo", "delay_hi", "default_angles", "joint_lower", "joint_upper"))):
        raise ValueError(
            f"state_dict: action {term!r} was saved with other {', '.join(fields)}. "
            "Use the config that saved it, or pass strict=False to take the checkpoint's"
        )
    if differs("action_scales"):
        warnings.warn(f"state_dict: its action_scales replace other ones in action {term!r}", stacklevel=4)


def _refuse_other_rings(terms: Mapping[str, ActionTerm], given: Mapping[str, Array]) -> None:
    for name, term in terms.items():
        envs, slots, joints = term.state.action_queue.shape
        shape = np.shape(given.get(f"{name}/state/action_queue", ()))
        if len(shape) == 3 and (shape[0], shape[2]) == (envs, joints) and shape[1] != slots:
            raise ValueError(
                f"state_dict: action {name!r} was saved with another longest delay, so its ring has {shape[1]} slots "
                f"and not {slots}. Use the config that saved it"
            )


def load(
    terms: Mapping[str, ActionTerm],
    columns: Mapping[str, Array],
    ctrl: Array,
    state_dict: Mapping[str, Any],
    *,
    strict: bool,
) -> None:
    given = as_arrays(state_dict)
    _refuse_other_rings(terms, given)
    stored = matching(given, save(terms, columns, ctrl))
    for name, route in columns.items():
        if not np.array_equal(stored[f"{name}/columns"], route):
            raise ValueError(f"state_dict: action {name!r} was saved with other actuators")

    # try it on copies first, so that a refusal changes nothing
    for name, term in terms.items():
        trial = copy.deepcopy(term.state)
        _assign_fields(trial, f"{name}/state", stored)
        trial._validate()  # noqa: SLF001
        if isinstance(trial, JointPositionActionState):
            for field in ("action_scales", "default_angles"):
                values = getattr(trial, field)
                finite_numbers(f"state_dict['{name}/state/{field}']", values, values.shape)
            if strict:
                _compare_settings(name, vars(trial), vars(term.state))
    for name, term in terms.items():
        for part, owner in term._stored().items():  # noqa: SLF001
            _assign_fields(owner, f"{name}/{part}", stored)
    ctrl[...] = stored["ctrl"]
