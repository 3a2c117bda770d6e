"""Runs the rewards and terminations that we know in C. Those that follow each other run as one program.

The host's manager keeps its loop, and so its weights, order, logs and errors. We call that loop on a view of the
manager in which a known term's config has our function. The configs themselves are never changed.
"""

import functools
import inspect
from typing import Any

from .._report import IN_C
from . import _calls, _locomotion_terms, _tracking_terms
from ._arrays import REFUSALS, like, view
from ._calls import Call
from ._host import Batch, Env, TermManager
from ._overlay import Overlay
from ._recognition import Source, Wrapper, replace

_BINDERS = _tracking_terms.BINDERS | _locomotion_terms.BINDERS
_OUR_TERMS = {name.removesuffix(".__call__") for name in _BINDERS}
_COMPARISONS = "time_out", "motion_clip_end"


def _has_a_formula(function: Any) -> bool:
    """By its name or a base class's, which only says that its source is worth a look."""
    definitions = [function] if inspect.isfunction(function) else type(function).__mro__
    return any(f"{each.__module__}.{each.__qualname__}" in _OUR_TERMS for each in definitions)


def _packed_names(manager: TermManager) -> set[str]:
    """A reward pack gives the values of several terms, which the host then does not call."""
    cfgs = zip(manager._term_names, manager._term_cfgs, strict=False)
    packs = {name: getattr(cfg, "reward_pack_names", ()) for name, cfg in cfgs}
    return {each for name, members in packs.items() if members for each in (name, *members)}


class _Term:
    """The function or instance in one term's config."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.source = (
            Source(lambda dependencies: dependencies.add_function(function)) if _has_a_formula(function) else None
        )
        self.last_refusal = ""

    def obstacle(self) -> str:
        """Why the host must run it now, or "" if it need not."""
        if self.source and (difference := self.source.difference()):
            return difference
        if self.source and self.source.name in _BINDERS:
            return ""
        name = getattr(self.function, "__name__", type(self.function).__name__)
        if name in _COMPARISONS and self.function.__module__.startswith("unilab."):
            return "it is one comparison, which the host makes as fast"
        return f"{name} is not a term that we know"

    def call(self, env: Env, params: dict[str, Any]) -> Call | None:
        if self.source is None or self.obstacle():
            return None
        try:
            call = _calls.with_arrays(_BINDERS[self.source.name](self.function, env, **params), env.num_envs)
        except Exception as error:  # the host's term meets the same values next, and words any error
            self.refuse(error)
            return None
        self.last_refusal = ""
        return call

    def refuse(self, error: Exception) -> None:
        self.last_refusal = f"our formula did not take its values: {error}"


class Terms:
    """Stands in for the `compute` of a reward manager or a termination manager. A term's value is like `example`."""

    def __init__(self, manager: TermManager, example: Batch) -> None:
        self._manager, self._example = manager, example
        self._terms: dict[str, _Term] = {}
        self._results: dict[int, tuple[Call, Any]] = {}  # by position, until the host asks for them
        self._packed: set[str] = set()
        self._replacement = replace(manager, "compute", self._compute, kind=Wrapper)

    def reason(self, name: str) -> str:
        """For the report."""
        term = self._term(self._manager._term_names.index(name))
        if name in _packed_names(self._manager):
            return "it is one of a pack of terms, which the host computes together"
        return term.obstacle() or self._replacement.source.difference() or term.last_refusal or IN_C

    def _term(self, position: int) -> _Term:
        name, function = self._manager._term_names[position], self._manager._term_cfgs[position].func
        if name not in self._terms or self._terms[name].function is not function:
            self._terms[name] = _Term(function)
        return self._terms[name]

    def _compute(self, *arguments: Any, **keywords: Any) -> Any:
        manager = self._manager
        cfgs = list(manager._term_cfgs)
        self._packed = _packed_names(manager)
        for position, (name, cfg) in enumerate(zip(manager._term_names, manager._term_cfgs, strict=False)):
            if name not in self._packed and self._term(position).source:
                cfgs[position] = Overlay(cfg, func=self._function_at(position))
        self._results.clear()
        return type(manager).compute(Overlay(manager, _term_cfgs=cfgs), *arguments, **keywords)

    def _function_at(self, position: int) -> Any:
        function = functools.partial(self._value, position)
        vars(function).update(returns_transient_tensor=True)  # so the host does not copy the result
        return function

    def _value(self, position: int, env: Env, /, **params: object) -> Any:
        if position not in self._results:
            self._run_neighbours(position, env)
        if position not in self._results:
            return self._manager._term_cfgs[position].func(env, **params)
        call, values = self._results.pop(position)
        if call.commit:
            call.commit()
        return like(self._example, values)

    def _run_neighbours(self, first: int, env: Env) -> None:
        """Stops at a term that is the host's, since that may change what the later ones read."""
        calls: dict[int, Call] = {}
        cfgs = self._manager._term_cfgs
        for position, cfg in enumerate(cfgs[first:], first):
            if getattr(cfg, "weight", 1) == 0 or self._manager._term_names[position] in self._packed:
                continue
            # A term with a state that is listed twice must see what its first call stored.
            is_repeat = any(cfgs[earlier].func is cfg.func for earlier, call in calls.items() if call.commit)
            call = None if is_repeat else self._term(position).call(env, cfg.params)
            if call is None:
                break
            calls[position] = call
        if not calls:
            return
        try:
            results = _calls.run(list(calls.values()), env.num_envs, view(self._example).dtype)
        except REFUSALS as error:
            for position in calls:
                self._term(position).refuse(error)
        else:
            self._results.update(zip(calls, zip(calls.values(), results, strict=True), strict=True))
