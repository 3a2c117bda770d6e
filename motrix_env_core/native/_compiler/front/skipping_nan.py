"""NumPy's sums and extremes that leave out each NaN. Numba takes no axis for them."""

import functools
from collections.abc import Callable, Sequence

from ..dtypes import UNSIGNED, as_type
from ..errors import TraceError
from ..nodes import Number
from ..ops import Op
from .kinds import Value
from .numbers import Numbers
from .reductions import Reduction, count_nonzero, reduce, total


def _sum(n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    """A total that starts at 0.0 is never -0.0, so adding a zero is the same as skipping."""
    if dtype in UNSIGNED:
        raise TraceError("unsigned integers have no NaN: use np.sum")
    return total(n, [n.select(n.is_nan(number), as_type(0, dtype), number) for number in numbers], dtype)


def _mean(n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    """Unlike `mean`, it is a float64 throughout."""
    count = count_nonzero(n, [n.graph.negation(n.is_nan(number)) for number in numbers], "bool")
    return n.divide(_sum(n, [n.cast(number, "float64") for number in numbers], "float64"), count)


def _extreme(op: Op, n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    """Unlike `min` and `max`, it keeps the last of equal numbers, which shows in the sign of a zero."""
    if not numbers:
        raise TraceError(f"an empty array has no {op.value}")
    return functools.reduce(lambda best, number: n.extreme_without_nan(op, number, best), numbers)


def _over_all(formula: Reduction) -> Callable[..., Value]:
    return lambda tracer, a: reduce(tracer.state, formula, a)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "nansum": _over_all(_sum),
    "nanmean": _over_all(_mean),
    **{f"nan{op.value}": _over_all(functools.partial(_extreme, op)) for op in (Op.MIN, Op.MAX)},
}
