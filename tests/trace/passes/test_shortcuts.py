"""The rule for floats: where `narrow` and `patterns` may change last bits, and the near misses where they may not."""

import functools
import itertools

import numpy as np
import pytest

from motrix_env_core.native._compiler.passes.pipeline import SHORTCUTS
from tests.trace.kernels import kernel_from, last_places, operations_in

from .passing import ENVS, outcome

SQUARES = "np.sum((x[e, :12] - y[e, 3:15]) ** 2)"
NARROWED = [
    *("a * 0.1", "a / gain", "-(a * gain)", "abs(a * gain)", "abs(a) * gain + b * b", "-abs(a) * gain - b * b"),
    *("a * a + gain", "gain - -abs(a)", "(a * gain) * 1.5", "a * 0.0 + abs(b) * gain", "a * gain if b > 0 else 0.1"),
    *(
        "gain / (1.0 + min(np.float32(9), abs(a)))",
        "math.sqrt(gain + min(np.float32(9), abs(a)) * 0.1)",
        "np.sqrt(abs(a)) * 0.1 + 0.3",
        "a * (gain / 3 + 1)",
    ),
    *("a * -0.1", "(abs(a) * 0.1 if b > 0 else 0.2) + 0.3"),
]


def for_each_env(text):
    return text.split("end_setup")[1]


@pytest.mark.parametrize("expression", NARROWED)
def test_a_chain_that_cannot_cancel_runs_in_float32(expression):
    found = outcome(f"out[e, 0] = {expression}")
    assert "float64" not in for_each_env(found.text) and "widened" not in found.text and found.last_places <= 3


@pytest.mark.parametrize(
    "expression",
    [
        *("math.exp(-abs(a) / gain)", "math.exp(a * 0.1)", "math.exp(-abs(a) * gain) * 0.7", "math.exp(a - 0.1)"),
        *("np.exp(a)", "np.exp(-abs(a)) + 0.1", "gain * math.exp(-np.float64(a * a)) + abs(b)"),
    ],
)
def test_an_exp_is_our_polynomial_if_it_cannot_grow_or_is_rounded_at_once(expression):
    found = outcome(f"out[e, 0] = {expression}")
    assert found.counts["fast_exp_float32"] == 1 and found.last_places <= 2 * 104
    small = np.float32(np.linspace(-0.3, 0.3, ENVS * 3).reshape(-1, 3))
    assert outcome(f"out[e, 0] = {expression}", x=small).last_places <= 3


@pytest.mark.parametrize("name", ["asin(a)", "acos(a)", "atan2(a, b)"])
def test_an_inverse_function_that_is_only_stored_is_our_polynomial(name):
    found = outcome(f"out[e, 0] = math.{name}")
    assert f"fast_{name.partition('(')[0]}_float32" in found.counts and found.last_places <= 3


@pytest.mark.parametrize("name", ["sin", "cos", "exp"])
def test_fastmath_allows_a_polynomial_anywhere(name):
    body = f"out[e, 0] = math.{name}(a) - b"
    assert [f"fast_{name}_float32" in outcome(body, fastmath=flags).counts for flags in ({"afn"}, {"nsz"})] == [
        True,
        False,
    ]


