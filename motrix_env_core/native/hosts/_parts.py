"""A piece of a host's work that we take on, and the count of who did it."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from .._core import Refusal
from .._users_errors import is_users_error
from ._support import log

IN_C = "runs in C"
NOT_CALLED = "no step has called it"
BUG = "motrix-native has a bug"

_Result = TypeVar("_Result")


class Alarm:
    """Warns of the first bug of ours that one env meets. The log has each, with its traceback."""

    def __init__(self) -> None:
        self._has_warned = False

    def ring(self, error: Exception) -> str:
        """Returns the reason for the report."""
        reason = f"{BUG}, so the host took over: {type(error).__name__}: {error}"
        log.debug(reason, exc_info=error)
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"{reason}. hosts.report(env) lists what went back", RuntimeWarning, stacklevel=1)
        return reason


class Part:
    """`obstacles` each say why the host must do the work now, or give "". They are asked for the report alone."""

    def __init__(self, alarm: Alarm) -> None:
        self.obstacles: list[Callable[[], str]] = []
        self.bug = ""
        self._alarm = alarm
        self.forget_calls()

    def forget_calls(self) -> None:
        self._calls_in_c = self._calls_in_host = 0
        self._last_refusal = ""

    def run(
        self,
        obstacle: str,
        ours: Callable[..., _Result],
        hosts: Callable[..., _Result],
        arguments: Sequence[object] = (),
        keywords: Mapping[str, object] = {},
    ) -> _Result:
        """Calls `ours`, unless there is an obstacle. After a Refusal or a bug, the host's function does the work.

        An error that the host's function raises too is not a bug: both have met the same bad input.
        """
        refusal = obstacle or self.bug
        if not refusal:
            try:
                result = ours(*arguments, **keywords)
            except Refusal as error:
                refusal = str(error)
            except Exception as error:
                if is_users_error(error) or isinstance(error, Warning | MemoryError):
                    raise
                result = hosts(*arguments, **keywords)
                self.retire(error)
                return result
            else:
                self._calls_in_c += 1
                return result
        self.hand_back(refusal)
        return hosts(*arguments, **keywords)

    def hand_back(self, refusal: str) -> None:
        """Counts a call that the host makes."""
        self._calls_in_host += 1
        self._last_refusal = refusal

    def retire(self, bug: Exception) -> None:
        """Leaves the work to the host for good."""
        self.bug = BUG  # the warning may raise
        self.bug = self._alarm.ring(bug)

    def reason(self) -> str:
        """For the report."""
        if present := self.bug or next(filter(None, (obstacle() for obstacle in self.obstacles)), ""):
            return present
        if not self._calls_in_host:
            return IN_C if self._calls_in_c else NOT_CALLED
        calls = self._calls_in_c + self._calls_in_host
        return f"{self._calls_in_host} of {calls} calls went back to the host: {self._last_refusal}"
