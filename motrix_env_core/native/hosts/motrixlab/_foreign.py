"""Terms that stay the host's: neighbours are compiled together, as one small kernel in the host's cache."""

import hashlib
import pickle
import re
from collections.abc import Sequence
from typing import Any

import numba
from motrix_env_core.numba.fingerprint import function_fingerprint
from motrix_env_core.numba.manager.compiler import cache

from ._plan import Plan, Term

# For each kernel: its parameters after the inputs, what it unpacks, and its loop.
_FRAMES = {
    "evaluate": (
        "weights, buffers, outputs",
        ["raw = buffers[0]", "fired = buffers[2]", "for env_id in numba.prange(len(raw)):"],
    ),
    "observe": (
        "outputs",
        [
            "policy_obs = outputs.policy_obs",
            "value_obs = outputs.value_obs",
            "for env_id in numba.prange(len(policy_obs)):",
        ],
    ),
    "reset": ("env_ids, buffers", ["for row in numba.prange(len(env_ids)):", "    env_id = env_ids[row]"]),
}
_INPUT = re.compile(r"\binput_(\d+)\b")
_DAMAGED_CACHE = (AttributeError, EOFError, ImportError, OSError, pickle.UnpicklingError)


class ForeignSegment:
    """Neighbouring terms as one Numba kernel, which is called and compiled as the host's whole kernel is."""

    def __init__(self, plan: Plan, kind: str, terms: Sequence[Term]) -> None:
        self._plan, self._kind = plan, kind
        # It takes only the inputs that it names, so that other terms' arguments are not part of its signature.
        self._inputs: list[int] = []
        context = self._renumbered(plan.compiled.context.expression)
        calls = [self._statement(term) for term in terms]
        parameters, opening = _FRAMES[kind]
        lines = [f"input_{number} = inputs[{number}]" for number in range(len(self._inputs))]
        lines += [*opening, f"    ctx = {context}", *(f"    {call}" for call in calls)]
        self._source = "\n    ".join([f"def generated_{kind}_kernel(inputs, {parameters}):", *lines]) + "\n"
        identity = numba.__version__, self._source, [function_fingerprint(term.function) for term in terms]
        self._key = hashlib.sha256(repr(identity).encode()).hexdigest()
        self.kernel = plan.load_kernel(kind, self._source, self._key)

    def __call__(self, inputs: Sequence[Any], *rest: Any) -> None:
        self.kernel(tuple([inputs[index] for index in self._inputs]), *rest)

    def compile(self, signature: Sequence[Any]) -> None:
        own = (numba.types.BaseTuple.from_types([signature[0][index] for index in self._inputs]), *signature[1:])
        try:
            self.kernel.compile(own)
        except _DAMAGED_CACHE:
            # left to the host, it would drop its own cache and keep ours
            cache.invalidate_generated_cache(self._key)
            cache._KERNEL_CACHE.pop(self._key, None)
            self.kernel = self._plan.load_kernel(self._kind, self._source, self._key)
            self.kernel.compile(own)

    def _renumbered(self, expression: str) -> str:
        def number(match: re.Match[str]) -> str:
            if int(match[1]) not in self._inputs:
                self._inputs.append(int(match[1]))
            return f"input_{self._inputs.index(int(match[1]))}"

        is_text = expression.startswith(("'", '"'))
        return expression if is_text else _INPUT.sub(number, expression)

    def _statement(self, term: Term) -> str:
        rest = "".join(f", {self._renumbered(expression)}" for expression in term.expressions)
        if isinstance(term.columns, slice):
            return f"{term.symbol}(ctx, {term.output}[env_id, {term.columns.start}:{term.columns.stop}]{rest})"
        if term.output:
            return f"{term.output}[env_id, {term.columns}] = {term.symbol}(ctx{rest})"
        if term.kind == "reset":
            rows = (f"buffers[{self._plan.buffer_names.index(term.buffer(field))}][row]" for field in term.writes)
            return f"{term.symbol}(ctx, {term.writes_type}({', '.join(rows)}){rest})"
        return f"{term.symbol}(ctx.commands[{term.name!r}], ctx)"
