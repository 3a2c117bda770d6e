"""What cannot be traced is refused with its line, and what goes wrong at run time raises."""

import importlib
import linecache
import sys

import numpy as np
import pytest

import motrix_env_core.native as native
from tests.kernels.awkward import at_guard_page

from .kernels import FIRST_LINE, function_from, kernel_from, normal

REFUSED = [
    ("print(x[e, 0])", "print is not among the functions"),
    ("out[e] = np.convolve(x[e], x[e])", "np.convolve is not among"),
    ("np.random.shuffle(out[e])", "np.random.shuffle is not among"),
    ("out[e] = np.sum(x[e], dtype=np.float64)", "dtype"),
    ("out[e] = x[e][x[e] > 0]", "size of a selection"),
    ("out[e] = x[e, : int(x[e, 0])].sum()", "computed from data"),
    ("out[e] = np.zeros(int(x[e, 0]))", "computed from data"),
    ("out[e] = x[e, 0.5]", "expected an integer as an index"),
    ("out[e] = x[e, 0, 0]", "too many indices"),
    ("out[e] = x[e, :2] + x[e, :3]", "do not fit"),
    ("out[e] = {1: 2}[1]", "is not supported"),
    ("out[e] = TABLE['a']", "TABLE is a dict"),
    ("out[e] = missing", "'missing' is not defined"),
    ("out[e] = 1 if x[e] else 2", "no truth value"),
    ("out[e] = (x[e, :2] if x[e, 0] else x[e, :3])[0]", "shape depends on the data"),
    ("out[e] = 2**70 + 1180591620717411303424", "64 bits"),
    ("out[e] = 1j", "expected a number"),
    ("[].append(1)", "one `append` in every turn"),
    ("[].pop()", "'pop' of a list"),
    ("with open('f'): pass", "`with open"),
    ("import os", "`import os`"),
    ("out[0] = x[e, 0]", "index it by the env"),
    ("out[e // 2] = x[e, 0]", "index it by the env"),
    ("out[e] = out[e - 1]", "that another may read or write"),
    ("out[e] = out.sum()", "that another may read or write"),
    ("CONSTANT[e] = 1", "CONSTANT is a global"),
    ("out[e, 1:] += out[e, :-1]", "may overlap"),
    ("out[e, 0] = np.zeros(20000).sum()", "from 0 to 16384 numbers"),
    ("out[e] = endless(x[e, 0])", "nested 32 deep"),
]


def endless(value):
    return endless(value / 2) if value > 1 else value


@pytest.mark.parametrize(("line", "reason"), REFUSED)
def test_a_refusal_has_the_line_and_the_reason_and_writes_nothing(line, reason):
    kernel = kernel_from(f"out[e] = 1\n{line}", TABLE={}, CONSTANT=np.zeros(5), endless=endless)
    out = np.zeros((5, 4), np.float32)
    with pytest.raises(native.TraceError, match=reason) as caught:
        kernel(normal(5, 4), out)
    source = linecache.getline(caught.value.filename, caught.value.line)
    assert (line in source and caught.value.line == FIRST_LINE + 1) or "endless(value / 2)" in source
    assert f"line {caught.value.line}" in str(caught.value) and not out.any()


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["t = 0.0", "for e in prange(len(x)):", "    t = x[e] - t"], "t would pass from one env to another"),
        (["for e in prange(len(x)):", "    last = x[e]", "out[:] = last"], "out of the loop over envs"),
        (["shared = np.zeros(2)", "for e in prange(len(x)):", "    shared[0] = x[e]", "out[:2] = shared"], "same part"),
        (["for e in range(1, len(x)):", "    out[e] = out[e - 1] * x[e]"], "that another may read or write"),
        (["for e in prange(len(x)):", "    if x[e] > 0:", "        break"], "only if it is not a prange loop"),
    ],
)
def test_envs_must_be_independent(lines, reason):
    function = function_from("\n    ".join(["def kernel(x, out):", *lines]))
    with pytest.raises(native.TraceError, match=reason):
        native.jit(function)(normal(200), normal(200))


def test_a_list_that_only_some_envs_add_to_is_refused_for_its_length():
    lines = [
        "found = []",
        "for e in range(len(x)):",
        "    if x[e] > 0:",
        "        found.append(e)",
        "return np.array(found)",
    ]
    with pytest.raises(native.TraceError, match="the data cannot change its length"):
        native.jit(function_from("\n    ".join(["def kernel(x):", *lines])))(normal(200))


