"""Generated functions against plain Python. random_functions.py runs many more, and can ask Numba too."""

import pytest

from .random_functions import check


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_we_agree_with_plain_python(isa, first):
    for seed in range(first, first + 20):
        check(seed)


def test_we_agree_with_numba():
    pytest.importorskip("numba")
    check(3, against_numba=True)
