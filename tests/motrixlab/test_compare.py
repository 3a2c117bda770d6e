"""`motrix-native compare` on the example task."""

import json
import re
import subprocess
import sys

import pytest

from motrix_env_core.native import _core, cli
from motrix_env_core.native.hosts.motrixlab._kernel import TracedKernel
from tests.process import ROOT

COMMAND = "compare", "motrixlab", "pendulum", "--import", "examples.motrixlab_task", "--envs", "8", "--steps", "60"


EDITED = "--import", "tests.motrixlab.edited_pendulum", "--envs", "8", "--steps", "60"
AWKWARD = "compare", "motrixlab", "awkward-pendulum", *EDITED


def compare(capfd, *more, command=COMMAND):
    status = cli.main([*command, "--json", *more])
    return status, json.loads(capfd.readouterr().out)


def with_verdict(report, verdict):
    return {term["name"]: term["why"] for term in report["terms"] if term["verdict"] == verdict}


def plant(monkeypatch, kind, change):
    run = TracedKernel.__call__

    def faulty(kernel, *arguments):
        run(kernel, *arguments)
        if kernel.kind == kind:
            change(*arguments)

    monkeypatch.setattr(TracedKernel, "__call__", faulty)


def test_the_example_agrees_in_c(capfd):
    status, report = compare(capfd)
    assert status == 0 and report["flags_agree"] and report["draws_agree"] and report["resets"] >= 8
    term = next(term for term in report["terms"] if term["name"] == "rewards.near_target")
    assert term["runs_in_c"] and term["largest_difference"] < 1e-6
    assert set(report["seconds"]["stock"]) == {"start", "outside_physics", "whole_step"}
    assert len(with_verdict(report, "agrees")) == len(report["terms"]) and report["tolerance"] == 1e-5
    low, median, high = report["quartiles"]["stock"]["whole_step"]
    assert low < median < high and median == pytest.approx(report["seconds"]["stock"]["whole_step"])


