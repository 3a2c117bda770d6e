"""Every example in the README and wiki/ runs, and every link leads somewhere."""

import re
import shlex
import sys

import pytest

from tests.process import ROOT, run

from .pages import PAGES, examples, pages_with, run_python

STAND_INS = {"robot.xml": "g1_29dof_nomesh.xml", "clip.npz": "B_Fence1.npz", "policy.onnx": "B_Fence1.onnx"}
COMMANDS = [line for page in PAGES for block in examples(page, "sh") for line in block.splitlines()]


@pytest.mark.parametrize("page", pages_with("python"), ids=lambda page: page.name)
def test_python_examples(page, tmp_path):
    run_python(page, tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_shell_examples(command, tmp_path, request):
    program, *words = shlex.split(command, comments=True)
    for name in STAND_INS.keys() & set(words):
        (tmp_path / name).symlink_to(request.getfixturevalue("data") / STAND_INS[name])
    if program == "motrix-native":
        run(sys.executable, "-m", "motrix_env_core.native.cli", *words, cwd=tmp_path)
    elif program == "make":  # it would run these tests again, or take an hour
        for target in words:
            assert re.search(rf"^([\w-]+ )*{target}( [\w-]+)*:", (ROOT / "Makefile").read_text(), re.MULTILINE)
    else:  # tests/packaging makes real installs
        assert [program, words[0]] == ["pip", "install"]
        for extra in re.findall(r"\w+", re.fullmatch(r"\.(\[.*\]|)", words[1])[1]):
            assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_marks(page):
    text = page.read_text()
    assert set(re.findall(r"<!-- needs (\w+)", text)) <= {"motrixlab", "unilab"}
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
