"""Model files as people write them mean the same on both simulators."""

import imageio.v3 as imageio
import numpy as np
import pytest
from motrix_env_core.config import scene as cfg
from motrix_env_core.sim import model as m
from motrix_env_core.sim import read as r
from motrix_env_core.sim import write as w

from tests.motrixlab.simulator.scenes import (
    INERTIA,
    LEG,
    SIMULATORS,
    assert_same,
    assert_same_model,
    backend,
    body,
    read,
    registry_of,
    scene_of,
    write,
    written,
)

WEDGE = "v 0 0 0\nv .1 0 0\nv 0 .2 0\nv 0 0 .3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def urdf(folder, text, base, **fields):
    return cfg.BodyCfg(model=cfg.UrdfFileCfg(file=written(folder, "robot.urdf", text)), base_link_name=base, **fields)


def assert_same_reads(sims, *queries):
    for sim in sims:  # MotrixSim computes no poses before its first reset
        write(sim, {w.CtrlTargetsWrite(): 0}, reset=True)
    for query in queries:
        assert_same(*(read(sim, query)[0] for sim in sims), str(query).lower())


@pytest.mark.parametrize("joint", ["hinge", "ball"])
def test_a_geom_has_the_frame_that_its_file_gave(tmp_path, joint):
    written(tmp_path, "wedge.obj", WEDGE)
    text = f"""<mujoco><asset><mesh file="wedge.obj"/></asset>
      <worldbody><body name="link" euler="10 20 30"><joint type="{joint}"/>
        <geom name="wedge" type="mesh" mesh="wedge" pos=".1 0 0" euler="0 40 0"/>
        <geom name="rod" type="capsule" size=".02" fromto="0 0 0 .3 .1 0"/></body></worldbody>
      <sensor><framepos name="place" objtype="geom" objname="wedge"/></sensor></mujoco>"""
    axis = cfg.FrameSensorCfg(
        object_type=cfg.FrameObjectKind.geom, object_name="wedge", sensor_type=cfg.FrameSensorType.zaxis
    )
    scene = cfg.SceneCfg(file=written(tmp_path, "a.xml", text), sensors=registry_of(cfg.SceneSensorsCfg, axis=axis))
    sims = assert_same_model(scene, m.GeomSpecsQuery(("rod",)))
    poses = [query(geom=geom) for query in (r.GeomPositionQuery, r.GeomQuaternionQuery) for geom in ("wedge", "rod")]
    assert_same_reads(sims, *poses, r.SensorValuesQuery(sensors=("place", "axis")))
    specs = (sim.compile_model({"it": m.GeomSpecsQuery(("wedge",))}).others["it"] for sim in sims)
    assert_same(*(spec["wedge"].local_pose for spec in specs))


@pytest.mark.parametrize("joint", ['<freejoint align="true"/>', ""])
def test_the_frames_around_a_base_link_place_it(tmp_path, joint):
    text = f"""<mujoco><worldbody><frame pos="1 2 3" euler="0 0 90"><frame pos="1 0 0" quat=".8 .6 0 0">
      <body name="base" pos="0 0 .1">{joint}<geom size=".1" pos=".3 0 0"/></body>
      </frame></frame></worldbody></mujoco>"""
    assert_same_model(scene_of(thing=body(tmp_path, text, "base", translation=(0, 0, 1), rotation=(0, 0.6, 0, 0.8))))


def test_a_pair_in_a_robots_file_may_name_the_scenes_floor(tmp_path):
    text = """<mujoco><worldbody><body name="base" pos="0 0 .1"><freejoint/>
      <geom name="foot" size=".1" contype="0" conaffinity="0"/></body></worldbody>
      <contact><pair geom1="foot" geom2="floor"/></contact></mujoco>"""
    sim = backend("mujoco-batch", scene_of(first=body(tmp_path, text, "base"), floor=cfg.FlatTerrainCfg()))
    sim.step(200)
    position, force = read(sim, r.LinkPositionQuery(link="base"), r.LinkNetContactForceQuery(link="base"))
    np.testing.assert_allclose(position[:, 2], 0.1, atol=2e-3)
    assert (force[:, 2] > 40).all()
    with pytest.warns(RuntimeWarning, match="some of its pairs are left out of 'first'"):
        backend("mujoco-batch", scene_of(first=body(tmp_path, text, "base"), ground=cfg.FlatTerrainCfg()))


def test_a_urdf_as_the_scenes_file_floats(tmp_path):
    ours, _ = assert_same_model(cfg.SceneCfg(file=written(tmp_path, "leg.urdf", LEG)))
    assert ours.num_dof_pos == 8


