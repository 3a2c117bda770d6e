"""The action-rate reward at both ends of the range of sizes."""

import numpy as np
import pytest

from motrix_env_core.native import tracking

from .scene import make_step, random_clip


@pytest.mark.parametrize("actions", [0, 1, 20_000])
def test_any_number_of_actions_is_scored(actions):
    step, _, _ = make_step(random_clip(), envs=2, num_actions=actions)
    shapes = (14, 3), (14, 4), (14, 3), (14, 3), (29,), (29,), (actions,), (actions,), (0, 3)
    state = tracking.RobotState(*(np.full((2, *shape), 0.5, np.float32) for shape in shapes))
    state.previous_action[:] = 0
    step.reset(None, lambda start: state)
    step.step(state)
    np.testing.assert_array_equal(step.values["action_rate_l2"], [actions / 4] * 2)
