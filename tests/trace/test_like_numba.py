"""Functions on which a shortcut or a lost type would show. Each gives Numba's very bits, or is refused."""

import copy
import enum

import numpy as np
import pytest

import motrix_env_core.native as native

from .kernels import assert_same_bits, function_from, kernel_from, normal, operations_in

numba = pytest.importorskip("numba")
ENVS = 70


def same(value, dtype=np.float32):
    return np.tile(np.asarray(value, dtype), (ENVS,) + (1,) * np.ndim(value))


def helper(source, *signature, **options):
    return numba.njit(*signature, **options)(function_from(source, "helper", Gait=Gait))


class Gait(enum.Enum):
    STAND, WALK = 0, 1


def assert_like_numba(body, arguments, expected=None, **names):
    """The body gets `arguments` by their names, and writes `out[e]`."""
    kernel = kernel_from(body, ", ".join([*arguments, "out"]), **names)
    ours, theirs = ([*copy.deepcopy(list(arguments.values())), np.zeros(ENVS, np.float32)] for _ in range(2))
    kernel(*ours)
    source = kernel.py_func
    source.__globals__["prange"] = range
    numba.njit(error_model="numpy")(source)(*theirs)
    for got, numbas in zip(ours, theirs, strict=True):
        assert_same_bits(np.asarray(got), np.asarray(numbas))
    if expected is not None:
        np.testing.assert_allclose(ours[-1], expected, rtol=1e-3)


