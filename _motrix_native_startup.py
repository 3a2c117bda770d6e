"""Import hooks, loaded by motrix_native.pth when Python starts. Imports nothing heavy.

They keep `motrix_env_core.native` importable beside an editable MotrixLab, and let a host be
patched at the moment it is imported.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType
    from typing import Any

HOST_VARIABLE = "MOTRIX_NATIVE_HOST"
_PARENT = "motrix_env_core"
_HOST_MODULES = {"motrixlab": _PARENT, "unilab": "unilab"}

# Module name -> functions to call with that module, once, when it has run.
waiting: dict[str, list[Callable[[ModuleType], None]]] = {}


def requested_hosts() -> list[str]:
    return os.environ.get(HOST_VARIABLE, "").lower().replace(",", " ").split()


class _NotifyingLoader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        # a callback that raises fails the import, and stays to fail the next one too
        for callback in list(waiting.get(self._spec.name, ())):
            callback(module)
        waiting.pop(self._spec.name, None)


class _Finder:
    def __init__(self) -> None:
        self._asking: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == f"{_PARENT}.native":
            beside_us = os.path.join(os.path.dirname(__file__), _PARENT)
            return PathFinder.find_spec(name, [*(path or ()), beside_us])
        # another hook that asks every finder, as tracers do, comes back here
        if (name != _PARENT and name not in waiting) or name in self._asking:
            return None
        self._asking.add(name)
        try:
            # Take a real package from any finder: our own folder, which has no __init__.py, must not hide one.
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next((spec for spec in specs if spec is not None and spec.has_location), None)
        finally:
            self._asking.discard(name)
        if spec is not None and name in waiting:
            spec.loader = _NotifyingLoader(spec)  # type: ignore[assignment]
        return spec


def _installer(host: str) -> Callable[[ModuleType], None]:
    def install(_: ModuleType) -> None:
        if host not in requested_hosts():
            return
        try:
            __import__(f"{_PARENT}.native.hosts.{host}", fromlist=["install"]).install()
        except Exception as error:  # a variable left in a shell must not break the host
            import warnings

            message = f"motrix-native: {host} runs as stock: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    return install


sys.meta_path.insert(0, _Finder())
for _host, _module in _HOST_MODULES.items():
    if _host in requested_hosts():
        waiting[_module] = [_installer(_host)]
if not set(requested_hosts()) <= set(_HOST_MODULES):
    print(f"{HOST_VARIABLE}: expected motrixlab or unilab, got {os.environ[HOST_VARIABLE]!r}", file=sys.stderr)
