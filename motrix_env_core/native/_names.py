"""Names of bodies, joints and actuators, given exactly or as regular expressions."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from ._checks import positions_of

Value = TypeVar("Value")


def _matches(pattern: str, name: str, what: str) -> bool:
    try:
        return re.fullmatch(pattern, name) is not None
    except re.error as error:
        raise ValueError(f"{what}: {pattern!r} is no name and no regular expression ({error})") from None


def expand(patterns: Sequence[str], valid: Sequence[str], what: str) -> tuple[str, ...]:
    """`patterns`, with each that is not a name replaced by the names that it adds, in the order of `valid`."""
    if isinstance(patterns, str):
        raise TypeError(f"expected a sequence of {what} names, got the string {patterns!r}")
    names: list[str] = []
    for pattern in patterns:
        is_pattern = isinstance(pattern, str) and pattern not in valid
        if is_pattern and (found := [name for name in valid if _matches(pattern, name, what)]):
            names += [name for name in found if name not in names and name not in patterns]
        else:
            names.append(pattern)
    positions_of(names, valid, what)
    return tuple(names)


def expand_to_one(pattern: str, valid: Sequence[str], what: str) -> str:
    names = expand([pattern], valid, what)
    if len(names) != 1:
        raise ValueError(f"expected {pattern!r} to match one {what}, got {', '.join(names)}")
    return names[0]


def values_by_name(
    label: str, values: Mapping[str, Value], items: Mapping[str, Collection[str]], what: str
) -> dict[str, Value]:
    """The value of each item that a key matches. `items` gives each one's other names.

    An exact name wins over patterns. Otherwise at most one pattern may match.
    """
    names_of = {item: {item, *others} for item, others in items.items()}
    exact = set().union(*names_of.values())
    matched = {
        key: [item for item, names in names_of.items() if key in names]
        if key in exact
        else [item for item, names in names_of.items() if any(_matches(key, name, label) for name in names)]
        for key in values
    }
    for key, found in matched.items():
        if not found:
            raise ValueError(f"{label}: {key!r} matches no {what}; valid names: {', '.join(items)}")
    result = {}
    for item, names in names_of.items():
        keys = [key for key in values if key in names] or [key for key in values if item in matched[key]]
        if len(keys) > 1:
            raise ValueError(f"{label}: expected one entry for {what} {item!r}, got {keys}")
        if keys:
            result[item] = values[keys[0]]
    return result
