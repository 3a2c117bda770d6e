"""Builds the C extension, and puts the start-up hook's .pth file in every kind of wheel."""

import os
import sys
import tempfile
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.command.editable_wheel import editable_wheel
from setuptools.errors import CompileError, LinkError
from wheel.wheelfile import WheelFile

PTH_NAME = "motrix_native.pth"
PTH_TEXT = "import _motrix_native_startup\n"

FLAGS = [
    "-std=gnu11",
    os.environ.get("MOTRIX_NATIVE_OPTIMIZE", "-O3"),  # the sanitizer build asks for less
    "-Wall",
    "-Wextra",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",
    "-ffp-contract=off",  # a multiply and an add fuse only where the source says so
    "-fno-math-errno",  # lets square roots vectorise
    "-pthread",
]


class BuildExtension(build_ext):
    def build_extensions(self) -> None:
        if self.has_openmp():
            for extension in self.extensions:
                extension.extra_compile_args.append("-fopenmp")
                extension.extra_link_args.append("-fopenmp")
        else:
            print("motrix-native: building without OpenMP", file=sys.stderr)
        super().build_extensions()

    def has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text("#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n")
            flags = {"output_dir": folder, "extra_postargs": ["-fopenmp"]}
            try:
                self.compiler.link_executable(self.compiler.compile([str(source)], **flags), "probe", **flags)
            except (CompileError, LinkError):
                return False
        return True


class BuildPython(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            Path(self.build_lib, PTH_NAME).write_text(PTH_TEXT)


class EditableWheel(editable_wheel):
    def run(self) -> None:
        super().run()
        path = max(Path(self.dist_dir).glob("motrix_native-*.whl"), key=os.path.getmtime)
        with WheelFile(path) as wheel:
            files = {name: wheel.read(name) for name in wheel.namelist() if name != wheel.record_path}
        with WheelFile(path, "w") as wheel:
            for name, content in {**files, PTH_NAME: PTH_TEXT.encode()}.items():
                wheel.writestr(name, content)


def sources(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


setup(
    ext_modules=[
        Extension(
            "motrix_env_core.native._core",
            sources("*.c"),
            depends=sources("*.h"),
            include_dirs=["csrc"],
            define_macros=[("Py_LIMITED_API", "0x030A0000")],
            extra_compile_args=[*FLAGS, "-isystem", numpy.get_include()],
            extra_link_args=["-pthread"],  # before glibc 2.34, threads are a library of their own
            libraries=["m"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": BuildExtension, "build_py": BuildPython, "editable_wheel": EditableWheel},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
