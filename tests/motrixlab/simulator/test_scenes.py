"""What a config builds: the model that a task is told of, the ground, and what is refused."""

import imageio.v3 as imageio
import numpy as np
import pytest
from motrix_env_core.config import configclass
from motrix_env_core.config import scene as cfg
from motrix_env_core.sim import model as m
from motrix_env_core.sim import read as r
from motrix_env_core.sim import write as w

from tests.motrixlab.simulator.scenes import (
    ARM,
    assert_same,
    assert_same_model,
    backend,
    body,
    read,
    scene_in,
    scene_of,
    write,
)

MODEL_QUERIES = [
    m.GeomSpecsQuery(("a_trunk", "a_limb", "skin", "pad_l")),
    m.BodyJointPositionLimitsQuery("a_base"),
    m.ActuatorKpQuery(("servo_l", "a_wrist")),
    m.ActuatorKdQuery(("servo_l", "a_wrist")),
    m.LinkMassQuery("a_hand"),
    m.BodyMassesQuery("hip_l"),
    m.BodyMassesQuery("a_base", ("a_hand", "a_base")),
    m.LinkCenterOfMassQuery("a_upper"),
    *map(m.GeomFrictionQuery, ("sole_l", "floor", "a_trunk", "skin")),
]


def test_both_describe_the_scene_alike(tmp_path):
    assert_same_model(scene_in(tmp_path), *MODEL_QUERIES)
    assert set(m.ModelQuery.__subclasses__()) - set(map(type, MODEL_QUERIES)) == {
        m.DofPositionLimitsQuery,
        m.HeightFieldDataQuery,
    }


def test_one_file_twice_with_its_actuators_replaced(tmp_path):
    motors = {"drive": cfg.MotorActuatorCfg(joint_name="wrist", ctrl_range=(-2, 3))}
    scene = scene_of(
        left=body(tmp_path, ARM, "base", prefix="left/", actuators=motors),
        right=body(tmp_path, ARM, "base", suffix="_2", translation=(0, 2, 0), actuators={}),
    )
    assert_same_model(scene, m.DofPositionLimitsQuery())


def test_a_file_in_degrees_with_defaults_and_a_keyframe(tmp_path):
    text = """<mujoco><option timestep=".1"/>
      <default><position forcerange="-1 1"/><default class="thick"><geom size=".2"/></default></default>
      <asset><material name="red" rgba="1 0 0 1"/></asset>
      <worldbody><body name="{0}" euler="0 0 30"><joint name="{0}" range="-90 45"/>
        <geom name="{0}" class="thick" material="red"/></body></worldbody>
      <actuator><velocity name="{0}" joint="{0}" kv="2" forcerange="-4 4"/></actuator>
      <keyframe><key qpos="0.3" ctrl="1"/></keyframe></mujoco>"""
    servo = {"hold": cfg.PositionActuatorCfg(joint_name="one", kp=3, inherit_joint_range=True)}
    scene = scene_of(
        one=body(tmp_path, text.format("one"), "one", actuators=servo), two=body(tmp_path, text.format("two"), "two")
    )
    assert_same_model(scene, m.DofPositionLimitsQuery(), m.GeomSpecsQuery(("one", "two")))


@configclass
class Slope(cfg.TerrainGeneratorCfg):
    def generate(self, size, shape):
        rows, columns = np.indices(shape)
        return 0.2 + 0.1 * rows + 0.01 * columns


def field_assets(folder):
    imageio.imwrite(folder / "field.png", np.random.default_rng(0).integers(20, 200, (7, 9), np.uint8))
    return {
        "noise": cfg.ProceduralHFieldAssetCfg(
            generator=cfg.NoiseTerrainGeneratorCfg(seed=3), size=(6, 4), shape=(9, 7)
        ),
        "slope": cfg.ProceduralHFieldAssetCfg(generator=Slope(height_scale=0.3), size=(8, 8), shape=(5, 6)),
        "picture": cfg.HFieldAssetCfg(file=folder / "field.png", size=(5, 3), height_scale=0.4),
    }


@pytest.mark.parametrize("field", ["noise", "slope", "picture", None])
def test_the_ground_has_the_same_heights(tmp_path, field):
    scene = scene_in(tmp_path, field and cfg.HFieldTerrainCfg(hfield=field), field_assets(tmp_path))
    sims = assert_same_model(scene, *[m.HeightFieldDataQuery("floor")] * bool(field))
    points = np.random.default_rng(1).uniform(-5, 5, (2, 300, 2)).astype(np.float32)
    assert_same(*(sim.sample_terrain_height("floor", np.array([0, 2]), points) for sim in sims))


