"""A small scene with one of everything that a simulator must serve, and helpers to drive a backend directly."""

import dataclasses

import numpy as np
from motrix_env_core.config import SimCfg, configclass
from motrix_env_core.config import scene as cfg
from motrix_env_core.sim.registry import create_sim_backend

SIMULATORS = "motrixsim", "mujoco-batch"
WORLD = """
<mujoco>
  <compiler angle="radian"/>
  <worldbody>
    <body name="target" mocap="true" pos="0 3 1"><geom name="mark" size=".05" contype="0" conaffinity="0"/></body>
    <body name="pendulum" pos="3 0 2">
      <joint name="swivel" type="ball"/><geom size=".1" pos="0 .1 -.3"/>
      <body name="bob" pos="0 0 -.5"><joint name="rail" type="slide" axis="1 0 0"/><geom size=".1"/></body>
    </body>
  </worldbody>
  <actuator><motor name="push" joint="rail" ctrlrange="-1 1"/></actuator>
</mujoco>
"""
ARM = """
<mujoco>
  <compiler angle="radian"/>
  <worldbody>
    <geom name="own_floor" type="plane" size="1 1 .1" pos="0 0 -5"/>
    <body name="base" pos=".1 0 1" quat=".8 0 0 .6">
      <freejoint/>
      <inertial mass="3" pos=".01 .02 0" diaginertia=".1 .1 .1"/>
      <geom name="trunk" type="box" size=".1 .12 .14" friction=".7 .02 .003"/>
      <site name="imu" pos=".05 0 .1" quat=".6 .8 0 0"/>
      <body name="upper" pos="0 .3 0" quat=".6 0 .8 0">
        <joint name="shoulder" axis="0 1 0" range="-2 1.5" pos="0 0 .05"/>
        <inertial mass="1" pos="0 0 -.1" quat=".8 .6 0 0" diaginertia=".01 .012 .014"/>
        <geom name="limb" type="capsule" size=".03 .1" pos="0 0 -.1" quat=".8 0 .6 0"/>
        <body name="hand" pos="0 0 -.3">
          <joint name="wrist" axis="1 0 0"/>
          <geom name="fist" size=".04" mass=".5" pos=".02 0 0"/><site name="tip" pos="0 .04 0"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="shoulder" joint="shoulder" kp="40" kv="2" ctrlrange="-2 1.5" forcerange="-30 30"/>
    <position name="wrist" joint="wrist" kp="5" kv=".1"/>
  </actuator>
  <sensor>
    <gyro name="gyro" site="imu"/><velocimeter name="speed" site="imu"/>
    <framequat name="quat" objtype="site" objname="imu"/><jointpos name="angle" joint="wrist"/>
  </sensor>
</mujoco>
"""
BALL = """
<mujoco><worldbody><body name="ball" pos="0 0 .1"><freejoint/>
  <inertial mass="2" pos="0 0 0" diaginertia=".008 .008 .008"/><geom name="skin" size=".1" pos="0 0 0"/>
</body></worldbody></mujoco>
"""
INERTIA = '<inertial><mass value="1"/><inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>'
LEG = f"""
<robot name="leg">
  <link name="hip">{INERTIA}<collision name="pad"><geometry><box size=".1 .1 .1"/></geometry></collision></link>
  <link name="shin">{INERTIA}</link>
  <link name="foot">{INERTIA}<collision name="sole"><geometry><sphere radius=".05"/></geometry></collision></link>
  <joint name="knee" type="revolute">
    <parent link="hip"/><child link="shin"/><origin xyz="0 0 -.2" rpy=".1 .2 .3"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="2" effort="20" velocity="9"/>
  </joint>
  <joint name="ankle" type="fixed"><parent link="shin"/><child link="foot"/><origin xyz="0 0 -.2"/></joint>
</robot>
"""


def registry_of(base, **members):
    """The host's groups of scene parts are dataclasses with a field for each."""
    namespace = {"__annotations__": dict.fromkeys(members, object), **members}
    return configclass(type("Parts", (base,), namespace))()


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def frame_sensors():
    kinds = {"site": "a_tip", "geom": "a_limb", "link": "a_hand", "link_inertia": "a_base"}
    references = {
        "world": {},
        "local": {},
        "object": {"ref_object_type": cfg.FrameObjectKind.site, "ref_object_name": "a_imu"},
    }
    return {
        f"{quantity.value}_{kind}_{reference}": cfg.FrameSensorCfg(
            object_type=cfg.FrameObjectKind(kind),
            object_name=name,
            sensor_type=quantity,
            ref_kind=cfg.FrameRefKind(reference),
            **other,
        )
        for quantity in cfg.FrameSensorType
        for kind, name in kinds.items()
        for reference, other in references.items()
    }


