"""NumPy's tests of whether numbers are equal, or nearly so."""

from collections.abc import Callable

from ..dtypes import FLOATS
from ..errors import TraceError
from ..nodes import Number
from .elements import elements_of, result_of
from .kinds import Value, as_number, type_of
from .numbers import Numbers
from .shapes import check_reshapable
from .state import UNTAKEN
from .tracer import Tracer
from .ufuncs import elementwise


def _check_tolerances(*tolerances: Value) -> None:
    if not FLOATS.issuperset(map(type_of, tolerances)):
        raise TraceError("Numba takes only floats as rtol and atol: write 0.0 for 0")


def _is_close(n: Numbers, a: Number, b: Number, is_within: Number, equal_nan: Value) -> Number:
    """`is_within` counts only for finite numbers."""
    graph = n.graph
    are_finite = graph.conjunction(n.is_finite(a), n.is_finite(b))
    are_equal_nans = graph.all_of([n.truth(as_number(equal_nan)), n.is_nan(a), n.is_nan(b)])
    return graph.disjunction(n.select(are_finite, is_within, n.equal(a, b)), are_equal_nans)


def _isclose(
    tracer: Tracer, a: Value, b: Value, rtol: Number = 1e-5, atol: Number = 1e-8, equal_nan: Value = False
) -> Value:
    state, n = tracer.state, tracer.state.numbers
    operands = [elements_of(state, a), elements_of(state, b)]
    fewer, more = sorted(len(operand.shape) for operand in operands)
    if fewer and more > 1 and state.mask is not UNTAKEN:
        raise TraceError("for two arrays, Numba's np.isclose is right only if they have one dimension: ravel them")
    if not fewer:
        for operand in operands:
            check_reshapable(operand, 1)
    _check_tolerances(rtol, atol)

    def formula(x: Number, y: Number) -> Number:
        limit = n.add(atol, n.multiply(rtol, n.absolute(y)))
        return _is_close(n, x, y, n.less_equal(n.absolute(n.subtract(x, y)), limit), equal_nan)

    result = elementwise(formula, "bool", operands)
    return result_of(state, result.shape, "bool", result.numbers)


def _allclose(
    tracer: Tracer, a: Value, b: Value, rtol: Number = 1e-5, atol: Number = 1e-8, equal_nan: Value = False
) -> Number:
    """Its steps in Numba are not quite those of `isclose`."""
    state, n = tracer.state, tracer.state.numbers
    _check_tolerances(rtol, atol)

    def formula(x: Number, y: Number) -> Number:
        limit = n.add(atol, n.multiply(rtol, n.absolute(n.cast(y, "float64"))))
        return _is_close(n, x, y, n.graph.negation(n.less(limit, n.absolute(n.subtract(x, y)))), equal_nan)

    return n.graph.all_of(elementwise(formula, "bool", [elements_of(state, a), elements_of(state, b)]).numbers)


def _array_equal(tracer: Tracer, a1: Value, a2: Value) -> Number:
    first, second, n = elements_of(tracer.state, a1), elements_of(tracer.state, a2), tracer.state.numbers
    return first.shape == second.shape and n.graph.all_of(map(n.equal, first.numbers, second.numbers))


FUNCTIONS: dict[str, Callable[..., Value]] = {"isclose": _isclose, "allclose": _allclose, "array_equal": _array_equal}
