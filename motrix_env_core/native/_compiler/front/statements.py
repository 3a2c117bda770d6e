"""One function for each kind of statement."""

import ast
import functools
from collections.abc import Callable

from ..._program import Failure
from ..errors import TraceError
from . import loops
from .branches import branch, is_pruned
from .elements import Deferred, as_array, is_array
from .expressions import index_keys
from .iteration import items_of, unpacked
from .kinds import NoResult, Value, Variables
from .operators import operate, operate_in_place
from .state import UNREACHED, UNTAKEN
from .tracer import Tracer
from .values import RESULT, UNSET, ListValue, Paths


def assign(tracer: Tracer, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        tracer.bind(target.id, value)
    elif isinstance(target, ast.Tuple | ast.List):
        items = unpacked(tracer.state, value)
        if tracer.state.mask is UNTAKEN and is_array(value):
            items = [items[0]] * len(target.elts)
        if len(items) != len(target.elts):
            raise TraceError(f"expected {len(target.elts)} values to unpack, got {len(items)}")
        for part, item in zip(target.elts, items, strict=True):
            assign(tracer, part, item)
    elif tracer.state.mask is not UNTAKEN:
        tracer.assign_to_array(_written_part(tracer, target), value)


def _written_part(tracer: Tracer, target: ast.expr) -> Value:
    container = tracer.evaluate(target.value) if isinstance(target, ast.Subscript) else None
    if not isinstance(target, ast.Subscript) or not is_array(container):
        raise TraceError(f"only variables and parts of arrays can be assigned to, and not {ast.unparse(target)}")
    keys = index_keys(tracer.evaluate(target.slice))
    if any(map(is_array, keys)):
        raise TraceError("an array cannot serve as the index of an assignment: use a loop")
    return container.part(keys)


def _assign_all(tracer: Tracer, targets: list[ast.expr], node: ast.expr | None) -> None:
    if node is None:
        return
    is_kept = len(targets) == 1 and isinstance(targets[0], ast.Name)
    value = tracer.evaluate_to_keep(node) if is_kept else tracer.evaluate(node)
    for target in targets:
        assign(tracer, target, value)


def _augmented_assignment(tracer: Tracer, node: ast.AugAssign) -> None:
    state = tracer.state
    if isinstance(node.target, ast.Name):
        old = tracer.evaluate(ast.Name(node.target.id, ast.Load()))
        if isinstance(old, ListValue):
            raise TraceError("a list cannot be changed")
        new = (operate_in_place if is_array(old) else operate)(state, node.op, old, tracer.evaluate(node.value))
        tracer.bind(node.target.id, as_array(state, new) if isinstance(new, Deferred) else new)
        return
    part = as_array(state, _written_part(tracer, node.target))
    if part.shape:
        operate_in_place(state, node.op, part, tracer.evaluate(node.value))
    else:
        (number,) = part.load()
        tracer.assign_to_array(part, operate(state, node.op, number, tracer.evaluate(node.value)))


def _if(tracer: Tracer, node: ast.If) -> None:
    on_true, on_false = (functools.partial(tracer.run_block, side) for side in (node.body, node.orelse))
    holds = tracer.truth_of(node.test)
    branch(tracer, holds, on_true, on_false, pruned=is_pruned(tracer, node.test, holds))


def _loop(tracer: Tracer, node: ast.For | ast.While) -> None:
    if node.orelse:
        raise TraceError("a loop with an `else` is not supported")
    if isinstance(node, ast.While):
        loops.run_while(tracer, node)
    else:
        loops.run_for(tracer, node, items_of(tracer.state, tracer.evaluate(node.iter)))


def _leave(tracer: Tracer, paths: Paths, variables: Variables) -> None:
    paths.add(tracer.state.mask, variables)
    tracer.state.mask = UNREACHED


def return_value(tracer: Tracer, value: Value) -> None:
    _leave(tracer, tracer.frame.returns, {RESULT: value})


def _return(tracer: Tracer, node: ast.Return) -> None:
    return_value(tracer, tracer.evaluate_to_keep(node.value) if node.value else NoResult(tracer.state.graph.site))


def _failure(error: Value, arguments: list[Value]) -> Failure:
    words = [each for each in arguments if type(each) is str]
    if not (isinstance(error, type) and issubclass(error, Exception) and len(words) == len(arguments)):
        raise TraceError("expected an exception class, and at most a constant message")
    return Failure(error, " ".join(words).replace("{", "{{").replace("}", "}}"))


def _raise(tracer: Tracer, node: ast.Raise) -> None:
    if tracer.state.mask is not UNTAKEN:
        if node.exc is None:
            raise TraceError("a bare `raise` is not supported")
        error, arguments = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
        tracer.state.fail_where(True, _failure(tracer.evaluate(error), list(map(tracer.evaluate, arguments))))
    tracer.state.mask = UNREACHED


def _assert(tracer: Tracer, node: ast.Assert) -> None:
    if __debug__:
        failure = _failure(AssertionError, [tracer.evaluate(node.msg)] if node.msg else [])
        tracer.state.fail_where(tracer.state.graph.negation(tracer.truth_of(node.test)), failure)


def _definition(tracer: Tracer, node: ast.FunctionDef) -> None:
    if node.decorator_list:
        raise TraceError("a nested function with a decorator is not supported")
    tracer.bind(node.name, tracer.closure(node))


def _delete(tracer: Tracer, node: ast.Delete) -> None:
    for target in node.targets:
        if not isinstance(target, ast.Name):
            raise TraceError("only variables can be deleted")
        tracer.bind(target.id, UNSET)


STATEMENTS: dict[type[ast.stmt], Callable[..., object]] = {
    ast.Assign: lambda tracer, node: _assign_all(tracer, node.targets, node.value),
    ast.AnnAssign: lambda tracer, node: _assign_all(tracer, [node.target], node.value),
    ast.AugAssign: _augmented_assignment,
    ast.Expr: lambda tracer, node: tracer.evaluate_to_keep(node.value),
    ast.If: _if,
    ast.For: _loop,
    ast.While: _loop,
    ast.Return: _return,
    ast.Break: lambda tracer, node: _leave(tracer, tracer.frame.loops[-1].breaks, tracer.frame.variables),
    ast.Continue: lambda tracer, node: _leave(tracer, tracer.frame.loops[-1].continues, tracer.frame.variables),
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.FunctionDef: _definition,
    ast.Delete: _delete,
    ast.Pass: lambda tracer, node: None,
}
