"""Other CPUs under qemu-user, both compilers, and the oldest and newest Python. .ci/run installs the tools."""

import os
import shutil
import sys
import sysconfig

import numpy as np
import pytest

from tests.process import ROOT, run

FLAGS = [
    "-std=gnu11",
    "-O3",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fno-math-errno",
    f"-I{ROOT}/csrc",
]
DRIVER = [
    ROOT / "tests/portability/driver.c",
    ROOT / "csrc/runtime/dispatch.c",
    *ROOT.glob("csrc/variants/*.c"),
]


def test_neon(tmp_path):
    run("aarch64-linux-gnu-gcc", *FLAGS, "-static", *DRIVER, "-lm", "-o", tmp_path / "driver")
    assert run("qemu-aarch64", tmp_path / "driver").stdout == "neon\n"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_compiler_builds_without_warnings_and_dispatches(compiler, tmp_path):
    includes = "-isystem", sysconfig.get_path("include"), "-isystem", np.get_include()
    rest = [path for path in ROOT.glob("csrc/*/*.c") if path not in DRIVER]
    run(compiler, *FLAGS, "-fopenmp", "-DPy_LIMITED_API=0x030A0000", *includes, "-c", *rest, cwd=tmp_path)
    run(compiler, *FLAGS, *DRIVER, "-lm", "-o", tmp_path / "driver")
    run(tmp_path / "driver")
    for cpu, variant in (("Nehalem", "generic"), ("SandyBridge", "generic"), ("Haswell", "avx2")):
        assert run("qemu-x86_64", "-cpu", cpu, tmp_path / "driver").stdout == f"{variant}\n"


def test_the_installed_package_runs_on_a_cpu_without_avx2():
    code = f"""
import site
site.addsitedir({sysconfig.get_path("purelib")!r})
import motrix_env_core.native as native
from tests.kernels.calls import all_calls
from tests.tracking.scene import recorded_calls
for call in all_calls().values():
    call.check()
recorded_calls(5)
print(native.info()["isas"])
"""
    emulated = "qemu-x86_64", "-cpu", "Nehalem", os.path.realpath(sys.executable), "-S"
    # OpenBLAS may have been told about the real CPU
    assert run(*emulated, "-c", code, cwd=ROOT, OPENBLAS_CORETYPE="Nehalem").stdout == "['generic']\n"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize(("variable", "numpy"), [("OLDEST_PYTHON", "numpy==1.26.*"), ("NEWEST_PYTHON", "numpy")])
def test_one_wheel_passes_the_kernel_tests(wheel, variable, numpy, tmp_path):
    run(os.environ[variable], "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", f"{wheel}[test]", numpy)
    shutil.copytree(ROOT / "tests", tmp_path / "tests")
    data = os.environ.get("MOTRIX_NATIVE_G1_DATA", ROOT.parent / "shared/data/g1")
    run(
        python,
        "-m",
        "pytest",
        "--import-mode=importlib",
        "tests/kernels",
        "tests/action",
        cwd=tmp_path,
        MOTRIX_NATIVE_G1_DATA=data,
    )
