"""Checkpoints that 0.2 and 0.3 wrote, of envs whose defaults have changed since."""

import copy

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import tracking
from motrix_env_core.native._storage.checkpoints import OtherSettings
from tests.api import earlier_envs
from tests.process import ROOT


def stored(name):
    with np.load(ROOT / "tests/api" / name) as file:
        after = {key.removeprefix("next/"): file[key] for key in file if key.startswith("next/")}
        return {key: file[key] for key in file if not key.startswith("next/")}, after


def advised(refusal):
    """The arguments that the message gives."""
    advice = str(refusal.value).partition("as it was then, with ")[2].removesuffix(", or pass strict=False")
    return eval(f"dict({advice})", {"tracking": tracking})


@pytest.mark.parametrize("strict", [True, False])
def test_a_prefixed_g1_of_0_2_opens_with_the_argument_in_the_message(strict):
    saved, after = stored("env_0_2_prefix.npz")
    with pytest.raises(OtherSettings) as refusal:
        earlier_envs.prefix().load_state_dict(saved, strict=strict)
    assert refusal.value.keys == ["body_names"] and "strict=False" not in str(refusal.value)
    env = earlier_envs.prefix(**advised(refusal))
    env.load_state_dict(saved, strict=strict)
    assert len(env.tracking.cfg.body_names) == 30
    kept = env.state_dict()
    np.testing.assert_equal({key: kept[key] for key in saved}, {**saved, "settings": kept["settings"]})
    for key, values in earlier_envs.next_step(env).items():
        np.testing.assert_allclose(values, after[key], atol=1e-5, err_msg=key)


def test_0_3s_tuning_and_short_histories_open():
    saved, _ = stored("env_0_3_delays.npz")
    with pytest.raises(OtherSettings) as refusal:
        earlier_envs.delays().load_state_dict(saved)
    assert advised(refusal) == {"tune_physics": ("islands off", "midphase off")}
    env = earlier_envs.delays(**advised(refusal))
    env.load_state_dict(saved)

    # In the model as 0.3 ran it, every delay reads the same value, however far back it reaches.
    spec = earlier_envs.spec_with_delays()
    spec.option.timestep = env.model.opt.timestep
    old, new = spec.compile(), copy.copy(env.model)
    assert old.nhistory < new.nhistory
    for index, state in enumerate(saved["physics"]):
        then, now = mujoco.MjData(old), env.batch.get_data(index)
        mujoco.mj_setState(old, then, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        for field in ("time", "qpos", "qvel", "ctrl", "qacc_warmstart"):
            np.testing.assert_array_equal(getattr(now, field), getattr(then, field))
        for delay in 0.005 * np.arange(0.5, 12):
            for model, data in ((old, then), (new, now)):
                model.actuator_delay[1:] = model.sensor_delay[1] = delay
                mujoco.mj_forward(model, data)
            np.testing.assert_array_equal(now.actuator_force, then.actuator_force)
            np.testing.assert_array_equal(now.sensor(1).data, then.sensor(1).data)
            assert now.sensor(1).data.any()
    assert np.isfinite(earlier_envs.next_step(env)["obs"]).all()
