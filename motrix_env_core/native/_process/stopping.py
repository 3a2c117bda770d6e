"""Turns the signals that ask a program to stop into one KeyboardInterrupt, at a time when that is safe."""

import contextlib
import signal
from collections.abc import Iterator

_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class Stopping:
    """A signal raises only inside `interruptible`, and only once. At any other time it waits for that."""

    def __init__(self) -> None:
        self._is_requested = self._may_raise = False

    @contextlib.contextmanager
    def handling(self) -> Iterator[None]:
        """A signal that is ignored, as SIGHUP is under nohup, stays so."""
        heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        before = {number: signal.signal(number, self._request) for number in heeded}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def interruptible(self) -> contextlib.AbstractContextManager[None]:
        return self._with_raising(may_raise=True)

    def held(self) -> contextlib.AbstractContextManager[None]:
        return self._with_raising(may_raise=False)

    @contextlib.contextmanager
    def _with_raising(self, *, may_raise: bool) -> Iterator[None]:
        before, self._may_raise = self._may_raise, may_raise
        try:
            self._raise_if_due()
            yield
        finally:
            self._may_raise = before
        self._raise_if_due()

    def _request(self, *_: object) -> None:
        self._is_requested = True
        self._raise_if_due()

    def _raise_if_due(self) -> None:
        if self._is_requested and self._may_raise:
            self._may_raise = False
            raise KeyboardInterrupt
