"""Generates small per-env functions from a seed, and compares our results with plain Python's or Numba's.

Every variable keeps one type, and every constant is typed, so that Python, Numba and we must agree to the last bit in
everything but the float32 output.

    python -m tests.trace.random_functions FIRST_SEED COUNT [numba]
"""

import random
import sys

import numpy as np

from motrix_env_core.native._compiler.front.iteration import prange
from motrix_env_core.native._compiler.front.source import register_source
from motrix_env_core.native._compiler.kernel import Kernel

WIDTH = 12
PRELUDE = """
import math
import numpy as np
f32, i64 = np.float32, np.int64
STEP, MIX_1, MIX_2 = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
GRID = np.arange(12, dtype=np.float32) / 3

@helper
def draw(state):
    state[0] += STEP
    z = (state[0] ^ (state[0] >> np.uint64(30))) * MIX_1
    z = (z ^ (z >> np.uint64(27))) * MIX_2
    return f32((z ^ (z >> np.uint64(31))) >> np.uint64(40)) * f32(2.0**-23) - f32(1)

@helper
def bounded(value, size=f32(8)):
    return min(max(value, -size), size)
"""
START = [
    "a, b, c = x[0], x[1], f32(0.5)",
    "d = np.float64(x[2])",
    "i, j = k[0], i64(2)",
    "p = k[1] > 0",
    "local = np.zeros(12, np.float32)",
    "pair = (a, b)",
]
SHARED = "x, k, memory, same, state, table, scale, cursor"


