"""Runs a function's syntax tree once, on symbols. What is known is computed in Python; the rest becomes a graph."""

import ast
import builtins
import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType

from ..._program import Failure
from ..errors import LimitError, TraceError
from ..nodes import Number
from ..signatures import Signature
from ..sites import Site
from . import selections, statements
from .boundary import Boundary
from .branches import skippable
from .callees import Callee, bound_parameters, by_parameter, python_behind
from .declared import best_signature, converted
from .dialect import Dialect
from .elements import Deferred, Selected, is_array
from .expressions import EXPRESSIONS, condition, usable
from .foreign import call_elsewhere
from .frozen_globals import FrozenGlobals
from .functions import ARRAY_METHODS, Function, entry_for
from .intrinsics import Operation
from .kinds import NoResult, Value, Variables, unexpected
from .lifting import assign_elements, finished
from .source import definition_of
from .state import UNREACHED, UNTAKEN
from .syntax import assigned_in, body_of, local_names, may_change_types, may_return, source_of
from .tracer import Action, NeverReturns
from .values import (
    RESULT,
    UNSET,
    Closure,
    Frame,
    Maybe,
    Method,
    UnknownType,
    Unusable,
    merged_variables,
    types_in,
)

MAX_CALL_DEPTH = 32
# Python's own errors, from code that would not run in Numba either.
_MISTAKES = ArithmeticError, AttributeError, LookupError, TypeError, ValueError


class _TypedElsewhere(Exception):
    """Untaken code needs a type that comes from a later turn of its loop, or from its own recursion."""


