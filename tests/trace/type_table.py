"""Every operator and function on every dtype, or pair of them, against Numba: the result's type and its bits.

python -m tests.trace.type_table [DTYPE ...]    for these first operands, or all
"""

import ast
import itertools
import math
import operator
import sys
import warnings
from types import SimpleNamespace

import numba
import numpy as np
from numba.core.registry import cpu_target

import motrix_env_core.native as native
from motrix_env_core.native._compiler.dtypes import ALL_DTYPES, as_type
from motrix_env_core.native._compiler.front import functions, ufuncs
from motrix_env_core.native._compiler.front.kinds import type_of
from motrix_env_core.native._compiler.front.operators import operate
from motrix_env_core.native._compiler.front.state import State
from motrix_env_core.native._compiler.passes.pipeline import SHORTCUTS

from .kernels import function_from

DTYPES = sorted(ALL_DTYPES)
SYMBOLS = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow"},
    **{"&": "and_", "|": "or_", "^": "xor", "<<": "lshift", ">>": "rshift"},
    **{"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"},
}
# For other second operands than these, Numba's result is undefined, or it raises.
DIVISOR, SMALL = ("//", "%", "divmod", "floor_divide", "remainder"), ("**", "<<", ">>", "pow", "power", "_shift")
FLOATS = [0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, 3, -7.25, 0.1, 1e-40, 3e38, 2.0**24 + 2, -1e19, np.inf, -np.inf, np.nan]


# Their types are found by compiling them. The first take one dtype, and the others two.
ON_ROWS = [
    *[f"{base} ** (a[e, 0] / 7)" for base in (8.0, 2.0, 0.5, 10.0)],
    *[f"np.searchsorted(np.arange(3), a[e, 0], side={side!r})" for side in ("left", "right")],
    *[f"np.{name}(a[e])" for name in "sum prod mean var std min max argmin argmax any all count_nonzero".split()],
    *[f"np.{name}(a[e])[2]" for name in ("cumsum", "nan_to_num", "copy")],
    "np.round(moderate[e])[2]",
    *("sum(a[e])", "max(a[e])", "abs(a[e])[1]", "np.nan_to_num(a[e, 0])", "np.round(a[e, 0])", "np.iinfo(a.dtype).max"),
    *(
        "a[e].reshape(3, 1).sum(axis=0)[0]",
        "np.clip(a[e], 0, 2.5)[1]",
        "(a[e] * 3 - 1)[0]",
        "(a[e] ** 2)[0]",
        "a[e, 0] ** 3",
    ),
    *(
        "(a[e] * 0.1)[0]",
        "a[e, 0] ** 0.5",
        "a[e, 0] ** 2.0",
        "(a[e] ** 0.5)[0]",
        "a[e, 0] + 1",
        "a[e, 0] * True",
        "a[e, 0] // 2",
    ),
    *(
        "np.linalg.norm(a[e], 1)",
        "np.linalg.norm(a[e], np.inf)",
    ),
]
ON_TWO_ROWS = [
    *("np.where(a[e] > 0, a[e], b[e])[0]", "np.where(b[e] > 0, b[e, 1], a[e])[0]", "np.array([a[e, 0], b[e, 0]])[1]"),
    *("np.concatenate((a[e], b[e]))[4]", "(a[e] * a[e] - b[e])[0]", "(np.abs(moderate[e] - small[e, 1]) + b[e])[0]"),
    *("np.cross(a[e], b[e])[0]", "divmod(a[e, 0], divisor[e, 0])[1]", "np.clip(moderate[e], small[e], small[e, 1])[0]"),
    *(
        "added(moderate[e].copy(), small[e])[0]",
        "np.add(moderate[e], small[e], np.zeros(3))[0]",
        "np.full(2, a[e, 0])[0] - b[e, 0]",
    ),
]


@numba.njit
def added(array, other):
    array += other
    return array


