"""Builds an env's three kernels in the host's place, where the host's private seam is the one that we know."""

import functools
from typing import Any

from .. import _report, _sources

_SEAM_DIGEST = "f4f80c7db167"
_UNKNOWN_SEAM = "this MotrixLab builds its kernels in a way that we do not know"


class Takeover:
    """One env's swap. `reasons` has each term's, by its name in the report."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self.reasons: dict[str, str] = {}
        self._built = False
        self._host_build: Any = getattr(env, "_build_task_program", None)

    def build(self) -> Any:
        """Stands in for the env's `_build_task_program`."""
        compiled, obstacle = self._plan()
        task = self._host_build() if compiled is None else compiled.task
        if compiled is not None:
            self._env._compiled_manager_program = compiled
        self._built = True
        _report.announce("MotrixLab", self.reasons, obstacle)
        return task

    def report(self) -> dict[str, str]:
        """The host builds its kernels late, so before that this probes the terms itself."""
        if not self._built:
            self._plan()
        return self.reasons

    def _plan(self) -> tuple[Any, str]:
        """Our program, or why the host keeps all three kernels."""
        obstacle = _UNKNOWN_SEAM
        env_class: type = type(self._env)
        if _seam_is_known(env_class):
            try:
                from ._kernels import build_program

                compiled, reasons = build_program(self._env)
            except Exception as error:  # if the config is at fault, the host says so next
                obstacle = f"its kernels cannot be planned: {type(error).__name__}: {error}"
            else:
                self.reasons.update(reasons)
                return compiled, ""
        self.reasons.update(dict.fromkeys(_term_names(self._env.cfg), obstacle))
        return None, obstacle


def note_action(env: Any, name: str, reason: str) -> None:
    """Also sets the takeover up, at an env's first action."""
    if "_motrix_native" not in vars(env):
        env._motrix_native = takeover = Takeover(env)
        env._build_task_program = takeover.build
        _report.attach(env, takeover.report)
    reasons = env._motrix_native.reasons
    reasons[name] = reason
    if len(reasons) == len(env.cfg.action_cfgs()) and not hasattr(type(env), "_build_task_program"):
        _report.announce("MotrixLab", env._motrix_native.report(), _UNKNOWN_SEAM)  # nothing will call `build`


def seam_digest(env_class: Any) -> str:
    """Of what decides the order of the terms, the kernels' arguments, and how a kernel is loaded."""
    from motrix_env_core.numba.manager.compiler import codegen, compiler

    methods = ("build", "_resolve_resets", "_resolve_manager_context", "_load_kernel", "_compile_kernel")
    return _sources.digest(
        env_class._build_task_program,
        *(method for method in vars(codegen.KernelSourceGenerator).values() if _is_written_there(method, codegen)),
        *(getattr(compiler.NumbaKernelCompiler, name) for name in methods),
    )


def _is_written_there(method: Any, module: Any) -> bool:
    code = getattr(getattr(method, "__func__", method), "__code__", None)
    return code is not None and bool(code.co_filename == module.__file__)


@functools.cache
def _seam_is_known(env_class: type) -> bool:
    try:
        return seam_digest(env_class) == _SEAM_DIGEST
    except (AttributeError, ImportError):
        return False


def _term_names(cfg: Any) -> list[str]:
    groups = {
        "commands": cfg.command_cfgs(),
        "rewards": cfg.reward_cfgs(),
        "terminations": cfg.termination_cfgs(),
        **{f"observations.{name}": group for name, group in cfg.observation_cfgs().items()},
        "sim_reset": cfg.sim_reset_cfgs(),
    }
    return [f"{group}.{name}" for group, terms in groups.items() for name in terms]