class Interpreter:
    """The tracer. `fastmath` has the flags of the outermost function."""

    def __init__(self, boundary: Boundary, dialect: Dialect, frozen: FrozenGlobals, fastmath: frozenset[str]) -> None:
        self.boundary = boundary
        self.state = boundary.state
        self.dialect = dialect
        self.frame: Frame  # the last of `_frames`
        self._frozen = frozen
        self._globals: dict[tuple[FunctionType, str], Value] = {}
        self._constants: dict[tuple[int, str], Value] = {}
        self._intrinsic = functools.cache(dialect.intrinsic)
        self._untaken_results: dict[Hashable, Value] = {}
        self._definition_of = functools.cache(definition_of)
        self._fastmath = fastmath
        self._frames: list[Frame] = []

    def at(self, node: ast.stmt | ast.expr) -> None:
        frame = self.frame
        if not frame.library and frame.site.line != node.lineno:
            filename, _, function, caller, fastmath = frame.site
            frame.site = Site(filename, node.lineno, function, caller, fastmath)
        self.state.graph.site = frame.site

    def run_block(self, block: Sequence[ast.stmt]) -> None:
        state = self.state
        mask = state.mask
        for done, statement in enumerate(block, 1):
            if mask is not UNTAKEN:
                self._run(statement)
            elif may_change_types(statement):
                self._run_untaken(statement)
            if state.mask is not mask:
                if state.mask is not UNREACHED and done < len(block):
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
            self.state.mask = UNREACHED
        except TraceError as error:
            raise self._located(error) from None
        except RecursionError:
            raise self._located(LimitError("the code is nested too deeply, as a very long chain of elif is")) from None
        except _MISTAKES as error:
            raise self._located(TraceError(f"{type(error).__name__}: {error}")) from error

    def _located(self, error: TraceError) -> TraceError:
        if not error.calls:
            error.calls = [frame.site.function for frame in reversed(self._frames)]
        error.site = error.site or self.state.graph.site
        return error

    def _run_untaken(self, statement: ast.stmt) -> None:
        found = self.value_or_unknown(functools.partial(self._run, statement))
        if isinstance(found, UnknownType):
            self.frame.variables.update(dict.fromkeys(assigned_in(statement), found))
            if may_return(statement):
                self.frame.returns.add(UNTAKEN, {RESULT: found})
        if isinstance(statement, ast.Return):
            self.state.mask = UNREACHED

    def value_or_unknown(self, evaluate: Action) -> Value:
        state, variables = self.state, self.frame.variables
        if state.mask is not UNTAKEN:
            return evaluate()
        site = state.graph.site
        try:
            return evaluate()
        except _TypedElsewhere:
            found: Value = UNSET
        except (TraceError, *_MISTAKES) as error:
            cause = self._located(error).summary if isinstance(error, TraceError) else error
            found = UnknownType(f"has a type that depends on code which does not run and cannot be traced ({cause})")
        state.mask, state.graph.site, self.frame.variables = UNTAKEN, site, variables
        return found

    def evaluate(self, node: ast.expr) -> Value:
        value = self.evaluate_operand(node)
        return finished(self.state, value) if type(value) is Deferred else value

    def evaluate_operand(self, node: ast.expr) -> Value:
        if type(node) is ast.Name:
            value = self.frame.variables.get(node.id, UNSET)
            if type(value) is Maybe:
                value = self._look_up(node.id)
        else:
            value = EXPRESSIONS.get(type(node), _unsupported)(self, node)
        return usable(value, node) if isinstance(value, Unusable) else value

    def evaluate_to_keep(self, node: ast.expr) -> Value:
        if not isinstance(node, ast.Call):
            return self.evaluate(node)
        return finished(self.state, EXPRESSIONS[ast.Call](self, node))

    def truth_of(self, node: ast.expr) -> Number:
        return condition(self, node)

    def bind(self, name: str, value: Value) -> None:
        self.frame.variables[name] = value

    def assign(self, target: ast.expr, value: Value) -> None:
        statements.assign(self, target, value)

    def assign_to_array(self, target: Value, value: Value) -> None:
        state = self.state
        if state.mask is UNTAKEN:
            return
        if isinstance(target, Selected):
            selections.assign(state, target, value)
        elif is_array(target):
            assign_elements(state, target, value)
        else:
            raise unexpected("an array", target)

    def _look_up(self, name: str) -> Value:
        frame: Frame | None = self.frame
        while frame is not None:
            if name in frame.variables:
                value = frame.variables[name]
                return self._if_set(name, value) if type(value) is Maybe else value
            if name in frame.local_names:
                return self._if_set(name, UNSET)
            frame = frame.parent
        key = self.frame.function, name
        if key not in self._globals:
            self._globals[key] = self._global(name)
        return self._globals[key]

    def _if_set(self, name: str, variable: Maybe) -> Value:
        if variable is UNSET:
            raise _TypedElsewhere if self.state.mask is UNTAKEN else TraceError(f"{name} is read before it is set")
        failure = Failure(UnboundLocalError, f"{name} is read before it is set")
        self.state.fail_where(self.state.graph.negation(variable.is_set), failure)
        return variable.value

    def _global(self, name: str) -> Value:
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

    def global_value(self, owner: object, name: str, value: Value) -> Value:
        key = id(owner), name
        if key not in self._constants:
            self._constants[key] = self.boundary.constant(self._frozen.first_value(owner, name, value), name)
        return self._constants[key]

    def closure(self, definition: ast.FunctionDef | ast.Lambda) -> Closure:
        parameters = definition.args
        defaults = by_parameter(parameters, tuple(map(self.evaluate, parameters.defaults)))
        for parameter, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True):
            if default is not None:
                defaults[parameter.arg] = self.evaluate(default)
        return Closure(definition, self.frame, defaults)

    def call(self, callee: Value, arguments: list[Value], keywords: Variables, named: ast.expr) -> Value:
        if isinstance(callee, Method):
            arguments = [callee.receiver, *arguments]
            callee = callee.function
            if isinstance(callee, str):
                return self._call_entry(ARRAY_METHODS[callee], arguments, keywords, named)
        if isinstance(callee, Operation):
            return callee.trace(self.state, *arguments, **keywords)
        if entry := entry_for(callee):
            return self._call_entry(entry, arguments, keywords, named)
        name = named.id if isinstance(named, ast.Name) else source_of(named)
        if isinstance(callee, Closure):
            return self._call_closure(callee, name, arguments, keywords)
        if isinstance(callee, type) and issubclass(callee, tuple) and hasattr(callee, "_fields"):
            return self._record(callee, arguments, keywords)
        if name in self.dialect.foreign and self.frame.function is self._frames[0].function:
            return call_elsewhere(self.state, name, arguments, keywords)
        try:
            if self.state.mask is UNTAKEN:
                return self._call_untaken(callee, name, arguments, keywords)
            return self.call_function(python_behind(callee, name), name, arguments, keywords)
        except TraceError as error:
            error.calls = error.calls or [name, *self._located(error).calls]
            raise

    def _call_untaken(self, callee: Value, name: str, arguments: list[Value], keywords: Variables) -> Value:
        """Once for each set of types, or helpers that each have several untaken calls would take exponential time."""
        key = types_in((callee, tuple(arguments), tuple(keywords.items())))
        if key not in self._untaken_results:
            result = self.call_function(python_behind(callee, name), name, arguments, keywords)
            self._untaken_results[key] = result
        return self._untaken_results[key]

    def _call_entry(self, entry: Function, arguments: list[Value], keywords: Variables, named: ast.expr) -> Value:
        try:
            return entry(self, *arguments, **keywords)
        except TypeError:
            try:
                inspect.signature(entry).bind(self, *arguments, **keywords)
            except TypeError as error:
                raise TraceError(f"this call of {ast.unparse(named)} is not supported: {error}") from None
            raise

    def _call_closure(self, closure: Closure, name: str, arguments: list[Value], keywords: Variables) -> Value:
        definition, outer = closure.definition, closure.frame
        variables = bound_parameters(definition.args, closure.defaults, arguments, keywords)
        site = outer.site._replace(line=definition.lineno, function=name, caller=self.state.graph.site)
        return self._enter(
            Frame(outer.function, definition, variables, local_names(definition), site, outer, outer.library)
        )

    def _record(self, kind: type[tuple[Value, ...]], arguments: list[Value], keywords: Variables) -> Value:
        fields, defaults = (getattr(kind, name) for name in ("_fields", "_field_defaults"))
        given = {name: self.boundary.constant(value, name) for name, value in defaults.items()}
        given |= dict(zip(fields, arguments, strict=False)) | keywords
        if given.keys() != set(fields) or len(arguments) > len(fields):
            raise TraceError(f"{kind.__name__} takes the fields {', '.join(fields)}")
        return tuple.__new__(kind, [given[name] for name in fields])

    def call_library(self, function: Callable[..., object], *arguments: Value) -> Value:
        callee = python_behind(function, function.__name__)._replace(library=True)
        return self.call_function(callee, function.__name__, list(arguments), {})

    def call_function(self, callee: Callee, name: str, arguments: list[Value], keywords: Variables) -> Value:
        function, signatures, fastmath, library = callee
        intrinsic = None if signatures or keywords else self._intrinsic(function)
        if intrinsic is not None and (result := intrinsic(self.state, arguments)) is not None:
            return result
        definition, code = self._definition_of(function), function.__code__
        variables = bound_parameters(definition.args, self._defaults(function, definition), arguments, keywords)
        declared = best_signature(signatures, list(variables.values()), name) if signatures else Signature(())
        for parameter, kind in zip(variables, declared.arguments, strict=False):
            variables[parameter] = converted(self.state, variables[parameter], kind)
        caller = self.state.graph.site if self._frames else None
        fastmath = self._fastmath if caller is None else caller.fastmath if fastmath is None else fastmath
        library = library or (caller is not None and self.frame.library)
        if library and caller is not None:
            site = caller._replace(fastmath=fastmath)
        else:
            site = Site(code.co_filename, definition.lineno, name, caller, fastmath)
        result = self._enter(
            Frame(function, definition, variables, code.co_varnames + code.co_cellvars, site, None, library)
        )
        return converted(self.state, result, declared.result) if signatures else result

    def _defaults(self, function: FunctionType, definition: ast.FunctionDef | ast.Lambda) -> Variables:
        defaults = by_parameter(definition.args, function.__defaults__ or ()) | (function.__kwdefaults__ or {})
        return {name: self.global_value(function, name, value) for name, value in defaults.items()}

    def _enter(self, frame: Frame) -> Value:
        state = self.state
        mask, site = state.mask, state.graph.site
        if mask is UNTAKEN and any(frame.definition is each.definition for each in self._frames):
            raise _TypedElsewhere
        if len(self._frames) == MAX_CALL_DEPTH:
            raise LimitError(f"calls may be nested {MAX_CALL_DEPTH} deep, so recursion on data is not supported")
        self._frames.append(frame)
        self.frame, start = frame, frame.site
        try:
            self.run_block(body_of(frame.definition))
            statements.return_value(self, NoResult(start))
        finally:
            self._frames.pop()
            self.frame = self._frames[-1] if self._frames else frame
        state.mask, state.graph.site = mask, site
        if not (frame.returns.untaken if mask is UNTAKEN else frame.returns.taken):
            raise _TypedElsewhere if mask is UNTAKEN else NeverReturns
        return merged_variables(state, frame.returns)[RESULT]


def _unsupported(tracer: Interpreter, node: ast.expr) -> Value:
    tracer.at(node)
    raise TraceError(f"`{ast.unparse(node)}` is not supported")
