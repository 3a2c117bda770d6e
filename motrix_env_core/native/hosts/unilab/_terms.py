"""Runs the rewards and terminations that we know in C. Those that follow each other run as one program.

The host's manager keeps its loop, and so its weights, order, logs and errors. We call that loop on a proxy of the
manager, in which a known term's config has our function. The configs themselves are never changed.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from ..._core import Refusal
from .._parts import Alarm, Part
from . import _locomotion_terms, _tracking_terms
from ._bindings import Binding, Neighbours, Result, shapes_of
from ._host import Batch, Env, TermCfg, TermManager
from ._proxy import proxy
from ._recognition import Source, wrap
from ._watch import Watch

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


def _has_no_weight(cfg: TermCfg) -> bool:
    return bool(getattr(cfg, "weight", 1) == 0)


def _cfg_ids(manager: TermManager) -> list[int]:
    return list(map(id, manager._term_cfgs))


class _Term:
    """The function or instance in one term's config."""

    def __init__(self, function: Any, alarm: Alarm) -> None:
        self.function, self.part = function, Part(alarm)
        self.source = Source(lambda found: found.add_function(function)) if _has_a_formula(function) else None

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

    def bind(self, watch: Watch, env: Env, cfg: TermCfg) -> Binding:
        obstacle = self.part.bug or self.obstacle()
        if self.source:
            watch.include(self.source.watch)
        if obstacle or not self.source:
            raise Refusal(obstacle)
        params = watch.attribute(cfg, "params")
        if type(params) is not dict:
            raise Refusal(f"expected its parameters in a dict, got a {type(params).__name__}")
        for name in params:
            watch.same(dict.get, params, name)  # the host tells 1 from True
        return _BINDERS[self.source.name](watch, self.function, env, **params)


class _Cfgs:
    """The manager's configs as its loop sees them. Each is looked at in its turn, since a term may edit a later one."""

    def __init__(self, manager: TermManager, convert: Callable[[int, TermCfg], TermCfg]) -> None:
        self._manager, self._convert = manager, convert
        self._converted: dict[int, tuple[TermCfg, object, TermCfg]] = {}  # with the config and function that it is for

    def __getitem__(self, position: int) -> TermCfg:
        return self._manager._term_cfgs[position]  # the loop takes only weights in this way

    def __iter__(self) -> Iterator[TermCfg]:
        for position, cfg in enumerate(self._manager._term_cfgs):
            kept = self._converted.get(position)
            if kept is None or kept[0] is not cfg or kept[1] is not cfg.func:
                kept = self._converted[position] = cfg, cfg.func, self._convert(position, cfg)
            yield kept[2]


class Terms:
    """Takes the place of a reward or termination manager's `compute`. `example` names one of its buffers."""

    def __init__(self, alarm: Alarm, manager: TermManager, example: str) -> None:
        self._alarm, self._manager, self._example = alarm, manager, example
        self._patch, self._source = wrap(manager, "compute", self._compute)
        self._terms: dict[str, _Term] = {}
        self._proxy = proxy(manager, _term_cfgs=_Cfgs(manager, self._cfg_for_the_loop))
        self._kept: dict[int, tuple[Neighbours, Watch]] = {}  # by the position of the first
        self._results: dict[int, Result] = {}  # until the host asks for them

    def reason(self, name: str) -> str:
        """For the report."""
        if difference := self._source.difference():
            return difference
        if name in _packed_names(self._manager):
            return "it is one of a pack of terms, which the host computes together"
        term = self._term(self._manager._term_names.index(name))
        return term.obstacle() or term.part.reason()

    def _term(self, position: int) -> _Term:
        name, function = self._manager._term_names[position], self._manager._term_cfgs[position].func
        if name not in self._terms or self._terms[name].function is not function:
            self._terms[name] = _Term(function, self._alarm)
        return self._terms[name]

    def _compute(self, *arguments: object, **keywords: object) -> object:
        if difference := self._source.difference():
            for term in self._terms.values():
                term.part.hand_back(difference)
            return self._patch.original(*arguments, **keywords)
        self._results = {}
        return type(self._manager).compute(self._proxy, *arguments, **keywords)

    def _cfg_for_the_loop(self, position: int, cfg: TermCfg) -> TermCfg:
        if not _has_a_formula(cfg.func):
            return cfg
        function = functools.partial(self._value, position, cfg)
        vars(function).update(returns_transient_tensor=True)  # so the host does not copy the result
        result: TermCfg = proxy(cfg, func=function)
        return result

    def _value(self, position: int, cfg: TermCfg, env: Env, /, **params: object) -> object:
        cfgs = self._manager._term_cfgs
        if position >= len(cfgs) or cfgs[position] is not cfg:  # an earlier term has given the manager a new list
            return cfg.func(env, **params)
        part = self._term(position).part
        return part.run("", lambda: self._result(position, env), lambda: cfg.func(env, **params))

    def _result(self, position: int, env: Env) -> Batch:
        if position not in self._results:
            kept = self._kept.get(position)
            if kept is None or kept[0].is_stale or not kept[1].holds():
                kept = self._kept[position] = self._bind_from(position, env)
            self._results = kept[0].run()
        values, commit = self._results.pop(position)
        if commit:
            commit()
        return values

    def _bind_from(self, first: int, env: Env) -> tuple[Neighbours, Watch]:
        """Stops at a term that is the host's, since that may change what the later ones read."""
        manager, watch = self._manager, Watch()
        cfgs, packed = manager._term_cfgs, _packed_names(manager)
        watch.equal(_cfg_ids, manager)
        watch.attribute(manager, "_term_names")
        for cfg in cfgs:
            watch.attribute(cfg, "reward_pack_names", ())
        bindings: dict[int, Binding] = {}
        shapes = {}
        for position, cfg in enumerate(cfgs[first:], first):
            if watch.equal(_has_no_weight, cfg) or manager._term_names[position] in packed:
                continue
            watch.same(getattr, cfg, "func")
            # A term with a state that is listed twice must see what its first call stored.
            if any(cfgs[earlier].func is cfg.func for earlier, binding in bindings.items() if binding.commit):
                break
            try:
                binding = self._term(position).bind(watch, env, cfg)
                shapes[position], bindings[position] = shapes_of(binding, env.num_envs), binding
            except Exception:  # a later term's own turn meets the same error
                if position == first:
                    raise
                break
        return Neighbours(bindings, shapes, getattr(manager, self._example)), watch
