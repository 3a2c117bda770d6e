"""MuJoCo's tuned options: where they are set, that they solve the same problem, and that checkpoints know of them."""

import copy
import json

import mujoco
import numpy as np
import pytest

from benchmarks import physics_options
from motrix_env_core.native import cli, motion, sim
from motrix_env_core.native._model.physics_options import set_options, tune, why_untuned
from tests import g1

pytestmark = pytest.mark.filterwarnings("ignore::motrix_env_core.native.motion.ClipWarning")
SPARSE, ISLANDS, MIDPHASE = ALL = "sparse Jacobian", "islands off", "midphase off"
CHAIN = '<body><joint frictionloss="0.1"/><geom size="0.1"/>' * 32 + "</body>" * 32
BALL = '<body><freejoint/><geom size="0.1"/></body>'
MESH = '<asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset>'


@pytest.mark.parametrize(
    ("header", "bodies", "expected"),
    [
        ("", CHAIN, ALL),
        ("", CHAIN.replace('0.1"/><geom', '0"/><geom'), (ISLANDS, MIDPHASE)),
        ("", CHAIN + BALL, ALL),
        ("", CHAIN + BALL * 2, (SPARSE, MIDPHASE)),
        ("", CHAIN + '<geom size="0.1"/>' * 33, (SPARSE, ISLANDS)),
        (MESH, CHAIN + '<geom type="mesh" mesh="m"/>', (SPARSE, ISLANDS)),
        (MESH, CHAIN + '<geom type="mesh" mesh="m" contype="0" conaffinity="0"/>', ALL),
        ('<option solver="CG"/>', CHAIN, ()),
        ('<option iterations="10" ls_iterations="20"/>', CHAIN, ALL),
        ('<option iterations="10" ls_iterations="20"/>', CHAIN + BALL, (SPARSE, MIDPHASE)),
        ('<option cone="elliptic"/>', CHAIN + BALL, (SPARSE, MIDPHASE)),
        ('<option><flag sleep="enable"/></option>', CHAIN, (SPARSE, MIDPHASE)),
        ('<option jacobian="dense"/>', CHAIN, (ISLANDS, MIDPHASE)),
        ('<option jacobian="auto"><flag island="enable"/></option>', CHAIN, (MIDPHASE,)),
        ('<!-- <option jacobian="auto"/> -->', CHAIN, ALL),
        ('<include file="options.xml"/>', CHAIN, (SPARSE, ISLANDS)),
    ],
    ids=range(16),
)
def test_the_rules(tmp_path, header, bodies, expected):
    (tmp_path / "options.xml").write_text("<mujoco><option><flag midphase = 'enable'/></option></mujoco>")
    file = tmp_path / "model.xml"
    file.write_text(f"<mujoco>{header}<worldbody>{bodies}</worldbody></mujoco>")
    model = mujoco.MjModel.from_xml_path(str(file))
    assert tune(model, file) == expected
    disabled = [
        model.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{x}")) for x in ("ISLAND", "MIDPHASE")
    ]
    is_set = [model.opt.jacobian == mujoco.mjtJacobian.mjJAC_SPARSE, *map(bool, disabled)]
    assert is_set == [name in expected for name in ALL]


