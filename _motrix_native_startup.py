"""What runs before the package is imported: the import hooks and the entry points. Imports nothing heavy.

Python loads the hooks as it starts, through motrix_native.pth, or motrix_native.start from 3.15 on. They keep
`motrix_env_core.native` importable beside an editable MotrixLab and from the root of a clone, and let a host be
patched at the moment it is imported.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType
    from typing import Any, Protocol

    class _ViewConfig(Protocol):
        env: str | None
        robot: str | None
        sim: str | None
        num_envs: int


HOST_VARIABLE = "MOTRIX_NATIVE_HOST"
SIMULATOR = "mujoco-batch"
_PARENT = "motrix_env_core"
_HOST_MODULES = {"motrixlab": _PARENT, "unilab": "unilab"}

# Module name -> functions to call with that module, once, when it has run.
waiting: dict[str, list[Callable[[ModuleType], None]]] = {}


def requested_hosts() -> list[str]:
    """The names in MOTRIX_NATIVE_HOST, in lower case."""
    return os.environ.get(HOST_VARIABLE, "").lower().replace(",", " ").split()


def _complain(message: str) -> None:
    if sys.stderr is not None:  # with stderr closed, print() would fall back on stdout
        print(message, file=sys.stderr)


def _is_built(parent: str) -> bool:
    return any(os.path.exists(os.path.join(parent, "native", f"_core{suffix}")) for suffix in EXTENSION_SUFFIXES)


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
            parents = [*(path or ()), os.path.join(os.path.dirname(__file__), _PARENT)]
            # A clone's sources, with no extension among them, must not hide the installed package.
            return PathFinder.find_spec(name, [parent for parent in parents if _is_built(parent)] or parents)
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
    def install_adapter(_: ModuleType) -> None:
        if host not in requested_hosts():
            return
        try:
            __import__(f"{_PARENT}.native.hosts.{host}", fromlist=["install"]).install()
        except Exception as error:  # a variable left in a shell must not break the host
            import warnings

            message = f"motrix-native: {host} runs as stock: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    return install_adapter


def _pass_simulator_on(view_command: ModuleType) -> None:
    run: Callable[[_ViewConfig], None] | None = getattr(view_command, "run", None)
    if run is None:
        return

    def run_on_chosen_simulator(cfg: _ViewConfig) -> None:
        if getattr(cfg, "sim", None) != SIMULATOR or cfg.robot is not None:
            return run(cfg)
        from motrix_env_core.native.hosts.motrixlab.simulator._view import view_env

        return view_env(view_command, cfg.env, cfg.num_envs)

    vars(view_command)["run"] = run_on_chosen_simulator


def install() -> None:
    """Put the hooks in place. A second call does nothing."""
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _Finder())
    waiting["motrixlab.commands.view"] = [_pass_simulator_on]
    for host, module in _HOST_MODULES.items():
        if host in requested_hosts():
            waiting[module] = [_installer(host)]
    if not set(requested_hosts()) <= set(_HOST_MODULES):
        _complain(f"{HOST_VARIABLE}: expected motrixlab or unilab, got {os.environ[HOST_VARIABLE]!r}")


def register_simulator() -> None:
    """MotrixLab calls this whichever simulator it runs, so nothing more is imported until ours is chosen."""
    from motrix_env_core.sim.registry import register_sim_backend

    def backend_class() -> type:
        from motrix_env_core.native.hosts.motrixlab import simulator

        return simulator.backend_class()

    register_sim_backend(SIMULATOR, backend_class)


def main() -> int:
    """The motrix-native command. It starts out here because a bad setting fails the import of the package itself."""
    try:
        from motrix_env_core.native import cli
    except (ValueError, ImportError) as error:
        _complain(" ".join(["motrix-native: error:", *str(error).strip().splitlines()]))
        return 2
    return cli.main()


install()  # the .pth file only imports this module