def values_of(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if "float" in dtype:
        return np.array(FLOATS + [1e-310, 1e300, 2.0**53 + 2] * (dtype == "float64"), dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    wanted = {0, 1, 2, 3, 7, -1, -2, -5, 100, 2**24 + 1, 2**53 + 1, low, low + 1, high // 2 + 1, high}
    return np.array(sorted(value for value in wanted if low <= value <= high), dtype)


def operands(first, second):
    """Each value of one dtype with each of another: as it is, as a safe divisor and as a small count. Rows of three."""
    a, b = (each.ravel() for each in np.meshgrid(values_of(first), values_of(second)))
    is_integer = "float" not in second
    divisor = np.where(is_integer & ((b == 0) | (b.astype(float) == -1)), b.dtype.type(1), b)
    small = (np.arange(len(b)) % 7).astype(second) if is_integer else b
    moderate = np.where(np.abs(a.astype(float)) < 20, a, a.dtype.type(1))
    return [
        np.stack([np.roll(each, shift) for shift in (0, 1, 5)], axis=1) for each in (a, b, divisor, small, moderate)
    ]


def second_operand(name):
    return "divisor" if name.endswith(DIVISOR) else "small" if name.endswith(SMALL) else "b"


def result_type(function, *types):
    context = cpu_target.typing_context
    context.refresh()
    try:
        signature = context.resolve_function_type(context.resolve_value_type(function), types, {})
    except (numba.core.errors.NumbaError, AttributeError):  # the second from its own templates
        return None
    return None if signature is None else signature.return_type


def compiled_type(expression, inputs):
    source = f"def kernel(a, b, divisor, small, moderate, e):\n    return {expression}"
    function = numba.njit(function_from(source, added=added))
    return str(result_type(function, *map(numba.typeof, inputs), numba.int64))


def binary_cases():
    """(expression, function, whether it is on arrays)"""
    for symbol, name in SYMBOLS.items():
        b = second_operand(symbol)
        yield f"a[e, 0] {symbol} {b}[e, 0]", getattr(operator, name), False
        yield f"a[e, :] {symbol} {b}[e, :]", getattr(operator, name), True
    for name, ufunc in ufuncs.UFUNCS.items():
        if ufunc.numpy.nin == 2:
            first = "moderate" if name == "power" else "a"  # an integer that overflows here is undefined
            yield f"np.{name}({first}[e, 0], {second_operand(name)}[e, 0])", ufunc.numpy, False
    for name in ("atan2", "hypot", "copysign", "pow"):
        yield f"math.{name}(a[e, 0], {second_operand(name)}[e, 0])", getattr(math, name), False
    for function in (min, max, pow):
        yield f"{function.__name__}(a[e, 0], {second_operand(function.__name__)}[e, 0])", function, False


def unary_cases():
    for symbol, name in {"-": "neg", "+": "pos", "~": "invert", "not ": "not_"}.items():
        yield f"{symbol}a[e, 0]", getattr(operator, name), False
        if name != "not_":
            yield f"{symbol}a[e, :]", getattr(operator, name), True
    for name, ufunc in ufuncs.UFUNCS.items():
        if ufunc.numpy.nin == 1:
            yield f"np.{name}(a[e, 0])", ufunc.numpy, False
    for name in functions.MATH.keys() - {"atan2", "hypot", "copysign", "pow", "fmod"}:
        operand = "moderate" if name in ("floor", "ceil", "trunc") else "a"
        yield f"math.{name}({operand}[e, 0])", getattr(math, name), False
    for function in (abs, bool, float, int, round):
        yield f"{function.__name__}({'moderate' if function in (int, round) else 'a'}[e, 0])", function, False


def cases_for(first, second, with_rows):
    """Each with its result's dtype, which is no dtype's name where Numba does not take it."""
    cases = [(*case, (first, second)) for case in binary_cases()]
    cases += [(*case, (first,)) for case in unary_cases() if first == second]
    for expression, function, on_arrays, dtypes in cases:
        types = [numba.from_dtype(np.dtype(dtype)) for dtype in dtypes]
        result = result_type(function, *[each[::1] if on_arrays else each for each in types])
        dtype = str(getattr(result, "dtype", result))
        yield f"({expression})[0]" if on_arrays else expression, dtype
    for expression in (ON_TWO_ROWS + ON_ROWS * (first == second)) * with_rows:
        yield expression, compiled_type(expression, operands(first, second))
    if "float" in first and "int" in second:
        yield f"np.{second}(abs(moderate[e, 0]))", second
    else:
        yield f"np.{'bool_' if second == 'bool' else second}(a[e, 0])", second
    yield "a[e, 0] if e % 2 else b[e, 0]", np.promote_types(first, second).name


def kernel_for(cases, *, with_types):
    outputs = ", ".join(f"out_{dtype}" for dtype in DTYPES)
    lines = [f"def kernel(a, b, divisor, small, moderate, is_typed, {outputs}):", "for e in prange(len(is_typed)):"]
    for column, (expression, dtype) in enumerate(cases):
        lines += [f"    result{column} = out_{dtype}[e, {column}] = {expression}"]
        lines += [f"    is_typed[e, {column}] = np.asarray((result{column},)).dtype == EXPECTED"] * with_types
    prange = native.prange if with_types else range
    return function_from("\n    ".join(lines), EXPECTED=np.dtype(cases[0][1]), added=added, prange=prange)


def run(kernel, inputs, columns):
    rows = len(inputs[0])
    outputs = {dtype: np.zeros((rows, columns), dtype) for dtype in DTYPES}
    kernel(*inputs, is_typed := np.zeros((rows, columns), bool), *outputs.values())
    return outputs, is_typed


def numbas_results(cases, inputs):
    """None for a case that Numba types but cannot compile."""
    try:
        outputs, _ = run(numba.njit(error_model="numpy")(kernel_for(cases, with_types=False)), inputs, len(cases))
    except (numba.core.errors.NumbaError, NotImplementedError, AssertionError):
        half = len(cases) // 2
        return numbas_results(cases[:half], inputs) + numbas_results(cases[half:], inputs) if half else [None]
    return [outputs[dtype][:, column] for column, (_, dtype) in enumerate(cases)]


def differences(first, second, with_rows=True):
    """How many cases were compared, and a line for each that differs."""
    cases, inputs = (
        [case for case in cases_for(first, second, with_rows) if case[1] in ALL_DTYPES],
        operands(first, second),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = numbas_results(cases, inputs)
    found = []
    for (expression, dtype), theirs in zip(cases, expected, strict=True):
        if theirs is None:
            continue
        kernel = native.jit(kernel_for([(expression, dtype)], with_types=True), without=SHORTCUTS)
        try:
            outputs, is_typed = run(kernel, inputs, 1)
        except native.TraceError as error:
            found.append(f"{expression} for {first}, {second}: {error.reason}")
            continue
        ours = outputs[dtype][:, 0]
        same = (ours == theirs) & (np.signbit(ours) == np.signbit(theirs)) | (ours != ours) & (theirs != theirs)
        if not is_typed.all():
            found.append(f"{expression} for {first}, {second}: the type is not {dtype}")
        elif not same.all():
            row = np.argmin(same)
            given = ", ".join(str(each[row]) for each in inputs)
            found.append(f"{expression} for {first}, {second}: {ours[row]}, not {theirs[row]}, for {given}")
    return sum(each is not None for each in expected), found


def wrong_types():
    """The same for the types alone, of numbers. That needs nothing compiled, so it takes every pair."""
    count, found, tracer = 0, [], SimpleNamespace(state=State(None, None))
    for dtypes in itertools.product(DTYPES, repeat=2):
        for expression, function, on_arrays in binary_cases():
            theirs = str(result_type(function, *[numba.from_dtype(np.dtype(dtype)) for dtype in dtypes]))
            if on_arrays or theirs not in ALL_DTYPES or function in (min, max):
                continue
            ones, node = [as_type(1, dtype) for dtype in dtypes], ast.parse(expression).body[0].value
            if isinstance(node, ast.Call):
                ours = functions.entry_for(function)(tracer, *ones)
            else:
                ours = operate(tracer.state, getattr(node, "op", None) or node.ops[0], *ones)
            count += 1
            found += [f"{expression} for {dtypes}: {type_of(ours)}, not {theirs}"] * (type_of(ours) != theirs)
    return count, found


if __name__ == "__main__":
    compared = failed = 0
    for pair in itertools.product(sys.argv[1:] or DTYPES, DTYPES):
        count, lines = differences(*pair)
        compared, failed = compared + count, failed + len(lines)
        print(*lines, sep="\n", end="\n" * bool(lines), flush=True)
    print(f"{failed} of {compared} differ, with Numba {numba.__version__}")
    sys.exit(bool(failed))
