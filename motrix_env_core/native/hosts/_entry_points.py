"""Calls from Numba code, or from plain Python, to the C entry points, in a way that Numba can cache.

Compiled code knows one symbol, whose name never changes: a table of a stamp and then the entry points'
addresses. So code cached by any release still links, and it compares stamps before each call. The
stamp is a hash of the C signatures and of the Python that wraps them, without its comments. It is also a
scalar global, which puts it in MotrixLab's cache key.
"""

import ast
import ctypes
import hashlib
import inspect
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import lower_builtin, register_jitable, type_callable
from numpy.typing import NDArray

from .. import _core
from ._sources import essence

_SYMBOL = "motrix_native_lane_table"
_ENTRY_POINTS = _core.entry_points()
_SIGNATURES = {name: signature for name, (signature, _) in _ENTRY_POINTS.items()}
_SOURCES = [essence(ast.parse(path.read_bytes())) for path in (Path(__file__), Path(__file__).with_name("lanes.py"))]
STAMP = int.from_bytes(hashlib.sha256(repr((_SIGNATURES, _SOURCES)).encode()).digest()[:7], "little")

_TABLE = (ctypes.c_uint64 * (1 + len(_ENTRY_POINTS)))(STAMP, *(address for _, address in _ENTRY_POINTS.values()))
binding.add_symbol(_SYMBOL, ctypes.addressof(_TABLE))

# Before the stamps can be compared, Numba imports the module of each function that cached code inlined.
# Code cached with 0.1 names this one.
sys.modules[f"{__package__}._guarded_lanes"] = sys.modules[__name__]

BAD_SHAPE, BAD_BODY_ID, NOT_PACKED, STALE = 1, 2, 3, 4
Row = NDArray[Any]
Result = tuple[float, int]
"""A value, and 0 or one of those faults."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_WORD = ir.IntType(64)
_ARRAYS = {"float32[]": "float32", "int64[]": "int64"}
_SCALARS = {"float32": (ctypes.c_float, types.float32), "int64": (ctypes.c_int64, types.int64)}


def inlined(function: _Function) -> _Function:
    """Callable from Numba code, without reference counting, which would cost more than the C call."""
    register_jitable(_nrt=False, forceinline=True)(function)
    return function


def c_function(name: str) -> Callable[..., Result]:
    """The C function `name`, behind one more first argument: a fault, which skips the call.

    Arrays go in as pointers; the caller answers for their lengths.
    """
    parameters, address = _ENTRY_POINTS[name]
    argument_types: list[Any] = [ctypes.c_void_p if kind in _ARRAYS else _SCALARS[kind][0] for kind in parameters]
    function = ctypes.CFUNCTYPE(ctypes.c_float, *argument_types)(address)

    def call(fault: int, *values: Any) -> Result:
        pairs = list(zip(parameters, values, strict=True))
        arguments = [_address(value, _ARRAYS[kind]) if kind in _ARRAYS else value for kind, value in pairs]
        if not all(value.flags.c_contiguous for kind, value in pairs if kind in _ARRAYS):
            fault = NOT_PACKED
        if _TABLE[0] != STAMP:
            fault = STALE
        return math.nan if fault else float(function(*arguments)), fault

    def typer(fault: Any, *values: Any) -> Any:
        for kind, value in zip(parameters, values, strict=True):
            if kind in _ARRAYS and not (isinstance(value, types.Array) and str(value.dtype) == _ARRAYS[kind]):
                raise TypingError(f"{name}: expected a {_ARRAYS[kind]} array, got {value}")
        return types.Tuple([types.float32, types.int64])

    def lower(context: Any, builder: Any, call_signature: Any, values: Any) -> Any:
        fault = context.cast(builder, values[0], call_signature.args[0], types.int64)
        arguments = []
        for kind, given, value in zip(parameters, call_signature.args[1:], values[1:], strict=True):
            if kind in _ARRAYS:
                array = context.make_array(given)(context, builder, value)
                fault = builder.select(_has_gaps(builder, given, array), _WORD(NOT_PACKED), fault)
                arguments.append(array.data)
            else:
                arguments.append(context.cast(builder, value, given, _SCALARS[kind][1]))
        result = _lowered_call(builder, name, fault, arguments)
        return context.make_tuple(builder, call_signature.return_type, result)

    # Numba would take *values for one tuple
    names = [inspect.Parameter(f"_{i}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for i in range(1 + len(parameters))]
    vars(typer).update(__signature__=inspect.Signature(names))
    type_callable(call)(lambda context: typer)
    lower_builtin(call, types.VarArg(types.Any))(lower)
    return call


def _address(array: Any, dtype: str) -> int:
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise TypeError(f"expected a {dtype} array, got {getattr(array, 'dtype', type(array))}")
    return int(array.ctypes.data)


def _has_gaps(builder: Any, array_type: Any, array: Any) -> Any:
    gaps = cgutils.false_bit
    if array_type.layout == "C":
        return gaps
    packed = _WORD(array_type.dtype.bitwidth // 8)
    shape, strides = (cgutils.unpack_tuple(builder, field) for field in (array.shape, array.strides))
    for length, stride in zip(shape[::-1], strides[::-1], strict=True):
        apart = builder.and_(builder.icmp_signed("!=", stride, packed), builder.icmp_signed(">", length, _WORD(1)))
        gaps = builder.or_(gaps, apart)
        packed = builder.mul(packed, length)
    return builder.and_(gaps, cgutils.is_not_null(builder, array.nitems))


def _lowered_call(builder: Any, name: str, fault: Any, arguments: list[Any]) -> tuple[Any, Any]:
    """With no branch: a fault selects a function that returns NaN."""
    module = builder.module
    table = module.globals.get(_SYMBOL) or ir.GlobalVariable(module, _WORD, _SYMBOL)
    fault = builder.select(builder.icmp_unsigned("!=", builder.load(table), _WORD(STAMP)), _WORD(STALE), fault)
    refused = cgutils.is_not_null(builder, fault)

    function_type = ir.FunctionType(ir.FloatType(), [argument.type for argument in arguments])
    refusal = ir.Function(module, function_type, module.get_unique_name(f"refuse_{name}"))
    refusal.linkage = "internal"
    ir.IRBuilder(refusal.append_basic_block()).ret(ir.FloatType()(math.nan))

    # another release's table may be shorter
    slot = builder.select(refused, _WORD(0), _WORD(1 + list(_ENTRY_POINTS).index(name)))
    entry_point = builder.inttoptr(builder.load(builder.gep(table, [slot])), refusal.type)
    return builder.call(builder.select(refused, refusal, entry_point), arguments), fault
