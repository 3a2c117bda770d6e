"""Rewrites the source of a term's call, so that it says nothing about the rest of the task."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from ._reach import mark_uses
from ._records import Record, member_names


class Call(ast.NodeTransformer):
    """`body` calls the term `name` for one `row`. `host_names` has what the names of terms and records stand for.

    The new `body` has the new `parameters`, and its globals are `names`.
    """

    def __init__(
        self, name: str, parameters: Sequence[str], body: Sequence[str], host_names: Mapping[str, Any]
    ) -> None:
        self._name, self._old_parameters, self._host_names = name, parameters, host_names
        self.names: dict[str, Any] = {"term": host_names[name]}
        self._picked: dict[int, str] = {}  # by the position among the old parameters
        self._bounds: dict[str, int] = {}
        self.body = ast.unparse(self.visit(ast.parse("\n".join(body)))).splitlines()
        self.parameters = [*self._picked.values(), *self._bounds]

    def arguments(self, old: Sequence[object]) -> list[object]:
        return [*[old[position] for position in self._picked], *self._bounds.values()]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == self._name:
            records = list(map(self._record, node.args))
            texts = [each.value if isinstance(each, ast.Constant) else None for each in node.args]
            given = [
                record or (text if isinstance(text, str) else None) for record, text in zip(records, texts, strict=True)
            ]
            mark_uses(self.names["term"], given)
            node = ast.Call(ast.Name("term"), list(map(self._narrowed, node.args, records)), [])
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._old_parameters:
            return ast.Name(self._picked.setdefault(self._old_parameters.index(node.id), f"given_{len(self._picked)}"))
        if node.id in self._host_names:
            self.names[node.id] = self._host_names[node.id]
        return node

    def visit_Slice(self, node: ast.Slice) -> ast.AST:
        """An observation's columns move with the terms before it."""
        self.generic_visit(node)
        return ast.Slice(self._as_parameter(node.lower), self._as_parameter(node.upper), node.step)

    def _as_parameter(self, bound: ast.expr | None) -> ast.expr | None:
        if not isinstance(bound, ast.Constant) or not isinstance(bound.value, int):
            return bound
        name = f"bound_{len(self._bounds)}"
        self._bounds[name] = bound.value
        return ast.Name(name)

    def _record(self, node: ast.expr) -> Record | None:
        match node:
            case ast.Call(func=ast.Name(id=name), args=items) if name in self._host_names:
                kind = self._host_names[name]
                return Record(kind, dict(zip(member_names(kind), map(self._record, items), strict=True)))
        return None

    def _narrowed(self, node: ast.expr, record: Record | None) -> ast.expr:
        if record is None or record.escapes or not isinstance(node, ast.Call):
            return node
        items = dict(zip(record.members, node.args, strict=True))
        kept = [self._narrowed(items[name], record.members[name]) for name in record.kept]
        name = f"record_{len(self.names)}"
        self.names[name] = record.stand_in()
        return ast.Call(ast.Name(name), kept, [])
