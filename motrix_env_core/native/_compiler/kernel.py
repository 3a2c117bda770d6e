"""A function over envs, which is traced at its first call and then runs in C."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .. import _core
from .collector import collector_paused
from .dtypes import Known
from .front.dialect import Dialect
from .front.frozen_globals import FrozenGlobals
from .options import Options
from .variant import Settings, Variant, traced

# For arguments of one kind. After this many traces, integers and index lists are read at run time where they can be.
_SPECIALISED_VARIANTS = 8
_KEPT_VARIANTS = 32


class Kernel:
    """Traces again for arguments of another type or inner shape, or that break what a trace assumed."""

    def __init__(self, function: Any, dialect: Dialect | None = None, options: Options | None = None) -> None:
        self.function = function
        self.options = options or Options()
        self._dialect = dialect or Dialect()
        self._globals = FrozenGlobals()
        self._variants: dict[tuple[Any, ...], list[Variant]] = {}
        # Most calls have the types, the shapes and the numbers of the one before, which C can tell much faster.
        self._latest: tuple[tuple[object, ...], Callable[..., object], Sequence[Known]] = (), list, ()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords:
            arguments = self.by_position(arguments, keywords)
        call, run, numbers = self._latest
        arrays = _core.arrays_if_repeated(arguments, call)
        if arrays is None:
            key, leaves, floats, integers = _core.flatten_arguments(arguments)
            variant = self._variant(arguments, key, (leaves, floats, integers))
            rest, run, numbers = [floats, integers, *variant.constants], variant.run, variant.numbers(floats, integers)
            self._latest = (key, variant.contents, variant.written_leaves, rest), run, numbers
            _core.mark_written(arguments, leaves, variant.written_leaves)  # first: a call that raises may have written
            arrays = leaves + rest
        return run(arrays, numbers)

    def by_position(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        bound = inspect.signature(getattr(self.function, "py_func", self.function)).bind(*arguments, **keywords)
        bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(f"{self.function.__name__}: keyword-only parameters are not supported")
        return bound.args

    def variant_for(self, *arguments: Any) -> Variant:
        """Traces if need be, and runs nothing."""
        key, *flattened = _core.flatten_arguments(arguments)
        return self._variant(arguments, key, flattened)

    def _variant(self, arguments: tuple[Any, ...], key: tuple[Any, ...], flattened: Sequence[Any]) -> Variant:
        try:
            variants = self._variants.get(key, [])
        except TypeError as error:
            expected = "expected arrays, numbers and tuples of those"
            raise TypeError(f"{self.function.__name__}: {expected}, got an {error}") from None
        for variant in variants:
            if variant.serves(*flattened):
                return variant
        variant = self._trace(arguments, flattened, specialise=len(variants) < _SPECIALISED_VARIANTS)
        self._variants[key] = [*variants[1 - _KEPT_VARIANTS :], variant]
        return variant

    def _trace(self, arguments: tuple[Any, ...], flattened: Sequence[Any], *, specialise: bool) -> Variant:
        frozen = self._globals.copy()  # a trace that fails must leave the user free to correct a global
        # A graph is many small objects. Collecting while they are made would walk the whole process again and again.
        with collector_paused():
            variant = traced(
                self.function, arguments, flattened, Settings(self._dialect, frozen, self.options, specialise)
            )
        self._globals = frozen
        return variant
