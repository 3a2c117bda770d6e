"""Rewrites a traced graph as a faster one: it uses stored values again, computes in float32 where that is safe,
fuses products into sums, and gives the hot formulas to array operations."""

import bisect
import collections
import math
from collections.abc import Sequence

from ..folding import as_type
from ..graph import FLOATS, Graph, Memory, Node, Place, RowWork
from . import patterns
from .noise import NoiseRun, noise_runs
from .precision import exact_nodes, with_float64_data

_EFFECTS = {"store", "fail", "skip", "end_skip", "keep", "loop", "end_loop", "read", "write"}
# In float32 these give just what they give in float64, if their operands are float32 numbers.
_LOSSLESS = {
    "min",
    "max",
    "select",
    "abs",
    "negate",
    "less",
    "less_equal",
    "equal",
    "isfinite",
    "floor",
    "ceil",
    "trunc",
    "rint",
}
# Two steps of a sum of products, and the instruction that takes both.
_PAIRS = {
    ("multiply", "add_product"): "product_sum",
    ("multiply", "subtract_product"): "product_difference",
    ("add_product", "add_product"): "add_product_sum",
    ("add_product", "subtract_product"): "add_product_difference",
    ("subtract_product", "subtract_product"): "subtract_product_sum",
}
_ORDINARY = 1e-30, 1e30  # a constant outside this range keeps an operation in float64


def optimized(graph: Graph) -> Graph:
    """In the result, a load or store that needs a window has a `locate` node as its last operand."""
    return _Optimizer(graph).rewrite()


class _Optimizer:
    def __init__(self, old: Graph) -> None:
        self._old = old
        self._new = Graph()
        self._exact = exact_nodes(old)
        self._with_float64_data = with_float64_data(old.nodes)
        # A float64 node may become a float32 one.
        self._becomes: dict[Node, Node] = {}
        # The new effects that come in the place of an old one.
        self._effects_at: dict[Node, list[Node]] = collections.defaultdict(list)
        self._stores: dict[Memory, list[int]] = collections.defaultdict(list)
        self._loop_edges: list[int] = []
        for node in old.effects:
            if node.op == "store":
                self._stores[node.detail.place.memory].append(node.index)
            elif node.op in ("loop", "end_loop"):
                self._loop_edges.append(node.index)
        self._whole_sums = _whole_sums(old.nodes)
        self._uses = collections.Counter([arg for node in old.nodes for arg in node.args])
        self._noise = {store: run for run in noise_runs(old.effects) for store in run.stores}

    def rewrite(self) -> Graph:
        new = self._new
        for node in self._old.nodes:
            new.source = node.source
            self._becomes[node] = self._rewritten(node)
        new.effects = [effect for node in self._old.effects for effect in self._effects_at.get(node, ())]
        return new

    def _rewritten(self, node: Node) -> Node:
        op, new = node.op, self._new
        if op == "constant":
            return new.node(node.detail)
        if op == "load":
            return self._load(node)
        args = [self._becomes[arg] for arg in node.args]
        if node in self._noise:
            return self._add_noise(node, self._noise[node])
        if op in _EFFECTS:
            return self._effect(node, args)
        if op == "convert":
            return self._conversion(node, args[0])
        if op == "add" and node.dtype in FLOATS and node not in self._exact:
            with_rows = self._sum_with_array_operations(node)
            if with_rows is not None:
                return with_rows
        if args and args[-1].dtype in FLOATS:
            may_absorb = self._uses[patterns.without_rounding(node.args[0])] == 1
            result = self._float_operation(op, node.dtype, args, exact=node in self._exact, may_absorb=may_absorb)
            return self._as(result, "float32") if self._is_wide_only_for_its_angle(node) else result
        if op == "add" and args[1].op == "constant" and args[0].op == "add" and args[0].args[1].op == "constant":
            # so that a state which many draws advance takes one addition
            start, step = args[0].args
            return new.node(new.apply(op, node.dtype, start, new.apply(op, node.dtype, step.detail, args[1].detail)))
        uniform = op != "row_number" and all(arg.uniform for arg in args)
        return new.pure(op, node.dtype, tuple(args), node.detail, uniform=uniform)

    def _is_wide_only_for_its_angle(self, node: Node) -> bool:
        """An angle keeps its bits, but what is computed from its sine or cosine need not stay in float64."""
        keeps_bits = node in self._exact or node in self._with_float64_data or node.uniform
        return node.op in ("sin", "cos") and not keeps_bits

    def _in_order(self, after: Node, op: str, dtype: str, args: Sequence[Node], detail: object) -> Node:
        effect = Node(op, dtype, tuple(args), detail, False, self._new)
        self._effects_at[after].append(effect)
        return effect

    def _effect(self, node: Node, args: list[Node]) -> Node:
        if node.op == "keep":
            return args[0] if args[0].uniform else self._in_order(node, "keep", args[0].dtype, args, None)
        args = [self._as(arg, old.dtype) for arg, old in zip(args, node.args, strict=True)]
        if node.op == "store":
            args += self._window(node.detail.place)
        return self._in_order(node, node.op, node.dtype, args, node.detail)

    def _add_noise(self, store: Node, run: NoiseRun) -> Node:
        mask = self._becomes[store.args[0]]
        if store is not run.stores[-1]:
            return mask  # nothing uses a store as an operand
        numbers = self._becomes[run.first.previous], self._becomes[run.first.amplitude], mask
        windows = self._window(run.access.place)
        return self._in_order(store, "add_splitmix_noise", "", [*numbers, *windows], RowWork(run.access, (run.access,)))

    def _window(self, place: Place) -> list[Node]:
        if place.entry is None and place.shift is None:
            return []
        parts = tuple(self._new.node(0) if part is None else self._becomes[part] for part in (place.entry, place.shift))
        return [self._new.pure("locate", "", parts, place, uniform=place.uniform)]

    def _load(self, node: Node) -> Node:
        if node.args:
            return self._becomes[node.args[0]]
        place = node.detail.place
        window = self._window(place)
        if place.memory in self._stores:
            return self._in_order(node, "load", node.dtype, window, node.detail)
        return self._new.pure("load", node.dtype, tuple(window), node.detail, uniform=place.uniform)

    def _as(self, value: Node, dtype: str) -> Node:
        if value.dtype == dtype:
            return value
        return self._new.node(self._new.convert(value.detail if value.op == "constant" else value, dtype))

    def _conversion(self, node: Node, value: Node) -> Node:
        old = node.args[0]
        if (old.dtype, node.dtype) == ("float32", "float64"):
            return value
        state = patterns.splitmix_state(old) if node.dtype in FLOATS else None
        if state is not None:
            return self._new.node(self._new.apply("splitmix_top_bits", "float32", self._becomes[state]))
        return self._as(value, node.dtype)

    def _float_operation(self, op: str, dtype: str, args: list[Node], *, exact: bool, may_absorb: bool) -> Node:
        """With `may_absorb`, nothing else uses the first operand, so one instruction may compute both."""
        width = "float64" if _needs_float64(op, dtype, args, exact) else "float32"
        operands = [arg if arg.dtype == "bool" else self._as(arg, width) for arg in args]
        if width == "float32" and not exact and op in ("add", "subtract"):
            op, operands = _fused(op, *operands)
            if may_absorb and operands[0] is args[0] and not args[0].uniform:
                op, operands = _paired(op, operands)
        return self._new.node(self._new.apply(op, dtype if dtype == "bool" else width, *operands))

    def _sum_with_array_operations(self, root: Node) -> Node | None:
        if root not in self._whole_sums:
            return None
        terms = patterns.summands(root, lambda node: node not in self._whole_sums)
        left = collections.Counter(terms)
        parts = []
        for found in patterns.array_sums(terms):
            part = self._array_operation(found)
            if part is not None:
                parts.append(part)
                left.subtract(found.terms)
        if not parts:
            return None
        total, *others = parts + [self._becomes[term] for term in left.elements() if not _is_zero(term)]
        for other in others:
            total = self._float_operation("add", root.dtype, [total, other], exact=False, may_absorb=False)
        return total

    def _array_operation(self, found: patterns.ArraySum) -> Node | None:
        """None if the runs do not hold the loaded numbers at any one time."""
        work = RowWork(None, (found.a, found.b))
        windows = [window for access in work.read for window in self._window(access.place)]
        changing = [load for load in found.loads if load.detail.place.memory in self._stores]
        if not changing:
            return self._new.pure(found.operation, "float32", tuple(windows), work, uniform=False)
        last = max(found.loads, key=lambda load: load.index)
        for load in changing:
            for changes in (self._stores[load.detail.place.memory], self._loop_edges):
                if bisect.bisect(changes, load.index) != bisect.bisect(changes, last.index):
                    return None
        return self._in_order(last, found.operation, "float32", windows, work)


