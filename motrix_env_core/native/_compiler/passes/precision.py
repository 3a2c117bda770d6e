"""Finds the floats that must be computed exactly as written.

Numba computes `2.0 * x` in float64, and rounds each product before it adds it. Mostly that changes only the last
bits, and we are free to use float32, to fuse, and to add in another order. But a comparison, a conversion to an
integer or a steep function can turn a last bit into another answer, so whatever leads to one keeps its bits.
"""

from ..graph import FLOATS, Graph, Memory, Node

# A last bit of an operand can change the result by far more.
_SENSITIVE = {
    *("less", "less_equal", "equal", "isfinite", "floor", "ceil", "trunc", "rint", "fmod", "copysign", "pow"),
    *("sin", "cos", "tan", "asin", "acos", "acosh", "atanh", "log", "log2", "log10", "log1p"),
}
# In float32 these differ from the C library in their last bit anyway.
_APPROXIMATED = {"exp", "sin", "cos", "asin", "acos", "atan2"}
# These overflow a float32 for ordinary operands.
_FAST_GROWING = {"exp", "expm1", "pow", "sinh", "cosh"}
_SIGN_KEEPING = {"add", "multiply", "divide", "convert", "load"}


def exact_nodes(graph: Graph) -> set[Node]:
    approximate, growing, nonnegative = _classify(graph.nodes)
    pending = _stored_for_later(graph.effects)
    for node in graph.nodes:
        op = node.op
        leaves_floats = op == "convert" and node.dtype not in FLOATS
        may_be_nan = op == "sqrt" and node.args[0] not in nonnegative
        if op in _SENSITIVE or leaves_floats or may_be_nan:
            pending += node.args
        elif op in ("divide", "multiply") and node.dtype == "float64":
            # infinity over infinity, or times zero, would be NaN
            grown = [arg for arg in node.args if arg in growing]
            if len(grown) == 2 or (op == "divide" and node.args[1] in growing):
                pending.append(node)

    exact: set[Node] = set()
    while pending:
        node = pending.pop()
        already_rounded = node.dtype == "float32" and node in approximate
        if node.dtype in FLOATS and node not in exact and not already_rounded:
            exact.add(node)
            pending += node.args
    return exact


def with_float64_data(nodes: list[Node]) -> set[Node]:
    """The floats that come from float64 memory, an integer or a loop. The others come from float32 data alone."""
    found: set[Node] = set()
    for node in nodes:
        if node.dtype == "float64":
            from_integer = node.op == "convert" and node.args[0].dtype not in FLOATS
            if from_integer or node.op in ("load", "read") or not found.isdisjoint(node.args):
                found.add(node)
    return found


def _classify(nodes: list[Node]) -> tuple[set[Node], set[Node], set[Node]]:
    """The nodes that come from an approximated function, those that may be huge, and those that cannot cancel."""
    approximate: set[Node] = set()
    growing: set[Node] = set()
    nonnegative: set[Node] = set()
    for node in nodes:
        if node.dtype not in FLOATS:
            continue
        op, args = node.op, node.args
        if op in _APPROXIMATED or not approximate.isdisjoint(args):
            approximate.add(node)
        if node.dtype == "float64" and (op in _FAST_GROWING or not growing.isdisjoint(args)):
            growing.add(node)
        if _is_nonnegative(node, nonnegative):
            nonnegative.add(node)
    return approximate, growing, nonnegative


def _is_nonnegative(node: Node, nonnegative: set[Node]) -> bool:
    op, args = node.op, node.args
    if op == "constant":
        return bool(node.detail >= 0)
    if op in ("abs", "sqrt", "exp") or (op == "multiply" and args[0] is args[1]):
        return True
    return op in _SIGN_KEEPING and bool(args) and nonnegative.issuperset(args)


def _stored_for_later(effects: list[Node]) -> list[Node]:
    """Values that go to a float64 array, round a loop, or to memory that is read back.

    The last covers state such as a timer, whose rounding would otherwise add up from step to step.
    """
    read: set[tuple[Memory, int | None]] = set()
    for node in effects:
        if node.op == "load" and not node.args:
            place, offset, _ = node.detail
            read.add((place.memory, offset if place.shift is None else None))
    memories = {memory for memory, _ in read}

    values = []
    for node in effects:
        if node.op == "write":
            values.append(node.args[0])
        elif node.op == "store":
            place, offset, _ = node.detail
            memory = place.memory
            anywhere = (memory, None) in read or (place.shift is not None and memory in memories)
            if anywhere or (memory, offset) in read or (memory.dtype == "float64" and not memory.local):
                values.append(node.args[1])
    return values
