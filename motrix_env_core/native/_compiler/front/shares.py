"""Totals over envs. Each env writes down its shares, and C takes them in afterwards, in the order of the envs.

So no thread ever writes a total, and a sum is rounded as in a plain loop. Where that order is free, and in a loop on
data, an env first folds its own shares into one.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from ... import _core
from ..._types import Array
from ..dtypes import FLOATS, LIMITS, Known, as_type
from ..errors import TraceError
from ..memory import Memory
from ..nodes import Node, Number, dtype_of
from ..ops import Op
from .arrays import View, cell_view, new_cell
from .inputs import TOTAL, Conflict, Input
from .numbers import Numbers
from .overloads import unified_type
from .rows import own_row
from .stages import EnvLoop, Share
from .state import State

ARITHMETIC = "add", "multiply"
_MINIMA = "less", "less_equal", "not_greater", "less_or_nan", "less_equal_or_nan"
_FORGET_AT_NAN = "not_greater", "not_less"  # a NaN replaces the total, and the next number replaces the NaN


def neutral(fold: str, dtype: str) -> Known:
    if fold in ARITHMETIC:
        return as_type(-0.0 if fold == "add" else 1, dtype)
    lowest, highest = (-math.inf, math.inf) if dtype in FLOATS else LIMITS.get(dtype, (0, 1))
    return as_type(highest if fold in _MINIMA else lowest, dtype)


def _replaces(n: Numbers, fold: str, new: Number, old: Number) -> Number:
    low, high = (new, old) if fold in _MINIMA else (old, new)
    if fold in _FORGET_AT_NAN:
        return n.graph.negation(n.less(high, low))
    beyond = n.less_equal(low, high) if "equal" in fold else n.less(low, high)
    if dtype_of(new) not in FLOATS:
        return beyond
    return n.graph.disjunction(beyond, n.is_nan(new if fold.endswith("nan") else old))  # C would skip an old NaN


def is_order_free(state: State) -> bool:
    return "reassoc" in state.graph.site.fastmath or (isinstance(state.stage, EnvLoop) and state.stage.is_prange)


def new_total(state: State, dtype: str, first: Number | None) -> View:
    """One number that all envs share. Each call starts it at `first`, unless that is None."""
    return View(state, state.fresh((1,), dtype, first), (), ())


def give(
    state: State, target: View, fold: str, values: Sequence[Number], companions: Sequence[tuple[Input, Number]]
) -> None:
    """Each env on the present path gives a value to each number of the target."""
    n, total = state.numbers, cast(Input, target.storage)
    total.note_access(state.stage, TOTAL, writes=True)
    start = target.shift if target.entry is None else n.add(n.multiply(target.entry, total.width), target.shift)
    if isinstance(start, Node) and state.loops_on_data:
        raise Conflict(f"in a loop on data, the envs can add only to fixed places of {total.name}", total.root)
    with state.on_path(state.narrowed(state.graph.negation(target.lost)) if target.lost is not False else state.mask):
        for offset, value in zip(target.offsets(), values, strict=True):
            place = n.add(start, offset)
            if fold in _FORGET_AT_NAN and state.loops_on_data and dtype_of(value) in FLOATS:
                with state.on_path(state.narrowed(n.is_nan(value))):
                    _give_one(state, total, place, fold, value, companions)
            _give_one(state, total, place, fold, value, companions)


def _give_one(
    state: State, total: Input, place: Number, fold: str, value: Number, companions: Sequence[tuple[Input, Number]]
) -> None:
    n, dtype, shares = state.numbers, dtype_of(value), cast(EnvLoop, state.stage).shares.setdefault(total, [])
    fixed = None if isinstance(place, Node) else int(place)
    share = next((each for each in reversed(shares) if each.place == fixed), None) if fixed is not None else None
    is_exact = dtype not in FLOATS or fold not in (*ARITHMETIC, *_FORGET_AT_NAN)
    if fold not in ARITHMETIC and total.dtype not in (dtype, "bool") and (companions or dtype not in FLOATS):
        is_exact = False  # the total wraps or rounds each number before the next is compared with it
    may_join = is_exact or (fold in ARITHMETIC and is_order_free(state))
    is_new = not (share and may_join and (share.fold, share.value.dtype) == (fold, dtype))
    if is_new or share is None:
        has_where = fixed is None or bool(companions) or fold in _FORGET_AT_NAN
        share = Share(
            fold,
            fixed,
            new_cell(state, dtype, neutral(fold, dtype)),
            new_cell(state, "int64", -1) if has_where else None,
            tuple((other, new_cell(state, other.dtype, False)) for other, _ in companions),
        )
        shares.append(share)
    if [other for other, _ in share.companions] != [other for other, _ in companions]:
        raise TraceError("the same variables must be set wherever this minimum or maximum is")
    mask = state.mask
    if state.loops_on_data or not is_new:
        (old,) = cell_view(state, share.value).load()
        if fold in ARITHMETIC:
            value = state.graph.apply(Op(fold), dtype, old, value)
        else:
            mask = state.narrowed(_replaces(n, fold, value, old))
    cells = share.value, share.where, *[cell for _, cell in share.companions]
    with state.on_path(mask):
        for cell, number in zip(cells, (value, place, *[number for _, number in companions]), strict=True):
            if cell is not None:
                cell_view(state, cell).store([number])


def written_down(state: State) -> list[Callable[[], None]]:
    """At the end of a loop's turn, moves its shares to arrays. Gives the actions that fold those, after the loop."""
    folds: list[Callable[[], None]] = []
    for memory, shares in cast(EnvLoop, state.stage).shares.items():
        total, groups = cast(Input, memory), _by_fold(memory, shares)
        for fold, group in groups.items():
            dtype = functools.reduce(unified_type, [share.value.dtype for share in group])
            columns = [_columns(state, dtype, [share.value for share in group])]
            if any(share.where for share in group):
                columns.append(_columns(state, "int64", [share.where or cast(int, share.place) for share in group]))
            others = [cast(Input, other) for other, _ in group[0].companions]
            for number, other in enumerate(others):
                columns.append(_columns(state, other.dtype, [share.companions[number][1] for share in group]))
            places = (
                None if any(share.where for share in group) else np.array([share.place for share in group], np.int64)
            )
            work = functools.partial(_fold, fold, places, is_order_free(state), len(others))
            folds.append(functools.partial(state.interlude, work, [total, *others], columns))
    return folds


