"""Decorators that give a term's function a config class, in the function's module."""

import functools
import sys

from motrix_env_core.config import configclass
from motrix_env_core.mdp.observations import UniformNoiseCfg

from motrix_env_core import manager

QUIET = UniformNoiseCfg()


def _declare(base, name, fields, build):
    """`fields` has each field's default."""

    def decorate(function):
        members = {
            "__module__": function.__module__,
            "__annotations__": {field: object for field in fields},
            "__call__": lambda cfg, ctx: build(function, cfg, ctx),
            **fields,
        }
        cls = configclass(kw_only=True)(type(base)(name, (base,), members))
        setattr(sys.modules[function.__module__], name, cls)
        return manager.dispatch(function)

    return decorate


def _arguments(args, fields, cfg, ctx):
    """By default, the fields as floats."""
    return args(cfg, ctx) if args else [float(getattr(getattr(cfg, f), "amplitude", getattr(cfg, f))) for f in fields]


def reward(name, args=None, **fields):
    def build(function, cfg, ctx):
        return manager.RewardTerm(function, *_arguments(args, fields, cfg, ctx))

    return _declare(manager.RewardTermCfg, name, fields, build)


def termination(name, metric, args=None, **fields):
    def build(function, cfg, ctx):
        return manager.TerminationTerm(function, *_arguments(args, fields, cfg, ctx), metric_names=(metric,))

    return _declare(manager.TerminationTermCfg, name, fields, build)


def observation(name, width, args=None, **fields):
    def build(function, cfg, ctx):
        return manager.ObsTerm(
            width(cfg, ctx) if callable(width) else width, function, *_arguments(args, fields, cfg, ctx)
        )

    return _declare(manager.ObservationTermCfg, name, fields, build)


def reset(name, writes, args, **fields):
    def build(function, cfg, ctx):
        return manager.ResetTerm(function, *args(cfg, ctx), writes=writes(cfg, ctx))

    return _declare(manager.ResetTermCfg, name, fields, build)


def group(base, **terms):
    """A config group with these fields. It pickles, because the trainer sends a config to its collectors."""

    def reduce(self):
        return functools.partial(group, base, **vars(self)), ()

    members = {"__annotations__": {name: object for name in terms}, "__reduce__": reduce, **terms}
    return configclass(type(base)(base.__name__, (base,), members))()
