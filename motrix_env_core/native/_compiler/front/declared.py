"""A call of a function with declared signatures: which one it takes, and how that converts its numbers."""

from collections.abc import Sequence

from ..errors import TraceError
from ..signatures import ArrayType, Declared, Signature
from .elements import is_array
from .kinds import Value, is_none, is_number, type_of
from .overloads import conversion, cost_of
from .state import State
from .values import Unusable, same_kind_of_tuple


def best_signature(signatures: Sequence[Signature], arguments: Sequence[Value], name: str) -> Signature:
    """As in Numba, any number converts to any other, and an array must have the very dtype."""
    steps = {each: _conversions(tuple(arguments), each.arguments) for each in signatures}
    costs = {each: cost_of(found) for each, found in steps.items() if found is not None}
    best = [each for each, cost in costs.items() if cost == min(costs.values())]
    if len(best) != 1:
        raise TraceError(f"these arguments fit {'several' if best else 'none'} of the signatures of {name}")
    return best[0]


def _conversions(value: Value, declared: Declared) -> list[str] | None:
    """None if it does not fit."""
    if declared is None or is_none(value) or isinstance(value, Unusable):
        return []
    if isinstance(declared, str):
        return [conversion(type_of(value), declared)] if is_number(value) else None
    if isinstance(declared, ArrayType):
        return [] if is_array(value) and ArrayType(value.dtype, len(value.shape)) == declared else None
    if not isinstance(value, tuple) or len(value) != len(declared):
        return None
    items = list(map(_conversions, value, declared))
    return None if None in items else [step for item in items for step in item or ()]


def converted(state: State, value: Value, declared: Declared) -> Value:
    if _conversions(value, declared) is None:
        raise TraceError("the result does not have the type that the signature declares")
    if isinstance(declared, str) and is_number(value):
        return state.numbers.cast(value, declared)
    if isinstance(declared, tuple) and isinstance(value, tuple):
        return same_kind_of_tuple(value, [converted(state, *pair) for pair in zip(value, declared, strict=True)])
    return value
