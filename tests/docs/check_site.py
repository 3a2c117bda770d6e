"""Fails if the built API reference lacks a public name. `make docs` runs it."""

import re
import sys
from pathlib import Path

from tests.api.surface import PACKAGE

PINS = Path(__file__).parents[1] / "api"


def public_names():
    lines = [line for file in sorted(PINS.glob("*.txt")) for line in file.read_text().splitlines()]
    return [found[1] for line in lines if (found := re.match(r"native((\.\w+)+)", line))]


def missing_from(page):
    anchors = set(re.findall(r'id="([\w.]+)"', page))
    return [name for name in public_names() if PACKAGE + name not in anchors]


if __name__ == "__main__":
    if missing := missing_from(Path(sys.argv[1]).read_text()):
        sys.exit(f"The API reference lacks {', '.join(f'native{name}' for name in missing)}")
