"""A host's error in one line."""

import os
import re
import sysconfig
import traceback

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PLACE = re.compile(r'File "([^"]+)", line (\d+)')
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def cause_of(error: BaseException) -> str:
    """Its type, what it says, and its place in the user's code. Numba says that among pages on its own passes."""
    text = _COLOUR.sub("", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in ")]
    is_numbas = type(error).__module__.startswith("numba") and "pipeline" in text
    signatures = [line.removeprefix(">>> ") for line in lines[1:2] if line.startswith(">>> ")]
    reasons = [f"({line.partition(': ')[2]})" for line in lines if re.match(r"\w+Error: (?!Failed in)", line)]
    said = " ".join([*lines[:1], *signatures, *reasons[:1]] if is_numbas else lines)
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    places = [
        f" ({file}, line {line})"
        for file, line in (_PLACE.findall(text)[::-1] if is_numbas else frames[::-1])
        if os.path.isfile(file) and not os.path.abspath(file).startswith((*_LIBRARIES, _OURS))
    ]
    return f"{type(error).__name__}: {said}{''.join(places[:1])}"
