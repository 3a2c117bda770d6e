"""Runs a host's term beside ours, on made-up states that are written into the env's own buffers and then undone."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import numpy as np

from ..._types import Array
from .._compare import require_same
from .._report import Mismatch
from ._arrays import view
from ._probe_values import ROWS, quaternions, vectors
from ._recipes import ACTIONS
from ._seams import read_plan

States = Callable[[], Iterator[None]]
"""Puts the env in each state in turn."""

_BODY_FIELDS = "body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w"
_CLIP_FIELDS = *_BODY_FIELDS, "body_pos_relative_w", "body_quat_relative_w", "joint_pos", "joint_vel"
_MAY_READ = "action_manager", "command_manager", "device", "num_envs", "scene"


@contextlib.contextmanager
def made_up_states(env: Any, command: Any) -> Iterator[States]:
    """The env's buffers are as they were when this ends."""
    with contextlib.ExitStack() as undo:
        # reading a torch command's joints makes it keep a copy of them, which its metrics use later
        undo.callback(vars(command).update, dict(vars(command)))
        clip = [view(getattr(command, name)) for name in _CLIP_FIELDS]
        robot = [view(getattr(command, f"robot_{name}")) for name in _BODY_FIELDS]
        robot += [view(getattr(env.action_manager, name)) for name in ACTIONS] + _joint_sources(env, command, undo)
        random, tables = np.random.default_rng(0), []
        for spoiled, arrays in ((False, clip), (True, robot)):
            for array in arrays:
                undo.callback(np.copyto, array, array.copy())
                if array.shape[2:] == (4,):
                    tables.append((array, quaternions(random, array.shape[1], spoiled=spoiled)))
                else:
                    tables.append((array, vectors(random, *array.shape[1:], spoiled=spoiled)))
        written = [-1]

        def states() -> Iterator[None]:
            for first in range(0, ROWS, env.num_envs):
                if written != [first]:
                    written[0] = first
                    for array, table in tables:
                        array[...] = table[(first + np.arange(env.num_envs)) % ROWS]
                yield

        yield states


def _joint_sources(env: Any, command: Any, undo: contextlib.ExitStack) -> list[Array]:
    """What the joints are read from. The simulator's own arrays are never written."""
    sources = []
    if plan := read_plan(env, command):
        sources += [view(plan._packet[name]) for name in ("qpos", "qvel")]
    if isinstance(command.robot_joint_pos, np.ndarray):
        for name in ("get_dof_pos", "get_dof_vel"):
            sources.append(np.array(getattr(env._backend, name)()))
            undo.enter_context(mock.patch.object(env._backend, name, sources[-1].view))
    return sources


class _NarrowEnv:
    def __init__(self, env: Any) -> None:
        vars(self).update({name: getattr(env, name) for name in _MAY_READ if hasattr(env, name)})

    def __getattr__(self, name: str) -> Any:
        if name in _MAY_READ:
            raise AttributeError(name)
        raise Mismatch(f"it reads env.{name}, which ours does not")


def first_that_agrees(env: Any, states: States, cfg: Any, forms: Sequence[Any]) -> Any:
    """The first of our forms that gives the host term's values. Raises Mismatch if none does."""
    for form in forms[:-1]:
        with contextlib.suppress(Mismatch):
            return _compared(env, states, cfg, form)
    return _compared(env, states, cfg, forms[-1])


def _compared(env: Any, states: States, cfg: Any, ours: Any) -> Any:
    narrow = _NarrowEnv(env)
    own_env = mock.patch.object(cfg.func, "_env", narrow) if hasattr(cfg.func, "_env") else contextlib.nullcontext()
    with own_env, np.errstate(all="ignore"):
        for _ in states():
            for params in _variations(ours, cfg.params):
                require_same("its result", ours.run(params), view(cfg.func(narrow, **params)))
    return ours


def _variations(ours: Any, params: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A curriculum may move a parameter anywhere."""
    yield params
    if "std" in ours.settings:
        yield {**params, "std": 100.0}  # a cap on large errors shows only under a wide one
    if "threshold" in ours.settings:
        low, high = 1e-4, 1e4
        row = min(ROWS // 2, len(ours.run(params)) - 1)
        at_low = ours.run({**params, "threshold": low})[row]
        for _ in range(15):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if ours.run({**params, "threshold": middle})[row] == at_low else (low, middle)
        yield {**params, "threshold": low * 0.999 - 1e-6}
        yield {**params, "threshold": high * 1.001 + 1e-6}
