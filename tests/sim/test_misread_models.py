"""Gains that would do nothing, and a default pose that the robot cannot take."""

import dataclasses

import pytest

from motrix_env_core.native import JointPositionActionCfg, sim

from .leg import leg_env

pytestmark = pytest.mark.filterwarnings("error")
HIP = '<position name="hip" joint="hip"/>'
PID = '<extension><plugin plugin="mujoco.pid"><instance name="own"><config key="kp" value="4"/></instance></plugin>'
PID += "</extension>"
PLUGIN = '<plugin name="drive" joint="knee" plugin="mujoco.pid" instance="own"/>'
ONLY_THE_HIP = JointPositionActionCfg(actuator_names=("hip",))


@pytest.mark.parametrize(
    ("knee", "extra", "cause"),
    [
        (PLUGIN, PID, "plugin mujoco.pid"),
        ('<position name="drive" joint="knee" group="2"/>', '<option actuatorgroupdisable="2"/>', "its group, 2"),
        ('<motor name="drive" joint="knee" group="2"/>', '<option actuatorgroupdisable="2"/>', "its group, 2"),
    ],
    ids=range(3),
)
def test_an_actuator_that_ignores_gains_is_refused(knee, extra, cause):
    for options in (
        {},
        {"servos": sim.ServoCfg(stiffness=10, damping=0.1)},
        {"servos": sim.ServoCfg(stiffness={"knee": 10}), "action": ONLY_THE_HIP},
        {"servos": sim.ServoCfg(effort_limit={".*": 10}), "action": ONLY_THE_HIP},
    ):
        with pytest.raises(ValueError, match=f"actuator 'drive'.*{cause}"):
            leg_env(HIP + knee, extra, **options)
    env, _ = leg_env(HIP + knee, extra, action=ONLY_THE_HIP, servos=sim.ServoCfg(stiffness={"hip": 10}))
    assert env.model.actuator_gainprm[:, 0].tolist() == [10, 1]


def test_a_model_without_actuation_is_refused():
    with pytest.raises(ValueError, match=r"actuator 'hip'.*actuation=.disable"):
        leg_env(HIP, '<option><flag actuation="disable"/></option>')


def test_gains_pass_over_another_kind_of_actuator_unless_they_are_for_it():
    actuators = HIP + '<velocity name="wheel" joint="knee" kv="0.1"/>'
    env, _ = leg_env(actuators, action=ONLY_THE_HIP, servos=sim.ServoCfg(stiffness=10, effort_limit={".*": 3}))
    assert env.model.actuator_gainprm[:, 0].tolist() == [10, 0.1]
    with pytest.raises(ValueError, match=r"stiffness: the actuator 'wheel' of joint 'knee' .*not a position servo"):
        leg_env(actuators, action=ONLY_THE_HIP, servos=sim.ServoCfg(stiffness={"hip": 10, "wheel": 10}))


def test_a_policys_gains_are_refused_on_a_plugin():
    env, spec = leg_env(HIP + PLUGIN, PID, action=ONLY_THE_HIP)
    policy = sim.Policy(
        act=lambda obs, frames: obs[:, :2],
        joint_names=("hip", "knee"),
        default_joint_pos=(0, 0),
        action_scale=(1, 1),
        joint_stiffness=(10, 10),
        joint_damping=(0.1, 0.1),
        body_names=("base",),
        anchor_body_name="base",
        observations=("dof_pos",),
    )
    with pytest.raises(ValueError, match=r"actuator 'drive'.*plugin mujoco\.pid"):
        policy.make_env(spec, env.clip, 1, cfg=dataclasses.replace(env.tracking.cfg, joint_names=None))


def test_a_default_pose_outside_a_joints_range_is_named():
    first, spec = leg_env()
    spec.delete(spec.keys[0])
    knee = spec.joint("knee")
    knee.type, knee.range = type(knee.type).mjJNT_SLIDE, (0.13, 0.71)

    def default_angles(**options):
        env = sim.TrackingEnv(spec, first.clip, 1, cfg=first.tracking.cfg, **options)
        return env.action_manager.terms["joint_position"].state.default_angles

    words = r"'knee' at {}, outside its range of 0.13 to 0.71.*TrackingEnv\(default_pose=.*train --config FILE.yaml"
    with pytest.warns(RuntimeWarning, match=words.format(0)):
        default_angles()
    with pytest.warns(RuntimeWarning, match=words.format(0.8)):
        default_angles(default_pose={"knee": 0.8})
    assert default_angles(default_pose={"knee": 0.13}) == pytest.approx([0, 0.13])


def test_a_default_pose_outside_a_servos_range_is_named():
    with pytest.warns(RuntimeWarning, match="'hip' at 0.1, outside its servo's ctrlrange of 0.5 to 1"):
        leg_env('<position joint="hip" ctrlrange="0.5 1"/>')
