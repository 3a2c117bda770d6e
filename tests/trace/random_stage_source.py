"""Writes a whole function from a seed: loops over envs, totals, whole-array statements, masks and draws.

As in random_source.py, W_(x) marks a conversion to float64 that Numba makes by itself. S_(loop) marks a loop that
draws. A sum whose order is free takes only multiples of 1/8, so it is exact in any order.
"""

import itertools
import random
import re

PARAMETERS = "x, v, f, k, q, ids, y, w, g, c, t, u, cube, sums, singles, counts, grid, flags, rows, gain, shift"

# In a form, $ and a letter stand for a random part of that kind. Each kind has its leaves, and its other forms.
PARTS = {
    # for the env i: a float64, a float32, an exact float64, an integer, a place from 0 to 4, and a bool
    "D": (
        "x[i, $j]; v[i]; w[i]; y[i, $j]; t[$j, i]; x.T[$j, i]; u[2 * i + 1]; gain; x[i][$j]; cube[1, i, 2]; $s; "
        "x[:, $j][i]; v[n - 1 - i]; v[ids[i]]; v[::-1][i]; x[i, $P % 4]; v[i - 1]; v[0]",
        "($D + $D); ($D - $D); ($D * $D); abs($D); min($D, $D); max($D, $D); ($D if $B else $D); np.float64($F); "
        "np.float64($I); np.sum(x[i]); np.sum(x[i][x[i] > $D]); np.sum(t[:, i]); np.sum(y[i][x[i] < 0] * gain)",
    ),
    "F": ("f[i, 0]; f[i, 2]; g[i]; f32(0.3)", "($F + $F); ($F * $F); (-$F); ($F if $B else $F)"),
    "Q": ("q[i]; W_(0.375); np.float64(k[i])", "($Q - $Q); ($Q if $B else $Q)"),
    "I": ("k[i]; c[i]; i; shift; 3; ids[i]", "($I + $I); ($I - $I); ($I % 7); ($I if $B else $I); len(x[i][x[i] > 0])"),
    "P": ("k[i]; i % 5; 2; (k[i] - 5); ids[i] % 5", "($P if $B else $P)"),
    "B": ("(v[i] > 0); (k[i] == 2); (i % 3 == 0); (shift > 1)", "($D < $D); ($I >= $I); ($B and $B); (not $B)"),
    # outside the loops: a vector, a matrix, a mask and a number
    "V": (
        "v; w; x[:, $j]; y[:, $j]; t[$j]; u[1::2]; v[::-1]; cube[0, :, 1]; $a; t.T[:, $j]; u[:n]",
        "($V + $V); ($V * $S); ($V - $V); np.abs($V); np.where($K, $V, $V); np.sum($M, axis=1); $V[ids]; "
        "np.cumsum($V); np.roll($V, shift); $V.copy(); ($V + k); f[:, 1].astype(np.float64); ($V + v[:1]); "
        "np.concatenate(($V, $V))[1 : n + 1]; $M.copy().reshape(-1)[::4]",
    ),
    "M": (
        "x; y; t.T; x[::-1]; x[:, ::-1]",
        "($M + $M); ($M * $S); ($M - grid[1]); ($M * $V.copy().reshape(n, 1)); np.where(x > 0, $M, $S); $M[ids]; "
        "np.column_stack(($V, $V, $V, $V)); np.hstack((x[:, :1], $M[:, 1:]))",
    ),
    "K": ("(v > 0); (k == 2); (w < gain)", "($V < $V); ($K & $K); (~$K)"),
    "S": (
        "gain; $s; sums[1]; W_(0.5); u[0]",
        "np.sum($V); np.sum($V[$K]); np.float64(np.sum($K)); ($S + $S); np.max(np.append($V, u[:1])); np.sum(x); "
        "np.float64(np.argmin(np.append($V, u[:1]))); np.float64(np.any($K)); np.sum($M, axis=0)[$j]",
    ),
}
LOOPS = [
    "for i in range(n):",
    "for i in range(len(v)):",
    "for i in range(1, n):",
    "for i in range(shift, n - 1, 2):",
    "for i in range(n - 1, -1, -1):",
    "for i, item in enumerate(v):",
    "for i, (item, row) in enumerate(zip(v, x)):",
    "for i, row in zip(range(n), t.T[:, :0]):",
]
OWN = [
    "w[i] = $D",
    "w[i] += $D",
    "y[i, $j] = $D",
    "y[i] = x[i] * $D",
    "y[i, $P % 4] -= $D",
    "t[$j, i] = $D",
    "t[:, i] += x[i]",
    "u[2 * i + 1] = $D",
    "u[2 * i] = $D",
    "cube[1, i, $j % 3] = $D",
    "g[i] = $F",
    "c[i] = $I",
    "y[i][x[i] > $D] = $D",
    "y[i][x[i] < 0] *= $D",
    "if $B:\n    continue",
    "try:\n    w[i] = $D\nexcept Exception:\n    w[i] = 0",
    "scratch[0] = $D\nscratch[1] = $D\nw[i] = scratch[0] - scratch[1]",
]
# The first value of the variable @, which has the companion @_at, and an update. $A is a number to add.
TOTALS = [
    *[("W_(0.0)", form) for form in ("@ += $A", "@ -= $A", "@ = @ + $A", "@ = $A + @", "@ = @ - $A + $A")],
    *[(first, "@ += $A") for first in ("W_(0)", "q[:1].sum()", "W_(-0.0)")],
    ("W_(0.0)", "for _ in range(k[i]):\n    @ += $Q * 0"),
    ("W_(1.0)", "@ *= (-1.0 if $B else 1.0)"),
    *[("0", form) for form in ("@ += $I", "@ += 1", "@ -= $B", "for _ in range(k[i]):\n    @ += $I")],
    *[("shift", form) for form in ("@ = max(@, $I)", "@ = min($I, @)")],
    *[
        (first, form)
        for first in ("W_(np.inf)", "gain")
        for form in ("@ = min(@, $D)", "@ = min($D, @)", "@ = np.minimum(@, $D)", "@ = np.minimum($D, @)")
    ],
    *[("W_(-1.0)", f"@ = {name}({pair})") for name in ("max", "np.maximum") for pair in ("@, $D", "$D, @")],
    *[("gain", f"for j in range(k[i]):\n    @ = {form}") for form in ("max(@, x[i, j])", "min(x[i, j], @)")],
    *[("gain", f"e = $D\nif {test}:\n    @ = e\n    @_at = i") for test in ("e < @", "e >= @", "$B and @ < e")],
    *[("gain", f"for j in range({turns}):\n    if x[i, j] <= @:\n        @, @_at = x[i, j], 4 * i + j") for turns in
      ("4", "k[i]")],
    *[("False", form) for form in ("if $B:\n    @ = True", "@ = @ or $B", "@ |= $B")],
    *[("True", form) for form in ("if $B:\n    @ = False", "@ = $B and @")],
]  # fmt: skip
IN_ORDER = [("W_(0.0)", "@ += $F"), ("f32(0)", "@ += $F"), ("W_(1.0)", "@ *= $D")]
SHARED = [
    "sums[$P] += $A",
    "sums[0] -= $A",
    "p = $P\nsums[p] = max(sums[p], $D)",
    "p, e = $P, $D\nif e < sums[p]:\n    sums[p] = e",
    "sums[3] = np.minimum($D, sums[3])",
    "counts[$P] += $I",
    "counts[1] = min(counts[1], $I)",
    "for _ in range(k[i]):\n    counts[2] += 1",
    "grid[$P] += $A",
    "grid[$P, $j] += $A",
    "grid[:, 1] += $A",
    "if $B:\n    flags[$P] = True",
    "rows[get_thread_id(), $P] += $A",
]
SHARED_IN_ORDER = ["singles[$P] += $F", "singles[1] += $D", "grid[k[i]] += x[i]", "singles[0] = singles[0] + $F + $D"]
LISTED = ["w[ids[i]] += v[i]", "y[ids[i]] -= x[i]", "c[ids[i]] += k[i]"]
DRAWS = [
    "w[i] = np.random.random()",
    "y[i, $j] += np.random.uniform(-1.0, $Q)",
    "c[i] = np.random.randint(-2, 9)",
    "for _ in range(k[i]):\n    w[i] += np.random.rand()",
    "y[i] = np.random.rand(4)",
]
WHOLE = [
    *"w[:] = $V; w += $V * 2; y[:] = $M; y *= $S; y[:, $j] = $V; t[$j] = $V; u[1::2] = $V; w[1:] = w[:-1]".split("; "),
    *"w[$K] = $S; w[$K] += $S; y[$K] = $S; y[x > $S] = 0; g[:] = f[:, 0] * g; c += k; sums[$j] = $S".split("; "),
    *"y[$K, $j] = $S; grid[2] = np.sum($M, axis=0); w[::2] = $S; y[:] = y[::-1]; w[shift:] = $S".split("; "),
    "m = $K\nw[m] = $V[m] * $S",
]
DEPENDENT = [
    "w[i] = w[i - 1] + $D",
    "w[n - 1 - i] += w[i]",
    "sums[0] = $D",
    "sums[$P] += $D\nw[i] = sums[1]",
    "sums[0] = sums[0] * 0.5 + $D",
    "sums[1] += $D\nsums[$P] *= $D",
    "@ += $D\nw[i] = @",
    "w[i] = @\n@ = $D",
    "@ = $D - @",
    "@ += $D\n@ = max(@, $D)",
    "if $B:\n    @ = $D",
    "if $D > @:\n    @ = $D",
    "u[i] = u[i + 1] + $D",
    "u[2 * i + 2] = u[2 * i] + $D",
    "t[0, i] = t[0, 0] + $D",
    "w[i // 2] = $D",
    "w[ids[i]] = w[i] + $D",
    "w[i] = $D\nif $B:\n    break",
    "if $B:\n    scratch[0] = $D\nw[i] = scratch[0]",
    "w[i] = scratch[1]\nscratch[1] = $D",
    "c[i] = counts[k[i]]\ncounts[k[i]] += 1",
    "singles[0] = singles[0] + $D + $D",
    "y[i] = y[ids[i]] + 1",
]


