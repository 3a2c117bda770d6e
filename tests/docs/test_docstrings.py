"""The wheel ships no wiki, so everything public has a docstring.

A linter's docstring rules pass over private modules, which is where most of our public classes are defined.
"""

import ast
import importlib
import inspect
import textwrap

import pytest

from tests.api.surface import MODULES, PACKAGE


def is_ours(value):
    return (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__.startswith(PACKAGE)


def undocumented(name, value):
    # from the source, since a dataclass makes up a __doc__ and a subclass would borrow its base's
    if not ast.get_docstring(ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]):
        yield name
    for key, member in inspect.getmembers(value) if inspect.isclass(value) else ():
        for holder in ("fget", "func", "__func__"):  # a property, a cached one or a class method
            member = getattr(member, holder, member)
        # an override may keep the docstring of the method that it overrides
        if not key.startswith("_") and is_ours(member) and not inspect.getdoc(getattr(value, key)):
            yield f"{name}.{key}"


@pytest.mark.parametrize("suffix", sorted({*MODULES, ".hosts.lanes"}))
def test_public_names_have_docstrings(suffix):
    module = importlib.import_module(PACKAGE + suffix)
    values = {name: inspect.unwrap(getattr(module, name)) for name in module.__all__}
    missing = [found for name, value in values.items() if is_ours(value) for found in undocumented(name, value)]
    assert module.__doc__
    assert not missing, ", ".join(missing)
