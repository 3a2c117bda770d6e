"""Builds the C extension, and puts the start-up hook's files in every kind of wheel.

`python setup.py build_ext --inplace` compiles only what changed. Add `--debug` for debug information.
"""

import copy
import os
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.command.editable_wheel import editable_wheel
from setuptools.errors import CompileError, LinkError
from setuptools.modified import newer_group
from wheel.wheelfile import WheelFile

# From Python 3.15, a .start file stands in for the import lines of the .pth file with its name (PEP 829).
STARTUP_FILES = {
    "motrix_native.pth": b"import _motrix_native_startup\n",
    "motrix_native.start": b"_motrix_native_startup:install\n",
}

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
    """Setuptools compiles an extension's sources one at a time, and all of them after any change."""

    def build_extension(self, extension: Extension) -> None:
        extension = copy.deepcopy(extension)
        if self.has_openmp():
            extension.extra_compile_args.append("-fopenmp")
            extension.extra_link_args.append("-fopenmp")
        else:
            print("motrix-native: building without OpenMP", file=sys.stderr)
        if not self.debug and not any(flag.startswith("-g") for flag in os.environ.get("CFLAGS", "").split()):
            extension.extra_compile_args.append("-g0")  # Python's own flags have -g, which slows the build

        # the variants take most of the time, so they start first
        sources = sorted(extension.sources, key=lambda source: Path(source).parent.name != "variants")
        with ThreadPoolExecutor(self.parallel or os.cpu_count()) as pool:
            extension.extra_objects = list(pool.map(partial(self.object_for, extension), sources))

        # Setuptools only links, and does so every time: a deleted source leaves nothing newer behind.
        extension.sources = []
        Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
        super().build_extension(extension)

    def get_ext_filename(self, fullname: str) -> str:
        # Python 3.15 would add the platform to this name, and older ones would not find the file.
        return os.path.join(*fullname.split(".")) + ".abi3.so"

    def object_for(self, extension: Extension, source: str) -> str:
        """Compile a source, unless its object has these flags and is newer than all that it includes."""
        target = Path(self.compiler.object_filenames([source], output_dir=self.build_temp)[0])
        rule, record, pending = (target.with_suffix(suffix) for suffix in (".d", ".flags", ".pending"))
        options = {
            "macros": extension.define_macros,
            "include_dirs": extension.include_dirs,
            "debug": bool(self.debug),
            "extra_postargs": [*extension.extra_compile_args, "-MD", "-MF", str(rule), "-MT", "object"],
        }
        flags = repr((self.compiler.compiler_so, self.compiler.include_dirs, self.compiler.macros, options))
        if not self.force and all(map(Path.exists, (target, rule, record))) and record.read_text() == flags:
            _, *inputs = shlex.split(rule.read_text().replace("\\\n", " ").replace("'", "\\'"))
            if not newer_group(inputs, record, missing="newer"):
                return str(target)

        # The record dates from before the compiler ran, so an edit made meanwhile counts as newer.
        target.parent.mkdir(parents=True, exist_ok=True)
        record.unlink(missing_ok=True)
        pending.write_text(flags)
        self.compiler.compile([source], output_dir=self.build_temp, **options)
        pending.replace(record)
        return str(target)

    def has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text("#include <omp.h>\nint probe(void) { return omp_get_max_threads(); }\n")
            flags = {"output_dir": folder, "extra_postargs": ["-fopenmp"]}
            try:
                # linked as the extension is, since an executable would not get LDFLAGS
                self.compiler.link_shared_object(self.compiler.compile([str(source)], **flags), "probe.so", **flags)
            except (CompileError, LinkError):
                return False
        return True


class BuildPython(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            for name, content in STARTUP_FILES.items():
                Path(self.build_lib, name).write_bytes(content)


class EditableWheel(editable_wheel):
    def run(self) -> None:
        super().run()
        path = max(Path(self.dist_dir).glob("motrix_native-*.whl"), key=os.path.getmtime)
        with WheelFile(path) as wheel:
            files = {name: wheel.read(name) for name in wheel.namelist() if name != wheel.record_path}
        with WheelFile(path, "w") as wheel:
            for name, content in (files | STARTUP_FILES).items():
                wheel.writestr(name, content)


setup(
    ext_modules=[
        Extension(
            "motrix_env_core.native._core",
            sorted(path.as_posix() for path in Path("csrc").rglob("*.c")),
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
