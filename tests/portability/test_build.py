"""What setup.py compiles, and with which flags, on a small stand-in for csrc/."""

import ctypes
import re
import shutil
import sys

import pytest

from tests.process import ROOT, run

EXTENSION = "motrix_env_core/native/_core.abi3.so"
SOURCES = {
    "answer.h": "enum { ANSWER = 1 };\n",
    "answer.c": '#include "answer.h"\n__attribute__((visibility("default"))) int answer(void) { return ANSWER; }\n',
    "other.c": "int other_function(void) { return 0; }\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("CFLAGS", raising=False)
    folder = tmp_path / "a user's checkout"
    (folder / EXTENSION).parent.mkdir(parents=True)
    (folder / "csrc").mkdir()
    for name, text in SOURCES.items():
        (folder / "csrc" / name).write_text(text)
    shutil.copy(ROOT / "setup.py", folder)
    return folder


def build(project, *options, **settings):
    return run(sys.executable, "setup.py", "build_ext", "--inplace", *options, cwd=project, **settings)


def compiled(project, *options, **settings):
    return sorted(re.findall(r" -c csrc/(\w+)\.c", build(project, *options, **settings).stdout))


def test_only_what_changed_is_compiled_again(project):
    assert compiled(project) == ["answer", "other"]
    assert compiled(project) == []
    (project / "csrc/answer.h").write_text("enum { ANSWER = 2 };\n")
    assert compiled(project) == ["answer"]
    assert ctypes.CDLL(str(project / EXTENSION)).answer() == 2
    assert compiled(project, "--force") == ["answer", "other"]
    assert compiled(project, CFLAGS="-DSOMETHING") == ["answer", "other"]


def test_a_failure_is_not_forgotten_and_a_deleted_source_is(project):
    build(project)
    assert b"other_function" in (project / EXTENSION).read_bytes()
    (project / "csrc/other.c").write_text("#error broken\n")
    for _ in range(2):
        assert "broken" in build(project, ok=False).stderr
    (project / "csrc/other.c").unlink()
    assert compiled(project) == []
    assert b"other_function" not in (project / EXTENSION).read_bytes()


@pytest.mark.parametrize(
    ("options", "settings", "wanted"), [((), {}, False), (("--debug",), {}, True), ((), {"CFLAGS": "-g1"}, True)]
)
def test_debug_information_comes_only_when_asked_for(project, options, settings, wanted):
    build(project, *options, **settings)
    assert (b".debug_info" in (project / EXTENSION).read_bytes()) == wanted


def test_a_sanitized_build_keeps_its_threads(project):
    done = build(project, CC="gcc", CFLAGS="-fsanitize=address", LDFLAGS="-fsanitize=address")
    assert re.search(r" -c csrc/answer\.c .* -fopenmp", done.stdout)
