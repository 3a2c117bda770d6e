"""Numba's `fastmath` option, in each form that Numba takes."""

ALL_FLAGS = frozenset({"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
"""LLVM's, each of which allows one kind of shortcut. Its flag "fast" stands for them all."""


def fastmath_flags(value: object) -> frozenset[str]:
    """The flags that are on. Raises ValueError, as Numba does."""
    if isinstance(value, bool):
        return ALL_FLAGS if value else frozenset()
    if type(value).__name__ == "FastMathOptions":
        value = vars(value)["flags"]
    if not isinstance(value, set | frozenset | dict):
        raise ValueError(f"jit: fastmath: expected a bool, or a set or dict of LLVM's flags, got {value!r}")
    known = sorted({"fast", *ALL_FLAGS})
    if unknown := sorted(repr(flag) for flag in value if flag not in known):
        raise ValueError(f"jit: fastmath: expected flags among {', '.join(known)}, got {', '.join(unknown)}")
    flags = frozenset(flag for flag in value if not isinstance(value, dict) or value[flag])
    return ALL_FLAGS if "fast" in flags else flags