CANCELS = ["a * gain + b", "abs(a) * gain - abs(b)", "-abs(a) * gain + abs(b)", "a + gain", "gain - abs(a)", "a - 0.1"]
CANCELS += ["min(np.float32(1), abs(a)) * 0.9 - 0.3", "-0.3 + min(np.float32(1), abs(a)) * 0.9"]
OVERFLOWS = [
    *(
        "a * 1e10 * 1e-10",
        "a * 2.1 * 0.7",
        "a * gain * b",
        "(a * gain) ** 2 * 1e-30",
        "math.sqrt(np.float64(a) * a)",
        "a * 1e300",
    ),
    *("gain / (np.float64(a) * b)", "a * 1e20 / 1e20", "math.exp(a * gain) * 1e-30", "a * 1e38 * 0.0", "a * 1e10 / b"),
]
UNDERFLOWS = [
    *(
        "a * 1e-30 * 1e30",
        "a * 1e-50",
        "a / 1e20 / 1e-20",
        "math.exp(-abs(a) * 100.0) * 1e30",
        "(a * 1e-9) ** 2 * 1e30",
    ),
    *("b / (abs(a) * 1e-9)", "math.sqrt(min(abs(a), np.float32(1)) * 1e-20)", "math.exp(-abs(a) * 90.0) * abs(b)"),
]
AMPLIFIES = [
    *("(1 + min(np.float32(1), abs(a)) / 1000) ** 1000", "(1.5 + min(np.float32(1), abs(a)) * 0.1) ** 8"),
    *("sum(np.abs(x[e]) * 0.1)",),
    *("math.sin(a * gain)", "math.cos(a)", "math.log(abs(a) * gain)", "np.floor(a * gain)", "a * gain > b"),
    *("np.exp(np.float32(math.exp(a * gain)) * np.float32(-9)) > 0", "math.exp(a * gain) + 1.0", "wide[e] * gain"),
    *("math.exp(wide[e])", "math.exp(-abs(wide[e] - a))", "int(min(abs(a) * gain, 9.0))", "k[e] * gain"),
    "np.float32(a * gain) - b",
]
KEPT = [
    "doubles[e, 0] = a * gain",
    "doubles[e, 0] = np.float32(a * gain)",
    "state[e, 0] = state[e, 0] * gain",
    "out[e, 0] = state[e, 1]\nstate[e, 1] = a * gain",
    "out[e, 0] = state[e, k[e]]\nstate[e, 9] = a * gain",
    "out[e, 0] = state[e, 1]\nstate[e, k[e]] = a * gain",
    "state[e, 0] = a * gain\nout[e, 0] = state[e, 0] > b",
    "for _ in range(k[e]):\n    a = np.float32(a * gain)\nout[e, 0] = a",
    "v = a * gain\nout[e, 0] = v\nout[e, 1] = v - b",
    "out[e, 0] = np.float32(gain * 0.1)",
]


@pytest.mark.parametrize(
    "body", [*[f"out[e, 0] = {each}" for each in CANCELS + OVERFLOWS + UNDERFLOWS + AMPLIFIES], *KEPT]
)
def test_a_near_miss_keeps_its_program(body):
    found = outcome(body)
    assert found.counts == outcome(body, {"narrow"}).counts and found.last_places == 0


def test_the_root_of_a_tiny_negative_number_is_nan():
    assert (
        outcome("out[e, 0] = math.exp(-math.sqrt(a * 1e-20))", x=np.full((ENVS, 3), -1e-30, np.float32)).last_places
        == 0
    )


@pytest.mark.parametrize(("steps", "is_narrow"), [(13, True), (14, False)])
def test_a_chain_is_short(steps, is_narrow):
    assert ("float64" not in for_each_env(outcome("out[e, 0] = a" + " * 1.1" * steps).text)) == is_narrow


LINKS = [
    *("# * 1e15", "1e-15 * #", "# / 1e15", "# / 1e-15", "# * b", "# / b", "math.sqrt(#)", "# ** 2", "1.1 / #"),
    *("# + 1e-35", "# + 1e-9", "0.5 - #", "math.exp(-#)", "math.exp(0.5 - #)", "np.float32(#)", "min(1e-20, #)"),
]


@pytest.mark.sweep
@pytest.mark.parametrize("last", LINKS)
def test_every_short_chain_is_harmless_on_numbers_of_every_size(last):
    chains = [
        functools.reduce(lambda inner, link: link.replace("#", f"({inner})"), links, f"abs(x[e, {column}]) * 1.1")
        for column, links in enumerate(itertools.product(LINKS, LINKS, [last]))
    ]
    body = "b = abs(y[e])\n" + "\n".join(f"out[e, {column}] = {chain}" for column, chain in enumerate(chains))
    sizes = np.float32([0, *np.geomspace(1e-45, 3.3e38, 400), *np.linspace(0, 120, 60), np.inf])
    x, y = np.repeat(sizes[:, None], len(chains), axis=1), np.random.default_rng(0).permutation(sizes)
    ours, plain = np.zeros((2, *x.shape), np.float32)
    kernel_from(body, "x, y, out")(x, y, ours)
    kernel_from(body, "x, y, out", without=SHORTCUTS)(x, y, plain)
    moved = last_places(ours, plain).max(axis=0)
    allowed = [4 * (104 if "exp" in chain else 1) * 2 ** chain.count("**") for chain in chains]
    assert not [(chain, by) for chain, by, limit in zip(chains, moved, allowed, strict=True) if by > limit]
    assert moved.any() or last == "0.5 - #"