class Writer:
    """Writes random expressions and statements over the variables of START and SHARED."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.helpers = []
        self.names = 0

    def fill(self, depth, leaves, forms):
        """A form's F, I, B, X, A and V each become a float, integer, bool, index, array or view of four."""
        form = self.chance.choice(leaves if depth <= 0 or self.chance.random() < 0.25 else forms)
        parts = {"F": self.real, "I": self.integer, "B": self.truth, "X": self.index, "A": self.array, "V": self.view}
        head, *rest = form.split("$")
        return head + "".join(parts[part[0]](depth - 1) + part[1:] for part in rest)

    def real(self, depth):
        constant = f"f32({self.chance.choice([0, 1, -2, 0.1, 0.3, 2.5, -0.0])})"
        leaves = ["a", "b", "c", "a", "b", constant, "scale", "$A[$X]", "$A[$X]", "x[$X]", "pair[1]"]
        forms = [
            *(
                "($F + $F)",
                "($F - $F)",
                "(bounded($F) * bounded($F))",
                "(-$F)",
                "abs($F)",
                "min($F, $F)",
                "max($F, $F)",
            ),
            *("np.minimum($F, $F)", "($F if $B else $F)", "draw(state)", "table[$I % 5, $X]", "GRID[$X]", "f32(d)"),
            *("f32($I % 100)", "$V[$I % 4]", "$V.sum()", "np.max($V)", "bounded($F, f32(1))", "pair[$I & 1]"),
            *("np.sqrt(abs($F))", "np.floor($F)", "($F % f32(0.75))", "bounded(np.divide($F, $F))"),
            *(f"{name}($F, $I, {SHARED})" for name in self.helpers),
        ]
        return self.fill(depth, leaves, forms)

    def integer(self, depth):
        constant = f"i64({self.chance.choice([0, 1, 3, -7, 2**40 + 1, 2**62])})"
        forms = [
            *(f"($I {operator} $I)" for operator in "+-*&|^"),
            *("($I // ($I % 5 + 1))", "($I % -3)", "($I >> ($I & 31))", "($I << 3)", "max($I, $I)", "(-$I)", "i64($B)"),
            *("i64(min(f32(50), max(f32(-50), $F * f32(10))))", "i64(np.argmax($V))", "($I if $B else $I)"),
            "i64(np.searchsorted(GRID, $F))",
        ]
        return self.fill(depth, ["i", "j", "k[2]", "k[3]", "i64(cursor)", constant], forms)

    def truth(self, depth):
        forms = [
            *("($F < $F)", "($F >= $F)", "($F == $F)", "($I <= $I)", "($I != $I)", "($F < $F <= $F)", "(d > 0.1)"),
            *("($B and $B)", "($B or $B)", "(not $B)", "math.isnan($F)", "math.isfinite($F)", "($I % 3 == 0)"),
            *("(draw(state) > f32(0.8))", "($I % 50 * 0.1 >= 0.3)", "np.any($V > $F)"),
        ]
        return self.fill(depth, ["p", "(a > b)", "(i > j)", "(scale > f32(0))", "(x[3] > f32(1.5))"], forms)

    def index(self, depth):
        fixed = str(self.chance.randrange(-WIDTH, WIDTH))
        return self.fill(depth + 1, [fixed, "0", "1", "cursor"], [fixed, fixed, "$I % 12", "$I % 12 - 12"])

    def array(self, depth):
        return self.chance.choice(["memory", "memory", "same", "local", "memory[::-1]", "local[::-1]"])

    def view(self, depth):
        forms = ["$A[:4]", "$A[2:6]", "$A[1::3]", "$A[7:3:-1]", "x[4:8]", "$A[j % 9 : j % 9 + 4]"]
        return self.fill(1, forms, forms)

    def block(self, depth, exits):
        return [line for _ in range(self.chance.randint(1, 3)) for line in self.statement(depth, exits)]

    def statement(self, depth, exits):
        """`exits` are the statements that may end a block here."""
        kind = self.chance.random()
        if depth == 0 or kind < 0.5:
            forms = [
                *("a = $F", "b = $F", "c += $F", "i = $I", "j = $I", "p = $B", "a, b = b, a", "pair = (pair[1], $F)"),
                *("d = d * 0.5 + np.float64($F)", "d += $I % 7 * 0.1", "$A[$X] = $F", "$A[$X] = $F", "$A[$X] += $F"),
                *(
                    "$A[2:6] = $V.copy()",
                    "$A[:] = x",
                    "$A[:3] = $F",
                    "$A[8:] = $V + $V",
                    "k[$I % 4] = $I",
                    "$A[:] = table[$I % 5]",
                ),
                *(
                    "chosen = $A[:4] if $B else $A[4:8]; chosen[1] = $F; c = chosen[$I % 4]",
                    "$A[4:8] = np.abs($V) - $F",
                ),
            ]
            return [self.fill(3, forms, forms)]
        if kind < 0.78:
            lines = [f"if {self.truth(2)}:", *self.body(depth, exits)]
            for opening in self.chance.choice([[], [], ["else:"], [f"elif {self.truth(1)}:", "else:"]]):
                lines += [opening, *self.body(depth, exits)]
            return lines
        self.names += 1
        n = f"n{self.names}"
        loops = [
            [f"for {n} in range(3):", f"    j += {n}"],
            [f"for {n} in range(70):", f"    local[{n} % 12] += f32(0.25)"],
            [f"for {n} in range({self.integer(1)} % 5):", f"    i += {n}"],
            [f"for {n} in range({self.integer(1)} % 4, -2, -2):", f"    c = memory[{n}]"],
            [f"for {n} in {self.view(1)}:", f"    b = {n}"],
            [f"for {n}, (u, v) in enumerate(zip(x[:3], {self.view(1)})):", f"    local[{n}] = u - v"],
            [f"for {n} in (1, 5):", f"    a = x[{n}]"],
            [f"{n} = 0", f"while {n} < 6 and {self.truth(1)}:", f"    {n} += 1"],
            [f"{n} = 0", "while True:", f"    {n} += 1", f"    if {n} > k[3] % 4:", "        break"],
        ]
        inner = ["break", "continue", *[each for each in exits if each.startswith("return")]]
        return [*self.chance.choice(loops), *["    " + line for line in self.block(depth - 1, inner)]]

    def body(self, depth, exits):
        lines = self.block(depth - 1, exits)
        if self.chance.random() < 0.35:
            lines.append(self.fill(2, exits, exits))
        return ["    " + line for line in lines]

    def helper(self):
        name = f"helper_{len(self.helpers)}"
        lines = [*START, "a, j = given, count", *self.block(2, ["return $F"]), f"return {self.real(2)}"]
        self.helpers.append(name)
        return ["@helper", f"def {name}(given, count, {SHARED}):", *["    " + line for line in lines]]

    def module(self):
        helpers = [line for _ in range(self.chance.randint(0, 2)) for line in self.helper()]
        lines = [*START, *self.block(3, ["return"]), *self.block(2, ["return"])]
        lines += ["exact[0], exact[1], exact[2], exact[3] = a, d, p, local[j % 12]", "k[0], k[1] = i, j"]
        lines += [f"near[0] = 0.1 * {self.real(2)} + 2.0 * b", "near[1] = math.exp(-abs(bounded(c)) / 3.0)"]
        listed = self.chance.random() < 0.3
        return "\n".join(
            [
                PRELUDE,
                *helpers,
                "@helper",
                f"def one_env({SHARED}, exact, near):",
                *["    " + line for line in lines],
                "def kernel(ids, x, k, memory, same, state, table, scale, cursor, exact, near):",
                "    for row in prange(len(ids)):",
                f"        e = {'ids[row]' if listed else 'row'}",
                "        one_env(x[e], k[e], memory[e], same[e], state[e], table, scale, cursor, exact[e], near[e])",
                "",
            ]
        )


