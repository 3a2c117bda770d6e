"""Why a function cannot be traced."""

from .sites import Site


class TraceError(TypeError):
    """A function uses something that cannot be traced into C.

    `filename` and `line` say where, and `reason` says what. The message also has the calls that led there.
    """

    def __init__(self, reason: str, site: Site | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.site = site
        self.calls: list[str] = []  # the names that were being called, the innermost first

    @property
    def filename(self) -> str:
        """Empty if the fault is in no one file."""
        return self.site.filename if self.site else ""

    @property
    def line(self) -> int:
        """Counted from 1."""
        return self.site.line if self.site else 0

    @property
    def summary(self) -> str:
        """The first line of the message."""
        return f"{self.filename}, line {self.line}: {self.reason}" if self.site else self.reason

    def __str__(self) -> str:
        return self.summary + (self.site.traceback() if self.site else "")


class LimitError(TraceError):
    """The function is too large, so tracing it in another way is not worth a try."""


class GraphError(AssertionError):
    """A graph breaks its own rules. That is a bug in the compiler, and never the user's."""
