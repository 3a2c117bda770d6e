"""Proves from a term's source what it takes from the records that it is given. Where nothing is proven, one escapes."""

import ast
import collections
from collections.abc import Iterator, Sequence
from types import CellType, FunctionType, ModuleType

import numba
from motrix_env_core.numba.manager import rand
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry

from ..._compiler.errors import TraceError
from ..._compiler.front.source import Definition, definition_of
from ._records import Record, methods_of

_Seen = set[tuple[object, ...]]


def mark_uses(term: object, arguments: Sequence[object]) -> None:
    """Each argument is a record, a string, or None for anything else."""
    _follow(_source_function(term), arguments, {}, set())


def _follow(function: FunctionType | None, given: Sequence[object], keywords: dict[str, object], seen: _Seen) -> None:
    call = function, *given, *keywords.items()
    records = [each for each in (*given, *keywords.values()) if isinstance(each, Record)]
    if not records or call in seen:
        return
    seen.add(call)
    definition = _definition(function)
    if function and definition:
        names = [each.arg for each in (*definition.args.posonlyargs, *definition.args.args)]
        _Body(function, definition, dict(zip(names, given, strict=False)) | keywords, seen).mark()
    else:
        for record in records:
            record.escapes = True


def _definition(function: FunctionType | None) -> Definition | None:
    """None unless each argument goes to a parameter of its own."""
    try:
        definition = definition_of(function) if function else None
    except TraceError:
        return None
    return None if definition is None or definition.args.vararg or definition.args.kwarg else definition


def _source_function(callee: object) -> FunctionType | None:
    """What Numba compiles for a call. An `overload` can put any code in the place of a plain function's own."""
    if isinstance(callee, Dispatcher):
        return callee.py_func if callee._can_compile and callee.targetoptions.get("nopython") else None
    if not isinstance(callee, FunctionType):
        return None
    kinds = [kind for target, kind in builtin_registry.globals if target is callee]
    overloads = [getattr(each, "_overload_func", None) for kind in kinds for each in getattr(kind, "templates", [None])]
    makers = {getattr(each, "__qualname__", "").partition(".")[0] for each in overloads}
    return callee if makers == {"register_jitable"} else None


