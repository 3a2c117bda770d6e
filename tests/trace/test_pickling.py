"""A `jit` function reaches another process, with its source and its options."""

import copy
import pickle
import re
import sys
import textwrap

import pytest

import motrix_env_core.native as native
from examples.locomotion_terms import velocity_tracking
from tests.process import ROOT, python, run

DEFINITIONS = """
import copy, math, multiprocessing, pathlib, pickle
import cloudpickle, numpy as np
import motrix_env_core.native as native

def root(x):
    return math.sqrt(x)

def plain(out, *, power=2):
    for e in native.prange(len(out)):
        out[e] = root(e**power)

@native.jit(fastmath={"contract"})
def decorated(out, *, power=2):
    for e in native.prange(len(out)):
        out[e] = root(e**power)

def closure(helpers=(root,)):
    def kernel(out):
        for e in native.prange(len(out)):
            out[e] = helpers[0](e * e)
    return kernel

def result_of(kernel):
    out = np.zeros(3)
    kernel(out)
    return out.tolist()
"""
RECEIVER = """
    import pathlib, pickle, numpy as np
    import motrix_env_core.native as native
    kernel, out = pickle.loads(pathlib.Path("sent").read_bytes()), np.zeros(3)
    (kernel if hasattr(kernel, "program") else native.jit(kernel))(out)
    assert out.tolist() == [0, 1, 2]
"""


def run_script(folder, last_lines):
    (folder / "script.py").write_text(DEFINITIONS + textwrap.dedent(last_lines))
    run(sys.executable, "script.py", cwd=folder, PYTHONPATH=ROOT)


def send(folder, expression):
    run_script(folder, f"pathlib.Path('sent').write_bytes(cloudpickle.dumps({expression}))")


def receive(folder, last_line="", **options):
    return python(f"{RECEIVER}    {last_line}", cwd=folder, PYTHONPATH=ROOT, **options)


@pytest.mark.parametrize("kernel", ["decorated", "native.jit(plain)", "native.jit(closure())"])
def test_cloudpickle_takes_a_scripts_function_to_where_the_script_is_missing(tmp_path, kernel):
    send(tmp_path, kernel)
    (tmp_path / "script.py").unlink()
    receive(tmp_path, "import cloudpickle; pathlib.Path('sent').write_bytes(cloudpickle.dumps(kernel))")
    receive(tmp_path)


def test_it_arrives_with_its_name_and_options(tmp_path):
    send(tmp_path, "decorated")
    receive(tmp_path, "assert (kernel.__qualname__, kernel.options.fastmath) == ('decorated', {'contract'})")


@pytest.mark.parametrize("kernel", ["plain", "closure()"])
def test_a_plain_function_from_cloudpickle_needs_its_script_and_says_so(tmp_path, kernel):
    send(tmp_path, kernel)
    receive(tmp_path)
    (tmp_path / "script.py").write_text(DEFINITIONS.replace("sqrt", "exp"))
    causes = "root came through cloudpickle without its source|not the source of root"  # some releases send the path
    assert re.search(causes, receive(tmp_path, ok=False).stderr)


def test_cloudpickle_takes_what_njit_has_wrapped(tmp_path):
    pytest.importorskip("numba")
    send(tmp_path, "native.jit(__import__('numba').njit(fastmath=True)(closure()))")
    (tmp_path / "script.py").unlink()
    receive(tmp_path, "assert len(kernel.options.fastmath) == 7")


def test_cloudpickle_takes_a_notebooks_function_with_a_helper_from_another_cell(tmp_path):
    pytest.importorskip("IPython")
    cells = [*DEFINITIONS.split("\n\n"), "pathlib.Path('sent').write_bytes(cloudpickle.dumps(decorated))"]
    code = f"""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell()
        for cell in {cells!r}:
            shell.run_cell(cell).raise_error()
    """
    python(code, cwd=tmp_path, PYTHONPATH=ROOT, IPYTHONDIR=tmp_path)
    receive(tmp_path)


def test_pickle_still_sends_a_scripts_function_by_name(tmp_path):
    run_script(
        tmp_path,
        """
        if __name__ == "__main__":
            for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
                assert pickle.loads(pickle.dumps(decorated, protocol)) is copy.deepcopy(decorated) is decorated
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.map_async(result_of, [decorated, native.jit(plain)]).get(120) == [[0, 1, 2]] * 2
        """,
    )


class Terms:
    @staticmethod
    @native.jit
    def cleared(out):
        out[:] = 0


def test_a_static_method_is_sent_by_name():
    assert pickle.loads(pickle.dumps(Terms.cleared)) is Terms.cleared


@pytest.mark.parametrize("fastmath", [set(), {"nsz", "afn"}])
def test_fastmath_survives(fastmath):
    kernel = native.jit(velocity_tracking, fastmath=fastmath)
    assert pickle.loads(pickle.dumps(kernel)).options.fastmath == copy.deepcopy(kernel).options.fastmath == fastmath