X, Y, ROWS = normal(ENVS), normal(ENVS, seed=1), normal(ENVS, 8)
VARIANCE = """
total, squares = 0.0, 0.0
for value in x[e]:
    total += value
    squares += np.float64(value) ** 2
out[e] = squares / 8 - (total / 8) ** 2
"""
FLOATS = {
    "a variance": (VARIANCE, {"x": ROWS * 0.1 + 1000}, (ROWS * 0.1 + 1000).astype(float).var(axis=1)),
    "one minus a cosine": ("a = 1.0 * x[e]\nout[e] = (1.0 - math.cos(a)) / (a * a)", {"x": same(1e-4)}, 0.5),
    "a float32 cosine": ("out[e] = (np.float32(1) - math.cos(x[e])) * 1e6", {"x": X * 1e-3}, None),
    "an offset": ("out[e] = x[e] + origin - goal[e]", {"x": X / 99, "origin": 1e3, "goal": same(1e3)}, X / 99),
    "a large exp times 0": ("out[e] = math.exp(20.0 * v[e]) * active[e]", {"v": same(5), "active": same(0)}, 0),
    "a tiny argument": ("out[e] = x[e] / (abs(x[e]) + eps)", {"x": same(0), "eps": 1e-50}, 0),
    "a huge argument": ("out[e] = big * x[e]", {"x": same(0), "big": 1e300}, 0),
    "opposite vectors": (
        "out[e] = abs(math.atan2(a[e] * -b[e] - b[e] * -a[e], a[e] * -a[e] + b[e] * -b[e])) > 3\n"
        "out[e] *= math.copysign(np.float32(1), a[e] * -b[e] - b[e] * -a[e])",
        {"a": X, "b": Y},
        1,
    ),
    "a vector across itself": (
        "axis = np.cross(x[e, :3], y[e, :3])\nout[e] = (axis / (np.sqrt(np.sum(axis * axis)) + 1e-8))[0]",
        {"x": ROWS, "y": ROWS.copy()},
        0,
    ),
    "a power of eight": ("out[e] = 8.0 ** x[e] - np.float32(8.0 ** x[e])", {"x": X}, None),
    "a short dot product": ("out[e] = np.dot(x[e], x[e, ::-1].copy()) - x[e, 0]", {"x": ROWS}, None),
    "a norm of tiny numbers": ("out[e] = x[e, 0] / np.linalg.norm(x[e])", {"x": same([3e-24, 4e-24])}, 0.6),
    "a norm of huge numbers": ("out[e] = x[e, 0] / np.linalg.norm(x[e])", {"x": same([3e200, 4e200], float)}, 0.6),
    "a sum in Fortran's order": ("out[e] = (x[e].reshape(2, 4).T * np.float32(3)).sum()", {"x": ROWS}, None),
}
TYPES = {
    "uint8 minus bool": ("out[e] = a[e] - b[e]", {"a": same(0, np.uint8), "b": same(True, bool)}, -1),
    "int32 rows": ("out[e] = (t[e] * t[e] * 0.5)[0]", {"t": same([100000], np.int32)}, 5e9),
    "int32 rows in two steps": ("s = t[e] * t[e]\nout[e] = (s * 0.5)[0]", {"t": same([100000], np.int32)}, 7.0503e8),
    "a branch in an expression": (
        "out[e] = (t[e] * t[e] * (0.5 if e else 1))[0]",
        {"t": same([100000], np.int32)},
        None,
    ),
    "a ufunc on bools": ("out[e] = np.add(a[e], a[e])", {"a": same(True, bool)}, 1),
    "a large uint64": ("out[e] = max(a[e], 1)", {"a": same(2**63 + 5, np.uint64)}, 2.0**63),
    "an integer beside rows": ("out[e] = (x[e] - step)[0]", {"x": same([2**24]), "step": 2**24 + 1}, -1),
    "a list": ("pair = np.array([k[e], k[e]])\npair[0] -= 1\nout[e] = pair[0]", {"k": same(0, np.uint8)}, 255),
    "a narrow argument": ("out[e] = np.square(k) + x[e] * k", {"x": X, "k": np.int8(100)}, None),
    "a range of uint8": ("for i in range(k[e]):\n    out[e] += (i - k[e]) / 2.0**64", {"k": same(2, np.uint8)}, 2),
    "a power by an argument": ("out[e] = x[e] ** n - x[e]", {"x": X, "n": -7}, None),
}
# Each sets `v`. Whether that is a float32 or a float64 then shows in a product that cancels.
UNIFIED = {
    "an untaken branch": "v = x[e]\nif off:\n    v = 0.0",
    "a pruned branch": "v = x[e]\nif OFF:\n    v = 0.0",
    "a branch pruned by one part": "v = x[e]\nif e > 1 and OFF:\n    v = 0.0",
    "a branch on two constants": "v = x[e]\nif not SIZE > 1:\n    v = 0.0",
    "a branch on a local constant": "quiet = False\nv = x[e]\nif quiet:\n    v = 0.0",
    "a branch on a length": "v = x[e]\nif len(rows[e]) == 3:\n    v = 0.0",
    "a branch on a count of axes": "v = x[e]\nif rows.ndim == 3:\n    v = 0.0",
    "a branch on None": "v = x[e]\nif nothing is not None:\n    v = 0.0",
    "a branch on what is not None": "v = x[e]\nif rows is None:\n    v = 0.0",
    "an untaken expression": "v = 0.0 if off else x[e]",
    "an untaken operand": "v = (off and 1.0) or x[e]",
    "an untaken return": "v = early(x[e], off)",
    "a return after a taken one": "v = late(x[e], not off)",
    "an untaken tuple": "pair = (x[e], x[e])\nif off:\n    pair = (0.0, x[e])\nv = pair[0]",
    "a loop of no turns": "v = x[e]\nfor _ in range(len(rows[e]) - 8):\n    v = 0.0",
    "a while of no turns": "v = x[e]\nwhile off:\n    v = 0.0",
    "the first turn": "w = x[e]\nfor _ in range(1):\n    v = w\n    w = 0.0",
    "the last turn": "v = 0.0\nfor _ in range(2):\n    v = x[e]",
    "an untaken break": "v = x[e]\nfor _ in range(2):\n    if off:\n        v = 0.0\n        break",
    "code after a taken break": "v = x[e]\nfor _ in range(2):\n    if not off:\n        break\n    v = 0.0",
    "a break from a loop on data": (
        "w = v = x[e]\nfor _ in range(e % 2 + 1):\n    v = w\n    if e < 0:\n        w = 0.0\n        break"
    ),
    "an endless loop": "v, n = 0.0, e\nwhile True:\n    v, n = x[e], n // 2\n    if n < 2:\n        break",
    "a branch on a kept count of axes": "axes = rows.ndim\nv = x[e]\nif axes == 3:\n    v = 0.0",
    "a chain of constants": "v = x[e]\nif 0 < SIZE < 2:\n    v = 0.0",
    "a negated constant": "if e > 1 or not OFF:\n    v = x[e]\nelse:\n    v = 0.0",
    "a count of a local tuple": "v = x[e]\nif len(rows.shape) > 2:\n    v = 0.0",
    "a variable set in the first turn": "for n in range(1):\n    if n == 0:\n        w = x[e]\n    v = w\n    w = 0.3",
    **{
        f"untaken {code}": f"v = x[e]\nif len(rows[e]) == 3:\n    {code}"
        for code in (
            "v = rows[e, 9:].max() * 0.5",
            "v = np.cross(rows[e], rows[e])[0] + np.dot(rows[e, :2], rows[e])",
            "v, w, _ = rows[e] + rows[e, :3]",
            "v = rows[e].reshape(3, 5)[0, 0] + np.zeros(len(rows[e]) - 9).sum()",
            "v = rows[e, : int(v)].mean() + rows[e][np.arange(0)].sum()",
        )
    },
    "a list of two types": "v = [x[e], 0.0][0]",
}


