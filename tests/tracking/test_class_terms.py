import numpy as np
import pytest

from motrix_env_core.native import tracking
from tests.kernels.calls import random_states
from tests.oracles import formulas as f

NAMES = list("abcde")
REWARDS = [
    tracking.BodyPositionReward,
    tracking.BodyOrientationReward,
    tracking.BodyLinearVelocityReward,
    tracking.BodyAngularVelocityReward,
]


@pytest.mark.parametrize("index", range(4))
def test_rewards_score_the_named_bodies_into_one_buffer(index):
    reference, actual = (side[index] for side in random_states(9, 5, 1, float, 0))
    term = REWARDS[index](NAMES, 9, std=0.5, body_names=["e", "b"], dtype=float)
    assert term(actual, actual) is term(reference, actual)
    np.testing.assert_allclose(term(reference, actual), f.body_reward(reference, actual, [4, 1], 0.5))
    with pytest.raises(ValueError, match="unknown body 'z'; valid names: a, b, c, d, e"):
        REWARDS[index](NAMES, 9, std=0.5, body_names=["z"])
    with pytest.raises(ValueError, match="the 4 tracked bodies"):
        REWARDS[index](NAMES[:4], 9, std=0.5, dtype=float)(reference, actual)


def test_the_termination_reads_the_named_anchor():
    term = tracking.AnchorHeightTermination(NAMES, 5, anchor_body_name="c", threshold=0.25)
    raised = np.eye(5)[..., None] * [0, 0, 0.3]
    assert term(raised, raised) is term(raised, 0 * raised)
    assert term(raised, 0 * raised).tolist() == [False, False, True, False, False]
