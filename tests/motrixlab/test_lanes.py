"""The lanes from a user's own njit code."""

import numba
import numpy as np
import pytest
from motrix_env_core.manager.math.quaternion import rotation_distance

from motrix_env_core.native.hosts import lanes
from tests.api.surface import module_lines
from tests.process import ROOT, python


@numba.njit(parallel=True)
def orientation_rewards(reference, actual):
    out = np.empty(len(reference))
    for env in numba.prange(len(out)):
        out[env] = lanes.orientation_reward(reference[env], actual[env], 2.0)
    return out


@numba.njit
def subset(reference, actual, ids):
    return lanes.subset_squared_distance(reference, actual, ids)


@pytest.mark.parametrize("bodies", [1, 7, 14, 17, 33])
def test_orientation_follows_the_hosts_asin_form(bodies):
    # not of unit length, where the asin and atan2 forms part
    reference, actual = np.random.default_rng(bodies).uniform(-0.45, 0.45, (2, 50, bodies, 4)).astype(np.float32)
    actual[3, -1, 0], reference[4] = np.nan, 9 * reference[4]
    angles = np.array([list(map(rotation_distance, a, b)) for a, b in zip(reference, actual, strict=True)])
    np.testing.assert_allclose(
        orientation_rewards(reference, actual), np.exp(-np.mean(angles**2, axis=1) / 4), atol=1e-5
    )


def test_long_subsets_with_negative_ids():
    a, b = np.random.default_rng(0).normal(size=(2, 20, 3)).astype(np.float32)
    ids = np.arange(-20, 17)
    np.testing.assert_allclose(subset(a, b, ids), np.sum((a - b)[ids] ** 2), rtol=2e-6)


@pytest.mark.parametrize("width", [3, 4, 6])
def test_contacts_read_the_first_three_numbers_of_a_row(isa, width):
    for links in range(35):
        forces = np.random.default_rng(links).normal(size=(links, width)).astype(np.float32)
        assert lanes.contact_count(forces, 1.5) == np.sum(np.linalg.norm(forces[:, :3], axis=1) > 1.5)


@pytest.mark.parametrize("call", [subset, subset.py_func])
def test_bad_rows_are_refused(call):
    rows, ids = np.zeros((6, 3), np.float32), np.array([1])
    with pytest.raises(IndexError, match="body_ids"):
        call(rows, rows, np.array([6]))
    with pytest.raises(ValueError, match="one shape"):
        call(rows, rows[:5], ids)
    with pytest.raises(ValueError, match="packed"):
        call(rows[::2], rows[:3], ids)
    with pytest.raises((TypeError, numba.TypingError), match="float32"):
        call(rows.astype(float), rows, ids)


def test_every_instruction_set_passes_the_probes(isa):
    code = """
        import warnings; warnings.filterwarnings("error", ".*stays MotrixLab's")
        from motrix_env_core.manager import ManagerEnv
        from motrix_envs import configs
        for cfg in (configs.wbt(optional_terms=True), configs.walk()):
            print(type(ManagerEnv(cfg, num_envs=2).action_terms["joint_position"]).__name__)
    """
    assert python(code, MOTRIX_NATIVE_ISA=isa, MOTRIX_NATIVE_HOST="motrixlab").stdout.count("Native") == 2


def test_names_and_signatures_are_those_released():
    assert module_lines(".hosts.lanes") == (ROOT / "tests/api/lanes.txt").read_text().splitlines()
