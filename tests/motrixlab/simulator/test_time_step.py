"""Files that were written for another time step or another solver, and actuators that ignore gains."""

import numpy as np
import pytest
from motrix_env_core.config import scene as cfg
from motrix_env_core.sim import model as m
from motrix_env_core.sim import write as w

from tests.motrixlab.simulator.scenes import backend, body, scene_of, written

SLIDER = """<mujoco><option {option}/>{extra}
  <worldbody><body name="cart"><joint name="rail" type="slide" axis="1 0 0"/><geom size=".1" mass="1"/></body>
  </worldbody><actuator>{actuator}</actuator></mujoco>"""


def slider(folder, form, actuator='<motor name="push" joint="rail"/>', option="", extra="", dt=0.005):
    text = SLIDER.format(option=option, actuator=actuator, extra=extra)
    if form == "scene":
        return backend("mujoco-batch", cfg.SceneCfg(file=written(folder, "scene.xml", text)), dt=dt)
    return backend("mujoco-batch", scene_of(cart=body(folder, text, "cart")), dt=dt)


@pytest.mark.parametrize("form", ["scene", "body"])
def test_a_delay_keeps_its_seconds(tmp_path, form):
    sim = slider(tmp_path, form, '<motor name="push" joint="rail" delay="0.04" nsample="4"/>', 'timestep="0.01"')
    batch = sim._world.batch
    batch.ctrl[:] = 1
    sim.step(20)
    np.testing.assert_allclose(batch.qvel, 20 * 0.005 - 0.04)  # 1 N on 1 kg, from the end of the delay


@pytest.mark.parametrize("form", ["scene", "body"])
def test_what_the_step_cannot_serve_is_named(tmp_path, form):
    with pytest.raises(ValueError, match=r"joint 'rail'.* unstable with sim.dt=0.005.*time step of 0.001 s"):
        slider(tmp_path, form, '<position name="hold" joint="rail" kp="1e6"/>', 'timestep="0.001"')
    with pytest.warns(RuntimeWarning, match="delay of actuator 'push' is rounded up"):
        slider(tmp_path, form, '<motor name="push" joint="rail" delay="0.001" nsample="1"/>', 'timestep="0.001"')


def test_the_line_says_why_a_scene_is_not_tuned(tmp_path, capsys):
    sim = slider(tmp_path, "scene", option='iterations="5"')
    assert '; not tuned: with iterations="5"' in capsys.readouterr().err
    assert not sim._world.batch.model.opt.disableflags


def test_the_gains_of_a_plugin_are_refused(tmp_path):
    extension = '<extension><plugin plugin="mujoco.pid"/></extension>'
    actuator = '<plugin name="drive" joint="rail" plugin="mujoco.pid"><config key="kp" value="4"/></plugin>'
    sim = slider(tmp_path, "scene", actuator, extra=extension)
    with pytest.raises(ValueError, match=r"'drive'.*plugin mujoco\.pid"):
        sim.compile_writes({"kp": w.ActuatorKpWrite(("drive",))})
    with pytest.raises(ValueError, match=r"'drive'.*plugin mujoco\.pid"):
        sim.compile_model({"kp": m.ActuatorKpQuery(("drive",))})
