"""`motrix-native compare` on UniLab's tracking task."""

import json

import pytest

from motrix_env_core.native import cli
from motrix_env_core.native.hosts.unilab import _env

from . import own_terms
from .stand_ins import humanoid_and_clip
from .task import IS_NUMBA


def compare(folder, capfd, *options):
    model, clip = humanoid_and_clip(folder)
    files = f"env.scene.model_file={model}", f"env.commands.motion.params.motion_file={clip}"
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
    unseen = {name: term["why"] for name, term in terms.items() if term["verdict"] == "not compared"}
    assert unseen["rewards.motion_joint_pos"] == "no step has called it"
    assert unseen["finiteness scans"] == ("no step has called it" if IS_NUMBA else "it gave no numbers of its own")
    in_c = {name for name, term in terms.items() if term["runs_in_c"]}
    assert len(in_c) >= 18 and in_c & unseen.keys() <= {"finiteness scans", "state.joints"}
    assert terms["observations.critic.body_pos"]["verdict"] == "agrees"
    assert 0 < report["seconds"]["swapped"]["outside_physics"] < report["seconds"]["swapped"]["whole_step"]


def test_with_tuned_physics_the_numbers_are_still_compared(folder, capfd):
    status, report = compare(folder, capfd, "--tune-physics")
    assert status == 0 and report["resets"] and report["physics"] == "tuned: islands off, midphase off"


def test_a_planted_difference_is_caught_and_does_not_spread_through_the_simulator(folder, capfd, monkeypatch):
    attach = _env.Attachment.attach

    def with_a_fault(attachment):
        attach(attachment)
        term = attachment._env.action_manager.get_term("joint_pos")
        process = term.process_actions

        def faulty(actions):
            process(actions)
            term._processed_actions[2, 5] += 0.3

        term.process_actions = faulty

    monkeypatch.setattr(_env.Attachment, "attach", with_a_fault)
    status, report = compare(folder, capfd)
    assert status == 1
    assert [term["name"] for term in report["terms"] if not term["agrees"]] == ["actions.joint_pos", "controls"]


@pytest.mark.parametrize("term", ["luck", "warm_up"])
def test_a_term_with_a_generator_or_a_counter_of_its_own_is_not_compared(folder, capfd, term):
    status, report = compare(folder, capfd, f"+reward.luck={{func: {own_terms.__name__}.{term}, weight: 1.0}}")
    terms = {term["name"]: term for term in report["terms"]}
    assert status == 0 and terms["rewards.luck"]["why"] == "two stock envs differ in it too"
    assert terms["rewards.motion_body_pos"]["verdict"] == "agrees"


def test_an_unknown_task_gets_a_message(capfd):
    assert cli.main(["compare", "unilab", "nothing/mujoco"]) == 2
    assert "expected a task such as" in capfd.readouterr().err
