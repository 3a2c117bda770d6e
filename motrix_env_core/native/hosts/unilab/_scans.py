"""The host's own checks, whatever their release, with a faster `isfinite` under them.

Its methods are rebound to a copy of their module in which `torch` or `np` has our scan. An array with a fault goes to
the library's own function, so every error and every dump is the host's.
"""

import functools
import inspect
import math
import types
from typing import Any

import numpy as np

from ..._program import Builder, Program
from ..._types import Array
from .._report import NotOurs
from ._arrays import REFUSALS, view

_SMALL = 4096  # numbers, below which NumPy's own scan is as quick


@functools.cache
def _scan(width: int) -> Program:
    program = Builder("scan")
    program.apply("largest_magnitude", program.array("rows", (width,)), into=program.array("largest", ()))
    return program.build()


def all_finite(array: Array) -> bool:
    """`np.isfinite(array).all()`, in C for a large float32 table."""
    if array.ndim == 2 and array.size >= _SMALL and array.dtype == np.float32:
        largest = np.empty(len(array), np.float32)
        _scan(array.shape[1])({"rows": array, "largest": largest})
        return math.isfinite(largest.max())
    return bool(np.isfinite(array).all())


def _all_true(base: Any, ones: Any) -> Any:
    """Makes arrays that hold True everywhere, take no memory, and reduce without looking."""

    class AllTrue(base):  # type: ignore[misc]
        def all(self, *axes: Any, **options: Any) -> Any:
            return _reduced(self, "all", axes, options)

        def any(self, *axes: Any, **options: Any) -> Any:
            return _reduced(self, "any", axes, options)

        def reshape(self, *shape: Any, **options: Any) -> Any:
            unchanged = self.ndim == 2 and shape == (len(self), -1)
            return self if unchanged else ones(self.shape).reshape(*shape, **options)

    def _reduced(values: Any, name: str, axes: Any, options: dict[str, Any]) -> Any:
        options = {key: value for key, value in options.items() if value is not None}
        if not axes and not options:
            return ones(())[()]
        if not axes and values.ndim == 2 and options in ({"dim": 1}, {"axis": (1,)}):
            return ones(len(values))
        return getattr(ones(values.shape), name)(*axes, **options)

    if base is np.ndarray:
        return functools.cache(lambda shape: np.broadcast_to(True, shape).view(AllTrue))
    AllTrue.__torch_function__ = classmethod(_as_plain_tensors(base))
    return functools.cache(lambda shape: ones(()).expand(shape).as_subclass(AllTrue))


def _as_plain_tensors(tensor: Any) -> Any:
    import torch

    def call(cls: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **(kwargs or {}))

    return call


@functools.cache
def _with_our_scan(library: Any) -> Any:
    base = np.ndarray if library is np else library.Tensor
    all_true = _all_true(base, functools.partial(library.ones, dtype=bool))

    def isfinite(values: Any, *args: Any, **kwargs: Any) -> Any:
        if type(values) is base and not args and not kwargs:
            try:
                array = view(values)
            except REFUSALS:
                return library.isfinite(values)
            if array.size < _SMALL and array.ndim:
                return np.isfinite(array) if library is np else library.from_numpy(np.isfinite(array))
            if array.ndim and all_finite(array):
                return all_true(array.shape)
        return library.isfinite(values, *args, **kwargs)

    def all_(values: Any, *args: Any, **kwargs: Any) -> Any:
        if type(values).__name__ == "AllTrue" and not args and kwargs.keys() == {"out"}:
            values = values.all()
        return library.all(values, *args, **kwargs)

    module = types.ModuleType(library.__name__)
    vars(module).update(vars(library), isfinite=isfinite, all=all_)
    return module


def _rebound(function: Any, helpers: bool = True) -> Any:
    """None unless it, or a helper in its module, asks what is finite."""
    if not inspect.isfunction(function) or not function.__module__.startswith("unilab."):
        return None
    names, module = function.__code__.co_names, function.__globals__
    changes = {name: new for name in names if helpers and (new := _rebound(module.get(name), helpers=False))}
    if "isfinite" in names:
        changes.update({name: _with_our_scan(module[name]) for name in ("np", "torch") if name in module})
    if not changes:
        return None
    copy = types.FunctionType(function.__code__, module | changes, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _take_methods(owner: Any) -> int:
    cls, methods, properties = type(owner), {}, {}
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property) and (getter := _rebound(member.fget)):
            properties[name] = member.getter(getter)
        elif not name.startswith("__") and name not in vars(owner) and (method := _rebound(member)):
            methods[name] = types.MethodType(method, owner)
    vars(owner).update(methods)
    if properties:
        members = {"__module__": cls.__module__, **properties}
        owner.__class__ = types.new_class(cls.__name__, (cls,), exec_body=lambda body: body.update(members))
    return len(methods) + len(properties)


def _is_instance(owner: Any) -> bool:
    return hasattr(owner, "__dict__") and not inspect.isroutine(owner)


def take(env: Any) -> None:
    """Rebinds the checks of the env, its managers, terms and entities, and of any NaN guard that it is given."""
    managers = [value for name, value in vars(env).items() if name.endswith("_manager")]
    terms = [each.get_term(name) for each in (env.command_manager, env.action_manager) for name in each.active_terms]
    terms += [cfg.func for group in env.observation_manager._group_obs_term_cfgs.values() for cfg in group]
    terms += [env._reset_state, *env.scene.entities.values()]
    if not sum(_take_methods(owner) for owner in (env, *managers, *terms) if _is_instance(owner)):
        raise NotOurs("this UniLab has no scan that we know")
    set_guard = env.set_nan_guard

    def set_nan_guard(guard: Any) -> None:
        set_guard(guard)
        if guard is not None:
            _take_methods(guard)

    env.set_nan_guard = set_nan_guard
