"""The work of one env as a graph of typed operations on single numbers. ops.py and nodes.py list them."""

import bisect
import collections
import os
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import TypeVar, cast

from .dtypes import FLOATS, INTEGERS, UNSIGNED, Known, as_type, integer_for_floats
from .errors import GraphError
from .folding import fold
from .memory import Memory
from .nodes import (
    WINDOW,
    Constant,
    Convert,
    Edge,
    Fail,
    Keep,
    MemoryNode,
    Node,
    Number,
    Read,
    Write,
    constant_identity,
    dtype_of,
)
from .ops import CONVERSIONS, Op
from .sites import Site

SomeNode = TypeVar("SomeNode", bound=Node)
_END_OF = {Op.SKIP: Op.END_SKIP, Op.LOOP: Op.END_LOOP}


class Graph:
    """`nodes` has each node after its operands, and `effects` has the ordered ones in the order in which they happen.

    New nodes come from `site`.
    """

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.effects: list[Node] = []
        self.site = Site()
        self.made = 0  # nodes so far
        self._by_identity: dict[Hashable, Node] = {}
        self._replaced: dict[Node, Node] = {}

    def _add(self, node: Node, *, ordered: bool, uniform: bool) -> None:
        node.index, node.site, node.ordered, node.uniform = self.made, self.site, ordered, uniform
        self.made += 1
        self.nodes.append(node)

    def effect(self, node: SomeNode) -> SomeNode:
        self._add(node, ordered=True, uniform=False)
        self.effects.append(node)
        return node

    def pure(self, node: SomeNode) -> SomeNode:
        """Adds an unordered node, or returns the graph's own that has the same value."""
        found = self._by_identity.setdefault(node.identity(), node)
        if found is node:
            self._add(node, ordered=False, uniform=_is_uniform(node))
        return cast(SomeNode, found)

    def node(self, value: Number) -> Node:
        if isinstance(value, Node):
            return value
        found = self._by_identity.get(constant_identity(value))
        return self.pure(Constant(value)) if found is None else found

    def formula(self, op: Op, dtype: str, *args: Node) -> Node:
        """`dtype` is the result's."""
        identity = op, args
        node = self._by_identity.get(identity)
        if node is None:
            node = self._by_identity[identity] = Node(op, dtype, args)
            self._add(node, ordered=False, uniform=args[0].uniform and all(arg.uniform for arg in args))
        elif node.site.fastmath:
            node.share_with(self.site)
        return node

    def apply(self, op: Op, dtype: str, *operands: Number) -> Number:
        """A formula, whose result is known if all its operands are."""
        for operand in operands:
            if isinstance(operand, Node):
                return self.formula(op, dtype, *map(self.node, operands))
        return fold(op, dtype, cast(tuple[Known, ...], operands))

    def convert(self, value: Number, dtype: str) -> Number:
        source = dtype_of(value)
        if source == dtype:
            return value
        if not isinstance(value, Node):
            return as_type(value, dtype)
        if (source, dtype) in CONVERSIONS:
            is_round_trip = value.op is Op.CONVERT and value.args[0].dtype == dtype and _is_lossless(dtype, source)
            return value.args[0] if is_round_trip else self.pure(Convert(value, dtype))
        if source == "bool":
            return self.select(value, as_type(1, dtype), as_type(0, dtype))
        if source in INTEGERS and source not in ("int64", "uint64"):
            return self.convert(self.convert(value, "uint64" if source in UNSIGNED else "int64"), dtype)
        if dtype == "bool":
            return self.negation(self.apply(Op.EQUAL, "bool", value, as_type(0, source)))
        return self.convert(self.convert(value, "float64" if source == "float32" else integer_for_floats(dtype)), dtype)

    def select(self, condition: Number, yes: Number, no: Number) -> Number:
        """`yes` and `no` have the same type."""
        if not isinstance(condition, Node):
            return yes if condition else no
        if self.node(yes) is self.node(no):
            return yes
        if no is False or no is condition:
            return self.conjunction(condition, yes)
        if yes is True or yes is condition:
            return self.disjunction(condition, no)
        if condition.op is Op.NOT:
            return self.select(condition.args[0], no, yes)
        return self.apply(Op.SELECT, dtype_of(yes), condition, yes, no)

    def negation(self, truth: Number) -> Number:
        if isinstance(truth, Node) and truth.op is Op.NOT:
            return truth.args[0]
        return self.apply(Op.NOT, "bool", truth)

    def conjunction(self, a: Number, b: Number) -> Number:
        if a is True or b is False or a is b:
            return b
        return a if b is True or a is False else self.apply(Op.AND, "bool", a, b)

    def disjunction(self, a: Number, b: Number) -> Number:
        if a is False or b is True or a is b:
            return b
        return a if b is False or a is True else self.apply(Op.OR, "bool", a, b)

    def all_of(self, flags: Iterable[Number]) -> Number:
        result: Number = True
        for flag in flags:
            result = self.conjunction(result, flag)
        return result

    def any_of(self, flags: Iterable[Number]) -> Number:
        result: Number = False
        for flag in flags:
            result = self.disjunction(result, flag)
        return result

    def rewrite(self, rule: Callable[[Node], Node], chosen: Collection[Node], *, merge: bool = False) -> None:
        """Puts `rule(node)` in the place of each chosen node, after doing so for its operands.

        The rule may make new nodes. Its new effects happen just before the node that it was given. With
        `merge`, which takes longer, nodes that come to have the same value become one.
        """
        if not chosen:
            return
        nodes, effects = self.nodes, self.effects
        self.nodes, self.effects, self._by_identity = [], [], {}
        replaced = self._replaced = {}
        is_untouched, first_like = replaced.keys().isdisjoint, self._by_identity.setdefault
        in_place_of: dict[Node, list[Node]] = {}
        for node in nodes:
            if not is_untouched(node.args):
                node.args = tuple([replaced.get(arg, arg) for arg in node.args])
                if not (node.ordered or node.uniform) and _is_uniform(node):
                    node.uniform, replaced[node] = True, node  # so that its users are looked at too
            if node in chosen:
                self.site = node.site
                new = rule(node)
                if self.effects or (node.ordered and new is not node):
                    in_place_of[node], self.effects = [*self.effects, *[node] * (new is node)], []
                if new is not node:
                    replaced[node] = new
                    continue
            if (
                (merge or not node.args)
                and not node.ordered
                and (twin := first_like(node.identity(), node)) is not node
            ):
                replaced[node] = twin
                twin.share_with(node.site)
            else:
                self.nodes.append(node)
        self.effects = [each for node in effects for each in in_place_of.get(node, (node,))] if in_place_of else effects

    def uses(self) -> dict[Node, int]:
        return collections.Counter([arg for node in self.nodes for arg in node.args])

    def written_memory(self) -> set[Memory]:
        return {access.place.memory for node in self.effects if isinstance(node, MemoryNode) for access in node.written}

    def rewritten(self, node: Node) -> Node:
        """For a rule: what has taken the place of an earlier node."""
        return self._replaced.get(node, node)

    def remove(self, unused: Collection[Node]) -> None:
        """Nodes that no other has as an operand."""
        if not unused:
            return
        self._by_identity = {}
        self.nodes = [node for node in self.nodes if node not in unused]
        self.effects = [node for node in self.effects if node not in unused]

    def undo(self, effects: int, since: int) -> None:
        """Keeps the first `effects`, and of the nodes from the index `since` on those that need no later effect."""
        gone = set(self.effects[effects:])
        del self.effects[effects:]
        first = bisect.bisect_left(self.nodes, since, key=lambda node: node.index)
        recent, self.nodes[first:] = self.nodes[first:], []
        for node in recent:
            if node in gone or not gone.isdisjoint(node.args):
                gone.add(node)
            else:
                self.nodes.append(node)

    def dump(self) -> str:
        """One line for each node: the effects in their order, and each other node before its first use."""
        names: dict[Node, str] = {}
        lines, depth = [], 0
        for node in (each for effect in self.effects for each in with_operands_first(effect, names)):
            names[node] = f"%{len(names)}"
            depth -= node.op in _END_OF.values()
            result = f"{names[node]}: {'uniform ' * node.uniform}{node.dtype} = " if node.dtype else ""
            words = [node.op.value, node.detail(), ", ".join(names[arg] for arg in node.args)]
            line = "  " * depth + result + " ".join(filter(None, words))
            where = f"# {os.path.basename(node.site.filename)}:{node.site.line}" if node.site.line else ""
            lines.append(f"{line:72}  {where}".rstrip())
            depth += node.op in _END_OF
        return "\n".join(lines)

    def verify(self) -> None:
        """Raises GraphError unless the types agree, regions nest, and each operand is there when it is needed."""
        times = {node: time for time, node in enumerate(self.effects)}
        if len(times) != len(self.effects) or times.keys() != {node for node in self.nodes if node.ordered}:
            raise GraphError("the effects are not the ordered nodes, once each")
        ready_at: dict[Node, int] = {}
        for node in self.nodes:
            if node in ready_at or not all(arg in ready_at for arg in node.args):
                raise GraphError(f"{node} is listed twice, or before an operand")
            latest = max((ready_at[arg] for arg in node.args), default=-1)
            ready_at[node] = times.get(node, latest)
            if node.ordered and latest >= times[node]:
                raise GraphError(f"{node} happens before an effect that it needs")
            _verify_node(node)
        awaited = []
        for node in self.effects:
            if node.op in _END_OF:
                awaited.append(_END_OF[node.op])
            elif node.op in _END_OF.values() and (not awaited or awaited.pop() is not node.op):
                raise GraphError(f"{node} ends a region that is not open")
        if awaited:
            raise GraphError("a region has no end")


