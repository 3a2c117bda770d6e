"""Long copies become one move, and a loop's variables are not copied where they need not be."""

import numpy as np
import pytest

from motrix_env_core.native._compiler.passes import schedule
from tests.trace.stages import assert_like_python, arguments
from tests.trace.kernels import normal, operations_in


def for_each_env(turn):
    return "for i in prange(n):\n" + "".join(f"    {line}\n" for line in turn.splitlines())


def operations(turn, without=()):
    """The program gives Python's bits."""
    wide = {"x": normal(70, 40, dtype=float), "y": normal(70, 40, dtype=float, seed=1)}
    kernel = assert_like_python(for_each_env(turn), [70], {"without": without}, **wide)
    return operations_in(kernel, *arguments(70, **wide).values())


@pytest.mark.parametrize(
    ("turn", "moves"),
    [
        ("y[i, :20] = x[i, 3:23]", 1),
        ("y[i, :15] = x[i, :15]", 0),
        ("y[i, :-4] = y[i, 4:].copy()", 1),
        ("for j in range(30):\n    y[i, j] = y[i, j + 2]", 1),
        ("for j in range(29, -1, -1):\n    y[i, j + 2] = y[i, j]", 1),
        ("for j in range(30):\n    y[i, j + 2] = y[i, j]", 0),
        ("if v[i] > 0:\n    y[i, :20] = x[i, :20]", 1),
        ("y[i, k[i] : k[i] + 20] = x[i, :20]", 1),
        ("for j in range(20):\n    y[i, j] = x[i, j]\n    x[i, j] = 0", 0),
        ("for j in range(20):\n    y[i, j] = x[i, j]\n    w[i] += y[i, k[i]]", 0),
    ],
)
def test_a_long_copy_is_one_move_unless_the_order_of_its_numbers_matters(turn, moves):
    print(operations(turn))
    assert sum(name.startswith("copy_run") for name in operations(turn)) == moves
    assert not any(name.startswith("copy_run") for name in operations(turn, ["moves"]))
