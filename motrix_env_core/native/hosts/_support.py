"""What both adapters need: a log, reversible patches, and a way into spawned workers."""

import logging
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import _motrix_native_startup as startup

log = logging.getLogger("motrix_env_core.native")


class UnsupportedHostError(RuntimeError):
    """The host is missing, or is a release that we have not checked. Nothing was swapped."""


class Installation:
    """The changes made to one host, so that they can be undone."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.active = False
        self._undo: list[Callable[[], object]] = []

    def begin(self) -> None:
        """Marks the host as swapped, here and in workers."""
        self.active = True
        # a spawned worker inherits the variable, and the start-up hook installs us there
        self._request([*self._other_hosts(), self.host])

    def end(self) -> None:
        """Undoes every change, the latest first."""
        while self._undo:
            self._undo.pop()()
        self._request(self._other_hosts())
        self.active = False

    def on_end(self, undo: Callable[[], object]) -> None:
        """Has `end` call this."""
        self._undo.append(undo)

    def replace(self, owner: Any, name: str, value: object) -> None:
        """Sets an attribute of a class or module until `end`."""
        original = vars(owner)[name]
        setattr(owner, name, value)
        self.on_end(lambda: setattr(owner, name, original))

    def when_imported(self, name: str, patch: Callable[[ModuleType], None]) -> None:
        """Patch a module now, or just after it has run. Importing it here would start the whole host."""
        if name in sys.modules:
            patch(sys.modules[name])
            return
        waiting = startup.waiting.setdefault(name, [])
        waiting.append(patch)
        self.on_end(lambda: waiting.remove(patch))

    def _other_hosts(self) -> list[str]:
        return [host for host in startup.requested_hosts() if host != self.host]

    @staticmethod
    def _request(hosts: list[str]) -> None:
        if hosts:
            os.environ[startup.HOST_VARIABLE] = ",".join(hosts)
        else:
            os.environ.pop(startup.HOST_VARIABLE, None)
