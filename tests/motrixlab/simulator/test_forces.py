"""Forces, contacts and the writes that change the model, on scenes with a known answer."""

import numpy as np
import pytest
from motrix_env_core.config import scene as cfg
from motrix_env_core.sim import read as r
from motrix_env_core.sim import write as w

from tests.motrixlab.simulator.scenes import backend, read, registry_of, write, written

G, SINE, COSINE = 9.81, 0.28, 0.96
TILT = f'quat="{((1 + COSINE) / 2) ** 0.5} 0 {((1 - COSINE) / 2) ** 0.5} 0"'
RAMP = f"""
<mujoco>
  <worldbody>
    <geom name="ramp" type="plane" size="9 9 1" friction=".01" {TILT}/>
    <body name="box" pos="{0.1 * SINE} 0 {0.1 * COSINE}" {TILT}>
      <freejoint/><geom name="hull" type="box" size=".2 .2 .1" mass="2"/><site name="imu"/>
    </body>
    <body name="ball" pos="{0.1 * SINE} 1 {0.1 * COSINE}"><freejoint/><geom size=".1" mass="7"/></body>
    <body name="lift" pos="0 3 2">
      <joint name="rail" type="slide"/><geom name="cabin" size=".1" mass="1"/><body name="hook"/>
    </body>
    <body name="arm" pos="0 -3 2">
      <joint name="pivot" axis="0 1 0"/><inertial mass="1" pos="0 0 0" diaginertia=".1 .1 .1"/>
      <geom name="hub" size=".1"/>
    </body>
  </worldbody>
  <actuator><position name="hoist" joint="rail" kp="100" kv="20"/></actuator>
  <sensor><accelerometer name="felt" site="imu"/><contact name="touch" geom1="hull" geom2="ramp" data="found"/></sensor>
</mujoco>
"""
UP, DOWNHILL = np.array([SINE, 0, COSINE]), np.array([COSINE, 0, -SINE])
WRENCH = r.LinkNetContactForceQuery(link="box")
COLLIDING = r.GeomPairCollidingQuery(pairs=(("hull", "ramp"), ("ramp", "hull"), ("cabin", "ramp")))


def ramp(simulator, folder, **sensors):
    scene = cfg.SceneCfg(file=written(folder, "ramp.xml", RAMP), sensors=registry_of(cfg.SceneSensorsCfg, **sensors))
    return backend(simulator, scene, 2)


def after(sim, substeps, *queries):
    program = sim.compile_reads({str(query): query for query in queries})
    sim.step(substeps)
    program.execute()
    return [program[str(query)] for query in queries]


def values(name):
    return r.SensorValuesQuery(sensors=(name,))


def test_a_body_at_rest_is_carried_by_its_weight(simulator, tmp_path):
    one, batch, whole, colliding, felt, touch = after(
        ramp(simulator, tmp_path),
        400,
        WRENCH,
        r.BatchLinkNetContactForceQuery(links=("hook", "lift", "box")),
        r.BodyLinkNetContactForceQuery(body="box"),
        COLLIDING,
        values("felt"),
        values("touch"),
    )
    np.testing.assert_allclose(one, [[0, 0, 2 * G, 0, 0, 0]] * 2, atol=0.02)
    np.testing.assert_array_equal(batch, np.stack([0 * one, 0 * one, one], axis=1))
    np.testing.assert_array_equal(whole, one[:, None])
    np.testing.assert_array_equal(colliding, [[1, 1, 0]] * 2)
    np.testing.assert_allclose(felt, [[-G * SINE, 0, G * COSINE]] * 2, atol=0.02)
    np.testing.assert_array_equal(touch, [[4]] * 2)


def test_a_link_with_nothing_to_collide_feels_no_force(simulator, tmp_path):
    (wrench,) = after(ramp(simulator, tmp_path), 5, r.LinkNetContactForceQuery(link="hook"))
    np.testing.assert_array_equal(wrench, np.zeros((2, 6)))


