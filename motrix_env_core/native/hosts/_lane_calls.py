"""Calls from Numba code, or from plain Python, to the C lanes, in a way that Numba can cache.

Compiled code knows one symbol, whose name never changes: a table of a stamp and then the lanes'
addresses. So code cached by any release still links, and it compares stamps before each call. The
stamp is a hash of the C signatures and of the Python that wraps them. It is also a scalar global,
which puts it in MotrixLab's cache key.
"""

import ctypes
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import lower_builtin, type_callable

from .. import _core

_SYMBOL = "motrix_native_lane_table"
_LANES = _core.lanes()
_SIGNATURES = {name: signature for name, (signature, _) in _LANES.items()}
_SOURCES = [Path(__file__).with_name(name).read_bytes() for name in ("_lane_calls.py", "lanes.py")]
STAMP = int.from_bytes(hashlib.sha256(repr((_SIGNATURES, _SOURCES)).encode()).digest()[:7], "little")

_TABLE = (ctypes.c_uint64 * (1 + len(_LANES)))(STAMP, *(address for _, address in _LANES.values()))
binding.add_symbol(_SYMBOL, ctypes.addressof(_TABLE))

_STALE = "this function was cached with another release of motrix-native: delete its __pycache__ or Numba cache"
_NOT_PACKED = "a lane takes packed rows: use np.ascontiguousarray"
_ARRAYS = {"const float *": "float32", "const int64_t *": "int64"}
_SCALARS = {"float": (ctypes.c_float, types.float32), "int64_t": (ctypes.c_int64, types.int64)}


def c_lane(name: str) -> Callable[..., float]:
    """The C function `name`. Arrays go in as pointers; the caller answers for their lengths."""
    signature, address = _LANES[name]
    parameters = [
        item.strip().rstrip("abcdefghijklmnopqrstuvwxyz_").strip() for item in signature.strip("()").split(",")
    ]
    argument_types: list[Any] = [ctypes.c_void_p if kind in _ARRAYS else _SCALARS[kind][0] for kind in parameters]
    function = ctypes.CFUNCTYPE(ctypes.c_float, *argument_types)(address)

    def call(*values: Any) -> float:
        if _TABLE[0] != STAMP:
            raise RuntimeError(_STALE)
        pairs = zip(parameters, values, strict=True)
        return float(function(*(_address(value, _ARRAYS[kind]) if kind in _ARRAYS else value for kind, value in pairs)))

    def typer(*values: Any) -> Any:
        for kind, value in zip(parameters, values, strict=True):
            if kind in _ARRAYS and not (isinstance(value, types.Array) and str(value.dtype) == _ARRAYS[kind]):
                raise TypingError(f"{name}: expected a {_ARRAYS[kind]} array, got {value}")
        return types.float32

    def lower(context: Any, builder: Any, call_signature: Any, values: Any) -> Any:
        arguments = [
            _lowered_address(context, builder, given, value)
            if kind in _ARRAYS
            else context.cast(builder, value, given, _SCALARS[kind][1])
            for kind, given, value in zip(parameters, call_signature.args, values, strict=True)
        ]
        return _lowered_call(context, builder, 1 + list(_LANES).index(name), arguments)

    # Numba would take *values for one tuple
    names = [inspect.Parameter(f"value_{i}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for i in range(len(parameters))]
    vars(typer).update(__signature__=inspect.Signature(names))
    type_callable(call)(lambda context: typer)
    lower_builtin(call, types.VarArg(types.Any))(lower)
    return call


def _address(array: Any, dtype: str) -> int:
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise TypeError(f"expected a {dtype} array, got {getattr(array, 'dtype', type(array))}")
    if not array.flags.c_contiguous:
        raise ValueError(_NOT_PACKED)
    return int(array.ctypes.data)


def _raise_if(context: Any, builder: Any, condition: Any, error: type[Exception], message: str) -> None:
    with builder.if_then(condition, likely=False):
        context.call_conv.return_user_exc(builder, error, (message,))


def _lowered_address(context: Any, builder: Any, array_type: Any, value: Any) -> Any:
    array = context.make_array(array_type)(context, builder, value)
    if array_type.layout != "C":
        packed = context.get_constant(types.intp, array_type.dtype.bitwidth // 8)
        shape, strides = (cgutils.unpack_tuple(builder, field) for field in (array.shape, array.strides))
        for length, stride in zip(shape[::-1], strides[::-1], strict=True):
            gap = builder.and_(
                builder.icmp_signed("!=", stride, packed), builder.icmp_signed(">", length, length.type(1))
            )
            _raise_if(
                context,
                builder,
                builder.and_(gap, cgutils.is_not_null(builder, array.nitems)),
                ValueError,
                _NOT_PACKED,
            )
            packed = builder.mul(packed, length)
    return array.data


def _lowered_call(context: Any, builder: Any, slot: int, arguments: list[Any]) -> Any:
    word = ir.IntType(64)
    table = builder.module.globals.get(_SYMBOL) or ir.GlobalVariable(builder.module, word, _SYMBOL)
    _raise_if(context, builder, builder.icmp_unsigned("!=", builder.load(table), word(STAMP)), RuntimeError, _STALE)
    function_type = ir.FunctionType(ir.FloatType(), [argument.type for argument in arguments])
    address = builder.load(builder.gep(table, [word(slot)]))
    return builder.call(builder.inttoptr(address, function_type.as_pointer()), arguments)