@pytest.mark.parametrize("between", ["#", "math.sqrt(# + 0.1)", "(# + 0.1) ** 2", "1.1 / (# + 0.1)", "# / 1.1"])
def test_an_exp_before_another_stays_exact_up_to_its_argument(between):
    inner = between.replace("#", "math.exp(-min(np.float32(9), abs(a)) * gain)")
    assert outcome(f"out[e, 0] = math.exp(-50.0 * ({inner}))").counts["exp_float64"] == 1


@pytest.mark.parametrize(
    "body",
    [
        "out[e, 0] = state[e, 0]\nstate[e, 1] = a * gain",
        "state[e, k[e]] = a * gain",
        "state[e, 0] = a * gain\nout[e, 0] = state[e, 0]",
        "if b > 0:\n    c = np.float32(np.sum(np.tan(x[e, :20])) * gain)\nout[e, 0] = c",
    ],
)
def test_a_store_that_is_not_read_back_is_no_state(body):
    found = outcome(body)
    assert "float64" not in for_each_env(found.text) and found.last_places == 1


@pytest.mark.parametrize("kind", [float, np.float32])
@pytest.mark.parametrize("first", [0.5, 0.0, -0.5])
def test_a_scalars_sign_and_size_choose_the_program_whatever_came_before(traces, kind, first):
    kernel = kernel_from("out[e] = (abs(x[e]) * 0.1 + 1.0 * gain) * 1.5", "x, gain, out")
    x, out = np.float32([3.0]), np.zeros(1, np.float32)
    for gain, is_narrow in [
        (first, first > 0),
        (2.0**-20, True),
        (2.0**20, True),
        (-0.3, False),
        (2e6, False),
        (9e-7, False),
        (np.nan, False),
    ]:
        assert ("float32_from_float64" not in for_each_env(kernel.program(x, kind(gain), out))) == is_narrow
    assert len(traces) == 3


def test_a_scalar_that_no_shortcut_depends_on_needs_no_new_trace(traces):
    for body in ("out[e] = x[e] * gain - x[e]", "out[e] = abs(x[e] * gain + x[e]) * 0.1"):
        kernel = kernel_from(body, "x, gain, out")
        for gain in (1.0, -1.0, 0.0):
            kernel(np.float32([1]), gain, np.float32([1]))
    assert len(traces) == 2


SUMS = [
    f"out[e, 0] = {SQUARES} + np.float32(0.25)\nout[e, 1] = a + b > c",
    f"out[e, 0] = {SQUARES}",
    f"out[e, 0] = math.exp(-{SQUARES} / (2 * gain * gain))",
    f"out[e, 0] = abs(a) + {SQUARES} + b * b",
    "total = a * 0\nfor j in range(9, 1, -1):\n    total += (x[e, j] - table[k[e], j]) ** 2\nout[e, 0] = total",
    "gap = x[e, :8] - y[e, :8]\nout[e, 0] = np.dot(gap, gap)",
    "state[e, :8] = np.tan(y[e, :8])\nout[e, 0] = np.sum((state[e, :8] - x[e, :8]) ** 2)",
    "gap = state[e, :8] - x[e, :8]\nstate[e, :8] = 0\nout[e, 0] = np.sum(gap * gap)",
    "out[e, 0] = np.sum((x[e, :8] - x[e, 8:16]) ** 2) + (x[e, 20] - y[e, 0]) ** 2",
]


@pytest.mark.parametrize("body", SUMS)
def test_a_long_sum_of_squared_differences_is_one_array_operation(isa, body):
    found = outcome(body)
    assert found.counts["squared_difference"] == 1 and found.last_places <= (4 * 104 if "exp" in body else 4)
    assert found.counts["add_float32"] + found.counts["add_float64"] <= 2


def test_each_run_of_a_sum_gets_its_own():
    for second in ("x[e, 9:17] - y[e, 9:17]", "x[e, 8:16] - y[e, 9:17]", "x[e, 8:16] - table[0, 8:16]"):
        found = outcome(f"out[e, 0] = np.sum((x[e, :8] - y[e, :8]) ** 2) + np.sum(({second}) ** 2)")
        assert found.counts["squared_difference"] == 2 and found.last_places <= 4
    found = outcome(f"part = {SQUARES}\nout[e, 0] = part\nout[e, 1] = part + part + a * a")
    assert found.counts["squared_difference"] == 1 and found.last_places <= 4