def test_a_body_rests_on_the_height_that_is_sampled(simulator, tmp_path):
    sim = backend(simulator, scene_in(tmp_path, cfg.HFieldTerrainCfg(hfield="slope"), field_assets(tmp_path)), 2)
    write(sim, {w.BodyPositionWrite(("ball",)): [[[1, 3, 0.5]], [[3, -3, 0.3]]]})
    sim.step(250)
    (ball,) = read(sim, r.LinkPositionQuery(link="ball"))
    ground = sim.sample_terrain_height("floor", np.arange(2), ball[:, None, :2])[:, 0]
    assert ground[0] - ground[1] > 0.15
    np.testing.assert_allclose(ball[:, 2], ground + 0.1, atol=0.01)


@configclass
class Cloud(cfg.SceneObjCfg):
    pass


@configclass
class Lidar(cfg.SceneSensorCfg):
    pass


def test_a_part_that_cannot_be_built_is_refused_by_name(tmp_path):
    with pytest.raises(TypeError, match="'weather', which is a Cloud"):
        backend("mujoco-batch", scene_of(weather=Cloud()))
    with pytest.raises(TypeError, match="'scan', a Lidar"):
        backend("mujoco-batch", scene_in(tmp_path, sensors={"scan": Lidar()}))
    with pytest.raises(KeyError, match="no geom named 'sky'"):
        backend("mujoco-batch", scene_in(tmp_path, sensors={"bump": cfg.ContactSensorCfg(geom1="sky", geom2="skin")}))
    with pytest.raises(ValueError, match="no link named 'root'"):
        backend("mujoco-batch", scene_of(robot=body(tmp_path, ARM, "root")))


@pytest.mark.parametrize(
    ("declaration", "error"),
    [
        (r.LinkPositionQuery(link="nose"), KeyError),
        (r.GeomPositionQuery(geom="a_own_floor"), KeyError),
        (r.BodyJointPositionQuery(body="a_hand"), KeyError),
        (r.BodyLinkNetContactForceQuery(body="a_base", exclude_links=("ball",)), KeyError),
        (r.JointPositionQuery(joints=("swivel",)), ValueError),
        (r.BatchLinkPositionQuery(links=("ball", "ball")), ValueError),
        (r.BatchLinkPositionQuery(links=()), ValueError),
        (w.BodyPositionWrite(("pendulum",)), ValueError),
        (w.KinematicBodyPositionWrite(("ball",)), ValueError),
        (w.JointQuaternionWrite(("rail",)), ValueError),
        (w.BodyJointPositionWrite("pendulum"), ValueError),
        (w.LinkMassWrite(("nose",)), KeyError),
        (m.ActuatorKpQuery(), ValueError),
        (m.HeightFieldDataQuery("floor"), ValueError),
        (m.BodyMassesQuery("ball", ("a_hand",)), KeyError),
    ],
    ids=str,
)
def test_a_wrong_declaration_is_refused_alike(simulator, tmp_path, declaration, error):
    sim = backend(simulator, scene_in(tmp_path))
    compile = {r: sim.compile_reads, w: sim.compile_writes, m: sim.compile_model}
    with pytest.raises(error, match="'mine'" if simulator == "mujoco-batch" else None):
        next(compile[module] for module in compile if module.__name__ == declaration.__module__)({"mine": declaration})


def test_two_writes_of_one_value_conflict(simulator, tmp_path):
    writes = {"all": w.BodyJointPositionWrite("a_base"), "one": w.JointPositionWrite(("a_wrist",))}
    with pytest.raises(ValueError, match="'all' and 'one' conflict"):
        backend(simulator, scene_in(tmp_path)).compile_writes(writes)


@pytest.mark.parametrize(
    ("bad", "ids", "error"),
    [
        ({}, np.array([0, 3]), IndexError),
        ({}, np.array([-1]), IndexError),
        ({}, np.array([1, 1]), ValueError),
        ({}, [0], TypeError),
        ({w.BodyRotationWrite(("ball",)): 0}, None, ValueError),
        ({w.LinkMassWrite(("ball",)): -1}, None, ValueError),
        ({w.KinematicBodyPositionWrite(("target",)): np.nan}, None, ValueError),
        ({w.LinkComWrite(("ball",)): np.nan}, None, ValueError),
        ({w.ActuatorDampingWrite(("a_wrist",)): -1}, None, ValueError),
    ],
)
def test_a_bad_write_changes_nothing(tmp_path, bad, ids, error):
    sim = backend("mujoco-batch", scene_in(tmp_path))
    sim.step(5)
    before = read(sim, r.DofPositionQuery(), r.DofVelocityQuery())
    with pytest.raises(error):
        write(sim, {w.JointPositionWrite(("rail",)): 1} | bad, ids, reset=True)
    np.testing.assert_equal(read(sim, r.DofPositionQuery(), r.DofVelocityQuery()), before)