def _by_fold(total: Memory, shares: list[Share]) -> dict[str, list[Share]]:
    groups: dict[str, list[Share]] = {}
    for share in shares:
        groups.setdefault(share.fold, []).append(share)
    for first, second in itertools.combinations([{share.place for share in group} for group in groups.values()], 2):
        if None in first | second or first & second:
            raise TraceError(f"the envs may update one number of {total.name} in two ways, such as a sum and a maximum")
    if any(
        len({tuple(other for other, _ in share.companions) for share in group}) > 1 for group in groups.values()
    ) or any(group[0].companions and len({share.place for share in group} | {None}) != 2 for group in groups.values()):
        raise TraceError("a variable can be set together with only one minimum or maximum")
    return groups


def _columns(state: State, dtype: str, cells: Sequence[Memory | int]) -> Input:
    columns = state.columns(cast(EnvLoop, state.stage).count, (len(cells),), dtype)
    with state.on_path():
        numbers = [cell if isinstance(cell, int) else cell_view(state, cell).load()[0] for cell in cells]
        own_row(state, columns).store(numbers)
    return columns


def _fold(fold: str, places: Array | None, any_order: bool, companions: int, total: Array, *arrays: Array) -> None:
    """`arrays` are the companions, the values, their places unless those are given, and the companions' values."""
    values, *rest = arrays[companions:]
    flat = total.reshape(-1)
    winner = _core.fold(fold, flat, values, rest.pop(0) if places is None else places, any_order)
    if flat.base is not total and not np.may_share_memory(flat, total):  # it is strided
        total[...] = flat.reshape(total.shape)
    for companion, columns in zip(arrays[:companions] if winner >= 0 else (), rest, strict=False):
        companion[0] = columns.flat[winner]