def velocity_sensors():
    kinds = {"a_upper": "link", "foot_l": "link", "a_limb": "geom"}
    return {
        f"velocity_of_{name}": cfg.FrameSensorCfg(
            object_type=cfg.FrameObjectKind(kind), object_name=name, sensor_type=cfg.FrameSensorType.framelinvel
        )
        for name, kind in kinds.items()
    }


def scene_in(folder, ground=None, assets=None, sensors=None):
    leg = cfg.UrdfFileCfg(
        file=written(folder, "leg.urdf", LEG),
        geoms=[cfg.UrdfGeomCfg(geom_name="sole", friction=(0.3, 0.01, 0.002), condim=4, priority=2)],
        sites=[cfg.SiteCfg(name="toe", parent_link_name="foot", position=(0.1, 0, 0), rotation=(0, 0.6, 0, 0.8))],
        joints=[cfg.JointCfg(joint_name="knee", armature=0.02, friction_loss=0.1)],
    )
    objects = {
        "robot": cfg.RobotCfg(
            model=cfg.MjcfFileCfg(file=written(folder, "arm.xml", ARM)),
            base_link_name="base",
            prefix="a_",
            translation=(0.0, -1.0, 0.5),
            rotation=(0.0, 0.6, 0.0, 0.8),
            key_pose=cfg.KeyPoseCfg(joint_names=["wrist", "shoulder"], poses={"default": [0.3, -0.4]}),
        ),
        "floor": ground or cfg.FlatTerrainCfg(height=0.25, friction=(0.9, 0.01, 0.001)),
        "ball": cfg.BodyCfg(
            model=cfg.MjcfFileCfg(file=written(folder, "ball.xml", BALL)),
            base_link_name="ball",
            translation=(1, 1, 0.25),
        ),
        "leg": cfg.BodyCfg(
            model=leg,
            base_link_name="hip",
            suffix="_l",
            translation=(-2, 0, 2),
            actuators={
                "servo": cfg.PositionActuatorCfg(
                    joint_name="knee", kp=9, kv=0.5, inherit_joint_range=True, force_range=(-8, 8)
                )
            },
        ),
        "sun": cfg.LightCfg(),
    }
    return cfg.SceneCfg(
        file=written(folder, "world.xml", WORLD),
        assets=registry_of(cfg.SceneAssetsCfg, **assets or {}),
        objs=registry_of(cfg.SceneObjsCfg, **objects),
        sensors=registry_of(cfg.SceneSensorsCfg, **sensors or {}),
    )


def backend(name, scene, envs=3, **sim):
    return create_sim_backend(name)(scene, SimCfg(**{"dt": 0.002} | sim), envs)


def write(sim, values, env_ids=None, **options):
    """`values` has an array for each kind of write."""
    program = sim.compile_writes({str(number): each for number, each in enumerate(values)}, **options)
    for number, array in enumerate(values.values()):
        program.buffer(str(number))[...] = array
    program.execute(env_ids)


def read(sim, *queries):
    program = sim.compile_reads({str(number): each for number, each in enumerate(queries)})
    program.execute()
    return [np.array(program[key]) for key in map(str, range(len(queries)))]


def assert_same(ours, theirs, path=""):
    assert type(ours) is type(theirs), path
    if dataclasses.is_dataclass(theirs):
        ours, theirs = map(dataclasses.asdict, (ours, theirs))
    if isinstance(theirs, tuple):
        ours, theirs = (dict(enumerate(each)) for each in (ours, theirs))
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), path
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{path}.{key}")
    elif isinstance(theirs, np.ndarray | float):
        if "quat" in path.rpartition(".")[2]:  # q and -q are one rotation
            ours = ours * np.sign(np.sum(ours * theirs, axis=-1, keepdims=True))
        np.testing.assert_allclose(ours, theirs, atol=1e-5, err_msg=path, strict=True)
    else:
        assert ours == theirs, path


def assert_same_model(scene, *queries):
    theirs, ours = (backend(name, scene) for name in SIMULATORS)
    for size in ("num_dof_pos", "num_dof_vel", "num_actuators"):
        assert getattr(ours, size) == getattr(theirs, size)
    assert_same(*(sim.compile_model({str(query): query for query in queries}) for sim in (ours, theirs)))
    return ours, theirs


def body(folder, text, base, **fields):
    return cfg.BodyCfg(model=cfg.MjcfFileCfg(file=written(folder, f"{base}.xml", text)), base_link_name=base, **fields)


def scene_of(**objects):
    return cfg.SceneCfg(objs=registry_of(cfg.SceneObjsCfg, **objects))