UNTUNED = [
    f"out[e, 0] = {SQUARES} ** 8",
    f"out[e, 0] = {SQUARES} + np.sum(np.abs(np.ones((11, 1), np.float32) * x[e]))",
    f"out[e, 0] = {SQUARES} > a",
    f"out[e, 0] = {SQUARES} - 1.0",
    f"out[e, 0] = {SQUARES} + a",
    f"doubles[e, 0] = {SQUARES}",
    f"state[e, 0] += {SQUARES}",
    "out[e, 0] = np.sum((x[e, :7] - y[e, :7]) ** 2)",
    "out[e, 0] = np.sum((x[e, :16:2] - y[e, :16:2]) ** 2)",
    "out[e, 0] = np.sum((x[e, :8] - y[e, 7::-1]) ** 2)",
    "out[e, 0] = np.sum((x[e, :8] + y[e, :8]) ** 2)",
    "out[e, 0] = np.sum((x[e, :8] - np.tan(y[e, :8])) ** 2)",
    "out[e, 0] = np.sum((x[e, :8] - doubles[e, :8]) ** 2)",
    "out[e, 0] = np.sum((doubles[e, 8:16] - doubles[e, :8]) ** 2)",
    "gap = x[e, :8] - y[e, :8]\nout[e, 0] = np.sum(np.abs(gap * gap[::-1]))",
    "gap = (x[e, :8] - y[e, :8]).astype(np.float64)\nout[e, 0] = np.sum(gap * gap) * 1e-30",
    "total = 0.0\nfor j in range(8):\n    total += (state[e, j] - x[e, j]) ** 2\n    state[e, j] = 1\n"
    "out[e, 0] = total",
    "gap = state[e, :4] - x[e, :4]\nfor _ in range(k[e]):\n    state[e, :8] += 1\n"
    "    out[e, 0] = np.sum(gap**2) + np.sum((state[e, 4:8] - x[e, 4:8]) ** 2)",
    "gap = state[e, :4] - x[e, :4]\nfor _ in range(k[e]):\n"
    "    out[e, 0] = np.sum(gap**2) + np.sum((state[e, 4:8] - x[e, 4:8]) ** 2)\n    state[e, :8] += 1",
]


@pytest.mark.parametrize("body", UNTUNED)
def test_any_other_sum_keeps_its_order(body):
    found = outcome(body, {"narrow"})
    assert "squared_difference" not in found.counts and found.last_places == 0


@pytest.mark.parametrize(
    ("body", "flags", "is_tuned"),
    [
        (f"out[e, 0] = {SQUARES} - a", True, True),
        (f"out[e, 0] = {SQUARES} + a > b", {"reassoc", "contract"}, True),
        (f"out[e, 0] = {SQUARES} - a", {"reassoc"}, False),
        (f"out[e, 0] = {SQUARES} - a", {"contract"}, False),
        ("gap = x[e, :8] - y[e, :8]\nout[e, 0] = sum(gap * gap) - a", True, False),
        ("gap = x[e, :8] - y[e, :8]\nout[e, 0] = np.float32(sum(gap * gap)) + a", True, False),
        (
            "gap = x[e, :8] - y[e, :8]\nout[e, 0] = (gap.astype(np.float64) ** 2).astype(np.float32).sum() - a",
            True,
            False,
        ),
    ],
)
def test_fastmath_frees_the_order_of_a_float32_sum_and_of_no_other(body, flags, is_tuned):
    assert ("squared_difference" in outcome(body, fastmath=flags).counts) == is_tuned


def test_fastmath_keeps_a_float64_step_inside_a_float32_sum():
    found = outcome(f"out[e, 0] = np.float32({SQUARES} + wide[e]) + a", fastmath=True)
    assert (found.counts["squared_difference"], found.counts["add_widened_float32"]) == (1, 1)