@pytest.mark.parametrize("geoms", [("ramp", "hull"), ("hull", "ramp")], ids=" on ".join)
def test_contact_sensors_have_the_layout_and_frames_of_the_host(simulator, tmp_path, geoms):
    sensors = {
        how.value: cfg.ContactSensorCfg(
            geom1=geoms[0], geom2=geoms[1], num=5, data=list(cfg.ContactReportField), reduce=how
        )
        for how in cfg.ContactSensorReduce
    }
    found = dict(zip(sensors, after(ramp(simulator, tmp_path, **sensors), 400, *map(values, sensors)), strict=True))
    net = found.pop("netforce")[0]
    np.testing.assert_allclose(net[:4], [4, 2 * G * COSINE, 0, 2 * G * SINE], atol=0.02)
    np.testing.assert_allclose(net[11:], [*UP, 0, 1, 0], atol=1e-4)
    sign = 1 if geoms[0] == "ramp" else -1
    for how, row in found.items():
        count, slots = row[0, 0], row[0, 1:].reshape(5, 16)
        assert count == 4 and not slots[4].any(), how
        np.testing.assert_allclose(slots[:, :6].sum(axis=0), [*net[1:4], 0, 0, 0], atol=0.02)
        np.testing.assert_allclose(slots[:4, 6], 0, atol=2e-3)
        np.testing.assert_allclose(np.abs(slots[:4, 7:10] @ np.c_[DOWNHILL, [0, 1, 0]]), 0.2, atol=0.01)
        np.testing.assert_allclose(slots[:4, 10:], sign * np.array([[*UP, 0, 1, 0]] * 4), atol=1e-4)
    assert found["maxforce"][0, 1] >= found["none"][0, 1::16].max()


def test_accelerations_count_gravity_in_each_frame(simulator, tmp_path):
    site = {"object_type": cfg.FrameObjectKind.site, "object_name": "imu"}
    references = {
        "world": {},
        "local": {},
        "object": {"ref_object_type": cfg.FrameObjectKind.geom, "ref_object_name": "hull"},
    }
    sensors = {
        name: cfg.FrameSensorCfg(
            sensor_type=cfg.FrameSensorType.framelinacc, ref_kind=cfg.FrameRefKind(name), **site, **other
        )
        for name, other in references.items()
    }
    found = after(ramp(simulator, tmp_path, **sensors), 400, *map(values, sensors))
    np.testing.assert_allclose(np.array(found)[:, 0], [[0, 0, G], *[[-G * SINE, 0, G * COSINE]] * 2], atol=0.02)


def test_a_reset_clears_the_forces_of_its_envs_alone(simulator, tmp_path):
    sim = ramp(simulator, tmp_path)
    program = sim.compile_reads({"wrench": WRENCH, "colliding": COLLIDING})
    sim.step(400)
    write(sim, {w.BodyPositionWrite(("box",)): [0, 0, 1]}, np.array([1]), reset=True)
    program.execute()
    np.testing.assert_allclose(program["wrench"][:, 2], [2 * G, 0], atol=0.02)
    np.testing.assert_array_equal(program["colliding"][:, 0], [1, 0])


def test_contacts_follow_a_written_pose_and_a_late_query(simulator, tmp_path):
    sim = ramp(simulator, tmp_path)
    sim.step(100)
    program = sim.compile_reads({"colliding": COLLIDING})
    seen = []
    for height, reset in ((None, False), (5, False), (0.05, True)):
        if height:
            write(sim, {w.BodyPositionWrite(("box",)): [0, 0, height]}, np.array([1]), reset=reset)
        program.execute()
        seen.append(program["colliding"][:, 0].tolist())
    assert seen == [[1, 1], [1, 0], [1, 1]]


def test_reading_forces_does_not_change_the_steps(tmp_path):
    read_from, left_alone = sims = [ramp("mujoco-batch", tmp_path) for _ in range(2)]
    for sim in sims:
        sim.step(20)
        write(sim, {w.BodyPositionWrite(("box",)): [0, 0, 0.1]})
    assert read(read_from, WRENCH)[0].any()
    np.testing.assert_equal(*(after(sim, 20, r.DofVelocityQuery()) for sim in (read_from, left_alone)))


