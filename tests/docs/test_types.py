"""The manual's Python passes mypy with its default settings, as in a user's project."""

import subprocess
import sys

import pytest

from tests.process import ROOT

from .pages import PAGES, as_script

SCRIPTS = {page.stem.replace("-", "_"): as_script(page) for page in PAGES if as_script(page)}
MISTAKES = """\
import motrix_env_core.native as native
native.set_num_threads("two")
native.set_threads
"""
# The package's own errors are left to `make lint`, as mypy leaves those of anything installed. The hosts are missing
# here, and MuJoCo has no types.
CONFIG = f"""\
[mypy]
mypy_path = {ROOT}
cache_dir = {ROOT}/.mypy_cache/manual
follow_imports = silent
ignore_missing_imports = True

[mypy-motrix_env_core.native.*]
ignore_missing_imports = False
"""


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripts")
    (folder / "mypy.ini").write_text(CONFIG)
    scripts = {**SCRIPTS, "mistakes": MISTAKES}
    for name, script in scripts.items():
        (folder / f"page_{name}.py").write_text(script)
    done = subprocess.run([sys.executable, "-m", "mypy", "."], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    lines = [line for line in done.stdout.splitlines() if ": error:" in line]
    return {name: [line for line in lines if line.startswith(f"page_{name}.py:")] for name in scripts}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_pages_examples(name, errors):
    assert not errors[name], "\n".join(errors[name])


def test_a_wrong_argument_and_a_wrong_name_are_caught(errors):
    assert [line.split()[-1] for line in errors["mistakes"]] == ["[arg-type]", "[attr-defined]"]
