"""One function for each kind of statement."""

import ast
import functools
from collections.abc import Callable

from ..._program import Failure
from ..errors import TraceError
from . import loops, selections, totals
from .branches import branch, is_pruned, nothing
from .elements import Selected, as_array, is_array
from .expressions import index_keys
from .iteration import items_of, unpacked
from .kinds import NoResult, Value, Variables
from .lifting import finished, part_of
from .lists import Growing, appended_by, gathered
from .operators import operate, operate_in_place
from .state import UNREACHED, UNTAKEN
from .tracer import Tracer
from .updates import update_in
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
    if selection := selections.selection_in(tracer.state, container, keys):
        return selection
    if any(is_array(key) or isinstance(key, Selected) for key in keys):
        raise TraceError("a list of indices cannot serve as the index of an assignment: use a loop")
    return part_of(container, keys)


def _assignment(tracer: Tracer, node: ast.Assign) -> None:
    if not totals.takes(tracer, node):
        _assign_all(tracer, node.targets, node.value)


def _assign_all(tracer: Tracer, targets: list[ast.expr], node: ast.expr | None) -> None:
    if node is None:
        return
    is_kept = len(targets) == 1 and isinstance(targets[0], ast.Name)
    value = tracer.evaluate_to_keep(node) if is_kept else tracer.evaluate(node)
    for target in targets:
        assign(tracer, target, value)


def _augmented_assignment(tracer: Tracer, node: ast.AugAssign) -> None:
    state, target = tracer.state, node.target
    if isinstance(target, ast.Name):
        if totals.takes_into(tracer, update_in(node), tracer.frame.variables.get(target.id)):
            return
        old = tracer.evaluate(ast.Name(target.id, ast.Load()))
        if isinstance(old, ListValue):
            raise TraceError("a list cannot be changed")
        in_place = is_array(old) or isinstance(old, Selected)
        new = (operate_in_place if in_place else operate)(state, node.op, old, tracer.evaluate(node.value))
        tracer.bind(target.id, finished(state, new))
        return
    part = _written_part(tracer, target)
    if isinstance(part, Selected):
        copy = selections.copy_of(state, part)
        tracer.assign_to_array(part, operate_in_place(state, node.op, copy, tracer.evaluate(node.value)))
    elif totals.takes_into(tracer, update_in(node), part):
        return
    elif is_array(part) and part.shape:
        operate_in_place(state, node.op, part, tracer.evaluate(node.value))
    else:
        (number,) = as_array(state, part).load()
        tracer.assign_to_array(part, finished(state, operate(state, node.op, number, tracer.evaluate(node.value))))


def _expression(tracer: Tracer, node: ast.Expr) -> None:
    name, item = appended_by(node) or ("", node.value)
    if isinstance(growing := tracer.frame.variables.get(name), Growing):
        growing.lists[:] = [gathered(tracer.state, tracer.evaluate(item))]
    else:
        tracer.evaluate_to_keep(node.value)


def _if(tracer: Tracer, node: ast.If) -> None:
    if totals.takes(tracer, node):
        return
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
    state = tracer.state
    value = tracer.evaluate_to_keep(node.value) if node.value else NoResult(state.graph.site)
    if state.mask is not UNTAKEN:
        state.last_return = tracer.frame.site
    return_value(tracer, value)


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


def _try(tracer: Tracer, node: ast.Try) -> None:
    """Only around code that cannot raise, so that no handler ever runs."""
    if node.finalbody:
        raise TraceError("`finally` is not supported: put its code after the `try`")

    def body() -> None:
        tracer.state.catching += 1
        try:
            tracer.run_block(node.body)
        finally:
            tracer.state.catching -= 1
        if tracer.state.mask is not UNREACHED:
            tracer.run_block(node.orelse)

    def handlers() -> None:
        for handler in node.handlers:
            branch(tracer, False, functools.partial(tracer.run_block, handler.body), nothing)

    branch(tracer, True, body, handlers)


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
    ast.Assign: _assignment,
    ast.AnnAssign: lambda tracer, node: _assign_all(tracer, [node.target], node.value),
    ast.AugAssign: _augmented_assignment,
    ast.Expr: _expression,
    ast.If: _if,
    ast.For: _loop,
    ast.While: _loop,
    ast.Return: _return,
    ast.Break: lambda tracer, node: _leave(tracer, tracer.frame.loops[-1].breaks, tracer.frame.variables),
    ast.Continue: lambda tracer, node: _leave(tracer, tracer.frame.loops[-1].continues, tracer.frame.variables),
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.Try: _try,
    ast.FunctionDef: _definition,
    ast.Delete: _delete,
    ast.Pass: lambda tracer, node: None,
}
