"""Every operation that a graph may have, and the types that each takes and gives."""

import enum
from typing import NamedTuple

from .dtypes import ALL_DTYPES, FLOATS, INTEGERS


class Op(str, enum.Enum):
    """An operation in SIGNATURES is a formula, whose lane instruction has its name and then its type.

    Each of the others has a class in nodes.py.
    """

    NEGATE = "negate"
    ABS = "abs"
    ADD = "add"
    SUBTRACT = "subtract"
    MULTIPLY = "multiply"
    DIVIDE = "divide"
    FLOOR_DIVIDE = "floor_divide"
    POW = "pow"
    POWI = "powi"  # its second operand to the power of its first
    MIN = "min"
    MAX = "max"
    SELECT = "select"
    LESS = "less"
    LESS_EQUAL = "less_equal"
    EQUAL = "equal"
    ISFINITE = "isfinite"
    NOT = "not"
    AND = "and"
    OR = "or"
    XOR = "xor"
    SHIFT_LEFT = "shift_left"
    SHIFT_RIGHT = "shift_right"
    WRAP_INDEX = "wrap_index"
    BAD_INDEX = "bad_index"
    SPLITMIX = "splitmix"  # SplitMix64's output for a state
    SPLITMIX_FRACTION = "splitmix_fraction"  # the same, as a number in [0, 1)

    # The C library's functions.
    SQRT = "sqrt"
    EXP = "exp"
    EXP2 = "exp2"
    EXPM1 = "expm1"
    LOG = "log"
    LOG2 = "log2"
    LOG10 = "log10"
    LOG1P = "log1p"
    SIN = "sin"
    COS = "cos"
    TAN = "tan"
    ASIN = "asin"
    ACOS = "acos"
    ATAN = "atan"
    SINH = "sinh"
    COSH = "cosh"
    TANH = "tanh"
    ASINH = "asinh"
    ACOSH = "acosh"
    ATANH = "atanh"
    ERF = "erf"
    ERFC = "erfc"
    FLOOR = "floor"
    CEIL = "ceil"
    TRUNC = "trunc"
    RINT = "rint"
    ATAN2 = "atan2"
    HYPOT = "hypot"
    FMOD = "fmod"
    COPYSIGN = "copysign"

    # Only passes and dialects make these. The fast functions are our polynomials.
    # A compound operation rounds each of its steps, unless it is fused.
    FAST_EXP = "fast_exp"
    FAST_SIN = "fast_sin"
    FAST_COS = "fast_cos"
    FAST_ASIN = "fast_asin"
    FAST_ACOS = "fast_acos"
    FAST_ATAN2 = "fast_atan2"
    FAST_LOG = "fast_log"
    FAST_TAN = "fast_tan"
    FAST_ATAN = "fast_atan"
    FAST_TANH = "fast_tanh"
    FAST_POW = "fast_pow"
    FAST_HYPOT = "fast_hypot"
    ADD_PRODUCT = "add_product"
    SUBTRACT_PRODUCT = "subtract_product"
    PRODUCT_MINUS = "product_minus"
    PRODUCT_SUM = "product_sum"
    PRODUCT_DIFFERENCE = "product_difference"
    ADD_PRODUCT_SUM = "add_product_sum"
    ADD_PRODUCT_DIFFERENCE = "add_product_difference"
    SUBTRACT_PRODUCT_SUM = "subtract_product_sum"
    SUBTRACT_PRODUCT_DIFFERENCE = "subtract_product_difference"
    ADD_SCALED = "add_scaled"  # its first operand plus its third times a power of two
    SQUARED_GAP = "squared_gap"
    ADD_WIDENED = "add_widened"
    SUBTRACT_WIDENED = "subtract_widened"
    MULTIPLY_WIDENED = "multiply_widened"
    FUSED_ADD_PRODUCT = "fused_add_product"
    FUSED_SUBTRACT_PRODUCT = "fused_subtract_product"
    FUSED_PRODUCT_MINUS = "fused_product_minus"
    FUSED_PRODUCT_SUM = "fused_product_sum"
    FUSED_PRODUCT_DIFFERENCE = "fused_product_difference"
    FUSED_ADD_PRODUCT_SUM = "fused_add_product_sum"
    FUSED_ADD_PRODUCT_DIFFERENCE = "fused_add_product_difference"
    FUSED_SUBTRACT_PRODUCT_SUM = "fused_subtract_product_sum"
    FUSED_SUBTRACT_PRODUCT_DIFFERENCE = "fused_subtract_product_difference"
    SPLITMIX_TOP_BITS = "splitmix_top_bits"

    CONSTANT = "constant"
    ARGUMENT = "argument"
    ROW_NUMBER = "row_number"
    CONVERT = "convert"
    LOCATE = "locate"
    LOAD = "load"
    RELOAD = "reload"
    STORE = "store"
    MOVE = "move"
    PICK = "pick"
    SQUARED_DIFFERENCE = "squared_difference"
    SQUARED_ANGLES = "squared_angles"
    SQUARED_ASIN_ANGLES = "squared_asin_angles"
    ROW_FORMULA = "row_formula"
    CALL = "call"
    ADD_SPLITMIX_NOISE = "add_splitmix_noise"
    FAIL = "fail"
    KEEP = "keep"
    READ = "read"
    WRITE = "write"
    SKIP = "skip"
    END_SKIP = "end_skip"
    LOOP = "loop"
    END_LOOP = "end_loop"
    CUT = "cut"