def unmarked(source):
    return re.sub(r"\b[WS]_\(", "(", source)


def indented(lines):
    return ["    " + line for text in lines for line in text.splitlines()]


class Writer:
    """After `module`, `is_dependent` says whether the function has a loop whose turns are not independent."""

    def __init__(self, seed, *, draws=True):
        self.chance, self.draws = random.Random(seed), draws
        self.is_dependent = False
        self.numbers, self.vectors, self.results = ["gain"], ["v"], []
        self.names = (f"r{number}" for number in itertools.count())

    def fill(self, form, depth=2):
        def part(match):
            kind, choice = match[1], self.chance.choice
            if kind in "jsa":
                return choice({"j": "0123", "s": self.numbers, "a": self.vectors}[kind])
            leaves, forms = PARTS[kind]
            return self.fill(choice((forms if self.chance.random() < 0.3 * depth else leaves).split("; ")), depth - 1)

        return re.sub(r"\$(\w)", part, form)

    def result(self):
        self.results.append(name := next(self.names))
        return name

    def env_loop(self, *, is_nested=False):
        chance = self.chance
        is_free = chance.random() < 0.3
        draws = is_free and self.draws and not is_nested and chance.random() < 0.5
        head = "for i in prange(n):" if is_free else chance.choice(LOOPS)
        before, body, made, shared = [], [], [], set()
        for _ in range(chance.randint(1, 4)):
            kind = chance.random()
            if kind < 0.4:
                forms = [chance.choice([each for each in OWN if "t.T" not in head or not each.startswith("t[")])]
                before += ["scratch = np.zeros(2)"] * ("scratch" in forms[0])
            elif kind < 0.75:
                (first, form), name = chance.choice(TOTALS + ([] if is_free else IN_ORDER)), self.result()
                before.append(f"{name} = {first}")
                if "@_at" in form:
                    before.append(f"{name}_at = -1")
                    self.results.append(f"{name}_at")
                forms = [form.replace("@", name)] * chance.choice([1, 1, 2])
                made += [name] * (first == "gain" or first.startswith("W_"))
            else:
                form = chance.choice(SHARED + ([] if is_free else SHARED_IN_ORDER))
                array = re.search(r"sums|singles|counts|grid|flags|rows", form)[0]
                if is_free and array in ("sums", "grid", "rows") and "$A" in form:  # those may hold any number
                    array = self.result()
                    before.append(f"{array} = np.zeros_like({re.search('sums|grid|rows', form)[0]})")
                    form = re.sub("sums|grid|rows", array, form)
                forms = [] if array in shared else [form] * chance.choice([1, 1, 2])
                shared.add(array)
            for form in forms:
                text = self.fill(form.replace("$A", "$Q" if is_free else "$D"))
                body += [self.fill("if $B:"), *indented([text])] if chance.random() < 0.25 else [text]
        if draws:
            head = "for i in S_(prange(n)):"
            body = [self.fill(chance.choice(DRAWS)) for _ in range(2)] + body
        self.numbers += made
        return [*before, head, *indented(body)]

    def outer_loop(self):
        known = len(self.results), len(self.numbers)
        body = self.env_loop(is_nested=True) + self.whole()
        del self.results[known[0] :], self.numbers[known[1] :]
        return [
            self.fill(self.chance.choice(["for turn in range(2):", "if $S > 0:", "if shift > 1:"])),
            *indented(body),
        ]

    def listed(self):
        return ["for i in range(len(ids)):", *indented([self.chance.choice(LISTED)])]

    def whole(self):
        return [self.fill(self.chance.choice(WHOLE))]

    def value(self):
        kind = self.chance.choice("VVMSS")
        line = f"{self.result()} = {self.fill('$' + kind, 3)}"
        {"V": self.vectors, "S": self.numbers, "M": []}[kind].append(self.results[-1])
        return [line]

    def search(self):
        place, value = self.result(), self.result()
        if self.chance.random() < 0.5:
            body = f"if $B:\n    {place}, {value} = i, $D\n    break"
            # a computed index could raise
            while re.search(r"ids\[i\]\]|% 4|i - 1|v\[0", text := self.fill(body)):
                pass
            return [f"{place}, {value} = -1, gain", self.chance.choice(LOOPS), *indented([text])]
        self.results.pop(-2)
        if self.chance.random() < 0.5:
            return [self.fill(f"{value} = np.array([$D for i in range(n)])")]
        loop = self.chance.choice(LOOPS)
        return [f"{place} = []", loop, self.fill(f"    {place}.append($D)"), f"{value} = np.array({place})"]

    def dependent(self):
        self.is_dependent, name = True, self.result()
        body = self.fill(self.chance.choice(DEPENDENT).replace("@", name), 1)
        return [f"{name} = gain", "scratch = np.zeros(2)", self.chance.choice(LOOPS), *indented([body])]

    def module(self):
        blocks = {self.env_loop: 9, self.whole: 5, self.value: 4, self.search: 2, self.outer_loop: 2, self.listed: 1}
        blocks[self.dependent] = 1.2
        chosen = self.chance.choices(list(blocks), list(blocks.values()), k=self.chance.randint(1, 5))
        lines = ["n = x.shape[0]", *[line for block in chosen for line in block()]]
        lines.append(f"return ({''.join(name + ', ' for name in self.results)})")
        return "\n".join([f"def kernel({PARAMETERS}):", *indented(lines), ""])