def arguments_for(seed, envs=71):
    numbers = np.random.default_rng(seed)

    def floats(*shape):
        values = np.where(numbers.random(shape) < 0.3, numbers.integers(-2, 3, shape), numbers.normal(size=shape))
        special = numbers.choice([np.nan, np.inf, -np.inf, -0.0], shape)
        return np.where(numbers.random(shape) < 0.02, special, values).astype(np.float32)

    integers = np.where(
        numbers.random((envs, 4)) < 0.15,
        numbers.integers(-(2**63), 2**63, (envs, 4)),
        numbers.integers(-9, 9, (envs, 4)),
    )
    memory, state = floats(envs, WIDTH), numbers.integers(2**64, size=(envs, 1), dtype=np.uint64)
    shared = floats(5, WIDTH), np.float32(numbers.normal()), int(numbers.integers(WIDTH))
    outputs = np.zeros((envs, 4)), np.zeros((envs, 2), np.float32)
    return numbers.permutation(envs)[:-3], floats(envs, WIDTH), integers, memory, memory[:], state, *shared, *outputs


def load(source, name, **names):
    register_source(name, source)
    exec(compile(source, name, "exec"), names)
    return names["kernel"]


def check(seed, against_numba=False):
    source, name = Writer(seed).module(), f"<random function {seed}>"
    function = peer = load(source, name, prange=prange, helper=lambda function: function)
    if against_numba:
        import numba

        peer = numba.njit(load(source, name, prange=numba.prange, helper=numba.njit))
    ours, theirs = arguments_for(seed), arguments_for(seed)
    Kernel(function)(*ours)
    with np.errstate(all="ignore"):
        peer(*theirs)
    message = f"seed {seed}:\n{source}"
    # `memory` may be stored without being read back, and is then free to differ in its last bits, as `near` is
    for place, (got, expected) in enumerate(zip(ours, theirs, strict=True)):
        if getattr(got, "dtype", None) == np.float32:
            np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5, err_msg=f"argument {place}, {message}")
        else:
            np.testing.assert_array_equal(got, expected, err_msg=f"argument {place}, {message}")


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    failed = 0
    for seed in range(first, first + count):
        try:
            check(seed, against_numba="numba" in sys.argv)
        except Exception as error:
            failed += 1
            print(seed, type(error).__name__, " ".join(str(error).split())[:160], flush=True)
    print(f"{count - failed} passed, {failed} failed")
    sys.exit(bool(failed))