@pytest.mark.parametrize(("body", "arguments", "expected"), [*FLOATS.values(), *TYPES.values()], ids=[*FLOATS, *TYPES])
def test_a_function_gives_numbas_bits(body, arguments, expected):
    assert_like_numba(body, arguments, expected)


def test_a_time_since_an_event_keeps_its_digits():
    kernel, out = kernel_from("out[e] = math.exp(-(now - t[e]) / 0.05)", "t, now, out"), same(0)
    kernel(same(1e5), 100000.02, out)
    np.testing.assert_allclose(out, np.exp(-(100000.02 - 1e5) / 0.05), rtol=3e-7)


@pytest.mark.sweep
@pytest.mark.parametrize("lines", UNIFIED.values(), ids=UNIFIED)
def test_a_variable_has_the_type_that_numba_unifies(lines):
    names = {
        "early": helper("def helper(x, flag):\n    if flag:\n        return 0.0\n    return x"),
        "late": helper("def helper(x, flag):\n    if flag:\n        return x\n    return 0.0"),
    }
    arguments = {"x": X, "y": Y, "product": X * Y, "rows": ROWS, "off": False}
    kernel = kernel_from(
        f"{lines}\nout[e] = v * y[e] - product[e]",
        ", ".join([*arguments, "nothing", "out"]),
        OFF=False,
        SIZE=2,
        **names,
    )
    ours, theirs = np.zeros((2, ENVS))
    kernel(*arguments.values(), None, ours)
    kernel.py_func.__globals__["prange"] = range
    numba.njit(kernel.py_func)(*arguments.values(), None, theirs)
    assert_same_bits(ours, theirs)


def test_an_integer_that_a_loop_turns_into_a_float_is_one_from_the_start():
    body = "base = 10\nfor _ in range(2):\n    out[e] += base ** -k[e]\n    base = base / 2"
    assert_like_numba(body, {"k": same(2, np.int64)}, 0.05)


def test_untaken_code_that_cannot_be_traced_matters_only_where_it_could_change_a_type():
    x, out = normal(3), np.zeros(3, np.float32)
    kernel_from("v, w = x[e], 1.0\nif off:\n    print(v)\n    w = {}[1]\nout[e] = v * w", "x, off, out")(x, False, out)
    assert out.tolist() == x.tolist()
    with pytest.raises(native.TraceError, match=r"v has a type that depends on code which does not run.*line 5"):
        kernel_from("v = x[e]\nif off:\n    v = {}[1]\nout[e] = v", "x, off, out")(x, False, out)


def test_untaken_code_may_read_what_an_earlier_turn_would_have_set():
    body = "for n in range(3):\n    v = x[e]\n    if n > 0:\n        v = last * 2\n    last = v\nout[e] = last"
    kernel_from(body)(np.float32([1, 3]), out := np.zeros(2))
    assert out.tolist() == [4, 12]


def test_untaken_calls_do_not_multiply():
    inner = function_from("def helper(x, mode):\n    return x", "helper")
    cases = "".join(f"\n    if mode == {mode}:\n        return inner(x + x, mode)" for mode in range(4))
    for _ in range(10):
        inner = function_from(f"def helper(x, mode):{cases}\n    return x", "helper", inner=inner)
    kernel_from("out[e] = f(x[e], 2)", f=inner)(np.float32([1]), out := np.zeros(1))
    assert out == 1024


