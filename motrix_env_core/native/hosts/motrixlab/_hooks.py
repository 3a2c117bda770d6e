"""The two methods of the host that we wrap. Both do nothing more for an env that did not ask for us."""

import functools
from collections.abc import Callable
from typing import Any

from .._patches import PREFIX, add_to_object
from .._support import Installation
from ._host import Compiler, Env

installation = Installation("motrixlab")
_ENV_MODULE = "motrix_env_core.numba.manager.env"
_REQUEST = "_motrix_native_requested"
_ATTACHMENT = f"{PREFIX}attachment"
_WRAPPED = "_motrix_native_wrapped"


class _Request:
    """Marks a config. It goes along with copies, and a pickled one brings the hooks to its new process."""

    def __init__(self) -> None:
        from motrix_env_core.numba.manager import env

        _wrap_env(env)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Request, ()


def request_for_action(action_cfg: object) -> None:
    """The mark is on the actions, which every config has, and which `dataclasses.replace` keeps."""
    vars(action_cfg)[_REQUEST] = _Request()


def install() -> None:
    installation.begin()
    installation.when_imported(_ENV_MODULE, _wrap_env)


def attachment_of(env: object) -> Any:
    """None for an env that runs as stock."""
    return getattr(env, _ATTACHMENT, None)


def wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper gets the original method first. It stays for good: envs that exist may still need it."""
    original = vars(owner)[name]
    if getattr(original, _WRAPPED, False):
        return

    @functools.wraps(original)
    def method(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(original, *arguments, **keywords)

    setattr(method, _WRAPPED, True)
    setattr(owner, name, method)


def _wrap_env(module: Any) -> None:
    wrap(module.ManagerEnv, "__init__", _init_env)


def _init_env(init: Callable[..., None], env: Env, /, *arguments: Any, **keywords: Any) -> None:
    init(env, *arguments, **keywords)
    is_requested = installation.active or any(hasattr(action, _REQUEST) for action in env.action_cfgs.values())
    if is_requested and attachment_of(env) is None:
        from motrix_env_core.numba.manager.compiler import NumbaKernelCompiler

        from ._attachment import Attachment

        wrap(NumbaKernelCompiler, "build", _build_kernels)
        add_to_object(env, _ATTACHMENT, Attachment(env))


def _build_kernels(build: Callable[[Compiler], Any], compiler: Compiler) -> Any:
    attachment = attachment_of(compiler._env)
    return build(compiler) if attachment is None else attachment.build(compiler, build)
