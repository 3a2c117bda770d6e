"""Forward kinematics against MuJoCo's."""

import mujoco
import numpy as np
import pytest

from motrix_env_core.native._model.frames import FrameReader, frame_arrays
from motrix_env_core.native._model.kinematics import Frame, UnsupportedTree


def random_tree(random):
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    bodies = [spec.worldbody]
    for _ in range(random.integers(2, 20)):
        parent = bodies[random.integers(max(len(bodies) - 4, 0), len(bodies))]
        body = parent.add_body(pos=random.normal(0, 0.2, 3), quat=random.normal(size=4))
        body.add_geom(size=[0.1, 0, 0], pos=random.normal(0, 0.1, 3), contype=0, conaffinity=0)
        bodies.append(body)
        if parent is bodies[0] and random.random() < 0.8:
            body.add_freejoint()
            continue
        for kind in random.choice(["mjJNT_HINGE", "mjJNT_HINGE", "mjJNT_SLIDE"], random.integers(4)):
            anchor = random.normal(0, 0.1, 3) * random.integers(2)
            body.add_joint(
                type=getattr(mujoco.mjtJoint, kind), axis=random.normal(size=3), pos=anchor, ref=random.normal()
            )
    return spec.compile()


def link_states(model, qpos, qvel):
    arrays = frame_arrays(len(qpos), model.nbody)
    FrameReader(model, [Frame(body) for body in range(model.nbody)], arrays).read(
        qpos.astype(float), qvel.astype(float), None
    )
    return np.concatenate(arrays, axis=2)


@pytest.mark.parametrize("seed", range(25))
def test_random_trees(isa, seed):
    random = np.random.default_rng(seed)
    model = random_tree(random)
    qpos, qvel = (random.normal(0, 0.7, (19, size)).astype(np.float32) for size in (model.nq, model.nv))
    data, twist = mujoco.MjData(model), np.empty(6)
    for ours, data.qpos, data.qvel in zip(link_states(model, qpos, qvel), qpos, qvel, strict=True):
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(model, data)
        for body in range(model.nbody):
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, body, twist, 0)
            expected = np.r_[data.xpos[body], data.xquat[body], twist[3:], twist[:3]]
            np.testing.assert_allclose(ours[body], expected, atol=3e-6 * max(np.abs(expected).max(), 3), rtol=0)


@pytest.mark.parametrize("body", ['<body name="a" mocap="true">', '<body><joint name="a" type="ball"/>'])
def test_other_trees_are_refused_by_name(body):
    model = mujoco.MjModel.from_xml_string(f'<mujoco><worldbody>{body}<geom size="1"/></body></worldbody></mujoco>')
    with pytest.raises(UnsupportedTree, match="'a'"):
        link_states(model, np.zeros((1, model.nq), np.float32), np.zeros((1, model.nv), np.float32))
