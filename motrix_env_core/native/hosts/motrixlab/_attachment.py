"""All that we add to one env: its traced kernels, its action, and its report."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from motrix_env_core.numba.kernel import NumbaKernelOutputs
from motrix_env_core.numba.manager.compiler import NumbaKernelCompiler

from ..._compiler.errors import TraceError
from .. import _report
from .._parts import Alarm
from . import _action
from ._host import Compiler, Env
from ._kernel import TracedKernel


class Attachment:
    """`kernels` has the env's three, by kind, once the host has built them."""

    def __init__(self, env: Env) -> None:
        self._env, self._alarm = env, Alarm()
        self._actions = {name: self._take_action(name) for name in env.action_terms}
        self._refusals: dict[str, str] = {}  # by the term's name in the host's source
        self.kernels: dict[str, TracedKernel] = {}
        _report.attach(env, self._report)
        _report.say_after_first_step(env, lambda: _report.line_for("MotrixLab", self._report()))

    def _take_action(self, name: str) -> Callable[[], str]:
        term = self._env.action_terms[name]
        reason = _action.accelerate(f"actions.{name}", term, self._alarm)
        return lambda: (
            reason() if self._env.action_terms.get(name) is term else "it was replaced after the env was built"
        )

    def build(self, compiler: Compiler, host_build: Callable[[Compiler], Any]) -> Any:
        """The host's own build, which gets our kernels where it would load Numba's."""

        def load_kernel(kind: str, source: str, key: str) -> tuple[TracedKernel, str]:
            kernel = self.kernels[kind] = TracedKernel(compiler, kind, source, key, self._leave_to_numba, self._alarm)
            return kernel, kernel.filename

        compiler._load_kernel = load_kernel
        compiled = host_build(compiler)
        examples = _example_arguments(self._env, compiled)
        input_names = [slot.source.removeprefix("manager_context.") for slot in compiled.layout.inputs]
        for kind, arguments in examples.items():
            self.kernels[kind].prepare(arguments, input_names)
        return compiled

    def _leave_to_numba(self, terms: Sequence[str], error: TraceError) -> dict[str, str]:
        names = report_names(self._env)
        new = [term for term in terms if self._refusals.get(term) != error.summary]
        if new:
            _report.warn_of_host_term(", ".join(names.get(term, term) for term in new), "MotrixLab", error.summary)
        self._refusals.update(dict.fromkeys(terms, error.summary))
        return {term: names.get(term, term) for term in terms}

    def _report(self) -> dict[str, str]:
        if not self.kernels:  # the host builds them at its first reset
            NumbaKernelCompiler(self._env).build()
        names = report_names(self._env)
        reasons = {f"actions.{name}": reason() for name, reason in self._actions.items()}
        for kernel in self.kernels.values():
            reasons |= {
                names.get(term, term): self._refusals.get(term) or kernel.part.reason() for term in kernel.terms
            }
        return reasons


def _example_arguments(env: Env, compiled: Any) -> dict[str, tuple[Any, ...]]:
    """The host makes its outputs after its kernels. If ours are unlike them, the first call only traces again."""
    layout, inputs = compiled.layout, compiled.read_plan.flat_inputs

    def rows(*shape: int, dtype: type = np.float32) -> Any:
        return np.empty((env.num_envs, *shape), dtype)

    widths = {name: group.size for name, group in layout.observations.items()}
    outputs = NumbaKernelOutputs(rows(widths["policy"]), rows(widths.get("value", 0)), rows(), rows(dtype=bool))
    buffers = rows(len(layout.rewards)), rows(len(layout.rewards)), rows(len(layout.terminations), dtype=bool)
    return {
        "evaluate": (inputs, compiled.task.reward_weights, buffers, outputs),
        "observe": (inputs, outputs),
        "reset": (inputs, np.arange(env.num_envs), env._sim_reset_runtime.buffers),
    }


def report_names(env: Env) -> dict[str, str]:
    """Each term's name in the report, by its name in the host's source."""
    groups = env.observation_groups
    by_kind = {
        **{
            f"command_{hook}": [f"commands.{name}.{hook}" for name in env.command_terms]
            for hook in ("update", "advance", "reset_env")
        },
        "reward": [f"rewards.{name}" for name in env._reward_terms],
        "termination": [f"terminations.{name}" for name in env.termination_manager.terms],
        "observation": [f"observations.{group}.{entry.name}" for group in groups for entry in groups[group].terms],
        "reset": [f"sim_reset.{name}" for name in env.sim_reset_terms],
    }
    return {f"term_{kind}_{index}": name for kind, names in by_kind.items() for index, name in enumerate(names)}