def test_each_joint_of_a_urdf_gets_a_motor(tmp_path):
    limit = '<limit lower="-1" upper="1" effort="5" velocity="1"/>'
    joints = {"wheel": ("continuous", "foot", ""), "rail": ("prismatic", "hip", limit)}
    more = "".join(
        f'<link name="{name}_link">{INERTIA}</link><joint name="{name}" type="{kind}">'
        f'<parent link="{parent}"/><child link="{name}_link"/>{rest}</joint>'
        for name, (kind, parent, rest) in joints.items()
    )
    scene = scene_of(leg=urdf(tmp_path, LEG.replace("</robot>", f"{more}</robot>"), "hip", prefix="my_"))
    ours, _ = assert_same_model(scene, m.DofPositionLimitsQuery())
    assert ours.num_actuators == 3


def test_a_joint_that_mimics_another_follows_it_and_has_no_motor(tmp_path):
    mimic = '<limit lower="-2" upper="2" effort="9" velocity="9"/><mimic joint="knee" multiplier="-2"/>'
    leg = urdf(tmp_path, LEG.replace('type="fixed">', f'type="revolute">{mimic}'), "hip")
    sim, _ = assert_same_model(scene_of(leg=leg))
    assert sim.num_actuators == 1
    write(sim, {w.CtrlTargetsWrite(): 0.2})
    sim.step(200)
    knee, ankle = read(sim, r.JointPositionQuery(joints=("knee", "ankle")))[0][0]
    assert knee > 0.05 and ankle == pytest.approx(-2 * knee, abs=0.02)


def test_a_urdf_with_a_world_link_is_fixed(tmp_path):
    tie = '<link name="world"/><joint name="tie" type="fixed"><parent link="world"/><child link="hip"/></joint></robot>'
    text = LEG.replace("</robot>", tie)
    assert backend("mujoco-batch", scene_of(leg=urdf(tmp_path, text, "hip"))).num_dof_pos == 1
    with pytest.raises(ValueError, match="name the link that is fixed to it"):
        backend("mujoco-batch", scene_of(leg=urdf(tmp_path, text, "world")))


def test_a_urdf_finds_the_meshes_of_its_package(tmp_path):
    for folder in ("meshes", "urdf"):
        (tmp_path / "kit" / folder).mkdir(parents=True)
    mesh = '<collision name="hull"><geometry><mesh filename="package://kit/meshes/wedge.obj"/></geometry></collision>'
    robot = urdf(tmp_path / "kit/urdf", f'<robot name="r"><link name="base">{INERTIA}{mesh}</link></robot>', "base")
    with pytest.raises(FileNotFoundError, match=r"kit/meshes/wedge\.obj"):
        backend("mujoco-batch", scene_of(thing=robot))
    written(tmp_path / "kit/meshes", "wedge.obj", WEDGE)
    assert backend("mujoco-batch", scene_of(thing=robot))._world.model.nmeshvert == 4


def test_a_configs_force_range_overrules_the_files_effort(tmp_path):
    motor = {"drive": cfg.MotorActuatorCfg(joint_name="knee", force_range=(-50, 50))}
    speeds = []
    for name in SIMULATORS:
        sim = backend(name, scene_of(leg=urdf(tmp_path, LEG, "hip", actuators=motor)))
        write(sim, {w.CtrlTargetsWrite(): 40})
        sim.step(1)
        speeds += read(sim, r.JointVelocityQuery(joints=("knee",)))
    np.testing.assert_allclose(*speeds, rtol=0.01)


def test_a_height_field_keeps_its_16_bits_beside_a_file_that_strips_paths(tmp_path):
    (tmp_path / "maps").mkdir()
    imageio.imwrite(tmp_path / "maps/deep.png", np.arange(30, 630, dtype=np.uint16).reshape(20, 30))
    scene = cfg.SceneCfg(
        file=written(tmp_path, "a.xml", '<mujoco><compiler strippath="true"/></mujoco>'),
        assets=registry_of(
            cfg.SceneAssetsCfg, deep=cfg.HFieldAssetCfg(file=tmp_path / "maps/deep.png", height_scale=1)
        ),
        objs=registry_of(cfg.SceneObjsCfg, floor=cfg.HFieldTerrainCfg(hfield="deep")),
    )
    assert_same_model(scene, m.HeightFieldDataQuery("floor"))


def test_what_would_be_misread_is_refused(tmp_path):
    thing = body(tmp_path, '<mujoco><worldbody><body name="base"><geom size="1"/></body></worldbody></mujoco>', "base")
    scene = scene_of(thing=thing)
    scene.file = written(tmp_path, "a.xml", '<mujoco><compiler settotalmass="3"/></mujoco>')
    with pytest.raises(ValueError, match="settotalmass would also scale 'thing'"):
        backend("mujoco-batch", scene)
    with pytest.raises(ValueError, match="expected a rotation"):
        backend("mujoco-batch", scene_of(leg=urdf(tmp_path, LEG, "hip", rotation=(0, 0, 0, 0))))
    with pytest.raises(ValueError, match=r"robot\.urdf: not well-formed"):
        backend("mujoco-batch", scene_of(leg=urdf(tmp_path, LEG + "<!-- ---- -->", "hip")))
