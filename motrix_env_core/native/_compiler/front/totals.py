"""In a loop over envs, the statements that update what all envs share: a variable from before the loop, or an array."""

import ast
import builtins
import functools
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from ..dtypes import FLOATS
from ..errors import TraceError
from ..nodes import Number
from . import shares
from .arrays import View
from .branches import branch, nothing
from .elements import as_array, broadcast, elements_of, is_array
from .expressions import index_keys
from .inputs import OWN_ROW, Conflict, Input, ListedRow
from .kinds import Value, as_number, type_of
from .lifting import part_of
from .overloads import best_case, ufunc_loop, unified_type
from .plan import Retrace
from .stages import EnvLoop
from .state import UNTAKEN, State
from .syntax import source_of
from .tracer import Action, Tracer
from .updates import Update, update_in
from .values import Unusable

_FUNCTIONS = {"min": builtins.min, "max": builtins.max, "minimum": np.minimum, "maximum": np.maximum}


@dataclass(frozen=True, kw_only=True)
class Total(Unusable):
    """What a variable holds while the envs add to it. `unknown` gets its type if untaken code makes that so."""

    name: str
    cell: View
    unknown: list[Value] = field(default_factory=list, compare=False)


def as_total(state: State, name: str, first: Number, dtype: str | None) -> Total:
    dtype = dtype or type_of(first)
    is_known_to_python = getattr(first, "uniform", True)
    cell = shares.new_total(state, dtype, first if is_known_to_python else None)
    if not is_known_to_python:
        with state.on_path():
            cell.store([first])
    return Total("is a total over the envs, so it can be read only after their loop", name=name, cell=cell)


def takes(tracer: Tracer, statement: ast.Assign | ast.If) -> bool:
    """Traces the statement if it is such an update."""
    update = update_in(statement) if tracer.state.in_env_loop and tracer.dialect.has_totals else None
    if update is None or not all(_total(tracer, name) for name, _ in update.companions):
        return False
    if isinstance(update.target, ast.Name):
        return takes_into(tracer, update, None)
    assert isinstance(update.target, ast.Subscript)
    if tracer.state.mask is UNTAKEN and not update.companions:
        return False
    # A guard may keep the index in range, so what is traced here is undone.
    restore, part = tracer.state.checkpoint(), _part(tracer, update.target)
    is_shared = isinstance(part, View) and not part.shape and _is_shared(tracer.state, part)
    restore()
    if is_shared:
        _guarded(tracer, update, lambda: _update(tracer, update, cast(View, _part(tracer, update.target)), None))
    return is_shared


def _part(tracer: Tracer, target: ast.expr) -> Value:
    assert isinstance(target, ast.Subscript)
    array, keys = tracer.evaluate(target.value), index_keys(tracer.evaluate(target.slice))
    return part_of(array, keys) if is_array(array) and not any(map(is_array, keys)) else None


def takes_into(tracer: Tracer, update: Update | None, part: Value) -> bool:
    """The same for an update of a variable, or of this part of an array."""
    state = tracer.state
    if update is None or not state.in_env_loop or not tracer.dialect.has_totals:
        return False
    total = _total(tracer, update.target.id) if isinstance(update.target, ast.Name) else None
    target = total.cell if total else as_array(state, part) if is_array(part) else None
    if not isinstance(target, View) or not (total or (state.mask is not UNTAKEN and _is_shared(state, target))):
        return False
    _guarded(tracer, update, functools.partial(_update, tracer, update, target, total))
    return True


def _total(tracer: Tracer, name: str) -> Total | None:
    value = tracer.frame.variables.get(name)
    return value if isinstance(value, Total) and value.name == name else None


def _is_shared(state: State, view: View) -> bool:
    """An update of the rows that a list picks needs no total, unless the list has a row twice."""
    storage, loop, row = view.storage, cast(EnvLoop, state.stage), view.row
    if not isinstance(storage, Input) or storage in state.stand_ins:
        return False
    origin, is_total = storage.root.origin, row != OWN_ROW
    if isinstance(row, ListedRow):
        ids = row.ids.example[: max(int(state.assumptions.example(loop.count)), 0)]
        must_be = loop.totalled.get(origin) or loop.listed not in (None, row) or len(np.unique(ids)) < len(ids)
        is_total = loop.plan.totalled.get(origin, must_be)
    loop.totalled.setdefault(origin, is_total)
    return is_total


