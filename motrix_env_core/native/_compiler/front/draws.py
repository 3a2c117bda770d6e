"""The functions of `np.random` and `random`. Each env of each loop has a stream of its own, so no thread matters."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import cast

import numpy as np

from .. import streams
from ..dtypes import INTEGERS
from ..errors import TraceError
from ..memory import Access
from ..nodes import Load, Number
from ..ops import Op
from . import distributions
from .arrays import View, cell_view, new_cell
from .elements import is_array
from .inputs import Input, Recipe
from .iteration import array_item
from .kinds import Value, as_number, type_of
from .lifting import generated
from .stages import Interlude, Stage
from .state import UNTAKEN, State
from .tracer import Tracer

Function = Callable[..., Value]
_STEP = np.uint64(0x9E3779B97F4A7C15)


def _key(state: State) -> tuple[Input, int]:
    """The array with the key of this call or of its latest seed, and how many stages have drawn from that."""
    drawn: set[Stage] = set()
    for stage in reversed([state.first_stage, *state.stages.values()]):
        if isinstance(stage, Interlude) and stage.work is streams.reseed:
            return next(cast(Input, key) for key, _ in stage.writes), len(drawn)
        drawn |= {stage} if stage.random_state else set()
    if state.random_key is None:
        recipe = Recipe(streams.new_key, example=np.zeros(1, np.uint64))
        state.random_key = state.inputs.fresh("the random key", recipe, 1)
    return state.random_key, len(drawn)


def _hashed(state: State, key: Number, number: Number) -> Number:
    n = state.numbers
    return state.graph.apply(Op.SPLITMIX, "uint64", n.add(key, n.multiply(n.cast(number, "uint64"), _STEP)))


def _stream(state: State) -> View:
    stage = state.stage
    if stage.random_state is None:
        array, earlier = _key(state)
        key = state.graph.pure(Load(Access(state.position(array, None, None, None).place, 0), ()))
        start = _hashed(state, _hashed(state, key, earlier), state.row_number if state.in_env_loop else 0)
        stage.random_state = new_cell(state, "uint64", start)
    return cell_view(state, stage.random_state)


def _next(op: Op, dtype: str, tracer: Tracer) -> Number:
    state = tracer.state
    if state.mask is UNTAKEN:
        return state.numbers.cast(False, dtype)
    if tracer.dialect.against_draws:
        raise TraceError(tracer.dialect.against_draws)
    stream = _stream(state)
    advanced = state.numbers.add(stream.load()[0], _STEP)
    stream.store([advanced])
    return state.graph.apply(op, dtype, advanced)


def _seed(tracer: Tracer, seed: Value) -> None:
    """Inside a loop over envs, it starts only that env's stream."""
    state = tracer.state
    if type_of(seed) not in INTEGERS:
        raise TraceError("expected an integer as the seed")
    if state.mask is UNTAKEN:
        return
    if tracer.dialect.against_draws:
        raise TraceError(tracer.dialect.against_draws)
    if state.in_env_loop:
        _stream(state).store([_hashed(state, _STEP, as_number(seed))])
    elif state.mask.value is not True:
        raise TraceError("whether a function sets the seed must not depend on the data")
    else:
        key = state.fresh((1,), "uint64")  # a new one, since a later stage may compute an earlier draw again
        state.interlude(streams.reseed, [key], [], state.numbers.cast(as_number(seed), "uint64"))


def _sized(tracer: Tracer, size: Value, dtype: str, draw: Callable[[], Value]) -> Value:
    if size is None or size == ():
        return draw()
    shape = tuple(
        tracer.state.numbers.cast(as_number(each), "int64") for each in (size if isinstance(size, tuple) else (size,))
    )
    return generated(tracer.state, shape, dtype, lambda *_: as_number(draw()))


def _drawing(function: Callable[..., object], dtype: str = "float64") -> Function:
    """After the parameters of the distribution, a call may give a size."""

    def call(tracer: Tracer, *given: Value, size: Value = None, **keywords: Value) -> Value:
        signature = inspect.signature(function)
        count = len(signature.parameters)
        if len(given) > count + (size is None):
            raise TraceError(f"expected at most {count} parameters and a size")
        bound = signature.bind(*given[:count], **keywords)
        bound.apply_defaults()
        arguments = [None if each is None else as_number(each) for each in bound.args]
        size = given[count] if len(given) > count else size
        return _sized(tracer, size, dtype, lambda: tracer.call_library(function, *arguments))

    return call


def _fractions(tracer: Tracer, size: Value = None) -> Value:
    return _sized(tracer, size, "float64", functools.partial(_next, Op.SPLITMIX_FRACTION, "float64", tracer))


def _choice(tracer: Tracer, a: Value, size: Value = None, replace: Value = True) -> Value:
    if replace is not True or (is_array(a) and len(a.shape) != 1):
        raise TraceError("expected a count or a vector to choose from, with replacement")
    if not is_array(a):
        return NUMPY["randint"](tracer, a, size=size)

    def draw() -> Value:
        return array_item(tracer.state, a, (tracer.call_library(distributions.randint, a.shape[0]),))

    return _sized(tracer, size, a.dtype, draw)


NUMPY: dict[str, Function] = {
    **dict.fromkeys(("random", "random_sample", "ranf", "sample"), _fractions),
    "rand": lambda tracer, *shape: _fractions(tracer, shape),
    "randn": lambda tracer, *shape: NUMPY["standard_normal"](tracer, shape),
    **{
        name: _drawing(getattr(distributions, name))
        for name in "uniform normal standard_normal lognormal exponential laplace triangular gamma beta".split()
    },
    **{name: _drawing(getattr(distributions, name), "int64") for name in ("randint", "binomial", "poisson")},
    "standard_exponential": lambda tracer, size=None: NUMPY["exponential"](tracer, size=size),
    "choice": _choice,
    "seed": _seed,
}
PYTHON: dict[str, Function] = {
    "random": lambda tracer: _fractions(tracer),
    "uniform": lambda tracer, a, b: NUMPY["uniform"](tracer, a, b),
    **dict.fromkeys(("gauss", "normalvariate"), lambda tracer, mu, sigma: NUMPY["normal"](tracer, mu, sigma)),
    "randint": lambda tracer, a, b: tracer.call_library(distributions.inclusive_randint, a, b),
    "randrange": lambda tracer, start, stop=None: NUMPY["randint"](tracer, start, stop),
    "seed": _seed,
}
STREAM: dict[Value, Function] = {
    distributions.fraction: functools.partial(_next, Op.SPLITMIX_FRACTION, "float64"),
    distributions.word: functools.partial(_next, Op.SPLITMIX, "uint64"),
}


def entry_for(callee: Value) -> Function | None:
    """Neither module is imported for this, since NumPy's takes a while."""
    name = cast(str, getattr(callee, "__name__", ""))
    for module, table in (("numpy.random", NUMPY), ("random", PYTHON)):
        if name in table and getattr(sys.modules.get(module), name, None) is callee:
            return table[name]
    return None
