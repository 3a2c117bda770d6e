"""What the code for statements, expressions and functions may ask of the interpreter."""

import ast
from collections.abc import Callable, Sequence
from typing import Protocol

from ..nodes import Number
from .boundary import Boundary
from .dialect import Dialect
from .kinds import Value, Variables
from .state import State
from .values import Closure, Frame

Action = Callable[[], object]


class NeverReturns(Exception):
    """Every path through a call raises, so the statement around the call goes no further."""


class Tracer(Protocol):
    """`frame` is the call that is being traced."""

    boundary: Boundary
    state: State
    dialect: Dialect
    frame: Frame

    def at(self, node: ast.stmt | ast.expr) -> None:
        """From here on, nodes and errors belong to this line."""

    def run_block(self, block: Sequence[ast.stmt]) -> None: ...

    def evaluate(self, node: ast.expr) -> Value:
        """Refuses a value that we cannot follow, so that no operation ever gets one."""

    def evaluate_to_keep(self, node: ast.expr) -> Value:
        """For a value that is only put in a variable, or dropped. It may be Unusable."""

    def evaluate_operand(self, node: ast.expr) -> Value:
        """Inside an expression on arrays. It may give a Deferred, which that expression then finishes."""

    def value_or_unknown(self, evaluate: Action) -> Value:
        """On an untaken path, what cannot be traced gives a value of unknown type."""

    def truth_of(self, node: ast.expr) -> Number: ...

    def bind(self, name: str, value: Value) -> None: ...

    def assign(self, target: ast.expr, value: Value) -> None: ...

    def assign_to_array(self, target: Value, value: Value) -> None: ...

    def global_value(self, owner: object, name: str, value: Value) -> Value: ...

    def closure(self, definition: ast.FunctionDef | ast.Lambda) -> Closure: ...

    def call(self, callee: Value, arguments: list[Value], keywords: Variables, named: ast.expr) -> Value: ...

    def call_library(self, function: Callable[..., object], *arguments: Value) -> Value:
        """Traces a function of ours."""
