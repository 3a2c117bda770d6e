"""A checkpoint knows its model: by its physics, and not by its looks or its last bits."""

import json
import pickle

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import sim
from motrix_env_core.native._model.identity import differences, identity
from motrix_env_core.native._model.robot import Robot
from motrix_env_core.native._storage.checkpoints import OtherSettings

SCENE = """<mujoco><option gravity="0 0 -9.81" tolerance="1e-8"><flag warmstart="enable"/></option>
<asset><mesh name="m" vertex="0 0 0 .1 0 0 0 .2 0 0 0 .3"/>
  <hfield name="h" nrow="2" ncol="3" size="1 1 .1 .1" elevation="0 1 0 .5 0 0"/></asset>
<worldbody><!--decoration--><geom name="floor" type="plane" size="5 5 1" friction="0.9" rgba="1 0 0 1"/>
  <geom type="hfield" hfield="h" pos="4 0 0"/>
  <body name="base" pos="0 0 1"><freejoint/><geom name="trunk" size=".1" mass="2"/><site name="a" pos=".1 0 0"/>
    <body name="thigh" pos=".2 0 0"><joint name="hip" armature=".01" range="-50 50"/><geom type="mesh" mesh="m"/>
      <body name="shin" pos=".3 0 0"><joint name="knee" axis="0 1 0"/><site name="b"/><site name="c" pos="0 .1 0"/>
        <geom type="box" size=".01 .02 .03" euler="0 0 10" mass="1"/></body></body></body>
  <body name="ball"><freejoint/><geom size=".05"/></body></worldbody>
<contact><pair geom1="floor" geom2="trunk" condim="3"/><exclude body1="base" body2="shin"/></contact>
<tendon><spatial stiffness="3"><site site="a"/><site site="b"/></spatial></tendon>
<equality><connect body1="ball" body2="shin" anchor="0 0 0"/></equality>
<actuator><position joint="hip" kp="5" timeconst=".1"/></actuator>
<keyframe><key qpos="0 0 1 1 0 0 0  0 0  0 2 0 1 0 0 0"/></keyframe></mujoco>"""


def changed_fields(old, new):
    assert SCENE.count(old) == 1
    models = (mujoco.MjModel.from_xml_string(text) for text in (SCENE, SCENE.replace(old, new)))
    return differences(*(identity(Robot(model)) for model in models))


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ('mass="2"', 'mass="2.001"', "body_mass"),
        ('size=".1" mass', 'size=".101" mass', "geom_size"),
        ('size=".01 .02 .03"', 'size=".02 .01 .03"', "body_inertia"),
        ('euler="0 0 10"', 'euler="0 0 11"', "geom_quat"),
        ('pos=".3 0 0"', 'pos="0 .3 0"', "body_pos"),
        ("0 .2 0 0 0 .3", "0 .2 0 0 0 .301", "mesh_vert"),
        ("0 1 0 .5 0 0", "0 1 0 0 .5 0", "hfield_data"),
        ('friction="0.9"', 'friction="0.8"', "geom_friction"),
        ('armature=".01"', 'armature=".011"', "dof_armature"),
        ("-50 50", "-51 51", "jnt_range"),
        ('axis="0 1 0"', 'axis="0 -1 0"', "jnt_axis"),
        ('condim="3"', 'condim="4"', "pair_dim"),
        ('body1="base" body2="shin"', 'body1="base" body2="ball"', "exclude (body)"),
        ('<site site="b"/>', '<site site="c"/>', "site_pos"),
        ('body1="ball" body2="shin"', 'body1="ball" body2="thigh"', "eq_objid (body)"),
        ('joint="hip" kp', 'joint="knee" kp', "actuator_trnid (other)"),
        ('timeconst=".1"', 'timeconst=".2"', "actuator_dynprm"),
        ("0 2 0 1", "0 3 0 1", "keyframe"),
        ("-9.81", "-9.8", "opt.gravity"),
        ("1e-8", "1e-10", "opt.tolerance"),
        ("<option", '<option cone="elliptic"', "opt.cone"),
        ('warmstart="enable"', 'warmstart="disable"', "flag warmstart"),
    ],
)
def test_other_physics_is_named(old, new, field):
    assert field in changed_fields(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('rgba="1 0 0 1"', 'rgba="0 1 0 1" group="2"'),
        ('size="5 5 1"', 'size="0 0 .1"'),
        ("<!--decoration-->", '<light/><camera/><site/><body><geom size="1" contype="0" conaffinity="0"/></body>'),
        ('<site name="b"/>', '<site name="b" size=".1"/><geom size="1" contype="0" conaffinity="0" density="0"/>'),
        ("</actuator>", '</actuator><sensor><gyro site="c"/></sensor>'),
        ('euler="0 0 10"', 'euler="0 0 370"'),
    ],
)
def test_looks_do_not_count(old, new):
    assert changed_fields(old, new) == []


def test_another_machines_rounding_does_not_count():
    model, random = mujoco.MjModel.from_xml_string(SCENE), np.random.default_rng(0)
    before = identity(Robot(model))
    for name in dir(model):
        if isinstance(values := getattr(model, name), np.ndarray) and values.dtype.kind == "f" and name != "wrap_prm":
            values *= 1 + np.finfo(values.dtype).eps * random.integers(-2, 3, values.shape)
    model.body_iquat[model.body("ball").id] = 0.5  # any axes are a ball's principal ones
    after = identity(Robot(model))
    assert after != before and differences(before, after) == []


def test_an_env_refuses_the_checkpoint_of_another_model(humanoid):
    env = sim.TrackingEnv(*humanoid, 2)
    env.reset(seed=0)
    saved, model = env.state_dict(), sim.humanoid_model()
    model.body_mass[:] *= 2
    heavy = sim.TrackingEnv(model, humanoid[1], 2)
    before = heavy.state_dict()
    with pytest.raises(OtherSettings, match=r"saved with other model \(body_mass\)") as refusal:
        heavy.load_state_dict(saved)
    assert refusal.value.keys == pickle.loads(pickle.dumps(refusal.value)).keys == ["model"]
    np.testing.assert_equal(heavy.state_dict(), before)

    older = json.loads(saved["settings"].tobytes())
    del older["model"]
    for settings, strict in ((saved["settings"], False), (np.frombuffer(json.dumps(older).encode(), np.uint8), True)):
        heavy.reset(seed=1)
        heavy.load_state_dict({**saved, "settings": settings}, strict=strict)
        np.testing.assert_array_equal(heavy.batch.state, saved["physics"])


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ({"servos": sim.ServoCfg(stiffness=7.0)}, "stiffness"),
        ({"servos": sim.ServoCfg(effort_limit=7.0)}, "effort_limit"),
        ({"sim_dt": 0.004}, "time steps"),
        ({"tune_physics": True}, "tuned physics"),
    ],
)
def test_an_argument_that_changes_the_model_is_named_in_its_place(humanoid, arguments, key):
    saved = sim.TrackingEnv(*humanoid, 2).state_dict()
    with pytest.raises(OtherSettings) as refusal:
        sim.TrackingEnv(*humanoid, 2, **arguments).load_state_dict(saved)
    assert refusal.value.keys == [key]
