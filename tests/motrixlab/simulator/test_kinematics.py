"""After the same writes, both simulators give the same answer to every query that needs no forces."""

import re

import numpy as np
import pytest
from motrix_env_core.sim import read as r
from motrix_env_core.sim import write as w

from motrix_env_core.native._model.rotations import TO_WXYZ, rotate
from tests.motrixlab.simulator.scenes import SIMULATORS, backend, frame_sensors, read, scene_in, velocity_sensors, write

ENVS = 19
BASES = "a_base", "ball", "hip_l"
WRITES = {
    w.BodyPositionWrite(BASES): (3, 3),
    w.BodyRotationWrite(BASES): (3, 4),
    w.BodyLinearVelocityWrite(BASES): (3, 3),
    w.BodyAngularVelocityWrite(BASES): (3, 3),
    w.BodyJointPositionWrite("a_base"): (2,),
    w.BodyJointVelocityWrite("a_base"): (2,),
    w.JointPositionWrite(("knee_l", "rail")): (2,),
    w.JointVelocityWrite(("knee_l", "rail")): (2,),
    w.JointQuaternionWrite(("swivel",)): (1, 4),
    w.JointAngularVelocityWrite(("swivel",)): (1, 3),
    w.CtrlTargetsWrite(("servo_l", "push", "a_wrist", "a_shoulder")): (4,),
    w.KinematicBodyPositionWrite(("target",)): (1, 3),
    w.KinematicBodyRotationWrite(("target",)): (1, 4),
}
PLAIN_LINKS = "a_hand", "a_base", "foot_l", "ball"
SENSORS = frame_sensors() | velocity_sensors()
# An acceleration needs forces. A link's principal axes are not unique, and each simulator picks its own.
NOT_COMPARED = re.compile(r"acc|(quat|axis)_link_inertia_(world|object)|vel_link_inertia_local")
QUERIES = [
    r.DofPositionQuery(),
    r.DofVelocityQuery(),
    r.ActuatorCtrlQuery(),
    *(
        query(body=body)
        for query in (r.BodyJointPositionQuery, r.BodyJointVelocityQuery)
        for body in ("a_base", "pendulum")
    ),
    *(query(joints=("knee_l", "rail", "a_wrist")) for query in (r.JointPositionQuery, r.JointVelocityQuery)),
    *(
        getattr(r, f"Link{quantity}Query")(link=link)
        for quantity in ("Position", "Quaternion", "LinearVelocity", "AngularVelocity")
        for link in ("a_upper", "bob", "target")
    ),
    *(
        getattr(r, f"BatchLink{quantity}Query")(links=links)
        for quantity in ("Position", "Quaternion", "LinearVelocity", "AngularVelocity")
        for links in (PLAIN_LINKS, (*PLAIN_LINKS, "pendulum"))
    ),
    *(query(site=site) for query in (r.SitePositionQuery, r.SiteQuaternionQuery) for site in ("a_imu", "toe_l")),
    *(
        query(geom=geom)
        for query in (r.GeomPositionQuery, r.GeomQuaternionQuery, r.GeomLinearVelocityQuery)
        for geom in ("a_limb", "a_fist", "mark", "floor")
    ),
    r.SensorValuesQuery(sensors=("a_angle", "a_gyro", "a_speed")),
    r.SensorValuesQuery(sensors=("a_quat",)),
    *(r.SensorValuesQuery(sensors=(name,)) for name in SENSORS if not NOT_COMPARED.search(name)),
]


def random_values(seed):
    rng = np.random.default_rng(seed)
    values = {each: rng.uniform(-1, 1, (ENVS, *shape)).astype(np.float32) for each, shape in WRITES.items()}
    for array in values.values():
        if array.ndim == 3 and array.shape[2] == 4:
            array /= np.linalg.norm(array, axis=2, keepdims=True)
    return values


@pytest.fixture(scope="module", params=["at the start", "all envs", "some envs, in reverse order", "after a reset"])
def answers(request, tmp_path_factory):
    found = []
    for name in SIMULATORS:
        sim = backend(name, scene_in(tmp_path_factory.mktemp(name), sensors=SENSORS), ENVS)
        program = sim.compile_reads({str(query): query for query in QUERIES})
        if request.param == "at the start":
            write(sim, {w.CtrlTargetsWrite(): 0}, reset=True)
        else:
            write(sim, random_values(0))
        program.execute()
        ids = np.array([17, 2, 5])
        if request.param == "some envs, in reverse order":
            write(sim, dict(reversed(random_values(1).items())), ids)
        if request.param == "after a reset":
            write(sim, {w.JointPositionWrite(("a_wrist",)): 0.5}, ids, reset=True)
        program.execute(ids)
        found.append(program)
    return found


