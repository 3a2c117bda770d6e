"""One of the three kernels that MotrixLab generates, traced from its source."""

import copy
import functools
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numba
import numpy as np

from ..._compiler.errors import TraceError
from ..._compiler.front.source import register_source
from ..._compiler.kernel import Kernel
from ..._compiler.variant import Variant
from ..._core import Refusal
from .._parts import Alarm, Part
from ._dialect import MotrixLabDialect
from ._host import Compiler

Leave = Callable[[Sequence[str], TraceError], Mapping[str, str]]
"""Is told which terms, by their names in the source, stay in Numba, and why. It returns their names in the report."""


class TracedKernel(Kernel):
    """Has what the host asks of a compiled Numba function. `terms` are the names of those that it calls."""

    nopython_signatures = ("motrix-native",)

    def __init__(self, compiler: Compiler, kind: str, source: str, key: str, leave: Leave, alarm: Alarm) -> None:
        self.kind, self.source, self.part = kind, source, Part(alarm)
        self.filename = f"<MotrixLab's {kind} kernel {hashlib.sha256(source.encode()).hexdigest()[:8]}>"
        register_source(self.filename, source)
        host_names = compiler._term_functions | compiler._prepared_types
        names = {"numba": numba, "np": np, **host_names}
        exec(compile(source, self.filename, "exec", dont_inherit=True), names)

        def load_kernel(source: str, key: str, names: Mapping[str, Any]) -> Any:
            loader = copy.copy(compiler)  # the host takes a kernel's globals from these two
            loader._term_functions, loader._prepared_types = dict(names), {}
            return type(compiler)._load_kernel(loader, kind, source, key)[0]

        self.dialect = MotrixLabDialect(kind, host_names, load_kernel)
        super().__init__(names[f"generated_{kind}_kernel"], self.dialect)
        self.terms = [name for name in dict.fromkeys(re.findall(r"\bterm_\w+", source)) if name in names]
        self._leave = leave
        self._stock = functools.cache(functools.partial(load_kernel, source, key, host_names))
        self._obstacle = ""  # why the host's own kernel must run, if the code around the terms cannot be traced
        self.examples: tuple[Any, ...] = ()

    def prepare(self, examples: tuple[Any, ...], input_names: Sequence[str]) -> None:
        """Traces now, for arguments like those of the calls to come, so that a refusal shows at the start."""
        self.examples, self.dialect.input_names = examples, input_names
        try:
            self.variant_for(*examples)
        except TraceError as error:
            self._leave_all(error)
        except Warning:
            raise
        except Exception as bug:
            self.part.retire(bug)

    @property
    def has_numba_terms(self) -> bool:
        return bool(self._obstacle or self.part.bug or self.dialect.foreign)

    def compile(self, signature: Sequence[Any]) -> None:
        if self._obstacle or self.part.bug:
            self._stock().compile(signature)
        elif self.dialect.foreign:
            self.variant_for(*self.examples).compile_foreign_calls(self.examples)

    def __call__(self, *arguments: Any) -> None:
        self.part.run(self._obstacle, self._run_traced, self._run_stock, arguments)

    def _run_traced(self, *arguments: object) -> None:
        try:
            super().__call__(*arguments)
        except TraceError as error:
            self._leave_all(error)
            raise Refusal(error.summary) from None

    def _run_stock(self, *arguments: object) -> None:
        self._stock()(*arguments)

    def __str__(self) -> str:
        return "runs in Numba" if self._obstacle or self.part.bug else str(self.variant_for(*self.examples))

    def _trace(self, arguments: tuple[Any, ...], flattened: Sequence[Any], *, specialise: bool) -> Variant:
        foreign = self.dialect.foreign
        while True:
            try:
                return super()._trace(arguments, flattened, specialise=specialise)
            except TraceError as error:
                at_fault = [name for name in error.calls if name in self.terms][-1:]
                if not at_fault:
                    raise
                self.dialect.labels.update(self._leave(at_fault, error))
                foreign.update(at_fault)

    def _leave_all(self, error: TraceError) -> None:
        self._leave([name for name in self.terms if name not in self.dialect.foreign], error)
        self._obstacle = error.summary
