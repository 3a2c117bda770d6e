"""Each lane instruction in NumPy, under its name in csrc/lanes/list.h.

An oracle takes the operands that are read, in order, each with one number for each env. A mask is a bool, and an
integer register an int64. Those of the control instructions describe the small programs in tests/program/lane_calls.py.
"""

import math

import numpy as np

from . import formulas

LOWEST = np.iinfo(np.int64).min
VECTOR_FUNCTIONS = "exp log pow tanh sin cos tan asin acos atan atan2 hypot".split()


def unsigned(function):
    return lambda *operands: function(*(operand.view(np.uint64) for operand in operands))


def in_float64(function):
    return lambda *operands: function(*(operand.astype(float) for operand in operands))


def truncated(a):
    return np.where(np.abs(a) < 2.0**63, np.trunc(a), float(LOWEST)).astype(np.int64)


def wrapped_to(dtype):
    return lambda a: a.astype(dtype)


def integer_power(a, b):
    powers = [
        0 if y < 0 and abs(x) != 1 else pow(x, y % 2**64, 2**64) for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]
    return np.array(powers, np.uint64)


def power_by_squaring(exponent, base):
    is_small = (exponent >= -0x10000) & (exponent <= 0x10000)
    result, square = np.ones_like(base), base
    for bit in range(17):
        result = np.where(np.abs(exponent) >> bit & 1, result * square, result)
        square = square * square
    return np.where(is_small, np.where(exponent < 0, 1 / result, result), base.astype(float) ** exponent.astype(float))


def wrap_index(a, b):
    return np.where(bad_index(a, b), 0, np.where(a < 0, a + b, a))


def bad_index(a, b):
    return (a < -b) | (a >= b)


def store(out, when, *columns):
    values = np.stack(columns, axis=1).reshape(out.shape)
    return np.where(when.reshape(-1, *[1] * (out.ndim - 1)), values.astype(out.dtype), out)


def pick(out, when, values, columns):
    """A column that is out of range counts as 0."""
    return np.where(when[:, None], values[:, np.where((columns >= 0) & (columns < values.shape[1]), columns, 0)], out)


def splitmix(state):
    """formulas.splitmix first advances the state by one step."""
    return formulas.splitmix(state - np.uint64(0x9E3779B97F4A7C15), np.uint64(0))


def locate(table, row, column):
    """Two numbers from the window. A row or column that does not fit counts as 0."""
    row = np.where((row >= 0) & (row < len(table)), row, 0)
    column = np.where((column >= 0) & (column < table.shape[1] - 1), column, 0)
    return table[row, column], table[row, column + 1]


