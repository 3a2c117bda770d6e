"""Each call matches the oracle, or raises with nothing written."""

import copy
import inspect
import warnings

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import motrix_env_core.native as native
from motrix_env_core.native import _core
from motrix_env_core.native._program import ARRAY_OPERATIONS
from tests.program.calls import operation_call

from . import awkward
from .calls import kernel_call

FUNCTIONS = [name for name, value in vars(_core).items() if inspect.isbuiltin(value)]
KERNELS = [name for name in FUNCTIONS if name.endswith("_kernel") or name.startswith("copy")]
REFUSALS = (TypeError, ValueError, IndexError)


def valid_call(name, **sizes):
    if name in ARRAY_OPERATIONS:
        envs = sizes["envs"]
        return operation_call(name, envs, sizes.get("bodies", 14), np.arange(envs))
    return kernel_call(name, **sizes)


def arrays_of(call):
    return {key: value for key, value in call.arguments.items() if isinstance(value, np.ndarray)}


@pytest.mark.parametrize("layout", awkward.LAYOUTS)
@pytest.mark.parametrize("name", [*KERNELS, *ARRAY_OPERATIONS])
def test_any_layout_gives_the_same_bits(isa, name, layout):
    native.set_num_threads(2)
    for sizes in (
        {"envs": 70},
        {"envs": 3, "bodies": 5, "joints": 3, "ids": (4, 0, 4)},
        {"envs": 17, "bodies": 17, "dtype": np.float64},
    ):
        expected, call = valid_call(name, **sizes).run(), valid_call(name, **sizes)
        call.arguments.update({key: awkward.LAYOUTS[layout](value) for key, value in arrays_of(call).items()})
        np.testing.assert_equal(call.run(), expected)


@pytest.mark.parametrize("name", KERNELS)
@settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])
@given(draws=st.data())
def test_awkward_arguments_of_kernels(name, draws):
    check_one_awkward_argument(name, draws)


@pytest.mark.parametrize("name", ARRAY_OPERATIONS)
@settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])
@given(draws=st.data())
def test_awkward_arguments_of_operations(name, draws):
    check_one_awkward_argument(name, draws)


def check_one_awkward_argument(name, draws):
    def pick(options):
        return draws.draw(st.sampled_from(list(options)))

    call = valid_call(
        name,
        envs=pick([1, 2, 19]),
        bodies=pick([1, 5, 18]),
        joints=pick([1, 9, 18]),
        dtype=pick([np.float32, np.float64]),
    )
    key = pick(call.arguments)
    value = call.arguments[key]
    if not isinstance(value, np.ndarray):
        call.arguments[key] = pick(awkward.SCALARS)
    else:
        changes = {**awkward.ARRAY_CHANGES, **(awkward.INDEX_CHANGES if value.dtype.kind == "i" else {})}
        twins = [other for other in arrays_of(call).values() if other is not value and other.shape == value.shape]
        changes.update({f"alias {index}": lambda _, twin=twin: twin for index, twin in enumerate(twins)})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            call.arguments[key] = changes[pick(changes)](value)
    for other, array in arrays_of(call).items():
        # aliases and odd strides stay as they are; the rest end at a guard page
        if (
            array.flags.owndata
            and array.flags.writeable
            and array.dtype.kind in "fiub"
            and array is not call.arguments[key]
        ):
            call.arguments[other] = awkward.at_guard_page(array)

    before = copy.deepcopy(call)
    isa_before = _core.isa()
    _core.select_isa(pick(_core.isas()))
    try:
        got = call.run()
    except REFUSALS as error:
        assert str(error).startswith(f"{name}: ") and "expected" in str(error)
        for other, array in arrays_of(call).items():
            assert array.tolist() == before.arguments[other].tolist()
    else:
        if not (key == "delay_steps" and call.arguments[key] is None):
            call.compare(got, before.expected())
    finally:
        _core.select_isa(isa_before)


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - set(KERNELS)))
def test_the_other_functions_refuse_nonsense(name):
    for value in (None, 1.5, -1, 2**62, b"\0", np.ones(2)):
        with pytest.raises((TypeError, ValueError, OverflowError)):
            getattr(_core, name)(value)
