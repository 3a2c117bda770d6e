"""The host's plan for an env: the terms of each kernel in order, and the arrays that they see."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from motrix_env_core.numba.manager.compiler import NumbaKernelCompiler

_CONTEXT = "manager_context."


@dataclass(frozen=True, eq=False, kw_only=True)
class Term:
    """One call in a kernel of the host's. `address` is its name in the report."""

    address: str
    kind: str  # "reward", "termination", "observation", "reset", or a command's hook
    name: str
    cfg: Any
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    # how the host's generated code names the function and the arguments
    symbol: str
    expressions: tuple[str, ...] = ()
    # the array and the columns that it fills; for a reset, its buffers by name, and the host's record of them
    output: str = ""
    columns: int | slice = 0
    writes: tuple[str, ...] = ()
    writes_type: str = ""

    def buffer(self, field: str) -> str:
        """The slot of one of a reset term's writes."""
        return f"writes.{self.name}.{field}"


class Slot(NamedTuple):
    """`value` is the env's own, or for an output one with the right row. `place` is its index in the inputs."""

    value: Any
    scope: str
    place: int | None = None


class _Planner(NumbaKernelCompiler):  # type: ignore[misc]
    """The host's compiler, stopped just before it would load a kernel."""

    def _resolve_resets(self) -> Any:
        self.resets = super()._resolve_resets()
        return self.resets

    def _load_kernel(self, kind: str, source: str, plan_key: str) -> tuple[None, str]:
        return None, "motrix-native"


class Plan:
    """`kernels` has each kernel's terms in order, and `slots` every array by name. Planning compiles nothing."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self._compiler = _Planner(env)
        self.compiled = self._compiler.build()
        self.buffer_names = [
            f"writes.{term}.{field}" for term, fields in env.sim_reset_writes.items() for field in fields
        ]
        self.slots = dict(self._slots())
        rewards = self._scores("reward", "raw", env._reward_terms, env.cfg.reward_cfgs())
        terminations = self._scores("termination", "fired", env.termination_manager.terms, env.cfg.termination_cfgs())
        self.kernels = {
            "evaluate": [*self._hooks("update"), *rewards, *terminations, *self._hooks("advance")],
            "observe": list(self._observations()),
            "reset": [*self._hooks("reset_env"), *self._resets()],
        }

    def load_kernel(self, kind: str, source: str, key: str) -> Any:
        """Through the host's caches. The source may name the host's terms and records."""
        return NumbaKernelCompiler._load_kernel(self._compiler, kind, source, key)[0]

    def _slots(self) -> Iterator[tuple[str, Slot]]:
        layout, env = self.compiled.layout, self.env
        for slot, value in zip(layout.inputs, self.compiled.read_plan.flat_inputs, strict=True):
            if slot.source.startswith(_CONTEXT):
                scope = "env" if slot.scope.value == "per_env" else "frame" if ".clip." in slot.source else "shared"
                yield slot.source.removeprefix(_CONTEXT), Slot(value, scope, slot.index)
        rows: dict[str, tuple[tuple[int, ...], type]] = {
            "raw": ((len(layout.rewards),), np.float32),
            "weighted": ((len(layout.rewards),), np.float32),
            "fired": ((len(layout.terminations),), bool),
            "reward": ((), np.float32),
            "terminated": ((), bool),
            **{f"{name}_obs": ((group.size,), np.float32) for name, group in layout.observations.items()},
        }
        for name, (shape, dtype) in rows.items():
            yield name, Slot(np.empty((0, *shape), dtype), "env")
        yield "weights", Slot(self.compiled.task.reward_weights, "shared")
        for name, buffer in zip(self.buffer_names, env._sim_reset_runtime.buffers, strict=True):
            yield name, Slot(buffer, "row")

    def _expressions(self, kind: str) -> list[tuple[str, ...]]:
        return [each.args_expressions for each in self.compiled.invocations if each.kind == kind]

    def _hooks(self, hook: str) -> Iterator[Term]:
        for index, (name, command) in enumerate(self.env.command_terms.items()):
            yield Term(
                address=f"commands.{name}.{hook}",
                kind=hook,
                name=name,
                cfg=self.env.command_cfgs[name],
                function=inspect.getattr_static(type(command), hook),
                symbol=f"term_command_{hook}_{index}",
            )

    def _scores(self, kind: str, output: str, terms: Mapping[str, Any], cfgs: Mapping[str, Any]) -> Iterator[Term]:
        expressions = self._expressions(kind)
        for index, (name, term) in enumerate(terms.items()):
            yield Term(
                address=f"{kind}s.{name}",
                kind=kind,
                name=name,
                cfg=cfgs.get(name),
                function=term.dispatch,
                args=term.args,
                symbol=f"term_{kind}_{index}",
                expressions=expressions[index],
                output=output,
                columns=index,
            )

    def _observations(self) -> Iterator[Term]:
        cfgs, expressions = self.env.cfg.observation_cfgs(), self._expressions("observation")
        placed = [
            (group, entry, place.output_slice)
            for group, entries in self.env.observation_groups.items()
            for entry, place in zip(entries.terms, self.compiled.layout.observations[group].terms, strict=True)
        ]
        for index, (group, entry, columns) in enumerate(placed):
            yield Term(
                address=f"observations.{group}.{entry.name}",
                kind="observation",
                name=entry.name,
                cfg=cfgs.get(group, {}).get(entry.name),
                function=entry.term.dispatch,
                args=entry.term.args,
                symbol=f"term_observation_{index}",
                expressions=expressions[index],
                output=f"{group}_obs",
                columns=columns,
            )

    def _resets(self) -> Iterator[Term]:
        cfgs = self.env.cfg.sim_reset_cfgs()
        for index, (name, term) in enumerate(self.env.sim_reset_terms.items()):
            resolved = self._compiler.resets[index]
            yield Term(
                address=f"sim_reset.{name}",
                kind="reset",
                name=name,
                cfg=cfgs.get(name),
                function=term.dispatch,
                args=term.args,
                symbol=f"term_reset_{index}",
                expressions=resolved.invocation.args_expressions,
                writes=tuple(self.env.sim_reset_writes[name]),
                writes_type=resolved.sim_writes_type,
            )
