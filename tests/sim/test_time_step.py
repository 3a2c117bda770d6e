"""A model that was written for another time step than the env's."""

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import sim

from .leg import SCENE, idle, leg_env

pytestmark = pytest.mark.filterwarnings("error")
HIP = '<position name="hip" joint="hip" kp="1" {}/>'
CLOCK = '<sensor><clock name="clock" {}/></sensor>'


def written_for(step, option=""):
    return f'<option timestep="{step}" {option}/>'


def targets_felt(env, substeps):
    """The share of a new target that the hip's servo has, in each substep after it is set."""
    force, start = env.batch.bind("actuator_force"), env.batch.qpos[0, 7]
    env.batch.ctrl[:, 0] = start + 1
    shares = []
    for _ in range(substeps):
        angle = env.batch.qpos[0, 7]
        env.batch.step()
        shares.append(force[0, 0] + angle - start)
    return np.array(shares)


@pytest.mark.parametrize("form", ["spec", "model", "path"])
@pytest.mark.parametrize("sim_dt", [0.01, 0.005, 0.002])
def test_a_delay_keeps_its_seconds(tmp_path, form, sim_dt):
    parts = {"actuators": HIP.format('delay="0.04" nsample="4"'), "extra": written_for(0.01)}
    first, spec = leg_env(**parts)
    (tmp_path / "leg.xml").write_text(SCENE.format(key="", **parts))
    model = {"spec": spec, "model": spec.compile(), "path": tmp_path / "leg.xml"}[form]
    env = sim.TrackingEnv(model, first.clip, 2, sim_dt=sim_dt, cfg=first.tracking.cfg, contact_body_names=())
    env.reset()
    steps = round(0.04 / sim_dt)
    np.testing.assert_allclose(targets_felt(env, steps + 2), [0] * steps + [1, 1], atol=1e-9)
    assert spec.actuators[0].nsample == 4


def test_a_longer_history_is_what_mujoco_would_compile():
    def model(samples, step):
        sensors = f'<sensor><framepos objtype="body" objname="toe" nsample="{samples}"/><clock/></sensor>'
        knee = f'<position joint="knee" nsample="{2 * samples}"/>'
        return leg_env(HIP.format("") + knee, sensors + written_for(step))[0].model

    grown, compiled = model(3, 0.01), model(6, 0.005)
    assert grown.nhistory == compiled.nhistory
    for name in dir(compiled):
        if isinstance(getattr(compiled, name), np.ndarray):
            np.testing.assert_array_equal(getattr(grown, name), getattr(compiled, name), name)


def test_a_delay_between_two_steps_keeps_its_mean():
    env, _ = leg_env(HIP.format('delay="0.012" nsample="6"'), written_for(0.002))
    assert (1 - targets_felt(env, 6)).sum() * 0.005 == pytest.approx(0.012)


@pytest.mark.parametrize(("memory", "oldest"), [('nsample="4"', 0.04), ('nsample="2" interval="0.02"', 0.06)])
def test_a_sensors_delay_keeps_its_seconds(memory, oldest):
    env, _ = leg_env(extra=CLOCK.format(f'delay="0.04" {memory}') + written_for(0.01))
    readings, ages = env.batch.bind("sensordata"), []
    for _ in range(40):
        time = env.batch.time[0].item()
        env.batch.step()
        ages.append(time - readings[0, 0])
    assert min(ages[20:]) == pytest.approx(0.04) and max(ages[20:]) < oldest + 1e-9


def test_a_filter_that_is_quicker_than_a_step_does_not_diverge():
    servo = '<general joint="hip" biastype="affine" biasprm="0 -1" dyntype="filter" dynprm="0.002"/>'
    env, _ = leg_env(servo, written_for(0.0005))
    np.testing.assert_allclose(targets_felt(env, 8), 1 - np.exp(-0.005 * np.arange(8) / 0.002), atol=1e-6)


def test_the_files_own_damping_stays_stable():
    def knee_speed(env):
        env.batch.qvel[:, 7] = 1
        return np.abs(idle(env, 2).state.joint_vel).max()

    servo = '<position joint="knee" kp="1" kv="6"/>'
    with pytest.warns(RuntimeWarning, match="knee would chatter under the Euler integrator"):
        env, _ = leg_env(servo, written_for(0.0005))
    assert knee_speed(env) < 1 < knee_speed(leg_env(servo, written_for(0.005))[0])


def tie(solref):
    return f'<equality><joint name="tie" joint1="knee" joint2="hip" solref="{solref}"/></equality>'


@pytest.mark.parametrize(
    ("actuators", "extra", "words"),
    [
        (HIP.format('delay="0.002" nsample="2"'), "", "the delay of actuator 'hip' is rounded up"),
        (HIP.format(""), CLOCK.format('delay="0.012" nsample="12"'), "the delay of sensor 'clock' is rounded up"),
        (HIP.format(""), CLOCK.format('interval="0.002" nsample="1"'), "sensor 'clock' is read once a step"),
        (HIP.format(""), tie("0.004 1"), "softens the solref of equality 'tie' to a time constant of 0.01 s"),
    ],
    ids=range(4),
)
def test_what_a_step_is_too_coarse_for_is_named(actuators, extra, words):
    options = {"extra": extra + written_for(0.001), "actuators": actuators}
    with pytest.warns(RuntimeWarning, match=f"{words}.*time step of 0.001 s: set sim_dt"):
        leg_env(**options)
    leg_env(**options, sim_dt=0.001)


@pytest.mark.parametrize(
    ("actuators", "extra", "words"),
    [
        ('<position joint="knee" kp="5000"/>', "", "joint 'knee'"),
        (HIP.format(""), tie("-500000 -100"), "solref of equality 'tie'"),
        (HIP.format(""), tie("0.002 1") + '<option><flag refsafe="disable"/></option>', "solref of equality 'tie'"),
        (
            HIP.format(""),
            '<tendon><fixed name="t" stiffness="5000"><joint joint="knee" coef="1"/></fixed></tendon>',
            "tendon 't'",
        ),
        (
            HIP.format("") + '<general name="m" joint="hinge" dyntype="muscle" dynprm="0.002 0.002"/>',
            "",
            "activation of actuator 'm'",
        ),
    ],
    ids=range(5),
)
def test_what_a_step_makes_unstable_is_refused(actuators, extra, words):
    options = {"extra": extra + written_for(0.0005), "actuators": actuators}
    with pytest.raises(ValueError, match=f"{words}.* would be unstable with sim_dt=0.005"):
        leg_env(**options)

    def largest_number(step):
        model = leg_env(**options, sim_dt=0.0005)[0].model
        model.opt.timestep = step
        data = mujoco.MjData(model)
        data.qpos[8], data.ctrl[1:] = 0.001, 0.5
        sizes = []
        while len(sizes) < 20 and max(sizes, default=0) < 10:
            mujoco.mj_step(model, data)
            sizes.append(np.abs(np.r_[data.qvel, data.act]).max())
        return max(sizes)

    assert largest_number(0.0005) < 10 < largest_number(0.005)
