"""`motrix-native compare` on UniLab's tracking task."""

import json

from motrix_env_core.native import cli
from motrix_env_core.native.hosts.unilab import _env
from tests import g1

from .task import clip_in


def compare(folder, capfd, *options):
    files = f"env.scene.model_file={g1.MODEL}", f"env.commands.motion.params.motion_file={clip_in(folder)}"
    status = cli.main(
        ["compare", "unilab", "g1_motion_tracking/mujoco", *files, "--envs", "8", "--steps", "40", "--json", *options]
    )
    return status, json.loads(capfd.readouterr().out)


def test_the_tracking_task_agrees(folder, capfd):
    status, report = compare(folder, capfd)
    assert status == 0 and report["resets"] and report["flags_agree"] and report["draws_agree"]
    terms = {term["name"]: term for term in report["terms"]}
    for name in ("rewards.motion_body_pos", "observations.actor"):
        assert terms[name]["runs_in_c"] and 0 < terms[name]["largest_difference"] < 1e-5
    assert 0 < report["seconds"]["swapped"]["outside_physics"] < report["seconds"]["swapped"]["whole_step"]


def test_with_tuned_physics_the_numbers_are_still_compared(folder, capfd):
    status, report = compare(folder, capfd, "--tune-physics")
    assert status == 0 and report["resets"] and report["physics"].startswith("tuned: sparse Jacobian")


def test_a_planted_difference_is_caught_and_does_not_spread_through_the_simulator(folder, capfd, monkeypatch):
    accelerate = _env._accelerate

    def with_a_fault(env):
        accelerate(env)
        term = env.action_manager.get_term("joint_pos")
        process = term.process_actions

        def faulty(actions):
            process(actions)
            term._processed_actions[2, 5] += 0.3

        term.process_actions = faulty

    monkeypatch.setattr(_env, "_accelerate", with_a_fault)
    status, report = compare(folder, capfd)
    assert status == 1
    assert [term["name"] for term in report["terms"] if not term["agrees"]] == ["controls"]


def test_an_unknown_task_gets_a_message(capfd):
    assert cli.main(["compare", "unilab", "nothing/mujoco"]) == 2
    assert "expected a task such as" in capfd.readouterr().err
