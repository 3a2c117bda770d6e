"""The manual's pages, and the examples in them."""

import re

from tests.process import ROOT, python

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("wiki/*.md"))]
_BLOCK = re.compile(r"(?:<!-- needs (\w+) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)


def examples(page, language, host=""):
    """Those marked `<!-- needs HOST -->` are run by that host's tests."""
    return [code for needs, kind, code in _BLOCK.findall(page.read_text()) if (kind, needs) == (language, host)]


def as_script(page):
    """All of a page's Python, the hosts' included, with each line where the page has it."""
    text, script = page.read_text(), ""
    for block in _BLOCK.finditer(text):
        if block[2] == "python":
            script += "\n" * (text.count("\n", 0, block.start(3)) - script.count("\n")) + block[3]
    return script


def pages_with(language, host=""):
    pages = [page for page in PAGES if examples(page, language, host)]
    assert pages
    return pages


def run_python(page, folder, host=""):
    """A page's examples build on each other."""
    script = folder / "examples_of_the_page.py"  # only what is in a file can be traced
    script.write_text("\n".join(examples(page, "python", host)))
    python(f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')", cwd=folder)
