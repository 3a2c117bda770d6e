"""Calls a host's term as plain Python on one env of some made-up arrays."""

import copy
import functools
import inspect
import types
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from motrix_env_core.numba.manager import rand
from motrix_env_core.sim import SimDataQuery

from .._plain import without_jit
from .._report import Mismatch
from ._plan import Plan, Term

_CLIP_LENGTH = "commands.motion.clip.joint_pos"  # terms ask for this table to learn its length


class HostTerm:
    """`arrays` has the slots that the term may touch."""

    def __init__(self, plan: Plan, term: Term, arrays: Mapping[str, Any]) -> None:
        self._plan, self._term, self._arrays = plan, term, arrays
        self._plain = functools.cache(without_jit)
        # Numba passes floats as float32. An edited term may write to its arguments, so it gets copies.
        self._args = [np.float32(arg) if isinstance(arg, float) else copy.deepcopy(arg) for arg in term.args]
        env = plan.env
        self._classes = {
            "rand": type(env._rand),
            **{f"actions.{name}": type(action.state) for name, action in env.action_terms.items()},
            **{f"commands.{name}": type(command) for name, command in env.command_terms.items()},
        }
        self._env_id = 0

    def __call__(self, env_id: int) -> None:
        self._env_id, term = env_id, self._term
        function, context, keys = self._plain(term.function), _Record(self._member, ""), self._plan.env._term_query_keys
        args = [self._member(f"sim.{keys[arg]}") if isinstance(arg, SimDataQuery) else arg for arg in self._args]
        if term.kind == "observation":
            function(context, self._arrays[term.output][env_id, term.columns], *args)
        elif term.output:
            self._arrays[term.output][env_id, term.columns] = function(context, *args)
        elif term.kind == "reset":
            function(context, _Record(self._member, term.buffer("")), *args)
        else:
            function(self._member(f"commands.{term.name}"), context)

    def _member(self, path: str) -> Any:
        if slot := self._plan.slots.get(path):
            if path == _CLIP_LENGTH or not isinstance(slot.value, np.ndarray):
                return self._arrays.get(path, slot.value)
            if path not in self._arrays:
                raise Mismatch(f"it touches {path}, which ours does not")
            return self._arrays[path][self._env_id] if slot.scope in ("env", "row") else self._arrays[path]
        if path == "rand.uniform_range":  # only the compiled form of the record has it
            return functools.partial(self._plain(rand.uniform_range), self._member("rand.state"))
        owner, _, name = path.rpartition(".")
        method = getattr(self._classes.get(owner), name, None)
        if inspect.isfunction(method):
            return types.MethodType(self._plain(method), self._member(owner))
        return _Record(self._member, f"{path}.")


class _Record:
    """Stands for any of the host's records and maps."""

    def __init__(self, member: Callable[[str], Any], prefix: str) -> None:
        self.__member, self.__prefix = member, prefix

    def __getitem__(self, name: str) -> Any:
        return self.__member(self.__prefix + name)

    __getattr__ = __getitem__
