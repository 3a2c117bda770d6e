import mujoco
import numpy as np
import pytest

import motrix_env_core.native as native

MODEL = mujoco.MjModel.from_xml_string("""
<mujoco><compiler angle="radian"/><worldbody>
  <body><joint name="ball" type="ball"/><geom size="1"/>
    <body><joint name="a" range="-1 1"/><geom size="1"/>
      <body><joint name="b" range="-2 2"/><geom size="1"/>
        <body><joint name="c"/><geom size="1"/></body></body></body></body></worldbody>
  <tendon><fixed name="t"><joint joint="a" coef="1"/></fixed></tendon>
  <actuator>
    <position name="c" joint="c" kp="3"/>
    <position name="b" joint="b" kp="2" ctrlrange="-0.5 0.5" forcerange="-4 6"/>
    <position name="a" joint="a"/>
    <motor name="motor" joint="a"/><velocity name="speed" joint="a"/><position name="geared" joint="a" gear="2"/>
    <position name="rope" tendon="t"/><general name="socket" joint="ball"/>
  </actuator>
  <keyframe><key name="rest" qpos="1 0 0 0 0.1 0.2 0.3"/></keyframe></mujoco>""")
ACTUATORS = native.sim.actuators_from_model(MODEL, keyframe="rest")


def manager_for(*names):
    cfg = native.JointPositionActionCfg(actuator_names=names, action_scale=0.5)
    return native.ActionManager({"joint_position": cfg}, ACTUATORS, 1)


def test_each_actuator_is_followed_to_its_joint():
    manager = manager_for("a")
    np.testing.assert_allclose(manager.process(np.ones((1, 1))), [[0, 0, 0.6, 0, 0, 0, 0, 0]])
    state = manager.terms["joint_position"].state
    assert (state.joint_lower[0], state.joint_upper[0]) == (-1, 1)
    assert [(a.kp, a.ctrl_range, a.force_range) for a in ACTUATORS[:3]] == [
        (3, None, None),
        (2, (-0.5, 0.5), (-4, 6)),
        (1, (-1, 1), None),
    ]
    assert manager_for("c").action_space.high == np.inf
    assert native.sim.actuators_from_model(MODEL)[0].default_angle == 0


@pytest.mark.parametrize(
    ("name", "reason"),
    {"motor": "motor", "speed": "velocity", "geared": "gear", "rope": "tendon", "socket": "ball"}.items(),
)
def test_other_actuators_are_refused_by_name_when_routed(name, reason):
    with pytest.raises(ValueError, match=f"actuator '{name}' cannot .*{reason}"):
        manager_for("a", name)


def test_an_unknown_keyframe_lists_the_valid_ones():
    with pytest.raises(ValueError, match="valid names: rest"):
        native.sim.actuators_from_model(MODEL, keyframe="stand")


def test_the_g1s_effort_scales(g1_model):
    cfg = native.JointPositionActionCfg(action_scales_by_effort_limit_over_p_gain=True)
    term = native.ActionManager({"a": cfg}, native.sim.actuators_from_model(g1_model, "stand"), 1).terms["a"]
    np.testing.assert_allclose(term.state.action_scales[[0, 3, 20]], [0.54755, 0.35066, 0.07450], atol=1e-5)