def with_operands_first(root: Node, done: Collection[Node]) -> Iterable[Node]:
    """The root and what it needs, except for what is `done`. The caller adds each node to that as it comes."""
    pending = [(root, False)]
    while pending:
        node, has_operands = pending.pop()
        if node in done:
            continue
        if has_operands:
            yield node
        else:
            pending.append((node, True))
            pending += [(arg, False) for arg in reversed(node.args) if arg not in done]


def _is_uniform(node: Node) -> bool:
    for arg in node.args:
        if not arg.uniform:
            return False
    return not node.differs_by_env()


def _is_lossless(source: str, wider: str) -> bool:
    return source == "float32" if wider in FLOATS else source in INTEGERS and wider in ("int64", "uint64")


def _verify_node(node: Node) -> None:
    types, operands = node.types(), [arg.dtype for arg in node.args if arg.dtype != WINDOW]
    if types is None or (list(types[0]), types[1]) != (operands, node.dtype):
        raise GraphError(f"{node} cannot have the operands {node.args}")
    if node.uniform != (not node.ordered and _is_uniform(node)):
        raise GraphError(f"{node} is wrongly marked as uniform or not")
    accesses, windows = (node.accesses(), node.windows()) if isinstance(node, MemoryNode) else ((), ())
    located = {access.place for access in accesses if access.place.located}
    if len(operands) + len(windows) != len(node.args) or located != {window.place for window in windows}:
        raise GraphError(f"{node} does not have the windows of its places")
    writes = isinstance(node, MemoryNode) and bool(node.written)
    if (writes or isinstance(node, Edge | Fail | Keep | Read | Write)) and not node.ordered:
        raise GraphError(f"{node} must be among the effects")