def test_recursion_on_known_numbers_is_traced():
    power = function_from(
        "def power(x, n):\n    if n == 0:\n        return 1.0\n    return x * power(x, n - 1)", "power"
    )
    kernel_from("out[e] = power(x[e], 3)", power=power)(np.arange(3.0), out := np.zeros(3))
    assert out.tolist() == [0, 1, 8]


UNFOLLOWED = {
    "an Enum": "def helper(x):\n    if x > 0:\n        return Gait.WALK\n    return Gait.STAND",
    "None or a number": "def helper(x):\n    if x > 0:\n        return 1\n    return None",
    "no result or a number": "def helper(x):\n    if x > 0:\n        return 1",
    "a string": "def helper(x):\n    return 'left' if x > 0 else 'right'",
    "in a tuple": "def helper(x):\n    if x > 0:\n        return 1, 'left'\n    return 1, 'right'",
}
USES = [
    *("f(x[e]) == Gait.WALK", "f(x[e]) != 'left'", "f(x[e]) is None", "None is not f(x[e])", "f(x[e]) in (1, None)"),
    *("1 in (f(x[e]),)", "(f(x[e]), 1) == (None, 1)", "not f(x[e])", "1 if f(x[e]) else 0", "len(f(x[e]))"),
    *(
        "(lambda v: v is None)(f(x[e]))",
        "np.clip(x[e], f(x[e]), 1)",
        "kept is None",
        "[v is None for v in (f(x[e]),)][0]",
    ),
]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("source", UNFOLLOWED.values(), ids=UNFOLLOWED)
def test_a_result_that_we_cannot_follow_reaches_no_operation(source, use):
    kernel = kernel_from(f"kept = f(x[e])\nout[e] = {use}", f=function_from(source, "helper", Gait=Gait), Gait=Gait)
    with pytest.raises(native.TraceError, match=r"different kind of value|some paths only"):
        kernel(normal(4), normal(4))


@pytest.mark.parametrize("use", ["record == (1, None)", "None in record", "max(*record)", "record[1] is None"])
def test_an_argument_that_we_cannot_follow_reaches_no_operation(use):
    with pytest.raises(native.TraceError, match=r"cannot be traced|float16"):
        kernel_from(f"out[e] = {use}", "record, out")((1, np.zeros(2, np.float16)), normal(4))


@pytest.mark.parametrize("use", ["x[e] == 'left'", "Gait.WALK == x[e]", "Gait.WALK == 'WALK'", "x[e] == math.sin"])
def test_unlike_kinds_are_not_compared(use):
    with pytest.raises(native.TraceError, match="== is not supported between"):
        kernel_from(f"out[e] = {use}", Gait=Gait)(normal(4), normal(4))


def test_constants_of_one_kind_are_compared():
    body = "out[e] = (mode == Gait.WALK) + 2 * (name != 'a') + 4 * (x.dtype == np.float32) + 8 * (x[e] == None)"
    kernel_from(body, "x, mode, name, out", Gait=Gait)(normal(2), Gait.WALK, "a", out := np.zeros(2))
    assert out.tolist() == [5, 5]


@pytest.mark.parametrize(
    ("make", "seen"),
    [
        (lambda: np.zeros((600, 600), np.float32), 1),
        (lambda: np.zeros((500, 500), np.float32), 0),
        (lambda: np.zeros((70, 4), np.float32)[:, ::2], 1),
        (lambda: np.zeros((70, 4), np.float32, order="F"), 0),
    ],
    ids=["large", "just a million bytes", "strided", "small"],
)
def test_a_global_is_read_in_place_where_numba_reads_it_so(make, seen):
    ground, results = make(), np.zeros((2, 2, ENVS), np.float32)
    kernel = kernel_from("out[e] = GROUND[x[e], 1] + GROUND[0, 0]", GROUND=ground, prange=numba.prange)
    peers = kernel, numba.njit(kernel.py_func)
    for call in results:
        for function, out in zip(peers, call, strict=True):
            function(np.arange(ENVS), out)
        ground.fill(1)
    assert not results[0].any() and (results[1] == 2 * seen).all()


