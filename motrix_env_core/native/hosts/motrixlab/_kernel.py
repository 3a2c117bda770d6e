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
from ._dialect import MotrixLabDialect
from ._host import Compiler

Leave = Callable[[Sequence[str], TraceError], None]
"""Is told which terms, by their names in the source, stay in Numba, and why."""


class TracedKernel(Kernel):
    """Has what the host asks of a compiled Numba function. `terms` are the names of those that it calls."""

    nopython_signatures = ("motrix-native",)

    def __init__(self, compiler: Compiler, kind: str, source: str, key: str, leave: Leave) -> None:
        self.filename = f"<MotrixLab's {kind} kernel {hashlib.sha256(source.encode()).hexdigest()[:8]}>"
        register_source(self.filename, source)
        host_names = compiler._term_functions | compiler._prepared_types
        names = {"numba": numba, "np": np, **host_names}
        exec(compile(source, self.filename, "exec", dont_inherit=True), names)

        def load_kernel(source: str, key: str, names: Mapping[str, Any]) -> Any:
            loader = copy.copy(compiler)  # the host takes a kernel's globals from these two
            loader._term_functions, loader._prepared_types = dict(names), {}
            return type(compiler)._load_kernel(loader, kind, source, key)[0]

        self._terms_dialect = MotrixLabDialect(kind, host_names, load_kernel)
        super().__init__(names[f"generated_{kind}_kernel"], self._terms_dialect)
        self.terms = [name for name in dict.fromkeys(re.findall(r"\bterm_\w+", source)) if name in names]
        self._leave = leave
        self._load_stock = functools.partial(load_kernel, source, key, host_names)
        self._stock: Any = None  # the host's own kernel, if the code around the terms cannot be traced
        self._examples: tuple[Any, ...] = ()

    def prepare(self, examples: tuple[Any, ...], input_names: Sequence[str]) -> None:
        """Traces now, for arguments like those of the calls to come, so that the env can say what runs in C."""
        self._examples, self._terms_dialect.input_names = examples, input_names
        try:
            self.variant_for(*examples)
        except TraceError as error:
            self._use_stock(error)

    def compile(self, signature: Sequence[Any]) -> None:
        if self._stock is not None:
            self._stock.compile(signature)
        elif self._terms_dialect.foreign:
            self.variant_for(*self._examples).compile_foreign_calls(self._examples)

    def __call__(self, *arguments: Any) -> None:
        if self._stock is None:
            try:
                super().__call__(*arguments)
                return
            except TraceError as error:
                self._use_stock(error)
        self._stock(*arguments)

    def __str__(self) -> str:
        return "runs in Numba" if self._stock is not None else str(self.variant_for(*self._examples))

    def _trace(self, arguments: tuple[Any, ...], flattened: Sequence[Any], *, specialise: bool) -> Variant:
        foreign = self._terms_dialect.foreign
        while True:
            try:
                return super()._trace(arguments, flattened, specialise=specialise)
            except TraceError as error:
                at_fault = [name for name in error.calls if name in self.terms][-1:]
                if not at_fault:
                    raise
                self._leave(at_fault, error)
                foreign.update(at_fault)

    def _use_stock(self, error: TraceError) -> None:
        self._leave([name for name in self.terms if name not in self._terms_dialect.foreign], error)
        self._stock = self._load_stock()