def test_a_running_index_in_loops_over_an_array_is_refused_with_the_loop_to_write():
    lines = [
        "count = 0",
        "for i in np.arange(0, 64, 1.0):",
        "    for j in np.arange(0, 64, 1.0):",
        "        out[count] = i + j",
        "        count += 1",
    ]
    with pytest.raises(native.TraceError, match="each turn writes only the row of its own index"):
        native.jit(function_from("\n    ".join(["def kernel(out):", *lines])))(np.zeros(4096))


def test_arguments_that_overlap_in_part_are_refused_before_and_after_a_trace():
    kernel, memory = kernel_from("out[e] = x[e] + 1"), np.zeros(9, np.float32)
    with pytest.raises(native.TraceError, match="share some of their memory"):
        kernel(memory[:-1], memory[1:])
    kernel(normal(8), normal(8))
    with pytest.raises(ValueError, match="out: expected memory of its own"):
        kernel(memory[:-1], memory[1:])
    assert not memory.any()


def test_a_function_that_is_too_large_is_refused():
    body = "for i in range(10**9):\n    out[e] += (1, x)[i - i]"
    with pytest.raises(native.TraceError, match="more than 100000 operations"):
        kernel_from(body)(normal(5), normal(5))


@pytest.mark.parametrize("index", [4, -5, 2**62, -(2**63)])
@pytest.mark.parametrize(
    "line",
    ["out[e, 0] = x[e, i]", "out[e, i] = 1", "out[e, 0] = x[i * 3 + i // 2**61, 0]", "out[e, :2] = x[e, i : i + 2]"],
)
def test_an_index_out_of_range_raises_unless_its_env_is_masked(isa, line, index):
    kernel = kernel_from(f"i = where[e]\nif e != skipped:\n    {line}", "x, where, skipped, out")
    x, where, out = map(at_guard_page, (normal(9, 4), np.zeros(9, np.int64), np.zeros((9, 4), np.float32)))
    where[7] = index
    kernel(x, where, 7, out)
    assert out[:7].any() and not out[7].any()
    with pytest.raises(IndexError, match=f"line {FIRST_LINE + 2}, iteration 7 of kernel"):
        kernel(x, where, -1, out)


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("while x[e] == 3:\n    out[e] += 1", RuntimeError, "have not ended after 1048576 turns"),
        ("out[e] = 7 // (x[e] - 3)", ZeroDivisionError, "division by zero"),
        ("if x[e] == 3:\n    raise KeyError('{a} key')\nout[e] = 1", KeyError, "{a} key"),
        ("assert x[e] != 3, 'not three'", AssertionError, "not three"),
        ("if x[e] != 3:\n    value = 1\nout[e] = value", UnboundLocalError, "value is read before it is set"),
        ("for i in range(abs(x[e] - 3)):\n    pass\nout[e] = i", UnboundLocalError, "i is read before"),
        ("if x[e] == 3:\n    out[e] = np.zeros(0)[0]", IndexError, "for an axis of length 0"),
    ],
)
def test_an_error_at_run_time_is_raised_only_for_an_env_that_meets_it(body, error, message):
    kernel = kernel_from(body)
    kernel(np.arange(3), np.zeros(3))
    with pytest.raises(error, match=f"{message}.*iteration 3"):
        kernel(np.arange(5), np.zeros(5))


MODULE = """
from motrix_env_core.native import prange

def kernel(out):
    for e in prange(len(out)):
        out[e] = {}
"""


def test_a_file_that_was_edited_after_its_import_is_refused_until_it_is_imported_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "edited_kernel", raising=False)
    path, out = tmp_path / "edited_kernel.py", np.zeros(2)
    path.write_text(MODULE.format("1"))
    module = importlib.import_module("edited_kernel")
    path.write_text(MODULE.format("1.0"))
    with pytest.raises(native.TraceError, match="has changed since it was imported"):
        native.jit(module.kernel)(out)
    path.write_text(MODULE.format("22.5"))
    native.jit(importlib.reload(module).kernel)(out)
    assert out.tolist() == [22.5, 22.5]


