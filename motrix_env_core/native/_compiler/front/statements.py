"""One function for each kind of statement."""

import ast
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..errors import TraceError
from ..graph import Failure
from . import loops
from .array_math import as_array, is_array
from .branches import branch
from .expressions import index_keys, operate
from .iteration import items_of, unpacked
from .state import NO_ENVS
from .values import RESULT, UNSET, ListValue, Path

if TYPE_CHECKING:
    from .interpreter import Interpreter


def assign(tracer: "Interpreter", target: ast.expr, value: Any) -> None:
    if isinstance(target, ast.Name):
        tracer.bind(target.id, value)
    elif isinstance(target, ast.Tuple | ast.List):
        items = unpacked(tracer.state, value)
        if len(items) != len(target.elts):
            raise TraceError(f"expected {len(target.elts)} values to unpack, got {len(items)}")
        for part, item in zip(target.elts, items, strict=True):
            assign(tracer, part, item)
    else:
        tracer.assign_to_array(_written_part(tracer, target), value)


def _written_part(tracer: "Interpreter", target: ast.expr) -> Any:
    container = tracer.evaluate(target.value) if isinstance(target, ast.Subscript) else None
    if not isinstance(target, ast.Subscript) or not is_array(container):
        raise TraceError(f"only variables and parts of arrays can be assigned to, and not {ast.unparse(target)}")
    keys = index_keys(tracer.evaluate(target.slice))
    if any(map(is_array, keys)):
        raise TraceError("an array cannot serve as the index of an assignment: use a loop")
    return container.part(keys)  # type: ignore[union-attr]


def _assignment(tracer: "Interpreter", node: ast.Assign) -> None:
    value = tracer.evaluate(node.value)
    for target in node.targets:
        assign(tracer, target, value)


def _annotated_assignment(tracer: "Interpreter", node: ast.AnnAssign) -> None:
    if node.value is not None:
        assign(tracer, node.target, tracer.evaluate(node.value))


def _augmented_assignment(tracer: "Interpreter", node: ast.AugAssign) -> None:
    if isinstance(node.target, ast.Name):
        old = tracer.evaluate(ast.Name(node.target.id, ast.Load()))
        if isinstance(old, ListValue):
            raise TraceError("a list cannot be changed")
        value = tracer.evaluate(node.value)
        tracer.bind(node.target.id, operate(tracer, node.op, old, value, old if is_array(old) else None))
        return
    part = as_array(tracer.state, _written_part(tracer, node.target))
    if part.shape:
        operate(tracer, node.op, part, tracer.evaluate(node.value), part)
    else:
        (number,) = part.load()
        tracer.assign_to_array(part, operate(tracer, node.op, number, tracer.evaluate(node.value)))


def _if(tracer: "Interpreter", node: ast.If) -> None:
    sides = [functools.partial(tracer.run_block, side) for side in (node.body, node.orelse)]
    branch(tracer, tracer.truth_of(node.test), *sides)


def _loop(tracer: "Interpreter", node: ast.For | ast.While) -> None:
    if node.orelse:
        raise TraceError("a loop with an `else` is not supported")
    if isinstance(node, ast.While):
        loops.run_while(tracer, node)
    else:
        loops.run_for(tracer, node, items_of(tracer.state, tracer.evaluate(node.iter)))


def _leave(tracer: "Interpreter", paths: list[Path], variables: dict[str, Any]) -> None:
    paths.append(Path(tracer.state.mask, variables))
    tracer.state.mask = NO_ENVS


def return_value(tracer: "Interpreter", value: Any) -> None:
    _leave(tracer, tracer.frame.returns, {RESULT: value})


def _failure(error: Any, arguments: list[Any]) -> Failure:
    if not (isinstance(error, type) and issubclass(error, Exception) and all(type(each) is str for each in arguments)):
        raise TraceError("expected an exception class, and at most a constant message")
    return Failure(error, " ".join(arguments).replace("{", "{{").replace("}", "}}"))


def _raise(tracer: "Interpreter", node: ast.Raise) -> None:
    if node.exc is None:
        raise TraceError("a bare `raise` is not supported")
    error, arguments = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
    tracer.state.fail_where(True, _failure(tracer.evaluate(error), list(map(tracer.evaluate, arguments))))
    tracer.state.mask = NO_ENVS


def _assert(tracer: "Interpreter", node: ast.Assert) -> None:
    if __debug__:
        failure = _failure(AssertionError, [tracer.evaluate(node.msg)] if node.msg else [])
        tracer.state.fail_where(tracer.state.graph.negation(tracer.truth_of(node.test)), failure)


def _definition(tracer: "Interpreter", node: ast.FunctionDef) -> None:
    if node.decorator_list:
        raise TraceError("a nested function with a decorator is not supported")
    tracer.bind(node.name, tracer.closure(node))


def _delete(tracer: "Interpreter", node: ast.Delete) -> None:
    for target in node.targets:
        if not isinstance(target, ast.Name):
            raise TraceError("only variables can be deleted")
        tracer.bind(target.id, UNSET)


STATEMENTS: dict[type, Callable[["Interpreter", Any], object]] = {
    ast.Assign: _assignment,
    ast.AnnAssign: _annotated_assignment,
    ast.AugAssign: _augmented_assignment,
    ast.Expr: lambda tracer, node: tracer.evaluate(node.value),
    ast.If: _if,
    ast.For: _loop,
    ast.While: _loop,
    ast.Return: lambda tracer, node: return_value(tracer, tracer.evaluate(node.value) if node.value else None),
    ast.Break: lambda tracer, node: _leave(tracer, tracer.frame.loops[-1].breaks, tracer.frame.variables),
    ast.Continue: lambda tracer, node: _leave(tracer, tracer.frame.loops[-1].continues, tracer.frame.variables),
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.FunctionDef: _definition,
    ast.Delete: _delete,
    ast.Pass: lambda tracer, node: None,
}
