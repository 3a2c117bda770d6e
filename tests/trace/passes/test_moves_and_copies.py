"""Long copies become one move, and a loop's variables are not copied where they need not be."""

import random

import pytest

from tests.trace.kernels import normal, operations_in
from tests.trace.stages import arguments, assert_like_python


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
        ("y[i, :-4] = y[i, 4:].copy()\ny[i, -4:] = v[i]\nx[i] = y[i]", 2),
        ("if v[i] > 0:\n    y[i, :-4] = y[i, 4:].copy()\n    x[i, :20] = y[i, 5:25]", 2),
        ("old = y[i, 4:].copy()\ny[i, :-4] = old\ny[i, 9] = 0\nx[i, :36] = old", 1),
        ("old = y[i, 4:].copy()\ny[i, :-4] = old\ny[i, 2:38] = old", 1),
        ("old = y[i, 4:].copy()\nif v[i] > 0:\n    y[i, :-4] = old\nx[i, :36] = old", 0),
        ("for j in range(30):\n    y[i, j] = y[i, j + 2]\ny[i, 9] = 0\nx[i, :30] = y[i, :30]", 2),
        ("y[i, k[i] : k[i] + 20] = x[i, :20]", 1),
        ("for j in range(20):\n    y[i, j] = x[i, j]\n    x[i, j] = 0", 0),
        ("for j in range(20):\n    y[i, j] = x[i, j]\n    w[i] += y[i, k[i]]", 0),
    ],
)
def test_a_long_copy_is_one_move_unless_the_order_of_its_numbers_matters(turn, moves):
    assert sum(name.startswith("move_run") for name in operations(turn)) == moves
    assert not any(name.startswith("move_run") for name in operations(turn, ["moves"]))


@pytest.mark.parametrize(
    ("statements", "copies"),
    [("a += x[i, j]", 0), ("a, b = a * 2, b + 1", 0), ("a, b = b, a", 3), ("a, b = a + 1, a", 1)],
)
def test_a_loops_variable_is_copied_only_while_its_old_value_is_needed(statements, copies):
    turn = f"a, b = v[i], w[i]\nfor j in range(len(x[i]) * 50):\n    j %= 40\n    {statements}\ny[i, 0], y[i, 1] = a, b"
    names = operations(turn)
    assert names.count("move_float64") == copies


@pytest.mark.parametrize(
    ("turn", "picks"),
    [
        ("for j in range(20):\n    y[i, j] = x[i, 7 * j % 40]", 1),
        ("for j in range(6):\n    y[i, 3 * j : 3 * j + 3] = x[i, 39 - 6 * j - 3 : 39 - 6 * j]", 1),
        ("if v[i] > 0:\n    y[i, 20:] = x[i, ::-2]", 1),
        ("y[i, k[i] : k[i] + 20] = x[k[i], ::2]", 1),
        ("y[i, :15] = x[i, :30:2]", 0),
        ("for j in range(20):\n    y[i, j] = y[i, 7 * j % 40]", 0),
        ("for j in range(20):\n    y[i, j] = x[i, 2 * j]\n    w[i] += y[i, k[i]]", 0),
    ],
)
def test_chosen_columns_of_an_array_that_stays_as_it_is_are_picked_at_once(turn, picks):
    assert operations(turn).count("pick_float64") == picks


def random_copies(chance):
    def run(size):
        start = chance.randrange(41 - size)
        return f"{chance.choice('xyy')}[i, {start}:{start + size}]"

    size = chance.choice([16, 20, 30])
    lines = [f"old = {run(size)}.copy()"]
    for _ in range(chance.randrange(2, 6)):
        line = chance.choice(
            [
                f"{run(size)} = old",
                f"{run(size)} = {run(size)}.copy()",
                f"y[i, :{size}] = y[i, 4:{size + 4}].copy(); x[i, :{size}] = y[i, :{size}]",
                f"{run(1)} = v[i]",
                f"w[i] += {chance.choice('xy')}[i, k[i]]",
            ]
        )
        lines.append(chance.choice(["", "", "if v[i] > 0: "]) + line)
    return "\n".join(lines)


def test_long_copies_in_any_order_give_pythons_numbers():
    programs = [operations(random_copies(random.Random(seed))) for seed in range(100)]
    assert sum(names.count("move_run_float64") > 1 for names in programs) > 15
