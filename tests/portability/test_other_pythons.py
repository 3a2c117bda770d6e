"""One wheel, built on the newest Python, on both ends of the range. .ci/run finds the interpreters."""

import os
import shutil
import sys

import pytest

from tests.process import ROOT, run


def new_python(variable, folder):
    run(os.environ[variable], "-m", "venv", folder / "venv")
    return folder / "venv/bin/python"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", folder, ROOT)
    (sdist,) = folder.glob("*.tar.gz")
    run(new_python("NEWEST_PYTHON", folder), "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, sdist)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=[("OLDEST_PYTHON", "numpy==1.26.*"), ("NEWEST_PYTHON", "numpy")], ids=" ".join)
def python(request, wheel, tmp_path_factory):
    variable, numpy = request.param
    python = new_python(variable, tmp_path_factory.mktemp(variable))
    run(python, "-m", "pip", "install", f"{wheel}[test]", numpy)
    return python


def test_the_tests_of_kernels_and_of_finding_source_pass(python, tmp_path):
    shutil.copytree(ROOT / "tests", tmp_path / "tests")
    data = os.environ.get("MOTRIX_NATIVE_G1_DATA", ROOT.parent / "shared/data/g1")
    pytest_command = python, "-m", "pytest", "--import-mode=importlib"
    run(
        *pytest_command,
        "tests/kernels",
        "tests/action",
        "tests/trace/test_source.py",
        cwd=tmp_path,
        MOTRIX_NATIVE_G1_DATA=data,
    )


LONG_RUN = """
import sys

import numpy as np

import motrix_env_core.native as native
from motrix_env_core.native import _core

cfg = native.JointPositionActionCfg(actuator_names=("wrist",), action_scale=0.5)
manager = native.ActionManager({"arm": cfg}, [native.ActuatorSpec("wrist", joint_range=(-1, 1))], num_envs=2)
actions = np.ones((2, 1), np.float32)


def counts():
    return np.array([sys.getrefcount(value) for value in (None, True, False)])


before = counts()
for _ in range(1_000_000):
    targets = manager.process(actions)
for _ in range(10_000):
    native.set_num_threads(None)
    assert _core.select_isa(native.info()["isa"]) and not _core.select_isa("")
assert np.abs(counts() - before).max() < 1000, (before, counts())
print(targets.tolist())
"""


def test_a_million_action_steps_keep_none_true_and_false_alive(python, tmp_path):
    """They are immortal from Python 3.12, whose headers may therefore return them without a reference."""
    assert run(python, "-I", "-c", LONG_RUN, cwd=tmp_path).stdout == "[[0.5], [0.5]]\n"