class Signature(NamedTuple):
    """T stands for one of `dtypes`, the same each time. It is the type of the last operand."""

    operands: tuple[str, ...]
    result: str
    dtypes: frozenset[str]


def _each(ops: str, operands: str, result: str, dtypes: frozenset[str], prefix: str = "") -> dict[Op, Signature]:
    return {Op(prefix + name): Signature(tuple(operands.split()), result, dtypes) for name in ops.split()}


# Narrow integers are only moved and converted: Numba computes with them in 64 bits.
_WORDS = frozenset({"int64", "uint64"})
_FLOAT32, _INT64, _UINT64, _BOOL = (frozenset({dtype}) for dtype in ("float32", "int64", "uint64", "bool"))
_WITH_A_PRODUCT = "add_product subtract_product product_minus"
_OF_TWO_PRODUCTS = "product_sum product_difference"
_WITH_TWO_PRODUCTS = "add_product_sum add_product_difference subtract_product_sum subtract_product_difference"

SIGNATURES: dict[Op, Signature] = {
    **_each("add subtract multiply pow", "T T", "T", FLOATS | _WORDS),
    **_each("min max", "T T", "T", FLOATS | _INT64),
    **_each("divide atan2 hypot fmod copysign", "T T", "T", FLOATS),
    **_each("negate abs sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan", "T", "T", FLOATS),
    **_each("sinh cosh tanh asinh acosh atanh erf erfc floor ceil trunc rint", "T", "T", FLOATS),
    **_each("powi", "int64 T", "T", FLOATS),
    **_each("floor_divide shift_left shift_right", "T T", "T", _WORDS),
    **_each("and or xor", "T T", "T", _WORDS | _BOOL),
    **_each("not", "T", "T", _BOOL),
    **_each("less equal", "T T", "bool", FLOATS | _WORDS),
    **_each("less_equal", "T T", "bool", FLOATS),
    **_each("isfinite", "T", "bool", FLOATS),
    **_each("select", "bool T T", "T", ALL_DTYPES),
    **_each("wrap_index", "T T", "T", _INT64),
    **_each("bad_index", "T T", "bool", _INT64),
    **_each("fast_exp fast_sin fast_cos fast_asin fast_acos", "T", "T", FLOATS),
    **_each("fast_atan2", "T T", "T", FLOATS),
    **_each("fast_log fast_tan fast_atan fast_tanh", "T", "T", FLOATS - _FLOAT32),
    **_each("fast_pow fast_hypot", "T T", "T", FLOATS - _FLOAT32),
    **_each(_WITH_A_PRODUCT, "T T T", "T", FLOATS),
    **_each(_WITH_A_PRODUCT, "T T T", "T", _FLOAT32, "fused_"),
    **_each(_OF_TWO_PRODUCTS, "T T T T", "T", FLOATS),
    **_each(_OF_TWO_PRODUCTS, "T T T T", "T", _FLOAT32, "fused_"),
    **_each(_WITH_TWO_PRODUCTS, "T T T T T", "T", FLOATS),
    **_each(_WITH_TWO_PRODUCTS, "T T T T T", "T", _FLOAT32, "fused_"),
    **_each("add_scaled", "T T T", "T", _FLOAT32),
    **_each("squared_gap", "T T", "T", FLOATS),
    **_each("add_widened subtract_widened multiply_widened", "float64 T", "float64", _FLOAT32),
    **_each("splitmix", "T", "T", _UINT64),
    **_each("splitmix_fraction", "T", "float64", _UINT64),
    **_each("splitmix_top_bits", "T", "float32", _UINT64),
}

CONVERSIONS = frozenset(
    [
        *[(source, result) for source in FLOATS | _WORDS for result in FLOATS if source != result],
        *[(source, result) for source in INTEGERS for result in INTEGERS if source != result],
        *[("float64", result) for result in ("int32", "int64", "uint64")],
    ]
)
"""From which type to which one step of conversion may go."""
