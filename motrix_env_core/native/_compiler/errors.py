"""Why a function cannot be traced."""


class TraceError(TypeError):
    """A function uses something that cannot be traced into C.

    `filename` and `line` say where, and `reason` says what.
    """

    def __init__(self, reason: str, filename: str = "", line: int = 0) -> None:
        super().__init__(reason, filename, line)
        self.reason = reason
        self.filename = filename
        self.line = line
        self.calls: list[str] = []  # the names that were being called, the innermost first

    def __str__(self) -> str:
        return f"{self.filename}, line {self.line}: {self.reason}" if self.filename else self.reason


class LimitError(TraceError):
    """The function is too large, so tracing it in another way is not worth a try."""