_NUMPYS = """
    abs sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh floor ceil trunc rint
    add subtract multiply divide less less_equal equal isfinite hypot fmod copysign
""".split()
_ON_FLOATS = {
    "move": np.copy,
    "negate": np.negative,
    "min": lambda a, b: np.where(b < a, b, a),
    "max": lambda a, b: np.where(b > a, b, a),
    "add_product": lambda a, b, c: a + b * c,
    "subtract_product": lambda a, b, c: a - b * c,
    "product_minus": lambda a, b, c: b * c - a,
    "product_sum": lambda a, b, c, d: a * b + c * d,
    "product_difference": lambda a, b, c, d: a * b - c * d,
    "add_product_sum": lambda a, b, c, d, e: a + b * c + d * e,
    "add_product_difference": lambda a, b, c, d, e: a + b * c - d * e,
    "subtract_product_sum": lambda a, b, c, d, e: a - b * c - d * e,
    "subtract_product_difference": lambda a, b, c, d, e: a - b * c + d * e,
    "squared_gap": lambda a, b: (a - b) ** 2,
    **{f"{name}_widened": getattr(np, name) for name in ("add", "subtract", "multiply")},
    "select": np.where,
    "pow": np.power,
    "erf": np.vectorize(math.erf, [float]),
    "erfc": np.vectorize(math.erfc, [float]),
    **{f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan tan2 sinh cosh tanh".split()},
    **{name: getattr(np, name) for name in _NUMPYS},
}
_ARRAY_DTYPES = ["float32", "float64", "bool", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]

ORACLES = {
    **{f"{name}_float{bits}": in_float64(oracle) for name, oracle in _ON_FLOATS.items() for bits in (32, 64)},
    # each step of these is rounded, unless they are fused
    **{f"{name}_float32": oracle for name, oracle in _ON_FLOATS.items() if "product" in name or "gap" in name},
    **{f"fused_{name}_float32": in_float64(oracle) for name, oracle in _ON_FLOATS.items() if "product" in name},
    **{f"fast_{name}_float32": in_float64(_ON_FLOATS[name]) for name in "exp sin cos asin acos atan2".split()},
    **{f"fast_{name}_float64": _ON_FLOATS[name] for name in VECTOR_FUNCTIONS},
    **{f"{name}_int64": _ON_FLOATS[name] for name in "move add subtract multiply select less equal min max".split()},
    **{
        f"{name}_{dtype}": getattr(np, f"bitwise_{name}")
        for name in ("and", "or", "xor")
        for dtype in ("int64", "bool")
    },
    "add_scaled_float32": in_float64(_ON_FLOATS["add_product"]),
    "floor_divide_int64": np.floor_divide,
    "floor_divide_uint64": unsigned(np.floor_divide),
    "pow_int64": integer_power,
    **{f"powi_float{bits}": power_by_squaring for bits in (32, 64)},
    "shift_left_int64": unsigned(np.left_shift),
    "shift_right_int64": np.right_shift,
    "shift_right_uint64": unsigned(np.right_shift),
    "less_uint64": unsigned(np.less),
    "wrap_index_int64": wrap_index,
    "bad_index_int64": bad_index,
    "splitmix_uint64": unsigned(splitmix),
    "splitmix_top_bits": unsigned(lambda a: splitmix(a) >> np.uint64(40)),
    "splitmix_fraction": unsigned(lambda a: (splitmix(a) >> np.uint64(12)) * 2.0**-52),
    "move_bool": np.copy,
    "not_bool": np.logical_not,
    "select_bool": np.where,
    **{f"{to}_from_{source}": np.copy for to in ("float32", "float64") for source in ("float32", "float64", "int64")},
    **{f"{to}_from_uint64": unsigned(np.copy) for to in ("float32", "float64")},
    **{f"{to}_from_int64": wrapped_to(to) for to in "int8 int16 int32 uint8 uint16 uint32".split()},
    "int32_from_float64": lambda a: np.where(np.abs(a) < 2.0**31, truncated(a), -(2**31)),
    "int64_from_float64": truncated,
    "uint64_from_float64": lambda a: np.where(a >= 2.0**63, truncated(a - 2.0**63) | LOWEST, truncated(a)),
    **{f"load_{dtype}": np.copy for dtype in _ARRAY_DTYPES},
    **{f"store_{dtype}": store for dtype in _ARRAY_DTYPES},
    **{f"move_run_{dtype}": lambda out, when, values: np.where(when[:, None], values, out) for dtype in _ARRAY_DTYPES},
    **{
        f"load{count}_{dtype}": lambda values: tuple(values.T)
        for count in (2, 3, 4)
        for dtype in ("float32", "float64", "int64")
    },
    **{f"store{count}_float{bits}": store for count in (2, 3, 4) for bits in (32, 64)},
    **{f"pick_float{bits}": pick for bits in (32, 64)},
    "locate": locate,
    "shift": locate,
    "row_number": lambda envs: np.arange(len(envs)),
    "end_setup": lambda envs, shared: np.full(len(envs), shared[0]),
    **dict.fromkeys(("skip_unless_any", "end_region"), store),
    **dict.fromkeys(("begin_loop", "repeat_while_any"), lambda start, limit: np.maximum(start + 1, limit)),
    **dict.fromkeys(("fail_where", "fail_unless_huge"), lambda when, value: value),
}
