"""The public names and signatures, as lines. `python -m tests.api.surface` prints those for public.txt."""

import argparse
import dataclasses
import importlib
import inspect

import numpy as np

from motrix_env_core.native.cli._parser import make_parser

PACKAGE = "motrix_env_core.native"
MODULES = ("", ".kernels", ".motion", ".tracking", ".sim", ".hosts", ".hosts.motrixlab", ".hosts.unilab", ".cli")
HOOKS = ("__call__", "_process", "_reset")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))


def describe(name, value):
    if inspect.ismodule(value):
        yield name
    elif not inspect.isclass(value):
        yield name + signature(value)
    elif issubclass(value, Exception):
        yield f"{name} is a {value.__base__.__name__}"
    else:
        yield name + signature(value)
        fields = {field.name for field in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else set()
        for key, member in inspect.getmembers(value):
            function = getattr(member, "fget", member)
            ours = inspect.isfunction(function) and function.__module__.startswith(PACKAGE)
            if ours and key not in fields and (key in HOOKS or not key.startswith("_")):
                yield f"{name}.{key}" + (signature(member) if member is function else "")


def module_lines(suffix):
    module = importlib.import_module(PACKAGE + suffix)
    return [line for name in module.__all__ for line in describe(f"native{suffix}.{name}", getattr(module, name))]


def command_lines():
    (commands,) = (action for action in make_parser()._actions if isinstance(action, argparse._SubParsersAction))
    return [
        f"motrix-native {name} {' '.join(action.option_strings) or action.dest} = {action.default}"
        for name, parser in commands.choices.items()
        for action in parser._actions
        if action.dest != "help"
    ]


def attribute_lines(model, clip):
    """What instances hold, with each array's type and shape."""
    env = importlib.import_module(PACKAGE).sim.TrackingEnv(model, clip, num_envs=3)
    term = env.action_manager.terms["joint_position"]
    tracking = importlib.import_module(PACKAGE).tracking
    single_terms = (
        tracking.BodyPositionReward(clip.body_names, 3, std=1),
        tracking.AnchorHeightTermination(clip.body_names, 3, anchor_body_name="pelvis", threshold=1),
    )
    return [
        f"{type(owner).__name__}.{name}: "
        + (f"{value.dtype} {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__)
        for owner in (env, env.tracking, env.action_manager, term, term.state, *single_terms)
        for name, value in inspect.getmembers(owner)
        if not name.startswith("_")
    ]


def lines():
    return [line for suffix in MODULES for line in module_lines(suffix)] + command_lines()


if __name__ == "__main__":
    print(*lines(), sep="\n")
