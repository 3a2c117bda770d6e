"""Other CPUs under qemu-user, and both compilers. .ci/run installs the tools."""

import itertools
import math
import os
import sys
import sysconfig

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._program import ARRAY_OPERATIONS, LANE_INSTRUCTIONS
from tests.process import ROOT, run
from tests.program.calls import operation_call
from tests.program.lane_calls import lane_call

FLAGS = [
    "-std=gnu11",
    "-O3",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-pthread",
    f"-I{ROOT}/csrc",
]
PORTABLE = [
    *(ROOT / "csrc" / name for name in ("runtime/dispatch.c", "runtime/helpers.c", "runtime/job.c", "runtime/team.c")),
    *ROOT.glob("csrc/program/*.c"),
    *ROOT.glob("csrc/variants/*.c"),
]


def build_drivers(compiler, folder, *options):
    run(compiler, *FLAGS, "-c", *PORTABLE, cwd=folder)
    objects = [folder / f"{path.stem}.o" for path in PORTABLE]
    for name in ("driver", "programs"):
        run(compiler, *FLAGS, *options, ROOT / f"tests/portability/{name}.c", *objects, "-lm", "-o", folder / name)


def check_on(machine, folder, variant):
    """The kernels against their float64 variant, and every instruction against its oracle."""
    assert run(*machine, folder / "driver").stdout == f"{variant}\n"
    calls = [operation_call(name, 19, items) for name in ARRAY_OPERATIONS for items in (1, 5, 19)]
    calls += [lane_call(name, 77) for name in LANE_INSTRUCTIONS]
    (folder / "in").write_bytes(b"".join(map(serialised, calls)))
    run(*machine, folder / "programs", folder / "in", folder / "out")
    with (folder / "out").open("rb") as results:
        for call in calls:
            arrays = {name: call.arguments[name] for name in call.builder().array_names()}
            after = {
                name: np.frombuffer(results.read(array.nbytes), array.dtype).reshape(array.shape)
                for name, array in arrays.items()
            }
            call.compare([after[name] for name in call.outputs], call.expected())


def serialised(call):
    """A call, as programs.c reads it."""
    builder = call.builder()
    _, slots, instructions = builder.describe()
    arrays = [call.arguments[name] for name in builder.array_names()]
    words = [len(slots), len(instructions), len(call.arguments[call.outputs[0]])]
    for (_, scope, dtype, shape, *base), array in itertools.zip_longest(slots, arrays, fillvalue=()):
        words += scope, dtype, math.prod(shape), *(base or [-1]), 1 if scope == "shared" else len(array)
    for name, runs in instructions:
        words += name, *itertools.chain(*runs)
    return " ".join(map(str, words)).encode() + b"\n" + b"".join(array.tobytes() for array in arrays)


def test_neon(tmp_path):
    build_drivers("aarch64-linux-gnu-gcc", tmp_path, "-static")
    check_on(["qemu-aarch64"], tmp_path, "neon")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_compiler_builds_without_warnings_and_dispatches(compiler, tmp_path):
    includes = "-isystem", sysconfig.get_path("include"), "-isystem", np.get_include()
    rest = [path for path in ROOT.glob("csrc/*/*.c") if path.parent.name != "variants"]
    run(compiler, *FLAGS, "-fopenmp", "-DPy_LIMITED_API=0x030A0000", *includes, "-c", *rest, cwd=tmp_path)
    build_drivers(compiler, tmp_path)
    check_on([], tmp_path, native.info()["isas"][0])
    for cpu, variant in (("Nehalem", "generic"), ("SandyBridge", "generic"), ("Haswell", "avx2")):
        check_on(["qemu-x86_64", "-cpu", cpu], tmp_path, variant)


def test_the_installed_package_runs_on_a_cpu_without_avx2():
    code = f"""
import site
site.addsitedir({sysconfig.get_path("purelib")!r})
import motrix_env_core.native as native
from tests.kernels.calls import all_calls
from tests.program.calls import ARRAY_OPERATIONS, operation_call
from tests.program.lane_calls import LANE_INSTRUCTIONS, lane_call
for call in all_calls().values():
    call.check()
for name in ARRAY_OPERATIONS:
    operation_call(name).check()
for name in LANE_INSTRUCTIONS:
    lane_call(name).check()
print(native.info()["isas"])
"""
    emulated = "qemu-x86_64", "-cpu", "Nehalem", os.path.realpath(sys.executable), "-S"
    # OpenBLAS may have been told about the real CPU
    assert run(*emulated, "-c", code, cwd=ROOT, OPENBLAS_CORETYPE="Nehalem").stdout == "['generic']\n"
