"""Facts about a piece of source that need no values."""

import ast
import collections
import functools
from collections.abc import Iterator

_OWN_SCOPES = ast.FunctionDef, ast.Lambda
_EXITS = ast.Return, ast.Break, ast.Continue, ast.Raise
_cached = functools.lru_cache(maxsize=8192)


def _in_scope(root: ast.AST) -> Iterator[ast.AST]:
    """A nested function or a comprehension has variables of its own."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, _OWN_SCOPES):
            pending += ast.iter_child_nodes(node)


def _assignments(root: ast.AST) -> Iterator[str]:
    for node in _in_scope(root):
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id


@_cached
def body_of(definition: ast.FunctionDef | ast.Lambda) -> list[ast.stmt]:
    body = definition.body
    return body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]


@_cached
def assigned_in(node: ast.AST) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_assignments(node)))


def local_names(definition: ast.FunctionDef | ast.Lambda) -> tuple[str, ...]:
    """The names that a nested function assigns to. Python never looks for those outside it."""
    return tuple(name for statement in body_of(definition) for name in assigned_in(statement))


@_cached
def parameters_of(definition: ast.FunctionDef | ast.Lambda) -> tuple[str, ...]:
    return tuple(node.arg for node in ast.walk(definition.args) if isinstance(node, ast.arg))


@_cached
def set_in_some_turns(loop: ast.For | ast.While) -> frozenset[str]:
    """The variables that a branch sets, and that the loop also sets in some other statement of its body."""
    counts = collections.Counter(name for statement in loop.body for name in assigned_in(statement))
    branches = [statement for statement in loop.body if isinstance(statement, ast.If)]
    return frozenset(name for branch in branches for name in assigned_in(branch) if counts[name] > 1)


@_cached
def sole_definitions(definition: ast.FunctionDef | ast.Lambda) -> dict[str, ast.expr]:
    """The value of each variable that only one plain assignment sets."""
    body = body_of(definition)
    counts = collections.Counter(name for statement in body for name in _assignments(statement))
    counts.update(parameters_of(definition))
    assignments = [node for statement in body for node in _in_scope(statement) if isinstance(node, ast.Assign)]
    return {
        target.id: node.value
        for node in assignments
        for target in node.targets
        if isinstance(target, ast.Name) and counts[target.id] == 1
    }


@_cached
def may_return(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Return) for node in _in_scope(statement))


def _breaks(block: list[ast.stmt]) -> bool:
    """Whether it has a `break` for the loop around it."""
    return any(
        isinstance(statement, ast.Break)
        or (isinstance(statement, ast.If | ast.Try) and _breaks([*statement.body, *statement.orelse]))
        or (isinstance(statement, ast.Try) and _breaks(statement.finalbody))
        for statement in block
    )


@_cached
def may_be_left(loop: ast.For) -> bool:
    """Before its last turn."""
    return may_return(loop) or _breaks(loop.body)


@_cached
def may_change_types(statement: ast.stmt) -> bool:
    """Whether it sets a variable, or may go elsewhere than to the next statement."""
    return bool(assigned_in(statement)) or any(isinstance(node, _EXITS) for node in _in_scope(statement))


source_of = _cached(ast.unparse)


@_cached
def has_prange(loop: ast.For) -> bool:
    calls = [node.iter for node in ast.walk(loop) if isinstance(node, ast.For) and isinstance(node.iter, ast.Call)]
    return any(source_of(call.func).endswith("prange") for call in calls)


@_cached
def has_branch(expression: ast.expr) -> bool:
    return any(
        isinstance(node, ast.IfExp | ast.BoolOp | ast.ListComp) or (isinstance(node, ast.Compare) and len(node.ops) > 1)
        for node in ast.walk(expression)
    )
