"""A function with one loop over envs, which is traced at its first call and then runs in C."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .dialect import Dialect
from .variant import Variant

# For arguments of one kind. After this many traces, integers and index lists are read at run time where they can be.
_SPECIALISED_VARIANTS = 8
_KEPT_VARIANTS = 32


class Kernel:
    """Traces again for arguments of another type or inner shape, or that break what a trace assumed."""

    def __init__(self, function: Any, dialect: Dialect | None = None) -> None:
        self._function = function
        self._dialect = dialect or Dialect()
        self._variants: dict[tuple[Any, ...], list[Variant]] = {}

    def __call__(self, *arguments: Any) -> Any:
        key, *flattened = _core.flatten_arguments(arguments)
        return self._variant(arguments, key, flattened)(*flattened)

    def variant_for(self, *arguments: Any) -> Variant:
        """Traces if need be, and runs nothing."""
        key, *flattened = _core.flatten_arguments(arguments)
        return self._variant(arguments, key, flattened)

    def _variant(self, arguments: tuple[Any, ...], key: tuple[Any, ...], flattened: Sequence[Any]) -> Variant:
        try:
            variants = self._variants.get(key, [])
        except TypeError as error:
            expected = "expected arrays, numbers and tuples of those"
            raise TypeError(f"{self._function.__name__}: {expected}, got an {error}") from None
        for variant in variants:
            if variant.serves(*flattened):
                return variant
        variant = self._trace(arguments, flattened, specialise=len(variants) < _SPECIALISED_VARIANTS)
        self._variants[key] = [*variants[1 - _KEPT_VARIANTS :], variant]
        return variant

    def _trace(self, arguments: tuple[Any, ...], flattened: Sequence[Any], *, specialise: bool) -> Variant:
        return Variant(self._function, arguments, flattened, self._dialect, specialise=specialise)
