"""The base of every action term: its history, its lifecycle and its config.

Users subclass these, so the hooks that only this package calls have private names.
"""

import abc
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from .. import kernels
from .._config.checks import env_indices
from .._types import Array
from ._actuators import ActuatorSpec


@dataclass(eq=False)
class ActionState:
    """The ring of raw actions, (N, W, A), and the cursor, (1,), that all envs share."""

    action_queue: Array
    action_ptr: Array

    def current(self) -> Array:
        """A view of the latest raw actions, (N, A)."""
        return self.action_queue[:, int(self.action_ptr[0])]

    def previous(self) -> Array:
        """A view of the raw actions one step earlier."""
        return self.action_queue[:, (int(self.action_ptr[0]) - 1) % self.action_queue.shape[1]]

    def _validate(self) -> None:
        queue, cursor = self.action_queue, self.action_ptr
        if queue.ndim != 3 or queue.shape[1] < 2:
            raise ValueError(f"action_queue: expected shape (N, W, A) with W >= 2, got {queue.shape}")
        if queue.dtype not in (np.float32, np.float64):
            raise TypeError(f"action_queue: expected dtype float32 or float64, got {queue.dtype}")
        if cursor.shape != (1,) or cursor.dtype.kind not in "iu" or not 0 <= cursor[0] < queue.shape[1]:
            raise ValueError(f"action_ptr: expected one integer in [0, {queue.shape[1]}), got {cursor}")


def checked_actions(actions: Any, num_envs: int, width: int) -> Array:
    """`actions` as an array, with no copy."""
    if not hasattr(actions, "__array__"):
        raise TypeError(f"actions: expected a NumPy array or a CPU tensor, got {type(actions).__name__}")
    array = np.asarray(actions)
    if array.dtype != np.float32 and array.dtype != np.float64:
        raise TypeError(f"actions: expected dtype float32 or float64, got {array.dtype}")
    if array.shape != (num_envs, width):
        raise ValueError(f"actions: expected shape ({num_envs}, {width}), got {array.shape}")
    return array


class ActionTerm(abc.ABC):
    """Keeps the raw-action history. A subclass turns raw actions into controls in `_process`."""

    def __init__(self, action_space: Box, state: ActionState | int) -> None:
        """`state` is kept, not copied. A number of envs in its place makes a two-slot ring."""
        if not isinstance(action_space, Box) or len(action_space.shape) != 1:
            raise TypeError(f"action_space: expected a Box with one axis, got {action_space!r}")
        if isinstance(state, int):
            state = ActionState(np.zeros((state, 2, *action_space.shape), np.float32), np.zeros(1, np.int64))
        if not isinstance(state, ActionState):
            raise TypeError(f"state: expected an ActionState or a number of envs, got {state!r}")
        state._validate()  # noqa: SLF001
        if state.action_queue.shape[2:] != action_space.shape:
            raise ValueError(
                f"action_queue: expected {action_space.shape[0]} actions, got {state.action_queue.shape[2]}"
            )
        self.action_space = action_space
        self.state = state

    def process(self, actions: Array) -> Array | None:
        """Record one step's raw actions, (N, A), and return the controls of this term's actuators."""
        num_envs, width, count = self.state.action_queue.shape
        actions = checked_actions(actions, num_envs, count)
        self.state.action_ptr[0] = (int(self.state.action_ptr[0]) + 1) % width
        self.state.current()[...] = actions
        return self._process(actions)

    def reset(self, env_ids: ArrayLike | None = None) -> None:
        """Start a new episode in these envs (all, for None). The cursor stays where it is."""
        ids = np.unique(env_indices(env_ids, len(self.state.action_queue)))
        kernels.reset_action_queue_kernel(self.state.action_queue, ids)
        self._reset(ids)

    @abc.abstractmethod
    def _process(self, actions: Array) -> Array | None:
        """The controls for these raw actions, or None if the term drives no actuator."""

    def _reset(self, env_ids: NDArray[np.intp]) -> None:  # noqa: B027 - most terms keep nothing else
        """Reset whatever else the term keeps for these envs."""

    def _stored(self) -> dict[str, Any]:
        """The dataclasses that a checkpoint holds, by name."""
        return {"state": self.state}

    def _process_into(self, actions: Array, ctrl: Array, columns: NDArray[np.intp]) -> None:
        controls = self.process(actions)
        if columns.size:
            expected = (len(ctrl), columns.size)
            if controls is None or np.shape(controls) != expected:
                got = None if controls is None else np.shape(controls)
                raise ValueError(f"{type(self).__name__}: expected controls of shape {expected}, got {got}")
            ctrl[:, columns] = controls


@dataclass(frozen=True)
class ActionContext:
    """The batch that a term is built for, and the term's key in the manager."""

    num_envs: int
    seed: int = 0
    first_env_id: int = 0
    name: str = "joint_position"


@dataclass(kw_only=True)
class ActionCfg(abc.ABC):
    """Builds one term. `actuator_names` are names or regular expressions: None for all actuators, and () for none."""

    actuator_names: tuple[str, ...] | None = None

    @abc.abstractmethod
    def __call__(self, env: ActionContext, actuators: tuple[ActuatorSpec, ...]) -> ActionTerm:
        """The term for these actuators, which come in the order asked for."""
