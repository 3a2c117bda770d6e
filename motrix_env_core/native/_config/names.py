"""Names of bodies, joints and actuators, given exactly or as regular expressions, and with or without a prefix."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from .checks import positions_of

Value = TypeVar("Value")


def _matches(pattern: str, name: str, what: str) -> bool:
    try:
        return re.fullmatch(pattern, name) is not None
    except re.error as error:
        raise ValueError(f"{what}: {pattern!r} is no name and no regular expression ({error})") from None


def _prefix_ends(names: Collection[str]) -> list[int]:
    """The lengths of the prefixes that all the names share, and that end in punctuation."""
    shared = os.path.commonprefix(list(names)) if len(names) > 1 else ""  # noqa: RUF071 - these are not paths
    return [mark.end() for mark in re.finditer(r"[/:_.-]", shared)]


def without_prefix(names: Sequence[str], others: Sequence[str]) -> list[str]:
    """Less the prefix that they share with all the `others`."""
    length = max(_prefix_ends([*names, *others]), default=0)
    return [name[length:] for name in names]


def _short_names(valid: Collection[str]) -> dict[str, set[str]]:
    """What each name is without a prefix: one that ends in a slash, or one that all the names share."""
    cuts = _prefix_ends(valid)
    return {name: {name.rpartition("/")[2], *(name[cut:] for cut in cuts)} for name in valid}


def exact_names(names: Iterable[str], valid: Collection[str]) -> list[str]:
    """Each name as `valid` spells it, if the two differ only by a prefix such as "robot/". Others stay as they are."""
    short = _short_names(valid)

    def exact(name: str) -> str:
        if name in short or not isinstance(name, str):
            return name
        found = [each for each in valid if name in short[each] or name.rpartition("/")[2] == each]
        return found[0] if len(found) == 1 else name

    return [exact(name) for name in names]


def has_all(names: Iterable[str], valid: Collection[str]) -> bool:
    return set(exact_names(names, valid)) <= set(valid)


def _matching(pattern: str, spellings: Mapping[str, Collection[str]], what: str) -> list[str]:
    """The items that have a spelling which matches. Prefixes are left off only if nothing matches with them."""
    found = [item for item, names in spellings.items() if any(_matches(pattern, name, what) for name in names)]
    short = _short_names(spellings)
    return found or [item for item in spellings if any(_matches(pattern, name, what) for name in short[item])]


def expand(patterns: Sequence[str], valid: Sequence[str], what: str) -> tuple[str, ...]:
    """`patterns`, with each that is not a name replaced by the names that it adds, in the order of `valid`."""
    if isinstance(patterns, str):
        raise TypeError(f"expected a sequence of {what} names, got the string {patterns!r}")
    patterns = exact_names(patterns, valid)
    names: list[str] = []
    for pattern in patterns:
        is_pattern = isinstance(pattern, str) and pattern not in valid
        if is_pattern and (found := _matching(pattern, {name: [name] for name in valid}, what)):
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
    spelt = dict(zip(values, exact_names(values, items), strict=True))
    values = {key if key in exact or spelt[key] in values else spelt[key]: value for key, value in values.items()}
    matched = {
        key: [item for item, names in names_of.items() if key in names]
        if key in exact
        else _matching(key, names_of, label)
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
