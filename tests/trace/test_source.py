"""A function's source is found wherever it provably is. Otherwise the error gives the true cause."""

import ast
import importlib.machinery
import importlib.util
import linecache
import sys
import threading
import traceback
import warnings

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._compiler.front import matching
from tests.process import ROOT, run

from .kernels import function_from, kernel_from

MODULE = """
from motrix_env_core.native import prange

def helper(e):
    assert e < 3
    return e + 10

def kernel(out):
    for e in prange(len(out)):
        out[e] = helper(e)
"""


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return tmp_path / "terms.py"


def imported(path, text=MODULE, loader=importlib.machinery.SourceFileLoader):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location("terms", path, loader=loader("terms", str(path)))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def result_of(kernel, dtype=float):
    out = np.zeros(2, dtype)
    kernel(out)
    return out.tolist()


EDITS = {
    "a comment above": lambda path: path.write_text("# a note\n" + MODULE),
    "other code": lambda path: path.write_text(MODULE.replace("10", "2000")),
    "a syntax error": lambda path: path.write_text(MODULE + "def ("),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("traced_before", [True, False])
@pytest.mark.parametrize("edit", EDITS)
def test_the_imported_code_runs_after_an_edit_and_a_traceback(path, edit, traced_before):
    module = imported(path)
    kernel = native.jit(module.kernel)
    if traced_before:
        result_of(kernel, np.float32)
    EDITS[edit](path)
    with pytest.raises(AssertionError) as caught:
        module.helper(3)
    traceback.format_exception(caught.value)
    assert result_of(kernel) == [10, 11]


def test_a_function_that_moved_before_we_read_its_file_is_found_at_its_new_line(path):
    module = imported(path)
    path.write_text("# a note\n\n" + MODULE.replace("    assert", "    # another\n    assert"))
    kernel = native.jit(module.kernel)
    assert result_of(kernel) == [10, 11]
    with pytest.raises(AssertionError, match="line 8,"):
        kernel(np.zeros(4))


def test_each_import_of_an_edited_file_keeps_its_own_code(path):
    old = native.jit(imported(path).kernel)
    new = native.jit(imported(path, MODULE.replace("10", "200")).kernel)
    assert (result_of(new), result_of(old)) == ([200, 201], [10, 11])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("other code", "(?m)has changed since it was imported$"),
        ("a syntax error", "has changed"),
        ("deleted", "is missing"),
    ],
)
def test_a_source_that_was_lost_before_we_read_it_is_refused_with_the_cause(path, edit, cause):
    module = imported(path)
    EDITS[edit](path)
    with pytest.raises(native.TraceError, match=cause):
        result_of(native.jit(module.kernel))


def test_an_edit_that_only_the_codes_flags_show_is_noticed(path):
    text = "def helper(*given):\n    return 1\n"
    module = imported(path, text)
    path.write_text(text.replace("*", "**"))
    with pytest.raises(native.TraceError, match="has changed"):
        result_of(kernel_from("out[e] = helper()", "out", helper=module.helper))


def test_an_import_hook_that_rewrites_code_is_named(path):
    class Doubler(importlib.machinery.SourceFileLoader):
        def get_data(self, path):
            return super().get_data(path).replace(b"10", b"20")

    with pytest.raises(native.TraceError, match="the import hook Doubler"):
        result_of(native.jit(imported(path, loader=Doubler).kernel))


def test_an_async_function_is_refused_as_such(path):
    with pytest.raises(native.TraceError, match="kernel is an async function"):
        result_of(native.jit(imported(path, MODULE.replace("def kernel", "async def kernel")).kernel))


def test_generated_source_outlives_the_line_cache(monkeypatch):
    helper = function_from("def kernel(e):\n    return e + 1")
    monkeypatch.setattr(linecache, "cache", {})
    assert result_of(kernel_from("out[e] = helper(e)", "out", helper=helper)) == [1, 2]


def test_lambdas_on_one_line_are_told_apart():
    helpers = lambda e: e + 1, lambda e: e + 2, (lambda e: lambda e: e + 3)(0)
    results = [result_of(kernel_from("out[e] = helper(e)", "out", helper=helper)) for helper in helpers]
    assert results == [[1, 2], [2, 3], [3, 4]]


def test_an_assert_that_pytest_has_rewritten_is_traced():
    @native.jit
    def kernel(out):
        for e in native.prange(len(out)):
            assert np.abs(e) < 2, "too far"
            out[e] = e + 1

    assert "@pytest_ar" in kernel.py_func.__code__.co_names
    assert result_of(kernel) == [1, 2]
    with pytest.raises(AssertionError, match="too far"):
        kernel(np.zeros(3))


PYTEST_MODULE = """
import pathlib, numpy as np, pytest
import motrix_env_core.native as native

def test_unchanged():
    native.jit(kernel)(np.zeros(2))

def test_edited(tmp_path):
    text = pathlib.Path(__file__).read_text()
    (tmp_path / "test_other.py").write_text(text)
    import sys; sys.path.insert(0, str(tmp_path))
    import test_other
    (tmp_path / "test_other.py").write_text(text.replace("e < 3", "e < 30"))
    with pytest.raises(native.TraceError, match="(?m)has changed since it was imported$"):
        native.jit(test_other.kernel)(np.zeros(2))
"""


@pytest.mark.parametrize("hook", ["true", "false"])
def test_pytests_asserts_are_proved_under_either_of_its_settings(tmp_path, hook):
    (tmp_path / "test_terms.py").write_text(MODULE + PYTEST_MODULE)
    command = sys.executable, "-B", "-m", "pytest", "-o", f"enable_assertion_pass_hook={hook}", "test_terms.py"
    assert "2 passed" in run(*command, cwd=tmp_path, PYTHONPATH=ROOT).stdout


LAZY = """
lazy import math
lazy from math import floor
lazy import no_such_module
from motrix_env_core.native import prange

def kernel(out):
    for e in prange(len(out)):
        out[e] = math.sqrt(4 * e) + floor(1.5)

def broken(out):
    for e in prange(len(out)):
        out[e] = no_such_module.value
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports are new in Python 3.15")
def test_a_lazy_import_is_finished_or_its_failure_is_given(path):
    module = imported(path, LAZY)
    assert result_of(native.jit(module.kernel)) == [1, 3]
    with pytest.raises(native.TraceError, match="lazy import of no_such_module failed: No module named"):
        result_of(native.jit(module.broken))


def test_a_files_warnings_are_not_shown_again(path):
    with pytest.warns(SyntaxWarning):
        module = imported(path, MODULE + "unused = prange is 3")
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        assert result_of(native.jit(module.kernel)) == [10, 11]
    assert not shown


def test_two_threads_that_read_sources_leave_warnings_on(monkeypatch):
    """The first to begin is the first to end, which is the order that `catch_warnings` gets wrong."""
    first, second = (
        threading.Thread(target=result_of, args=[kernel_from(f"out[e] = {value}", "out")]) for value in (8101, 8102)
    )
    second_is_in = threading.Event()

    def meeting_compile(source, *arguments, **keywords):
        if isinstance(source, ast.Module) and not second_is_in.is_set():
            if threading.current_thread() is first:
                second.start()
                second_is_in.wait(60)
            else:
                second_is_in.set()
                first.join()
        return compile(source, *arguments, **keywords)

    monkeypatch.setattr(matching, "compile", meeting_compile, raising=False)
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        first.start()
        first.join()
        second.join()
        warnings.warn("still on", stacklevel=1)
    assert second_is_in.is_set() and len(shown) == 1
