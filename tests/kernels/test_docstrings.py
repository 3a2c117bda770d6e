"""What help() says of a kernel's arguments is what a valid call passes."""

import re

import numpy as np
import pytest

from motrix_env_core.native import _core

from .calls import NAMES, all_calls


@pytest.mark.parametrize("name", NAMES)
def test_each_arrays_shape_and_whether_it_is_written(name):
    call, lengths = all_calls(ids=[4, 0, 4, 1, 2], env_ids=[3, 1])[name], {}
    described = dict(re.findall(r"^    (\w+): (.*)$", getattr(_core, name).__doc__, re.MULTILINE))
    for key, value in call.arguments.items():
        assert ("written" in described[key]) == (key in call.outputs)
        shape = re.match(r"\((.*)\)", described[key])
        for axis, length in zip(re.findall(r"\w+", shape[1]) if shape else [], np.shape(value), strict=True):
            assert length == (int(axis) if axis.isdecimal() else lengths.setdefault(axis, length)), key