class _Body:
    """One call of a function. Only a name that is bound once has a known value, so the order of the lines is moot."""

    def __init__(self, function: FunctionType, definition: Definition, given: dict[str, object], seen: _Seen) -> None:
        self._function, self._given, self._seen = function, given, seen
        body = definition.body if isinstance(definition.body, list) else [definition.body]
        self._nodes = [node for each in (definition.args, *body) for node in ast.walk(each)]
        self._bindings = collections.Counter(name for node in self._nodes for name in _names_bound_by(node))
        self._aliases: dict[str, ast.expr] = {}
        assignments = [pair for node in self._nodes for pair in _assignments_in(node)]
        # `name = literally(name)` changes nothing
        self._bindings.subtract([name for name, value in assignments if self._made_literal(value) == name])
        own = function.__code__.co_varnames + function.__code__.co_cellvars
        self._aliases = {
            name: value
            for name, value in assignments
            if self._bindings[name] == 1 and name in own and self._made_literal(value) != name
        }

    def mark(self) -> None:
        understood: set[ast.AST] = set(self._aliases.values())
        for node in self._nodes:
            understood.update(self._mark_use(node))
        for node in self._nodes:
            if isinstance(node, ast.With):  # `objmode` hands its variables to Python
                understood.difference_update(ast.walk(node))
        unclear = [self._value(node) for node in self._nodes if node not in understood]
        for value in unclear + [value for name, value in self._given.items() if self._bindings[name] != 1]:
            if isinstance(value, Record):
                value.escapes = True

    def _mark_use(self, node: ast.AST) -> list[ast.expr]:
        """Returns the operands whose use by this node is now accounted for."""
        if isinstance(node, ast.Attribute | ast.Subscript) and (member := self._member(node)):
            record, name = member
            record.used.add(name)
            return [node.value]
        if not isinstance(node, ast.Call):
            return []
        keywords = {each.arg: self._value(each.value) for each in node.keywords if each.arg}
        if len(keywords) < len(node.keywords) or any(isinstance(each, ast.Starred) for each in node.args):
            return []
        given, operands = list(map(self._value, node.args)), [*node.args, *[each.value for each in node.keywords]]
        if isinstance(node.func, ast.Attribute) and isinstance(owner := self._value(node.func.value), Record):
            name = node.func.attr
            if method := methods_of(owner.kind).get(name):
                owner.called.add(name)
                _follow(method, [owner, *given], keywords, self._seen)
                return [node.func.value, *operands]
            if _is_a_draw(owner, name):
                owner.used.update(owner.members)
                return [node.func.value]
            return []
        if any(isinstance(each, Record) for each in (*given, *keywords.values())):
            _follow(_source_function(self._value(node.func)), given, keywords, self._seen)
        return operands

    def _member(self, node: ast.Attribute | ast.Subscript, within: tuple[str, ...] = ()) -> tuple[Record, str] | None:
        record = self._value(node.value, within)
        if not isinstance(record, Record) or record.is_map != isinstance(node, ast.Subscript):
            return None
        name = node.attr if isinstance(node, ast.Attribute) else self._value(node.slice, within)
        return (record, name) if isinstance(name, str) and name in record.members else None

    def _value(self, node: ast.AST, within: tuple[str, ...] = ()) -> object:
        """A record, a string, a module, a function, or None. `within` has the aliases that are being looked up."""
        if isinstance(node, ast.Constant):
            return _if_of_interest(node.value)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            return self._value_of_name(node.id, within)
        if isinstance(node, ast.Attribute) and isinstance(module := self._value(node.value, within), ModuleType):
            return _if_of_interest(getattr(module, node.attr, None))
        if isinstance(node, ast.Attribute | ast.Subscript) and (member := self._member(node, within)):
            return member[0].members[member[1]]
        if name := self._made_literal(node, within):
            return text if isinstance(text := self._value_of_name(name, within), str) else None
        return None

    def _value_of_name(self, name: str, within: tuple[str, ...]) -> object:
        if name in self._aliases:
            return None if name in within else self._value(self._aliases[name], (*within, name))
        if name in self._bindings:
            return self._given.get(name) if self._bindings[name] == 1 else None
        cells = dict(zip(self._function.__code__.co_freevars, self._function.__closure__ or (), strict=True))
        if name in cells:
            return None if cells[name] == CellType() else _if_of_interest(cells[name].cell_contents)
        return _if_of_interest(self._function.__globals__.get(name))

    def _made_literal(self, node: ast.AST, within: tuple[str, ...] = ()) -> str | None:
        """The name in `literally(name)`."""
        match node:
            case ast.Call(func=callee, args=[ast.Name(id=name)]) if self._value(callee, within) is numba.literally:
                return name
        return None


def _if_of_interest(value: object) -> object:
    return value if isinstance(value, str | ModuleType | FunctionType | Dispatcher) else None


def _is_a_draw(record: Record, method: str) -> bool:
    """The host has overloads for these, which take the state by its position."""
    is_random_state = record.kind.__name__.startswith("_RandValueKernelData_")
    return is_random_state and hasattr(rand, f"_overload_lowered_rand_value_{method}")


def _names_bound_by(node: ast.AST) -> list[str]:
    """Any name that it has and does not just read, so that no kind of statement can be missed."""
    if isinstance(node, ast.Attribute | ast.Constant | ast.keyword) or isinstance(getattr(node, "ctx", None), ast.Load):
        return []
    values = [each for _, field in ast.iter_fields(node) for each in (field if isinstance(field, list) else [field])]
    return [each.partition(".")[0] for each in values if isinstance(each, str)]


def _assignments_in(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            yield from _paired(target, value)


def _paired(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    match target, value:
        case ast.Name(id=name), _:
            yield name, value
        case ast.Tuple(elts=targets), ast.Tuple(elts=values) if len(targets) == len(values):
            if not any(isinstance(each, ast.Starred) for each in (*targets, *values)):
                for pair in zip(targets, values, strict=True):
                    yield from _paired(*pair)
