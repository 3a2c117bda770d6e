"""What only the NumPy releases have: other tracking tasks, and the backend's kinematics."""

import numpy as np
import pytest

from motrix_env_core.native import hosts

from .rollout import compare, left_to_the_host, step, swapped_env
from .task import make_env


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_flip_tracking(folder, algo):
    left = left_to_the_host(compare(folder, task="g1_flip_tracking", algo=algo))
    assert left <= {"terminations.time_out", "terminations.motion_clip_end"}


@pytest.mark.parametrize("asked_for_early", [False, True])
def test_geometry_that_differs_between_envs_stays_the_backends(folder, asked_for_early):
    seen = []
    for build in (make_env, swapped_env):
        env = build(folder, 4)
        pool = env._backend._pool
        if not asked_for_early:
            step(env, np.zeros((4, 29)))
        # through the class, as code does that took the array before we looked
        (type(pool).expand(pool, "body_pos") if asked_for_early else pool.expand("body_pos"))[2, 5, 2] -= 0.05
        seen.append([step(env, np.zeros((4, 29))).obs["critic"].copy() for _ in range(3)])
    np.testing.assert_allclose(*seen, atol=1e-5)
    assert hosts.report(env)["state.kinematics"] == "the envs' geometry differs"
