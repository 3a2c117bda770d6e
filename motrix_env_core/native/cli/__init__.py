"""The motrix-native command."""

import importlib
import io
import json
import sys
import warnings
from collections.abc import Sequence

from .. import info
from ._parser import parse_arguments

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, 1 for a clip with a defect or a comparison with a difference, 2 for an error, or 130 after Ctrl-C."""
    # A name that the terminal cannot show must not end the command, before its files are written.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in ("strict", "surrogateescape"):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parse_arguments(argv)
    if args.command == "info":
        print(json.dumps(info(), indent=2))
        return 0
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            return int(importlib.import_module(f"{__name__}._{args.command}").main(args))
    except KeyboardInterrupt:
        print("motrix-native: interrupted", file=sys.stderr)
        return 130
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError as error:
        _say("error", error if "out of memory" in str(error) else f"out of memory. {error}")
    except (ValueError, ImportError) as error:
        _say("error", error)
    return 2


def _say(level: str, message: object) -> None:
    print(f"motrix-native: {level}:", *str(message).strip().splitlines(), file=sys.stderr)
