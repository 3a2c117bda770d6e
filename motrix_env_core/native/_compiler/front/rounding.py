"""Rounding to some decimal digits. Python's `round` and NumPy's take the same steps in Numba, but in other types."""

from collections.abc import Callable

from ..dtypes import FLOATS
from ..errors import TraceError
from ..nodes import Node, Number
from ..ops import Op
from .elements import elements_of, is_array, stored
from .kinds import Value, as_number, type_of
from .numbers import Numbers
from .overloads import best_case, unified_type
from .tracer import Tracer
from .ufuncs import elementwise, write_result

_EXACT_DIGITS = 22  # 1e22 is the largest power of ten that a float64 holds exactly


def _digits(n: Numbers, value: Value) -> Number:
    if type_of(value) in FLOATS:
        raise TraceError("expected an integer as the number of digits")
    return n.cast(as_number(value), "int64")


def _to_digits(n: Numbers, x: Number, digits: Number, rounded_in: str) -> Number:
    """A float64. Only the step that rounds to a whole number has the type `rounded_in`."""

    def whole(value: Number) -> Number:
        return n.function(Op.RINT, n.cast(value, rounded_in))

    def after_the_point() -> Number:
        is_long = n.less(_EXACT_DIGITS, digits)
        factors = [n.power(10.0, n.select(is_long, n.subtract(digits, _EXACT_DIGITS), digits))]
        factors += [] if is_long is False else [n.select(is_long, 10.0**_EXACT_DIGITS, 1.0)]
        scaled = x
        for factor in factors:
            scaled = n.multiply(scaled, factor)
        result = whole(scaled)
        for factor in reversed(factors):
            result = n.divide(result, factor)
        return n.select(n.is_infinite(scaled), x, result)

    def before_the_point() -> Number:
        factor = n.power(10.0, n.negate(digits))
        return n.select(n.is_infinite(x), x, n.multiply(whole(n.divide(x, factor)), factor))

    x, is_negative = n.cast(x, "float64"), n.less(digits, 0)
    if isinstance(is_negative, Node):
        return n.select(is_negative, before_the_point(), after_the_point())
    return before_the_point() if is_negative else after_the_point()


def _python_round(tracer: Tracer, number: Value, ndigits: Value = None) -> Number:
    n = tracer.state.numbers
    (dtype,), integer = best_case("round", type_of(number))
    x = n.cast(as_number(number), dtype)
    if ndigits is None:
        return n.cast(n.rounded(Op.RINT, x), integer)
    return n.cast(_to_digits(n, x, _digits(n, ndigits), dtype), dtype)


def _numpy_round(tracer: Tracer, a: Value, decimals: Value = 0, out: Value = None) -> Value:
    state, n = tracer.state, tracer.state.numbers
    source, digits = elements_of(state, a), _digits(n, decimals)
    is_float, has_no_digits = source.dtype in FLOATS, n.equal(digits, 0)

    def rounded(x: Number) -> Number:
        if has_no_digits is True:
            return n.rounded(Op.RINT, n.cast(x, unified_type(source.dtype, "float64" if is_float else "int64")))
        result = _to_digits(n, x, digits, "float64")
        return result if is_float else n.select(has_no_digits, x, n.cast(result, "int64"))

    if out is None:
        result = elementwise(rounded, source.dtype, [source])
        return stored(state, result) if result.shape else result.numbers[0]
    if not is_array(out) or not source.shape or elements_of(state, out).shape != source.shape:
        raise TraceError("with `out`, expected two arrays of one shape")
    return write_result(state, stored(state, elementwise(rounded, out.dtype, [source])), [a], out)


BUILTINS: dict[str, Callable[..., Value]] = {"round": _python_round}
FUNCTIONS: dict[str, Callable[..., Value]] = {"round": _numpy_round, "around": _numpy_round}
