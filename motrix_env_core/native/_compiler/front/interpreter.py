"""Runs a function's syntax tree once, on symbols. What is known is computed in Python; the rest becomes a graph."""

import ast
import builtins
import functools
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from ..._formulas import entry_points as formulas
from ..errors import LimitError, TraceError
from ..graph import Failure, Number
from . import array_math, statements
from .arrays import Rows
from .boundary import Boundary
from .branches import NeverReturns, skippable
from .callees import bound_parameters, by_parameter, python_behind
from .dialect import Dialect
from .expressions import EXPRESSIONS
from .foreign import call_elsewhere
from .frozen_globals import FrozenGlobals
from .functions import ARRAY_METHODS, entry_for
from .numbers import is_number
from .source import definition_of
from .state import NO_ENVS
from .values import RESULT, UNSET, Closure, Frame, Maybe, Method, Variables, merged_variables, same_kind_of_tuple

MAX_CALL_DEPTH = 32
# Python's own errors, from code that would not run in Numba either.
_MISTAKES = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


class Interpreter:
    def __init__(self, boundary: Boundary, dialect: Dialect, frozen: FrozenGlobals) -> None:
        self.boundary = boundary
        self.state = boundary.state
        self.dialect = dialect
        self._globals = frozen
        self.loops_on_data = 0  # that are open
        self._frames: list[Frame] = []
        self.frame: Frame  # the last of those

    def at(self, node: ast.stmt | ast.expr) -> None:
        """From here on, nodes and errors belong to this line."""
        if not self.frame.library:
            self.state.graph.source = self.frame.function.__code__.co_filename, node.lineno

    def run_block(self, block: Sequence[ast.stmt]) -> None:
        state = self.state
        mask = state.mask
        for done, statement in enumerate(block, 1):
            self._run(statement)
            if state.mask is not mask:
                if state.mask is not NO_ENVS and done < len(block):
                    skippable(self, functools.partial(self.run_block, block[done:]))
                return

    def _run(self, statement: ast.stmt) -> None:
        self.at(statement)
        try:
            self.state.count_statement()
            handler = statements.STATEMENTS.get(type(statement))
            if handler is None:
                raise TraceError(f"`{ast.unparse(statement).splitlines()[0]}` is not supported")
            handler(self, statement)
        except NeverReturns:
            self.state.mask = NO_ENVS
        except TraceError as error:
            raise self._located(error) from None
        except _MISTAKES as error:
            raise self._located(TraceError(f"{type(error).__name__}: {error}")) from error

    def _located(self, error: TraceError) -> TraceError:
        if not error.filename:
            error.filename, error.line = self.state.graph.source
            error.args = error.reason, error.filename, error.line
        return error

    def evaluate(self, node: ast.expr) -> Any:
        handler = EXPRESSIONS.get(type(node))
        if handler is None:
            self.at(node)
            raise TraceError(f"`{ast.unparse(node)}` is not supported")
        return handler(self, node)

    def truth(self, value: Any) -> Number:
        if is_number(value):
            return self.state.numbers.truth(value)
        if array_math.is_array(value):
            _, numbers = array_math.shape_and_numbers(self.state, value)
            if len(numbers) != 1:
                raise TraceError("an array has no truth value: use any() or all()")
            return self.truth(numbers[0])
        if value is None or isinstance(value, str | tuple):
            return bool(value)
        raise TraceError("this value has no truth value that we know")

    def truth_of(self, node: ast.expr) -> Number:
        return self.truth(self.evaluate(node))

    def bind(self, name: str, value: Any) -> None:
        self.frame.variables[name] = value

    def assign(self, target: ast.expr, value: Any) -> None:
        statements.assign(self, target, value)

    def assign_to_array(self, target: Any, value: Any) -> None:
        if isinstance(target, Rows) and not self.state.in_env_loop and not self.loops_on_data:
            self.boundary.fill(target, value)
        else:
            array_math.assign(self.state, array_math.as_array(self.state, target), value)

    def look_up(self, name: str) -> Any:
        frame: Frame | None = self.frame
        while frame is not None:
            if name in frame.variables:
                value = frame.variables[name]
                return self._if_set(name, value) if type(value) is Maybe else value
            if name in frame.local_names:
                return self._if_set(name, UNSET)
            frame = frame.parent
        return self._global(name)

    def _if_set(self, name: str, variable: Maybe) -> Any:
        if variable is UNSET:
            raise TraceError(f"{name} is read before it is set")
        failure = Failure(UnboundLocalError, f"{name} is read before it is set")
        self.state.fail_where(self.state.graph.negation(variable.is_set), failure)
        return variable.value

    def _global(self, name: str) -> Any:
        """As in Numba, a global or an enclosing function's variable is a constant."""
        function = self.frame.function
        free = function.__code__.co_freevars
        if name in free and function.__closure__:
            cell = function.__closure__[free.index(name)]
            return self.global_value(cell, name, cell.cell_contents)
        for namespace in (function.__globals__, vars(builtins)):
            if name in namespace:
                return self.global_value(namespace, name, namespace[name])
        raise TraceError(f"the name {name!r} is not defined")

    def global_value(self, owner: object, name: str, value: Any) -> Any:
        return self.constant(self._globals.first_value(owner, name, value), name)

    def constant(self, value: Any, name: str) -> Any:
        return self.boundary.constant(value, name)

    def closure(self, definition: ast.FunctionDef | ast.Lambda) -> Closure:
        parameters = definition.args
        defaults = by_parameter(parameters, tuple(map(self.evaluate, parameters.defaults)))
        for parameter, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True):
            if default is not None:
                defaults[parameter.arg] = self.evaluate(default)
        return Closure(definition, self.frame, defaults)

    def call(self, callee: Any, arguments: list[Any], keywords: Variables, named: ast.expr) -> Any:
        if isinstance(callee, Method):
            callee, arguments = callee.function, [callee.receiver, *arguments]
            if isinstance(callee, str):
                return ARRAY_METHODS[callee](self, *arguments, **keywords)
        if isinstance(callee, Closure):
            variables = bound_parameters(callee.definition.args, callee.defaults, arguments, keywords)
            outer = callee.frame
            local_names = _local_names(callee.definition)
            return self._enter(Frame(outer.function, callee.definition, variables, local_names, outer, outer.library))
        if entry := entry_for(callee):
            return entry(self, *arguments, **keywords)
        if isinstance(callee, type) and issubclass(callee, tuple) and hasattr(callee, "_fields"):
            return self._record(callee, arguments, keywords)

        name = named.id if isinstance(named, ast.Name) else ast.unparse(named)
        if name in self.dialect.foreign and self.frame.function is self._frames[0].function:
            return call_elsewhere(self.boundary, name, arguments, keywords, in_loop=self.loops_on_data > 0)
        try:
            return self.call_function(callee, name, arguments, keywords)
        except TraceError as error:
            self._located(error).calls.append(name)
            raise

    def _record(self, kind: Any, arguments: list[Any], keywords: Variables) -> tuple[Any, ...]:
        defaults = {name: self.constant(value, name) for name, value in kind._field_defaults.items()}
        given = {**defaults, **dict(zip(kind._fields, arguments, strict=False)), **keywords}
        if given.keys() != set(kind._fields) or len(arguments) > len(kind._fields):
            raise TraceError(f"{kind.__name__} takes the fields {', '.join(kind._fields)}")
        return same_kind_of_tuple(tuple.__new__(kind), [given[name] for name in kind._fields])

    def call_formula(self, formula: Any, *arguments: Any) -> Any:
        return self.call_function(formula, formula.__name__, list(arguments), {})

    def call_function(self, callee: Any, name: str, arguments: list[Any], keywords: Variables) -> Any:
        function, casts = python_behind(callee, name)
        definition = definition_of(function)
        variables = bound_parameters(definition.args, self._defaults(function, definition), arguments, keywords)
        for parameter, dtype in zip(variables, casts[:-1], strict=False):
            variables[parameter] = self._cast(variables[parameter], dtype)
        local_names = function.__code__.co_varnames + function.__code__.co_cellvars
        is_ours = function.__module__ == formulas.__name__
        result = self._enter(Frame(function, definition, variables, local_names, library=is_ours))
        return self._cast(result, casts[-1]) if casts else result

    def _cast(self, value: Any, dtype: str | None) -> Any:
        return value if dtype is None else self.state.numbers.cast(value, dtype)

    def _defaults(self, function: FunctionType, definition: ast.FunctionDef | ast.Lambda) -> Variables:
        defaults = by_parameter(definition.args, function.__defaults__ or ()) | (function.__kwdefaults__ or {})
        return {name: self.constant(value, name) for name, value in defaults.items()}

    def _enter(self, frame: Frame) -> Any:
        if len(self._frames) == MAX_CALL_DEPTH:
            raise LimitError(f"calls may be nested {MAX_CALL_DEPTH} deep, so recursion on data is not supported")
        state, body = self.state, frame.definition.body
        mask, source = state.mask, state.graph.source
        self._frames.append(frame)
        self.frame = frame
        try:
            self.run_block(body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)])
            if state.mask is not NO_ENVS:
                statements.return_value(self, None)
        finally:
            self._frames.pop()
            self.frame = self._frames[-1] if self._frames else frame
        state.mask, state.graph.source = mask, source
        if not frame.returns:
            raise NeverReturns
        return merged_variables(state, frame.returns)[RESULT]


@functools.lru_cache(maxsize=1024)
def _local_names(definition: ast.FunctionDef | ast.Lambda) -> tuple[str, ...]:
    """The names that a nested function assigns to. Python never looks for those outside it."""
    names = set()
    pending: list[ast.AST] = list(definition.body) if isinstance(definition.body, list) else [definition.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif not isinstance(node, ast.Lambda | ast.ListComp):
            pending += ast.iter_child_nodes(node)
    return tuple(names)