def _whole_sums(nodes: list[Node]) -> set[Node]:
    """The additions whose result goes to something other than a further addition."""
    used = {arg for node in nodes if node.op not in ("add", "convert") for arg in node.args}
    return {node for node in map(patterns.without_rounding, used) if node.op == "add"}


def _is_zero(node: Node) -> bool:
    return node.op == "constant" and bool(node.detail == 0)


def _needs_float64(op: str, dtype: str, operands: list[Node], exact: bool) -> bool:
    """`dtype` is what Numba would give. An operand that is float64 for each env holds bits that are worth keeping."""
    wide = [operand for operand in operands if operand.dtype == "float64"]
    if op in _LOSSLESS and all(map(_is_a_float32, wide)):
        return False
    if dtype == "float32":
        return False
    if exact or dtype == "bool" or all(operand.uniform for operand in operands):
        return True
    return any(not operand.uniform or _is_extreme(operand) for operand in wide)


def _is_a_float32(node: Node) -> bool:
    return node.op == "constant" and (float(as_type(node.detail, "float32")) == node.detail or math.isnan(node.detail))


def _is_extreme(node: Node) -> bool:
    if node.op != "constant" or node.detail == 0 or not math.isfinite(node.detail):
        return False
    return not _ORDINARY[0] < abs(node.detail) < _ORDINARY[1]


def _fused(op: str, a: Node, b: Node) -> tuple[str, list[Node]]:
    """A sum or difference as one multiply-add, if an operand is a product."""
    if b.op == "multiply" and not b.uniform:
        return f"{op}_product", [a, *b.args]
    if a.op == "multiply" and not a.uniform:
        return "add_product" if op == "add" else "product_minus", [b, *a.args]
    return op, [a, b]


def _paired(op: str, operands: list[Node]) -> tuple[str, list[Node]]:
    """A multiply-add together with the one before it, if there is an instruction for both."""
    before, *factors = operands
    if (before.op, op) == ("subtract_product", "add_product"):
        return "add_product_difference", [before.args[0], *factors, *before.args[1:]]
    return (_PAIRS[before.op, op], [*before.args, *factors]) if (before.op, op) in _PAIRS else (op, operands)