NAN_ROWS = same([np.nan, np.inf, 2])
SINGLE_FUNCTIONS = {
    "nan_to_num in place": ("np.nan_to_num(x[e], False)\nout[e] = x[e, 0]", {"x": NAN_ROWS}, 0),
    "nan_to_num of a copy": ("out[e] = np.nan_to_num(x[e], True)[0]", {"x": NAN_ROWS}, 0),
    "nan_to_num's number": ("out[e] = np.nan_to_num(x[e], True, 5.0)[0]", {"x": NAN_ROWS}, 5),
    "ravel of a transposed result": (
        "doubled = x[e].reshape(2, 4).T * 2\ndoubled.ravel()[0] = 9\nout[e] = doubled[0, 0]",
        {"x": ROWS},
        2 * ROWS[:, 0],
    ),
    "ravel of a column": ("x[e].reshape(8, 1)[:, 0].ravel()[0] = 9\nout[e] = x[e, 0]", {"x": ROWS}, ROWS[:, 0]),
    "ravel of some rows": ("x[e].reshape(4, 2)[1:3].ravel()[0] = 9\nout[e] = x[e, 2]", {"x": ROWS}, 9),
    "ravel of a copy": ("c = x[e].reshape(2, 4).T.copy()\nc.ravel()[0] = 9\nout[e] = c[0, 0]", {"x": ROWS}, 9),
}


@pytest.mark.parametrize(("body", "arguments", "expected"), SINGLE_FUNCTIONS.values(), ids=SINGLE_FUNCTIONS)
def test_a_function_of_numpys_does_what_it_does_in_numba(body, arguments, expected):
    assert_like_numba(body, arguments, expected)


def test_an_expression_on_arrays_reads_them_after_the_helpers_in_it_have_run():
    clear = helper("def helper(row):\n    row[:] = 1\n    return 0.5")
    assert_like_numba("out[e] = (x[e] * x[e] + clear(x[e])).sum()", {"x": ROWS}, 12, clear=clear)


@pytest.mark.parametrize("signature", ["UniTuple(int64, 2)(float32)", "Tuple((int8, float32))(float64)"])
def test_a_helpers_declared_result_is_converted(signature):
    cell = helper("def helper(x):\n    return x / 0.3, x / 0.7", signature)
    assert_like_numba("row, column = cell(x[e])\nout[e] = row - column", {"x": X}, cell=cell)


@pytest.mark.parametrize(
    "body",
    [
        "items = enumerate(x[e])\nfor _ in items:\n    break\nfor _ in items:\n    out[e] += 1",
        "items = zip(x[e], x[e])\nwhile out[e] < 9:\n    for _ in items:\n        out[e] += 1",
    ],
)
def test_an_iterator_cannot_be_used_twice(body):
    with pytest.raises(native.TraceError, match="only once"):
        kernel_from(body)(ROWS, same(0))


def test_only_code_under_fastmath_is_fused():
    source, x = "def helper(x):\n    return x[0] * x[1] + x[2]", normal(3, 3)

    def is_fused(outer, inner):
        operations = operations_in(kernel_from("out[e] = f(x[e])", fastmath=outer, f=inner), x, x[:, 0].copy())
        assert sum("add_product" in each for each in operations) == 1
        return "fused_add_product_float32" in operations

    assert is_fused(True, helper(source)) and is_fused({"contract"}, helper(source))
    assert is_fused(False, helper(source, fastmath=True)) and is_fused(False, native.jit(helper(source), fastmath=True))
    assert not is_fused(False, helper(source)) and not is_fused({"reassoc"}, helper(source))
    assert not is_fused(True, helper(source, fastmath=False))
    assert not is_fused(False, helper(source, fastmath=True, inline="always"))


@pytest.mark.sweep
@pytest.mark.parametrize("pair", [("uint16", "float32"), ("int8", "int8"), ("int64", "uint64")], ids=" and ".join)
def test_operators_on_some_pairs_of_dtypes_give_numbas_types_and_bits(pair):
    from .type_table import differences

    count, found = differences(*pair, with_rows=False)
    assert count > 50 and not found


@pytest.mark.sweep
def test_operators_on_all_pairs_of_dtypes_give_numbas_types():
    from .type_table import wrong_types

    count, found = wrong_types()
    assert count > 4000 and not found
