"""A list that gets one number from each env: by a comprehension, or by one `append` in each turn of their loop."""

import ast
import functools
from dataclasses import dataclass, field

from .kinds import Value, as_number, type_of
from .rows import own_row, rows_of
from .stages import EnvLoop
from .state import State
from .syntax import source_of
from .values import LongList, Unusable


@dataclass(frozen=True, eq=False, kw_only=True)
class Growing(Unusable):
    """What the list's variable holds inside the loop."""

    reason: str = "is a list that the envs add to, so it can be read only after their loop"
    lists: list[LongList] = field(default_factory=list)

    def finished(self) -> Value:
        return self.lists[0] if self.lists else self


def gathered(state: State, value: Value) -> LongList:
    """In a loop over envs: the list of what each gives."""
    assert isinstance(state.stage, EnvLoop)
    column = state.columns(state.stage.count, (), type_of(value))
    own_row(state, column).store([as_number(value)])
    return LongList(rows_of(state, column))


def appended_by(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    """The list and the item of a statement such as `speeds.append(x)`."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not isinstance(method := call.func, ast.Attribute) or method.attr != "append":
        return None
    is_plain = len(call.args) == 1 and not call.keywords
    return (method.value.id, call.args[0]) if is_plain and isinstance(method.value, ast.Name) else None


@functools.lru_cache(maxsize=8192)
def appended_in(definition: ast.AST, loop: ast.For) -> tuple[str, ...]:
    """The lists that are made empty before a loop, and whose only use until its end is one append in each turn."""
    lists = [found[0] for found in map(appended_by, loop.body) if found]
    nodes = list(ast.walk(loop)) if lists else []
    if any(isinstance(node, ast.Continue | ast.Break | ast.Return) for node in nodes):
        return ()
    blocks = [getattr(node, side, ()) for node in ast.walk(definition) for side in ("body", "orelse")] if lists else []
    block: list[ast.stmt] = next((block for block in blocks if isinstance(block, list) and loop in block), [loop])
    return tuple(name for name in lists if _is_new(name, block[: block.index(loop) + 1]))


def _is_new(name: str, statements: list[ast.stmt]) -> bool:
    *earlier, last = [
        [node for node in ast.walk(each) if isinstance(node, ast.Name) and node.id == name] for each in statements
    ]
    users = [statement for statement, uses in zip(statements, earlier, strict=False) if uses]
    return len(last) == 1 and bool(users) and source_of(users[-1]) == f"{name} = []"
