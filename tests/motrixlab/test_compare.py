"""`motrix-native compare` on the example task."""

import json

import pytest

from motrix_env_core.native import cli
from motrix_env_core.native.hosts.motrixlab._kernel import TracedKernel

COMMAND = "compare", "motrixlab", "pendulum", "--import", "examples.motrixlab_task", "--envs", "8", "--steps", "60"


def compare(capfd, *more):
    status = cli.main([*COMMAND, "--json", *more])
    return status, json.loads(capfd.readouterr().out)


def test_the_example_agrees_in_c(capfd):
    status, report = compare(capfd)
    assert status == 0 and report["flags_agree"] and report["draws_agree"] and report["resets"] >= 8
    term = next(term for term in report["terms"] if term["name"] == "rewards.near_target")
    assert term["runs_in_c"] and term["largest_difference"] < 1e-6
    assert set(report["seconds"]["stock"]) == {"start", "outside_physics", "whole_step"}


def test_an_override_reaches_the_task_and_the_table_names_each_term(capfd):
    assert cli.main([*COMMAND, "max_episode_seconds=0.02"]) == 0
    text = capfd.readouterr().out
    assert "rewards.near_target" in text and "with 480 resets" in text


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
    run = TracedKernel.__call__

    def faulty(kernel, *arguments):
        run(kernel, *arguments)
        if "evaluate" in kernel.filename:
            change(*arguments)

    monkeypatch.setattr(TracedKernel, "__call__", faulty)
    status, report = compare(capfd)
    assert status == 1
    assert [term["name"] for term in report["terms"] if not term["agrees"]] == [name]
    assert (report["flags_agree"], report["draws_agree"]) == (change is not change_flag, change is not change_draws)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*COMMAND, "rewards.nothing.weight=2"], "an existing field"),
        ([*COMMAND[:2], "nothing"], "is not registered"),
        ([*COMMAND, "--import", "nothing"], "nothing"),
    ],
)
def test_a_mistake_gets_a_message(arguments, message, capfd):
    assert cli.main(arguments) == 2
    assert message in capfd.readouterr().err
