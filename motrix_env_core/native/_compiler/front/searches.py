"""A loop over envs that only looks for the first one with some property, and then leaves by `break` or `return`.

All envs look, and the first that leaves gives its variables, as the least of a minimum gives its companions.
"""

import ast
import functools
from collections.abc import Callable, Sequence
from typing import cast

from ..dtypes import LIMITS
from ..errors import TraceError
from ..nodes import Fail, Node, Number
from . import shares
from .arrays import View
from .inputs import Input
from .kinds import PLAIN_CONSTANTS, NoResult, Value, Variables, is_number
from .stages import EnvLoop
from .state import State
from .values import PRIVATE, Path, Paths, Unusable, merged_variables, same_kind_of_tuple

_NONE = LIMITS["int64"][1]


@functools.lru_cache(maxsize=8192)
def set_by_stayers(loop: ast.For) -> frozenset[str]:
    """The variables that a turn may set without then leaving by `break`."""
    parts: list[ast.AST] = [loop.target]
    blocks = [loop.body]
    while blocks:
        block = blocks.pop()
        may_continue = any(isinstance(node, ast.Continue) for statement in block for node in ast.walk(statement))
        for statement in block if may_continue or not (block and isinstance(block[-1], ast.Break)) else ():
            parts.append(statement.test if isinstance(statement, ast.If) else statement)
            blocks += [statement.body, statement.orelse] if isinstance(statement, ast.If) else []
    names = [node for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)]
    return frozenset(name.id for name in names if not isinstance(name.ctx, ast.Load))


def first_to_leave(
    state: State, paths: Sequence[Path], effects: Sequence[Node]
) -> Callable[[], tuple[Number, Variables]]:
    """At the end of a turn with these effects. After the loop, the result says whether an env left, and with what."""
    loop = cast(EnvLoop, state.stage)
    # a `break` may be what keeps later turns from writing, or from failing
    if loop.is_prange or loop.writes or any(isinstance(node, Fail) for node in effects):
        raise TraceError(
            "a loop over envs can be left by break or return only if it is not a prange loop, writes nothing and "
            "cannot raise; continue goes on with the next env"
        )
    cells: dict[Node, View] = {}

    def kept(value: Value) -> Value:
        if isinstance(value, tuple):
            return same_kind_of_tuple(value, map(kept, value))
        if isinstance(value, Node) and not value.uniform and value not in cells:
            cells[value] = shares.new_total(state, value.dtype, False)
        return value

    variables = {name: kept(value) for name, value in merged_variables(state, Paths(list(paths))).items()}
    first = shares.new_total(state, "int64", _NONE)
    with state.on_path(state.narrowed(state.graph.any_of(path.mask.value for path in paths))):
        shares.give(
            state,
            first,
            "less",
            [state.row_number],
            [(cast(Input, cell.storage), node) for node, cell in cells.items()],
        )

    def loaded(value: Value) -> Value:
        if isinstance(value, tuple):
            return same_kind_of_tuple(value, map(loaded, value))
        if isinstance(value, Node):
            return cells[value].load()[0] if value in cells else value
        return value if is_number(value) or isinstance(value, (NoResult, Unusable, *PLAIN_CONSTANTS)) else PRIVATE

    return lambda: (
        state.numbers.less(first.load()[0], _NONE),
        {name: loaded(value) for name, value in variables.items()},
    )
