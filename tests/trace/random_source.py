"""Writes a small per-env function from a seed.

Python and NumPy mix types by other rules than Numba does. So the source marks each conversion that Numba makes without
being told: W_(x) to float64, L_(x) to int64, U_(x) to 64 bits of its own sign, and S_(x) to the dtype of `small`. Plain
Python runs those, while Numba and we get the source without them.
"""

import random
import re

WIDTH = 12
SMALL_DTYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32"]
FIT_FLOAT32 = SMALL_DTYPES[:3]
PRELUDE = """
STEP, MIX_1, MIX_2 = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
GRID = np.arange(12, dtype=np.float32) / 3
f32, i64 = np.float32, np.int64

@helper
def draw(state):
    state[0] += STEP
    z = (state[0] ^ (state[0] >> np.uint64(30))) * MIX_1
    z = (z ^ (z >> np.uint64(27))) * MIX_2
    return f32((z ^ (z >> np.uint64(31))) >> np.uint64(40)) * f32(2.0**-23) - f32(1)

@helper
def bounded(value, size):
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
ROWS = ["x", "k", "small", "memory", "same", "state", "exact"]
SHARED = ["table", "scale", "cursor", "gain", "offset", "extreme", "never"]
GIVEN = ", ".join(ROWS + SHARED)
# The columns of `near`. The rule for floats may shorten these, and nothing else.
CHAINS, EXPONENTIALS, SCALED_EXPONENTIALS = range(4), range(4, 6), range(6, 7)


def unmarked(source):
    return re.sub(r"\b[WLUS]_\(", "(", source)


class Writer:
    """Writes random expressions and statements over the variables of START and GIVEN."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.small = self.chance.choice(SMALL_DTYPES)
        self.helpers = {"F": [], "D": []}
        self.names = 0

    def fill(self, depth, leaves, forms):
        """In a form, $ and a letter stand for a random part of that kind."""
        form = self.chance.choice(leaves if depth <= 0 or self.chance.random() < 0.25 else forms)
        parts = {"F": self.single, "D": self.double, "I": self.integer, "N": self.narrow, "B": self.truth}
        parts |= {
            "X": self.index,
            "A": self.array,
            "V": self.view,
            "P": self.positive,
            "C": self.chain,
            "S": self.scalar,
        }
        head, *rest = form.split("$")
        return head + "".join(parts[part[0]](depth - 1) + part[1:] for part in rest)

    def single(self, depth):
        constant = f"f32({self.chance.choice([0, 1, -2, 0.1, 0.3, 2.5, -0.0])})"
        leaves = ["a", "b", "c", "a", "b", constant, "scale", "$A[$X]", "$A[$X]", "x[$X]", "pair[1]"]
        forms = [
            *("($F + $F)", "($F - $F)", "($F * $F)", "(-$F)", "abs($F)", "min($F, $F)", "max($F, $F)", "f32($D)"),
            *("np.minimum($F, $F)", "($F if $B else $F)", "draw(state)", "table[$I % 5, $X]", "GRID[$X]", "f32($D)"),
            *("f32($I % 100)", "$V[$I % 4]", "np.sum($V)", "np.max($V)", "bounded($F, f32(1))", "pair[$I & 1]"),
            *("np.sqrt(abs($F))", "np.floor($F)", "($F % f32(0.75))", "($F / $F)", "(a * b - b * a)", "math.cos($F)"),
            *("($F * $F + $F * $F - $F * $F)", "($F - $F * $F + $F * $F)", "np.sum((x[:9] - $A[2:11]) ** 2)"),
            self.numpy_call(),
            *("f32(1.0 - 2.0 * W_($F))", "f32(W_($F) * 0.5 + W_($F))", "(x[j] if 0 <= j < 12 else $F)"),
            *["($F * $N)"] * (self.small in FIT_FLOAT32),
            *(f"{name}($F, $I, {GIVEN})" for name in self.helpers["F"]),
        ]
        return self.fill(depth, leaves, forms)

    def numpy_call(self):
        """A form of a float32. Adding a number hides the sign of a zero, which NumPy picks otherwise than Numba."""
        forms = [
            *("np.roll($V, $I)[1]", "np.stack(($V, $V), 1)[$I % 4, 1]", "np.hstack(($V, $V))[$I % 8]"),
            *("np.vstack(($V, $V))[$I % 2, 2]", "np.repeat($V, 2)[$I % 8]", "np.flip($V)[$I % 4]", "np.fmod($F, $F)"),
            *("np.diff(np.ascontiguousarray($V))[$I % 3]", "np.outer($V, $V)[1, $I % 4]", "np.diag($V)[$I % 4, 2]"),
            *("(np.sort($V)[$I % 4] + f32(0))", "np.nanmax(np.append($V, GRID[1]))", "f32(np.interp($F, GRID, x))"),
            *("f32(np.linspace(0.1, 0.7, 5)[$I % 5])", "f32(np.eye(3)[$I % 3, 1])", "f32(np.isclose($D, $D, 0.5))"),
            "f32(np.round(W_($F), 2))",
        ]
        return self.chance.choice(forms)

    def scalar(self, depth):
        constant = self.chance.choice([0.1, 2.0, -0.5, 0.0, 1e-3, 1000.00003, 1e-12, 1e-50, 1e30, -1e300, 1e-38])
        return self.chance.choice([f"W_({constant})", f"W_({constant})", "gain", "gain", "offset", "extreme"])

    def double(self, depth):
        forms = [
            *(f"($D {operator} $D)" for operator in "+-*/"),
            *(f"(W_($F) {operator} $S)" for operator in "+-*/"),
            *("(W_($F) + offset - W_($F))", "(offset - W_(x[11]))", "(1.0 - math.cos($D))", "(W_($F) * $I)", "(-$D)"),
            *("min(W_($F), $S)", "max($D, W_($F))", "(W_($F) if $B else $S)", "(W_($F) if $B else W_($I))", "abs($D)"),
            *("math.sqrt($P)", "np.floor($D)", "(W_($N) / W_($N | 1))", "(W_($I) / 3)", "math.atan2($D, W_($F))"),
            *("(U_(small) * U_(small) * 0.5)[1]", "(W_(x[:3]) * gain)[2]", "(W_($F) * $D - $D * $D)"),
            *["(W_($F) * $N)"] * (self.small not in FIT_FLOAT32),
            *(f"W_({name}($F, $I, {GIVEN}))" for name in self.helpers["D"] * 2),
        ]
        return self.fill(depth, ["d", "d", "$S", "(W_($F) * $S)"], forms)

    def positive(self, depth):
        """A float64 that cannot be negative."""
        leaves = [
            "np.float64(abs($F))",
            "np.float64(a * a)",
            "(W_(x[$X]) ** 2.0)",
            "(gain * gain)",
            "W_(0.3)",
            "abs($S)",
        ]
        forms = ["($P + $P)", "($P * $P)", "($P / $P)", "math.sqrt($P)", "($P if $B else $P)", "(W_(x[0]) * 0 + $P)"]
        return self.fill(
            depth, leaves, [*forms, "(W_(np.sum((x[:8] - $A[4:]) ** 2)) + $P)", "(W_(abs($F)) * 0.5 + $P)"]
        )

    def chain(self, depth):
        """Mostly what the rule for floats may shorten, and sometimes a near miss."""
        forms = ["($C * $S)", "($C / $S)", "($C * W_($F))", "(-$P - $P)", "($S / $C)", "($C + $C)", "($C - $S)"]
        return self.fill(depth, ["$P", "$P", "(W_($F) * gain)", "$D"], [*forms, "$P", "($P * $S + $P)", "min($C, $S)"])

    def narrow(self, depth):
        return self.fill(depth, ["small[0]", "small[1]", "small[2]"], ["np.square($N)", "max($N, $N)", "small[$I % 3]"])

    def integer(self, depth):
        constant = f"i64({self.chance.choice([0, 1, 3, -7, 2**40 + 1, 2**62])})"
        forms = [
            *(f"($I {operator} $I)" for operator in "&|^"),
            # in Numba, the overflow of a signed integer is undefined
            *(f"(($I >> 33) {operator} ($I % 1000))" for operator in "+-*"),
            *(f"i64(np.uint64($I) {operator} np.uint64($I))" for operator in "+-*"),
            *(
                "($I // ($I % 5 + 1))",
                "($I % -3)",
                "($I >> ($I & 31))",
                "($I << 3)",
                "max($I, $I)",
                "(-($I >> 1))",
                "i64($B)",
            ),
            *("i64(min(f32(50), max(f32(-50), $F * f32(10))))", "i64(np.argmax($V))", "($I if $B else $I)"),
            *("i64(np.searchsorted(GRID, $F))", "(L_($N) - L_($B))", "i64(L_($N) * L_($N))", "(L_($N) + ($I >> 1))"),
            *("(L_($N) if $B else $I)", "i64(min(50.0, max(-50.0, $D)))", "i64(np.int8($I))"),
        ]
        return self.fill(depth, ["i", "j", "k[2]", "k[3]", "i64(cursor)", constant], forms)

    def truth(self, depth):
        forms = [
            *("($F < $F)", "($F >= $F)", "($F == $F)", "($I <= $I)", "($I != $I)", "($F < $F <= $F)", "($D > W_($F))"),
            *("($B and $B)", "($B or $B)", "(not $B)", "math.isnan($F)", "math.isfinite($D)", "($I % 3 == 0)"),
            *("(draw(state) > f32(0.8))", "($I % 50 * 0.1 >= 0.3)", "np.any($V > $F)", "(W_($F) >= 0.3)", "($N < $I)"),
        ]
        leaves = ["p", "(a > b)", "(i > j)", "(scale > f32(0))", "(x[3] > f32(1.5))", "never", "(len(x) > 3)"]
        return self.fill(depth, leaves, forms)

    def index(self, depth):
        fixed = str(self.chance.randrange(-WIDTH, WIDTH))
        clamped = "min(max($I, -1), len(table)) + 2", "max(min($I, 3), cursor % 2) * 3"
        return self.fill(depth + 1, [fixed, "0", "1", "cursor"], [fixed, fixed, "$I % 12", "$I % 12 - 12", *clamped])

    def array(self, depth):
        return self.chance.choice(["memory", "memory", "same", "local", "memory[::-1]", "local[::-1]"])

    def view(self, depth):
        forms = ["$A[:4]", "$A[2:6]", "$A[1::3]", "$A[7:3:-1]", "x[4:8]", "$A[j % 9 : j % 9 + 4]"]
        return self.fill(1, forms, forms)

    def block(self, depth, exits):
        return [line for _ in range(self.chance.randint(1, 3)) for line in self.statement(depth, exits)]

    def simple_statement(self):
        forms = [
            *("a = $F", "b = $F", "c += $F", "i = $I", "j = $I", "p = $B", "a, b = b, a", "pair = (pair[1], $F)"),
            *("d = $D", "d = d * 0.5 + W_($F)", "d += $I % 7 * 0.1", "$A[$X] = $F", "$A[$X] = $D", "$A[$X] += $F"),
            *("$A[2:6] = $V.copy()", "$A[:] = x", "$A[:3] = $F", "$A[8:] = $V + $V", "k[$I % 4] = $I", "$A[$X] = $C"),
            *(
                "$A[:] = table[$I % 5]",
                "$A[4:8] = np.abs($V).copy() - $F",
                "small[$I % 3] = S_($I)",
                "$A[:] = W_(x) * $S",
            ),
            *("exact[4] = d = math.exp($D)", "exact[5] = a = math.exp($F)", "$A[:] = (x - table[2]) * $F"),
            "chosen = $A[:4] if $B else $A[4:8]; chosen[1] = $F; c = chosen[$I % 4]",
        ]
        return [self.fill(3, forms, forms)]

    def type_that_grows(self):
        """A variable that starts as one type, and that Numba gives a wider one on some of its way; or a new array."""
        forms = [
            "u = $F\nif $B:\n    u = $S\nd = W_(u) * b",
            "u = W_(0)\nfor _ in range(3):\n    d += u * W_(c)\n    u += W_($F)",
            "u = W_($F)\nfor _ in range($I % 3):\n    d = np.float64(u * b)\n    u = $D\nd += u * a",
            "u = W_($F)\nfor _ in range(cursor - cursor):\n    u = $S\nd = u * b",
            "u = $F\nfor _ in range($I % 4):\n    c = f32(u * b - a)\n    if $B:\n        u = $S\n"
            "        break\nd = W_(u) * a",
            "u = $S\nwhile True:\n    u = $F\n    j = (j & 7) + 1\n    if j > 4:\n        break\nd = np.float64(u * b)",
            "u = x[:3]\nfor _ in range($I % 4):\n    u = u[::-1] * $F + table[1, :3]\nc = u[$I % 3]",
            "u = W_(0.0)\nfor n in range(10):\n    u += W_((x[n] - table[1, n]) * (x[n] - table[1, n]))\nd = u",
        ]
        self.names += 1
        return re.sub(r"\bu\b", f"u{self.names}", self.fill(2, forms, forms)).split("\n")

    def statement(self, depth, exits):
        """`exits` are the statements that may end a block here."""
        kind = self.chance.random()
        if kind < 0.08:
            return self.type_that_grows()
        if depth == 0 or kind < 0.55:
            return self.simple_statement()
        if kind < 0.8:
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
            [f"for {n}, (v, w) in enumerate(zip(x[:3], {self.view(1)})):", f"    local[{n}] = v - w"],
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
        """One of kind D returns several types, of which one is a float64 that no env may ever reach."""
        name, kind = f"helper_{sum(map(len, self.helpers.values()))}", self.chance.choice("FD")
        exits = ["return $F"] if kind == "F" else ["return $F", "return $N", "return 1", "return $D"]
        widening = [f"if {self.truth(0)}:", "    return 0.0"] * (kind == "D")
        lines = [*START, "a, j = given, count", *widening, *self.block(1, exits), f"return {self.single(2)}"]
        self.helpers[kind].append(name)
        return ["@helper", f"def {name}(given, count, {GIVEN}):", *["    " + line for line in lines]]

    def results(self):
        kept = ["a", "d", "p", "local[j % 12]"]
        lines = [f"exact[{column}] = {value}" for column, value in enumerate(kept) if self.chance.random() < 0.7]
        lines += ["k[0], k[1] = i, j", *[f"near[{column}] = {self.chain(3)}" for column in CHAINS]]
        exponents = ["-$P", "(-$P / $P)", "($P * $S)", "$C", "(W_($F) * gain)", "$F", "(-(offset - W_(x[11])) / 0.05)"]
        for column in (*EXPONENTIALS, *SCALED_EXPONENTIALS):
            scaled = self.fill(1, *[[" * $S", " * W_($F)", " + $P", " / $P"]] * 2) * (column in SCALED_EXPONENTIALS)
            lines.append(f"near[{column}] = W_(math.exp({self.fill(3, exponents, exponents)})){scaled}")
        return lines

    def module(self):
        helpers = [line for _ in range(self.chance.choice([0, 0, 1, 1, 2])) for line in self.helper()]
        lines = [
            *START,
            *self.block(self.chance.randint(0, 3), ["return"]),
            *self.block(1, ["return"]),
            *self.results(),
        ]
        listed = self.chance.random() < 0.3
        return "\n".join(
            [
                PRELUDE,
                *helpers,
                "@helper",
                f"def one_env({GIVEN}, near):",
                *["    " + line for line in lines],
                f"def kernel(ids, {GIVEN}, near):",
                "    for row in prange(len(ids)):",
                f"        e = {'ids[row]' if listed else 'row'}",
                f"        one_env({', '.join([*[f'{name}[e]' for name in ROWS], *SHARED])}, near[e])",
                "",
            ]
        )