ANGLES = """
total = 0.0
for body in range(len(x[e])):
    a, b = x[e, body], y[e, body]
    i = a[0] * b[1] - a[1] * b[0] - a[2] * b[3] + a[3] * b[2]
    j = a[0] * b[2] + a[1] * b[3] - a[2] * b[0] - a[3] * b[1]
    k = -a[3] * b[0] + a[0] * b[3] + b[1] * a[2] - a[1] * b[2]
    w = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
    sine = math.sqrt(i * i + j * j + k * k)
    total += (2 * math.atan2(sine, min(abs(w), 1.0))) ** 2
out[e] = total
"""
ATAN2 = "math.atan2(sine, min(abs(w), 1.0))"
FORMS = {
    "math.atan2(math.sqrt(k * k + (j * j + i * i)), min(abs(w), 1.0))": "squared_angles",
    ATAN2: "squared_angles",
    "math.atan2(sine, min(max(abs(w), -1.0), 1.0))": "squared_angles",
    "math.asin(min(sine, 1.0))": "squared_asin_angles",
    "math.asin(min(max(sine, 0.0), 1.0))": "squared_asin_angles",
}
XYZW = {"a, b = x[e, body], y[e, body]": "a, b = [[q[e, body, n - 1] for n in range(4)] for q in (x, y)]"}


def quaternion_pairs(length=1.0):
    """One pair for each env, from equal to opposite. A second pair is equal, so that the run is long enough."""
    random = np.random.default_rng(0)
    first = random.normal(size=(30_000, 4))
    second = first + random.normal(size=first.shape) * 10.0 ** random.uniform(-9, 1, (len(first), 1))
    pairs = [length * each / np.linalg.norm(each, axis=1, keepdims=True) for each in (first, second)]
    return [np.stack([each, np.broadcast_to([1, 0, 0, 0], each.shape)], axis=1).astype(np.float32) for each in pairs]


def angles(body, x, y, **options):
    kernel, out = kernel_from(body, "x, y, out", **options), np.zeros(len(x), np.float32)
    kernel(x, y, out)
    return np.sqrt(out.astype(float)), operations_in(kernel, x, y, out)


@pytest.mark.parametrize("length", [1, 0.5, 1.5])
@pytest.mark.parametrize("order", [{}, XYZW], ids=["wxyz", "xyzw"])
@pytest.mark.parametrize(("form", "operation"), FORMS.items())
def test_the_tuned_angle_is_within_its_bound(isa, form, operation, order, length):
    body, pairs = ANGLES.replace(ATAN2, form), quaternion_pairs(length)
    for old, new in order.items():
        body = body.replace(old, new)
    (tuned, operations), (written, _) = angles(body, *pairs), angles(body, *pairs, without={"patterns", "narrow"})
    # asin itself is steep near a half turn
    gaps = np.sin(tuned / 2) - np.sin(written / 2) if "asin" in form else (tuned - written) / 2
    assert operation in operations and 2 * np.abs(gaps).max() < 1e-6 * max(length, 1) ** 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[
            ("+ a[1] * b[3]", "- a[1] * b[3]"),
            ("(2 *", "(3 *"),
            ("+ a[3] * b[3]", "- a[3] * b[3]"),
            ("-a[3] *", "a[3] *"),
        ],
        *[
            ("k * k)", "k * j)"),
            ("k * k)", "j * j)"),
            ("1.0))) ** 2", "0.9))) ** 2"),
            ("a[2] * b[3] +", "a[2] * a[3] +"),
        ],
        *[
            ("- a[1] * b[0]", "- a[1] / b[0]"),
            ("a[0] * b[1] -", "a[0] * abs(b[1]) -"),
            ("w = a[0]", "w = np.float64(a[0])"),
        ],
        *[
            ("y[e, body]", "y[e, body, ::-1]"),
            ("y[e, body]", "y[e, :, 0:2].flatten()"),
            ("+ a[3] * b[3]", "+ a[3] * x[e, 1 - body, 0]"),
        ],
        *[
            ("+ a[3] * b[3]", "+ a[3] * b[3] + a[0]"),
            ("w = a[0] * b[0]", "w = a[0] + a[0] * b[0]"),
            ("-a[3] * b", "-a[3] * -b"),
        ],
        *[("math.atan2(sine, min(abs(w), 1.0))", "math.atan2(min(abs(w), 1.0), sine)")],
        *[("out[e] = total", "out[e] = total > 1"), ("+ a[3] * b[3]", ""), ("** 2\n", "** 3\n")],
    ],
)
@pytest.mark.parametrize("fastmath", [False, True])
def test_a_formula_that_is_nearly_the_angle_keeps_its_own_meaning(old, new, fastmath):
    assert old in ANGLES
    _, operations = angles(ANGLES.replace(old, new), *quaternion_pairs(), fastmath=fastmath)
    assert not [each for each in operations if "angles" in each]
