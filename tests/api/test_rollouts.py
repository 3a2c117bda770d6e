"""The numbers and the draws that were released, from the start and from a stored checkpoint."""

from pathlib import Path

import numpy as np
import pytest

from .rollouts import MIDWAY, ROLLOUTS


def stored(prefix):
    with np.load(Path(__file__).with_name("rollouts_1.npz")) as file:
        return {key.removeprefix(prefix): file[key] for key in file if key.startswith(prefix)}


def assert_same(got, expected):
    assert got.keys() == expected.keys()
    for key, value in expected.items():
        assert (got[key].dtype, got[key].shape) == (value.dtype, value.shape), key
        if value.dtype.kind == "f" and not key.endswith("ctrl"):
            # instruction sets differ in the last bits
            np.testing.assert_allclose(got[key], value, rtol=3e-6, atol=3e-6, err_msg=key)
        else:
            np.testing.assert_array_equal(got[key], value, err_msg=key)


@pytest.mark.parametrize("name", ROLLOUTS)
def test_from_the_start(isa, humanoid, name):
    rollout, cfg = ROLLOUTS[name]
    seen, checkpoint = rollout(*humanoid, cfg)
    assert_same(seen, stored(f"{name}/seen/"))
    assert_same(checkpoint, stored(f"{name}/checkpoint/"))


@pytest.mark.parametrize("name", ROLLOUTS)
def test_from_the_released_checkpoint(isa, humanoid, name):
    rollout, cfg = ROLLOUTS[name]
    seen, _ = rollout(*humanoid, cfg, stored(f"{name}/checkpoint/"))
    later = {key: value for key, value in stored(f"{name}/seen/").items() if int(key.split("/")[0]) >= MIDWAY}
    assert_same(seen, later)