def answer_of_motrixsim(program, query):
    """Where a query of MotrixSim 0.10 contradicts its sensors and the host's docs, the sensors are right."""

    def sensor(name):
        return program[str(r.SensorValuesQuery(sensors=(name,)))]

    answer = program[str(query)].copy()
    if "LinearVelocity" in str(query):  # wrong for a link without a joint, or with one away from its origin
        names = getattr(query, "links", None) or [getattr(query, "link", None) or query.geom]
        for index, name in enumerate(names):
            if f"velocity_of_{name}" in SENSORS:
                answer.reshape(ENVS, -1, 3)[:, index] = sensor(f"velocity_of_{name}")
    if axis := re.search(r"([xyz])axis(\w+_object)", str(query)):  # it composes the two rotations in the wrong order
        turn = sensor(f"framequat{axis[2]}")[:, TO_WXYZ["xyzw"]]
        return rotate(turn, np.eye(3)["xyz".index(axis[1])])
    return answer


@pytest.mark.parametrize("query", QUERIES, ids=str)
def test_the_answers_agree(answers, query):
    theirs, ours = answer_of_motrixsim(answers[0], query), answers[1][str(query)]
    assert (ours.shape, ours.dtype, ours.flags.writeable) == (theirs.shape, np.float32, False)
    if "quat" in str(query).lower():  # q and -q are one rotation
        ours = ours * np.sign(np.sum(ours * theirs, axis=-1, keepdims=True))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def test_the_suite_has_every_query_and_write_of_the_host():
    forces = {"LinkNetContactForceQuery", "BatchLinkNetContactForceQuery", "BodyLinkNetContactForceQuery"}
    left = {each.__name__ for each in set(r.SimDataQuery.__subclasses__()) - set(map(type, QUERIES))}
    assert left == {*forces, "GeomPairCollidingQuery"}  # in test_forces.py, as are the writes below
    left = {each.__name__ for each in set(w.SimWrite.__subclasses__()) - set(map(type, WRITES))}
    assert left == {"ActuatorKpWrite", "ActuatorDampingWrite", "LinkMassWrite", "LinkComWrite", "GeomFrictionWrite"}


def test_each_write_reads_back(simulator, tmp_path):
    sim, values = backend(simulator, scene_in(tmp_path), ENVS), random_values(2)
    write(sim, values)
    joints = "knee_l", "rail"
    *got, ctrl, position, rotation = read(
        sim,
        r.BatchLinkPositionQuery(links=BASES),
        r.BatchLinkQuaternionQuery(links=BASES),
        r.BatchLinkLinearVelocityQuery(links=BASES),
        r.BatchLinkAngularVelocityQuery(links=BASES),
        r.BodyJointPositionQuery(body="a_base"),
        r.BodyJointVelocityQuery(body="a_base"),
        r.JointPositionQuery(joints=joints),
        r.JointVelocityQuery(joints=joints),
        r.BodyJointPositionQuery(body="pendulum"),
        r.BodyJointVelocityQuery(body="pendulum"),
        r.ActuatorCtrlQuery(),
        r.BatchLinkPositionQuery(links=("target",)),
        r.BatchLinkQuaternionQuery(links=("target",)),
    )
    got[8:] = got[8][:, None, :4], got[9][:, None, :3], ctrl[:, [3, 0, 2, 1]], position, rotation
    for (each, expected), array in zip(values.items(), got, strict=True):
        if "Rotation" in str(each):
            array = array * np.sign(np.sum(array * expected, axis=-1, keepdims=True))
        np.testing.assert_allclose(array, expected, atol=1e-5, err_msg=str(each))


def test_a_read_after_a_step_is_of_the_state_after_it(tmp_path):
    """MotrixSim's links are a substep behind its joints."""
    sim = backend("mujoco-batch", scene_in(tmp_path, sensors=frame_sensors()))
    write(sim, {w.BodyLinearVelocityWrite(("a_base",)): [9, 0, 0], w.JointVelocityWrite(("rail",)): 9})
    queries = (
        r.SitePositionQuery(site="a_tip"),
        r.SensorValuesQuery(sensors=("framepos_site_world",)),
        r.LinkPositionQuery(link="bob"),
    )
    program = sim.compile_reads({str(query): query for query in queries})
    sim.step(5)
    program.execute()
    site, sensor, bob = (program[key] for key in map(str, queries))
    np.testing.assert_allclose(site, sensor, atol=1e-5)
    np.testing.assert_allclose(bob[:, 0], 3 + 9 * 5 * 0.002, atol=2e-3)


def test_ordinary_links_are_read_without_a_stage_of_mujoco(tmp_path, monkeypatch):
    sim = backend("mujoco-batch", scene_in(tmp_path))
    monkeypatch.delattr(type(sim._world.batch), "forward")
    sim.step(1)
    links, site = read(sim, r.BatchLinkPositionQuery(links=PLAIN_LINKS), r.SitePositionQuery(site="toe_l"))
    assert links.any() and site.any()
    with pytest.raises(AttributeError, match="forward"):
        read(sim, r.LinkPositionQuery(link="bob"))