def test_a_function_without_source_is_refused():
    names = {}
    exec(MODULE.format(1), names)
    with pytest.raises(native.TraceError, match="source of kernel cannot be found"):
        native.jit(names["kernel"])(np.zeros(2))


def test_a_notebooks_cell_is_traced():
    shell = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell()
    cell = "import math\nimport numpy as np\nimport motrix_env_core.native as native\n"
    cell += "@native.jit\ndef kernel(out):\n    for e in native.prange(len(out)):\n        out[e] = math.sqrt(e)\n"
    shell.run_cell(cell + "out = np.zeros(5)\nkernel(out)\n").raise_error()
    assert shell.user_ns["out"][4] == 2


def test_a_decorators_wrapper_is_traced_and_not_the_function_inside():
    source = """
        import functools

        def doubled(function):
            @functools.wraps(function)
            def wrapper(*arguments):
                return 2 * function(*arguments)
            return wrapper

        @doubled
        def term(value, offset=1):
            return value + offset
    """
    out = np.zeros(3)
    kernel_from("out[e] = term(x[e])", term=function_from(source, "term"))(np.arange(3), out)
    assert out.tolist() == [2, 4, 6]


def test_numbas_overloads_and_signatures_are_not_guessed_at():
    numba = pytest.importorskip("numba")
    stub, jitable = (function_from("def helper(value):\n    return value", "helper") for _ in range(2))
    numba.extending.overload(stub)(lambda value: lambda value: -value)
    numba.extending.register_jitable(jitable)
    x, out = np.array([2.5, 300.75]), np.zeros(2)
    with pytest.raises(native.TraceError, match="helper has a Numba overload"):
        kernel_from("out[e] = helper(x[e])", helper=stub)(x, out)
    with pytest.raises(native.TraceError, match="option locals"):
        kernel_from("out[e] = helper(x[e])", helper=numba.njit(locals={"value": numba.int8})(jitable))(x, out)
    for helper, expected in ((jitable, [2.5, 300.75]), (numba.njit("uint8(float64)")(jitable), [2, 44])):
        kernel_from("out[e] = helper(x[e])", helper=helper)(x, out)
        assert out.tolist() == expected


CHAIN = """
def inner(row):
    return BODY

def outer(row):
    return inner(row) + 1

def kernel(x, out):
    for e in prange(len(out)):
        out[e] = outer(x[e])
"""


@pytest.mark.parametrize(
    ("body", "error", "reason"),
    [
        (
            "np.linalg.norm(row, axis=1)",
            native.TraceError,
            "np.linalg.norm is not supported: .* keyword argument 'axis'",
        ),
        ("row.clip(1, 2, 3, 4)", native.TraceError, "row.clip is not supported: too many positional arguments"),
        ("row.fill(0)", native.TraceError, "x is read-only"),
        ("row[int(row[0]) + 9]", IndexError, "out of range"),
    ],
)
def test_an_error_shows_its_line_and_the_calls_that_led_there(body, error, reason):
    function, x = function_from(CHAIN.replace("BODY", body)), np.zeros((2, 3))
    x.flags.writeable = False
    with pytest.raises(error, match=reason) as caught:
        native.jit(function)(x, np.zeros(2))
    name = function.__code__.co_filename
    first, *others = str(caught.value).splitlines()
    assert f"{name}, line 2" in first
    assert others == [
        f"    return {body}",
        f"  called from {name}, line 5, in outer",
        "    return inner(row) + 1",
        f"  called from {name}, line 9, in kernel",
        "    out[e] = outer(x[e])",
    ]


@pytest.mark.parametrize(
    "use", ["out[e] = term(x[e])", "value = term(x[e])\nout[e] = value * 2", "out[e] = abs(term(x[e]))"]
)
@pytest.mark.parametrize(
    ("lines", "reason"), [("value * 2", "ends without a value"), ("if value: return 1", "some paths")]
)
def test_a_missing_return_is_blamed_on_the_function_that_lacks_it(use, lines, reason):
    term = function_from(f"def term(value):\n    {lines}", "term")
    with pytest.raises(native.TraceError, match=reason) as caught:
        kernel_from(use, term=term)(normal(2), normal(2))
    assert (caught.value.filename, caught.value.line) == (term.__code__.co_filename, 1)