def test_a_mass_is_for_one_env_and_lasts_until_its_reset(simulator, tmp_path):
    sim = ramp(simulator, tmp_path)
    write(sim, {w.LinkMassWrite(("box",)): [[3], [5]]}, np.array([1]))
    np.testing.assert_allclose(after(sim, 400, WRENCH)[0][:, 2], [2 * G, 5 * G], rtol=2e-3)
    write(sim, {w.JointPositionWrite(("rail",)): 0}, reset=True)
    np.testing.assert_allclose(after(sim, 400, WRENCH)[0][:, 2], 2 * G, rtol=2e-3)


def test_a_centre_of_mass_moves_the_weight_and_not_the_shape(simulator, tmp_path):
    sim = ramp(simulator, tmp_path)
    write(sim, {w.LinkComWrite(("arm", "box")): [[[0.1, 0, 0], [0, 0, 0]], [[0, 0, 0], [0, 0.05, -0.08]]]})
    speed, hub = after(sim, 5, r.JointVelocityQuery(joints=("pivot",)), r.GeomPositionQuery(geom="hub"))
    np.testing.assert_allclose(speed[:, 0], [0.01 * G * 0.1 / (0.1 + 0.1**2), 0], atol=1e-3)
    np.testing.assert_allclose(hub, [[0, -3, 2]] * 2, atol=1e-6)
    wrench, position = after(sim, 400, WRENCH, r.LinkPositionQuery(link="box"))
    np.testing.assert_allclose(wrench, [[0, 0, 2 * G, 0, 0, 0]] * 2, atol=0.02)  # no torque about the new centre
    np.testing.assert_allclose(position @ UP, 0.1, atol=2e-3)


def test_a_torque_is_about_the_centre_of_mass(simulator, tmp_path):
    """Friction holds back two sevenths of the pull on a rolling ball."""
    (wrench,) = after(ramp(simulator, tmp_path), 100, r.LinkNetContactForceQuery(link="ball"))
    friction = 2 * G * SINE
    np.testing.assert_allclose(wrench[0, :3], 7 * G * COSINE * UP - friction * DOWNHILL, rtol=0.02, atol=0.01)
    np.testing.assert_allclose(wrench[0, 3:], [0, 0.1 * friction, 0], rtol=0.02, atol=1e-3)


def test_friction_decides_whether_a_body_slides(simulator, tmp_path):
    sim = ramp(simulator, tmp_path)
    write(sim, {w.GeomFrictionWrite(("hull",)): [[[0.9, 0.005, 1e-4]], [[0.1, 0.005, 1e-4]]]})
    (velocity,) = after(sim, 500, r.LinkLinearVelocityQuery(link="box"))
    np.testing.assert_allclose(velocity @ DOWNHILL, [0, G * (SINE - 0.1 * COSINE)], atol=0.05)


def test_gains_set_a_servos_sag_and_its_speed(simulator, tmp_path):
    sim = ramp(simulator, tmp_path)
    write(sim, {w.ActuatorKpWrite(("hoist",)): [[50], [0]], w.ActuatorDampingWrite(("hoist",)): [[15], [40]]})
    write(sim, {w.JointPositionWrite(("rail",)): 0}, reset=True)  # which keeps the gains, unlike a mass
    position, speed = after(sim, 1000, r.JointPositionQuery(joints=("rail",)), r.JointVelocityQuery(joints=("rail",)))
    np.testing.assert_allclose([position[0, 0], speed[1, 0]], [-G / 50, -G / 40], rtol=5e-3)


def test_gravity_and_the_time_step_are_the_configs(simulator, tmp_path):
    sim = backend(simulator, cfg.SceneCfg(file=written(tmp_path, "ramp.xml", RAMP)), dt=0.01, gravity=(0, 1, 2))
    sim.step(10)
    np.testing.assert_allclose(read(sim, r.DofVelocityQuery())[0][0, :3], [0, 0.1, 0.2], atol=1e-3)
