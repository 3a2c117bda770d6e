"""What a recipe sees: the env's state as runs of a program, under the host's names."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._program import Builder, Operand, Run
from .._report import Mismatch
from ._plan import Plan, Term

RANDOM_STATE = "rand.state"
FRAME = "commands.motion.steps"
# An action's place in its ring moves, so it is passed as a view: the suffix of its name, and its age in steps.
_ACTION_AGES = {"current": 0, "previous": 1}

Usual = ArrayLike | Callable[[NDArray[Any]], ArrayLike]
"""The values around which the probes vary an array. A function gets each env's frame."""


class Scene:
    """One term's rows. `used` collects the slots that they touch."""

    def __init__(self, program: Builder, plan: Plan, term: Term) -> None:
        self.program, self.term, self.env = program, term, plan.env
        self.apply, self.emit = program.apply, program.emit
        self._slots = plan.slots
        self.used: dict[str, Usual | None] = {}
        self._located = False

    def has(self, name: str) -> bool:
        return name in self._slots

    def value(self, name: str) -> Any:
        """A slot as it is now: for what never changes."""
        if name not in self._slots:
            raise Mismatch(f"this env has no {name}")
        return self._slots[name].value

    def state(self, name: str, usual: Usual | None = None) -> Run:
        value, scope = self.value(name), self._slots[name].scope
        if self.used.get(name) is None:
            self.used[name] = usual
        return self.program.array(name, value.shape if scope == "shared" else value.shape[1:], value.dtype, scope)

    def sim(self, key: str, usual: Usual | None = None) -> Run:
        return self.state(f"sim.{key}", usual)

    def queried(self, kind: str, usual: Usual | None = None, nth: int = 0) -> Run:
        """The term's argument whose class has `kind` in its name, such as "LinkQuaternion"."""
        queries = [arg for arg in self.term.args if kind in type(arg).__name__]
        if len(queries) <= nth:
            raise Mismatch(f"it takes no {kind} query")
        return self.sim(self.env._term_query_keys[queries[nth]], usual)

    def record(self, class_name: str) -> Any:
        """The record of this class among the term's arguments, at any depth."""
        for value in _nested(self.term.args):
            if type(value).__name__ == class_name:
                return value
        raise Mismatch(f"it takes no {class_name}")

    def clip(self, field: str) -> Run:
        """A table of the motion, at each env's frame."""
        if not self._located:
            self.emit("locate_frames", self.state(FRAME))
            self._located = True
        return self.state(f"commands.motion.clip.{field}")

    def action(self, name: str, which: str) -> Run:
        queue = f"actions.{name}.action_queue"
        self.used.update({queue: None, f"actions.{name}.action_ptr": None})
        return self.program.array(f"actions.{name}.{which}", self.value(queue).shape[2:], self.value(queue).dtype)

    def buffer(self, field: str) -> Run:
        """Where a reset term puts what the simulator is to be set to."""
        return self.state(self.term.buffer(field)).reshape(-1)

    def draw(self, count: int, when: Operand = 1) -> Run:
        """The env's next numbers in [-1, 1)."""
        return self.apply("draw_splitmix", self.state(RANDOM_STATE), when, into=self.program.scratch(count))

    def draw_between(self, low: ArrayLike, high: ArrayLike, count: int = 1) -> Run:
        low, high = np.asarray(low, np.float32), np.asarray(high, np.float32)
        half_width: NDArray[np.float32] = (high - low) * np.float32(0.5)
        return self.apply("add", (self.draw(count) + 1) * half_width, low)


def _nested(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield value
        if dataclasses.is_dataclass(value):
            yield from _nested(getattr(value, field.name) for field in dataclasses.fields(value))


def with_action_views(arrays: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The arrays that a program names, from those that the host has."""
    return {name: arrays[name] if name in arrays else _action_view(arrays, name) for name in names}


def _action_view(arrays: Mapping[str, Any], name: str) -> Any:
    action, _, which = name.rpartition(".")
    queue = arrays[f"{action}.action_queue"]
    return queue[:, (arrays[f"{action}.action_ptr"][0] - _ACTION_AGES[which]) % queue.shape[1]]
