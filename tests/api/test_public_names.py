"""Programs written against a release keep working: a line of public.txt may gain optional arguments, and never go."""

import ast
import inspect
from pathlib import Path

from motrix_env_core.native import _core

from . import surface


def test_names_and_signatures_are_those_released():
    assert surface.lines() == Path(__file__).with_name("public.txt").read_text().splitlines()


def test_every_released_attribute_is_there(humanoid):
    released = Path(__file__).with_name("attributes.txt").read_text().splitlines()
    assert set(released) - set(surface.attribute_lines(*humanoid)) == set()


def test_the_stub_matches_the_extension():
    stub = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text())
    declared = {node.name: node.args for node in stub.body if isinstance(node, ast.FunctionDef)}
    assert declared.keys() == {name for name, value in vars(_core).items() if inspect.isbuiltin(value)}
    for name, args in declared.items():
        if name.endswith(("_kernel", "_state")) and not args.vararg:
            names = [arg.arg for arg in (*args.args, *args.kwonlyargs)]
            assert names == list(inspect.signature(getattr(_core, name)).parameters), name