def test_an_override_reaches_the_task_and_a_pipe_gets_whole_names(capfd, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    assert cli.main([*COMMAND, "max_episode_seconds=0.02"]) == 0
    text = capfd.readouterr().out
    assert "observations.policy.action " in text and "with 480 resets" in text
    assert "Floats may differ by 1e-05" in text and re.search(r"Whole step .* ms \([\d.]+ to [\d.]+\)", text)


def change_reward(inputs, weights, buffers, outputs):
    buffers[0][3, 0] += 1e-3


def change_flag(inputs, weights, buffers, outputs):
    buffers[2][3, 0] ^= True


def change_draws(inputs, *_):
    next(value for value in inputs if getattr(value, "dtype", None) == "uint64")[3] += 1


@pytest.mark.parametrize(
    ("change", "name"),
    [(change_reward, "rewards.near_target"), (change_flag, "terminations.too_fast"), (change_draws, "random state")],
)
def test_a_planted_difference_is_caught(change, name, capfd, monkeypatch):
    plant(monkeypatch, "evaluate", change)
    status, report = compare(capfd)
    assert status == 1
    assert [term["name"] for term in report["terms"] if not term["agrees"]] == [name]
    assert (report["flags_agree"], report["draws_agree"]) == (change is not change_flag, change is not change_draws)


def test_only_the_named_terms_are_judged_and_at_the_given_tolerance(capfd, monkeypatch):
    plant(monkeypatch, "evaluate", change_reward)
    status, report = compare(capfd, "--term", "observations.*", "--term", "rewards.smooth")
    assert status == 0 and len(report["terms"]) == 4
    assert compare(capfd, "--term", "rewards.near_target")[0] == 1
    status, report = compare(capfd, "--term", "rewards.near_target", "--tolerance", "0.01")
    assert status == 0 and report["tolerance"] == 0.01


@pytest.mark.filterwarnings("ignore:.*stays MotrixLab's")
class TestAwkwardTerms:
    def test_a_filter_a_draw_and_a_sum_that_cancels_are_no_differences(self, capfd):
        status, report = compare(capfd, command=AWKWARD)
        why = with_verdict(report, "not compared")
        assert status == 0 and why.keys() == {"actions.joint_position", "commands.clock.advance"}
        assert why["actions.joint_position"] == "the host runs it on both sides"
        assert "np.random" in why["commands.clock.advance"]
        assert report["resets"] == 4 and "commands.clock.reset_env" in with_verdict(report, "agrees")

    @pytest.mark.parametrize(("kind", "hook"), [("evaluate", "update"), ("reset", "reset_env")])
    def test_a_hook_whose_state_differs_has_that_in_its_own_row(self, kind, hook, capfd, monkeypatch):
        state = {"update": "ticks", "reset_env": "starts"}[hook]
        names = []
        prepare = TracedKernel.prepare
        monkeypatch.setattr(TracedKernel, "prepare", lambda *given: names.append(given[2]) or prepare(*given))

        def change(inputs, *_):
            inputs[names[0].index(f"commands.clock.{state}")][2] += 1

        plant(monkeypatch, kind, change)
        status, report = compare(capfd, command=AWKWARD)
        assert status == 1 and {f"commands.clock.{hook}"} == {
            name for name in with_verdict(report, "differs") if name.startswith("commands.")
        }

    @pytest.mark.parametrize(("error", "verdict"), [(2.4e-4, "not compared"), (1, "differs")])
    def test_a_sum_that_cancels_may_be_off_by_its_rounding_and_no_more(self, error, verdict, capfd, monkeypatch):
        """Its products are near 3,000, whose last bit is 2.4e-4."""

        def change(inputs, weights, buffers, outputs):
            buffers[0][3, 2] += error

        plant(monkeypatch, "evaluate", change)
        status, report = compare(capfd, command=AWKWARD)
        assert status == (verdict == "differs") and "rewards.momentum" in with_verdict(report, verdict)

    def test_naming_only_what_cannot_be_compared_is_an_error(self, capfd):
        assert cli.main([*AWKWARD, "--term", "actions.*"]) == 2
        assert "nothing was compared" in capfd.readouterr().err


def test_a_stock_env_that_does_not_compile_is_an_error_in_one_line(capfd):
    assert cli.main(["compare", "motrixlab", "clipped-pendulum", *EDITED]) == 2
    error = capfd.readouterr().err.splitlines()[-1]
    assert re.fullmatch(r".*while building the stock env: TypingError: .*clip.*edited_pendulum.py, line \d+\)", error)
    assert len(error) < 500


def test_a_module_that_exits_is_an_error(tmp_path, monkeypatch, capfd):
    (tmp_path / "quits.py").write_text("import sys\nsys.exit()")
    monkeypatch.syspath_prepend(tmp_path)
    assert cli.main([*COMMAND, "--import", "quits"]) == 2
    assert "SystemExit" in capfd.readouterr().err


def test_a_reader_that_leaves_early_does_not_change_the_status():
    command = sys.executable, "-m", "motrix_env_core.native.cli", *COMMAND
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert process.returncode == 0


@pytest.mark.filterwarnings("default:motrix-native has a bug")
def test_a_bug_of_ours_is_an_error_and_not_stock_against_stock(capfd, monkeypatch):
    monkeypatch.setattr(_core, "run_program", None)
    assert cli.main(COMMAND) == 2
    assert "motrix-native has a bug" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*COMMAND, "rewards.nothing.weight=2"], "an existing field"),
        ([*COMMAND[:2], "nothing"], "is not registered"),
        ([*COMMAND, "--import", "nothing"], "nothing"),
        ([*COMMAND, "--term", "rewards.nothing"], "matches none of actions.joint_position, rewards.near_target"),
    ],
)
def test_a_mistake_gets_a_message(arguments, message, capfd):
    assert cli.main(arguments) == 2
    assert message in capfd.readouterr().err
