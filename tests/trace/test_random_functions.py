"""Generated functions with and without our passes, and as plain Python. random_functions.py runs many more."""

import pytest

from .random_functions import check


@pytest.mark.sweep
@pytest.mark.parametrize("first", range(0, 60, 20))
def test_our_passes_are_harmless_and_we_agree_with_plain_python(isa, first):
    shortened = [check(seed) for seed in range(first, first + 20)]
    assert any(shortened)


def test_we_agree_with_numba():
    pytest.importorskip("numba")
    check(3, ["numba"])