def _guarded(tracer: Tracer, update: Update, action: Action) -> None:
    if update.guards:
        branch(tracer, tracer.truth_of(ast.BoolOp(ast.And(), list(update.guards))), action, nothing)
    else:
        action()


def _update(tracer: Tracer, update: Update, target: View, total: Total | None) -> None:
    state, n = tracer.state, tracer.state.numbers
    for place, (how, operand) in enumerate(update.operands, 1):
        value = tracer.value_or_unknown(functools.partial(tracer.evaluate, operand))
        if isinstance(value, Unusable):
            if total and target.dtype != "float64":
                total.unknown.append(value)
            continue
        if update.compared and not _is_same(state, tracer.evaluate(update.compared), value):
            raise TraceError(f"{source_of(update.target)} must be set to the very number that it is compared with")
        elements = elements_of(state, value if target.shape else as_number(value))
        dtype = _type_of_update(tracer, how, target, elements.dtype)
        if total:
            _widen(state, total, dtype)
        companions = [_companion(tracer, name, new) for name, new in update.companions]
        if state.mask is UNTAKEN:
            continue
        storage = cast(Input, target.storage)
        if dtype in FLOATS and target.dtype not in FLOATS:
            raise Conflict(f"the envs cannot add floats to {storage.name}, which holds integers", storage.root)
        if dtype in FLOATS and dtype != target.dtype and place < len(update.operands):
            reason = f"{storage.name} would be rounded after each of these terms: put them in brackets"
            raise Conflict(reason, storage.root)
        is_unsigned = dtype == "uint64" and update.fold not in shares.ARITHMETIC
        wide = unified_type(dtype, target.dtype) if dtype in FLOATS else "uint64" if is_unsigned else "int64"
        numbers = [n.cast(n.cast(number, dtype), wide) for number in broadcast(elements, target.shape)]
        numbers = list(map(n.negate, numbers)) if isinstance(how, ast.Sub) else numbers
        shares.give(state, target, update.fold, numbers, companions)


def _is_same(state: State, a: Value, b: Value) -> bool:
    return state.mask is UNTAKEN or state.graph.node(as_number(a)) is state.graph.node(as_number(b))


def _type_of_update(tracer: Tracer, how: ast.AST, target: View, operand: str) -> str:
    """The type in which the total and the operand are put together."""
    if isinstance(how, ast.Add | ast.Sub | ast.Mult):
        if target.shape:
            return ufunc_loop(np.add, target.dtype, operand).result
        return best_case("arithmetic", target.dtype, operand).result
    if isinstance(how, ast.BitOr | ast.BitAnd) and (target.dtype, operand) != ("bool", "bool"):
        raise TraceError("all envs can share a flag only if it is a bool: count them with += instead")
    if isinstance(how, ast.Call):
        function = tracer.evaluate(how.func)
        if function is not _FUNCTIONS[source_of(how.func).rpartition(".")[2]]:
            raise TraceError(
                f"{source_of(how.func)} is not Python's or NumPy's own, so the envs cannot share its result"
            )
        if isinstance(function, np.ufunc):
            return ufunc_loop(function, target.dtype, operand).result
    return unified_type(target.dtype, operand)


def _companion(tracer: Tracer, name: str, value: ast.expr) -> tuple[Input, Number]:
    total, number = cast(Total, _total(tracer, name)), as_number(tracer.evaluate(value))
    _widen(tracer.state, total, type_of(number))
    return cast(Input, total.cell.storage), tracer.state.numbers.cast(number, total.cell.dtype)


def _widen(state: State, total: Total, dtype: str) -> None:
    """A variable has one type in all turns."""
    if (wider := unified_type(total.cell.dtype, dtype)) != total.cell.dtype:
        cast(EnvLoop, state.stage).types[total.name] = wider
        raise Retrace
