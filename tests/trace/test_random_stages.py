"""Generated functions of several stages, against plain Python. random_stages.py runs many more."""

import pytest

from .random_stages import check

pytest.importorskip("numba")  # for get_thread_id


@pytest.mark.sweep
@pytest.mark.parametrize("first", [0, 20, 50])
def test_we_agree_with_plain_python_and_take_what_is_independent(first):
    outcomes = [check(seed) for seed in range(first, first + 15)]
    assert set(outcomes) <= {"taken", "dependent"} and outcomes.count("taken") > 8
