"""`jit` takes the forms of `fastmath` that Numba takes, and hands them to the compiler."""

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._compiler import kernel as kernel_module

ALL_FLAGS = {"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"}
VALID = [
    (True, ALL_FLAGS),
    (False, set()),
    (set(), set()),
    ({"fast"}, ALL_FLAGS),
    ({"nsz": True, "afn": False}, {"nsz"}),
]
INVALID = ["fast", ["fast"], ("nsz",), 1, None, np.True_, {"quick"}, {"nsz", 3}, {"quick": False}]


def ones(out):
    for e in native.prange(len(out)):
        out[e] = 1


@pytest.mark.parametrize(("given", "expected"), VALID)
def test_it_reaches_the_compiler(given, expected, monkeypatch):
    seen, trace = [], kernel_module.traced
    monkeypatch.setattr(kernel_module, "traced", lambda *all: seen.append(all[-1].options.fastmath) or trace(*all))
    for kernel in (native.jit(ones, fastmath=given), native.jit(fastmath=given)(ones)):
        kernel(np.zeros(1))
    assert seen == [expected] * 2


@pytest.mark.parametrize("given", INVALID)
def test_another_value_is_refused_at_once(given):
    with pytest.raises(ValueError, match="fastmath: expected"):
        native.jit(fastmath=given)


def test_numba_takes_and_refuses_the_same():
    options = pytest.importorskip("numba.core.cpu_options").FastMathOptions
    for given, expected in VALID:
        assert native.jit(ones, fastmath=options(given)).options.fastmath == expected
    for given in INVALID:
        with pytest.raises(ValueError):
            options(given)


def test_a_later_change_to_the_set_does_not_reach_the_function():
    flags = {"nsz"}
    kernel = native.jit(ones, fastmath=flags)
    flags.add("fast")
    assert kernel.options.fastmath == {"nsz"}


@pytest.mark.parametrize("library", ["numba", "native"])
def test_a_wrapped_function_brings_its_own_unless_one_is_given(library):
    wrap = pytest.importorskip("numba").njit if library == "numba" else native.jit
    wrapped = wrap(fastmath={"arcp"})(ones)
    assert native.jit(wrapped).options.fastmath == native.jit(cache=True)(wrapped).options.fastmath == {"arcp"}
    assert native.jit(wrapped, fastmath=False).options.fastmath == set()
    assert native.jit(wrap(ones)).options.fastmath == set()
