"""One term of an env by itself: the host's kernel with only that term's call left in it."""

import ast
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._compiler.front.source import register_source
from ..._compiler.kernel import Kernel
from ..._compiler.variant import Variant
from . import _arguments, _hooks
from ._attachment import report_names
from ._plain_python import PlainPython


class OneTerm:
    """`name` is the term's name in the report. `kind` is that of the kernel which calls it."""

    def __init__(self, env: Any, name: str) -> None:
        attachment = _hooks.attachment_of(env)
        if attachment is None:
            raise TypeError(
                f"env: expected a ManagerEnv that was built with motrix-native, got this {type(env).__name__}"
            )
        symbols = {each: symbol for symbol, each in report_names(env).items()}
        if name not in symbols:
            raise ValueError(f"name: expected one of {', '.join(symbols)}, got {name!r}")
        if env._state is None:
            env.init_state()
        self._env, self._name, self._symbol = env, name, symbols[name]
        self._kernel = next(kernel for kernel in attachment.kernels.values() if self._symbol in kernel.terms)
        self.kind: str = self._kernel.kind

    def traced(self) -> Variant:
        """Raises TraceError for a term that is left to Numba."""
        return Kernel(self._function(), self._kernel.dialect.for_tracing_all()).variant_for(*self._kernel.examples)

    def written_state(self) -> list[str]:
        """The names of the state that its program writes."""
        names = _arguments.state_names(self._env)
        return [names[leaf] for leaf in self.traced().written_leaves if leaf < len(names)]

    def run_in_python(self, env_id: int) -> object:
        env, is_reset = self._env, self.kind == "reset"
        if not 0 <= operator.index(env_id) < env.num_envs:
            raise IndexError(f"env_id: expected an index in [0, {env.num_envs}), got {env_id}")
        before = self._kernel.examples
        arguments = _arguments.copied((before[0], np.array([env_id]), before[2]) if is_reset else before)
        plain, names = PlainPython(self._kernel.dialect), self._kernel.function.__globals__
        records = {name: plain.record(each) for name, each in names.items() if isinstance(each, type)}
        row = 0 if is_reset else env_id
        one_row = SimpleNamespace(prange=lambda _: [row])
        with np.errstate(over="ignore"):  # the host's generator relies on integers that wrap
            self._function(**records, numba=one_row, **{self._symbol: plain.of(names[self._symbol])})(*arguments)
        values = [each[row] for name, each in _arguments.results(self.kind, env, arguments) if name == self._name]
        if self._name.startswith("sim_reset."):
            return dict(zip(env.sim_reset_writes[self._name.partition(".")[2]], values, strict=True))
        return values[0] if values else self._changes(before[0], arguments[0], env_id)

    def _changes(self, before: tuple[object, ...], after: tuple[Any, ...], env_id: int) -> dict[str, object]:
        inputs = zip(
            _arguments.state_names(self._env), self._env._kernel_input_batch_axes(), before, after, strict=True
        )
        return {
            name.removeprefix("state."): new[env_id] if has_rows else new
            for name, has_rows, old, new in inputs
            if isinstance(old, np.ndarray) and new is not old and old.tobytes() != new.tobytes()
        }

    def _function(self, **other_names: object) -> Callable[..., None]:
        source, filename = (
            _with_one_call(self._kernel.source, self._symbol),
            f"{self._kernel.filename[:-1]}: {self._name}>",
        )
        register_source(filename, source)
        names: dict[str, Any] = self._kernel.function.__globals__ | other_names
        exec(compile(source, filename, "exec", dont_inherit=True), names)
        function: Callable[..., None] = names[self._kernel.function.__name__]
        return function


def _with_one_call(source: str, symbol: str) -> str:
    """The loop keeps its assignments, which make `ctx`, and gets the call. A value goes on to the store after that."""
    (kernel,) = ast.parse(source).body
    assert isinstance(kernel, ast.FunctionDef)
    (loop,) = (each for each in kernel.body if isinstance(each, ast.For))
    statements = [each for block in kernel.body if isinstance(block, ast.For | ast.FunctionDef) for each in block.body]
    place = next(
        place
        for place, statement in enumerate(statements)
        if any(isinstance(node, ast.Name) and node.id == symbol for node in ast.walk(statement))
    )
    call = statements[place : place + (2 if isinstance(statements[place], ast.Assign) else 1)]
    loop.body = [*(each for each in loop.body if isinstance(each, ast.Assign)), *call]
    kernel.body = [each for each in kernel.body if not isinstance(each, ast.FunctionDef)]
    return ast.unparse(kernel) + "\n"
