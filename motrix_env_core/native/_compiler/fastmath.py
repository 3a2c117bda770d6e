"""Numba's `fastmath` option, in each form that Numba takes."""

_FLAGS = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})


def checked_fastmath(value: object) -> bool | frozenset[str]:
    """A bool, or the flags that are on. Raises ValueError, as Numba does."""
    if isinstance(value, bool):
        return value
    if type(value).__name__ == "FastMathOptions":
        value = vars(value)["flags"]
    if not isinstance(value, set | frozenset | dict):
        raise ValueError(f"jit: fastmath: expected a bool, or a set or dict of LLVM's flags, got {value!r}")
    if unknown := sorted(repr(flag) for flag in value if flag not in _FLAGS):
        raise ValueError(f"jit: fastmath: expected flags among {', '.join(sorted(_FLAGS))}, got {', '.join(unknown)}")
    return frozenset(flag for flag in value if not isinstance(value, dict) or value[flag])
