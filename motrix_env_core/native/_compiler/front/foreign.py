"""A call that cannot be traced is left to the host. It cuts the loop over envs in two, and runs between the parts."""

import math

import numpy as np

from ..errors import TraceError
from ..nodes import Argument, Node, Number, dtype_of
from ..ops import Op
from .arrays import View
from .inputs import OWN_ROW, Input, ListedRow
from .kinds import Value, Variables, is_number
from .rows import Rows, own_row
from .stages import EnvLoop, ForeignCall
from .state import UNTAKEN, State


def call_elsewhere(state: State, name: str, arguments: list[Value], keywords: Variables) -> Number:
    """Returns what the call gives, as a float64."""
    loop = state.stage
    if state.mask is UNTAKEN:
        return 0.0
    if state.loops_on_data or keywords or not isinstance(loop, EnvLoop):
        raise TraceError(f"{name} cannot be left to the host from here")
    call = ForeignCall(name=name, count=loop.count)
    writer = _SourceWriter(state, call)
    result = writer.new_column("float64")
    call.body.extend(
        [
            f"if {writer.expression(state.mask.value)}:",
            f"    result = {name}({', '.join(map(writer.expression, arguments))})",
            f"    {writer.expression(result)} = result",
        ]
    )
    state.begin(call)
    state.begin(loop)
    state.forget()
    (call.result,) = result.load()
    return call.result


class _SourceWriter:
    def __init__(self, state: State, call: ForeignCall) -> None:
        self._state, self._call = state, call

    def new_column(self, dtype: str) -> View:
        """A number for each env, which lasts for one call."""
        return own_row(self._state, self._state.columns(self._call.count, (), dtype, False))

    def expression(self, value: Value) -> str:
        if isinstance(value, tuple):
            items = "".join(f"{self.expression(item)}, " for item in value)
            return f"{type(value).__name__}({items})" if hasattr(value, "_fields") else f"({items})"
        if isinstance(value, Rows) and value.is_whole:
            return self._parameter(value.storage.position)
        value = value.whole() if isinstance(value, Rows) else value
        if isinstance(value, View) and isinstance(value.storage, Input) and value.keys is not None:
            indices = "".join(f"[{', '.join(map(_key_source, keys))}]" for keys in value.keys if keys)
            return self._parameter(value.storage.position) + self._row(value) + indices
        if is_number(value):
            return self._number(value)
        if value is None or isinstance(value, str):
            return repr(value)
        raise TraceError(f"an argument of {self._call.name} cannot be passed to the host")

    def _parameter(self, position: int) -> str:
        positions = self._call.positions
        if position not in positions:
            positions.append(position)
        return self._call.parameters[positions.index(position)]

    def _row(self, view: View) -> str:
        if isinstance(view.row, ListedRow):
            return f"[{self._parameter(view.row.ids.position)}[row]]"
        if isinstance(view.row, Node):
            return f"[{self._number(view.row)}]"
        return "[row]" if view.row == OWN_ROW else ""

    def _number(self, value: Number) -> str:
        if not isinstance(value, Node):
            if math.isfinite(value):
                return f"np.{dtype_of(value)}({value.item()!r})" if isinstance(value, np.generic) else repr(value)
        else:
            passed = value.args[0] if value.op is Op.CONVERT else value
            if isinstance(passed, Argument) and passed not in self._state.lengths:
                return f"np.{value.dtype}({self._parameter(passed.leaf)})"
        column = self.new_column(dtype_of(value))
        column.store([value])
        return self.expression(column)


def _key_source(key: Value) -> str:
    if isinstance(key, slice):
        return ":".join(
            "" if bound is None else _key_source(bound) for bound in (key.start, key.stop, key.step)
        ).removesuffix(":")
    if isinstance(key, Node):
        raise TraceError("a view at a computed index cannot be passed to the host")
    return "..." if key is ... else repr(key)