def velocity_gaps(model, tuned):
    sides = [(each, mujoco.MjData(each)) for each in (model, tuned)]
    gaps = []
    for state in physics_options.visited_states(model, 0.5):
        for each, its_data in sides:
            mujoco.mj_setState(each, its_data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
            mujoco.mj_step(each, its_data)
        gaps.append(np.abs(sides[0][1].qvel - sides[1][1].qvel).max())
    return gaps


def test_from_the_same_states_a_step_gives_the_same_velocities(data):
    for name, model in physics_options.scenes():
        tuned = copy.copy(model)
        assert tune(tuned) or "boxes" in name
        gaps = velocity_gaps(model, tuned)
        assert max(gaps) < 1e-4 and np.median(gaps) < 1e-9, name


@pytest.mark.parametrize(
    ("options", "stays_tuned"),
    [
        ({"iterations": 5, "ls_iterations": 8}, False),
        ({"iterations": 3}, False),
        ({"tolerance": 1e-4}, False),
        ({"solver": mujoco.mjtSolver.mjSOL_PGS}, False),
        ({"solver": mujoco.mjtSolver.mjSOL_CG}, False),
        ({"cone": mujoco.mjtCone.mjCONE_ELLIPTIC, "impratio": 100}, True),
        ({"cone": mujoco.mjtCone.mjCONE_ELLIPTIC, "impratio": 100, "iterations": 10}, False),
    ],
    ids=str,
)
def test_the_rules_leave_out_what_would_change_a_step(data, options, stays_tuned):
    model = next(model for name, model in physics_options.scenes() if name == "G1 and a loose box")
    model.opt.timestep = 0.005
    for name, value in options.items():
        setattr(model.opt, name, value)
    tuned, forced = copy.copy(model), copy.copy(model)
    set_options(forced, ALL)
    assert bool(tune(tuned)) == stays_tuned
    assert max(velocity_gaps(model, tuned)) < 1e-9 and max(velocity_gaps(model, forced)) > 1e-5


@pytest.mark.parametrize(
    "option", ['iterations="5" ls_iterations="8"', 'tolerance="1e-06"', 'solver="PGS"', 'noslip_iterations="3"']
)
def test_the_reason_names_the_settings(option):
    model = mujoco.MjModel.from_xml_string(f"<mujoco><option {option}/><worldbody>{CHAIN}</worldbody></mujoco>")
    assert tune(model) == () and why_untuned(model).startswith(f"with {option}, tuning could change")
    assert not model.opt.disableflags and model.opt.jacobian == mujoco.mjtJacobian.mjJAC_AUTO


def test_the_env_and_the_report_say_why_a_model_is_not_tuned(humanoid, tmp_path, capsys):
    model = copy.copy(humanoid[0])
    assert sim.TrackingEnv(model, humanoid[1], 1, tune_physics=True).untuned_reason == ""
    model.opt.iterations = 5
    assert sim.TrackingEnv(model, humanoid[1], 1).untuned_reason == ""
    env = sim.TrackingEnv(model, humanoid[1], 1, tune_physics=True)
    assert env.tuned_options == () and 'iterations="5"' in env.untuned_reason
    mujoco.mj_saveModel(model, str(tmp_path / "model.mjb"))
    motion.save_clip(tmp_path / "clip.npz", humanoid[1], "unilab")
    files = ["--model", str(tmp_path / "model.mjb"), "--motion", str(tmp_path / "clip.npz")]
    assert cli.main(["run", *files, "--envs", "1", "--steps", "1", "--tune-physics"]) == 0
    assert 'Physics not tuned: with iterations="5"' in capsys.readouterr().out


@pytest.mark.parametrize(
    "files", [("g1/B_Fence1.onnx", "g1/B_Fence1.npz"), ("field/dance_102.onnx", "field/dance_102.npz")]
)
def test_the_published_policies_still_play(data, files, capsys):
    policy, clip = (data.parent / name for name in files)
    deploy = policy.with_suffix(".deploy.yaml")
    arguments = ["--model", g1.MODEL, "--motion", clip, "--policy", policy, "--resample", 50, "--envs", 1]
    arguments += ["--deploy", deploy] if deploy.exists() else []
    assert cli.main(["run", *map(str, arguments), "--steps", "300", "--tune-physics", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["tuned_options"] == list(ALL) and report["terminations"] == 0


def test_the_argument_and_the_variable(humanoid, monkeypatch):
    model, clip = humanoid
    assert sim.TrackingEnv(model, clip, 1).tuned_options == ()
    monkeypatch.setenv("MOTRIX_NATIVE_PHYSICS", "tuned")
    assert sim.TrackingEnv(model, clip, 1).tuned_options == (ISLANDS, MIDPHASE)
    assert sim.TrackingEnv(model, clip, 1, tune_physics=False).tuned_options == ()
    assert not model.opt.disableflags
    with pytest.raises(TypeError, match="tune_physics: expected"):
        sim.TrackingEnv(model, clip, 1, tune_physics="no")


def test_a_checkpoint_records_the_options_and_an_older_one_loads_either_way(humanoid):
    plain, tuned = (sim.TrackingEnv(*humanoid, 2, tune_physics=choice) for choice in (False, True))
    plain.reset(seed=0)
    saved = plain.state_dict()
    with pytest.raises(ValueError, match="saved with other tuned physics"):
        tuned.load_state_dict(saved)
    settings = json.loads(saved["settings"].tobytes())
    del settings["tuned physics"]
    for env in (plain, tuned):
        env.load_state_dict({**saved, "settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)})
        np.testing.assert_array_equal(env.batch.state, saved["physics"])


def test_named_options_are_set_without_the_rules(humanoid, monkeypatch):
    monkeypatch.setenv("MOTRIX_NATIVE_PHYSICS", "tuned")
    model, clip = copy.copy(humanoid[0]), humanoid[1]
    model.opt.iterations = 3
    env = sim.TrackingEnv(model, clip, 1, tune_physics=(ISLANDS, SPARSE))
    assert env.tuned_options == (SPARSE, ISLANDS) and env.model.opt.jacobian == mujoco.mjtJacobian.mjJAC_SPARSE
    assert env.model.opt.disableflags == int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
    env.reset()
    saved = env.state_dict()
    again = sim.TrackingEnv(model, clip, 1, tune_physics=json.loads(saved["settings"].tobytes())["tuned physics"])
    again.load_state_dict(saved)
    np.testing.assert_array_equal(again.batch.state, env.batch.state)
    assert sim.TrackingEnv(model, clip, 1, tune_physics=()).tuned_options == ()
    with pytest.raises(ValueError, match=r"tune_physics: .*sparse Jacobian.*fast"):
        sim.TrackingEnv(model, clip, 1, tune_physics=("fast",))
