"""UniLab's real env, before and after install(), with a torch policy in the loop."""

import argparse
import importlib.metadata
import itertools
import tempfile
from typing import Any

import numpy as np
import torch

from motrix_env_core.native.hosts import unilab
from tests.unilab.task import IS_NUMBA, make_env

from . import phases
from .timing import Report, race


def stepper(env: Any, swapped: bool, use: Any) -> phases.Step:
    torch.manual_seed(0)
    sizes = env.state.obs["obs"].shape[1], 512, 256, 128
    layers = [layer for pair in itertools.pairwise(sizes) for layer in (torch.nn.Linear(*pair), torch.nn.ELU())]
    policy = torch.nn.Sequential(*layers, torch.nn.Linear(128, 29))

    def step() -> dict[str, float]:
        use(swapped)
        with torch.no_grad():
            actions = policy(torch.as_tensor(env.state.obs["obs"]))
        timing = env.step(actions.numpy() if IS_NUMBA else actions).info["timing"]
        return {phase: timing[f"{phase}_ms"] for phase in ("update_state", "reset_done")}

    return step


def switch() -> Any:
    """install() and uninstall() as a swap of attributes, cheap enough to do between timed steps."""
    import sys

    from unilab.tasks.motion_tracking.common import manager_terms as terms

    owners = [module for name, module in sys.modules.items() if name.startswith(("unilab", "unisim"))]
    owners += [] if IS_NUMBA else [terms._BodyTerm, terms.BadAnchorPosZOnly]
    before = [dict(vars(owner)) for owner in owners]
    unilab.install()
    changes = [
        (owner, name, (old, vars(owner)[name]))
        for owner, attributes in zip(owners, before, strict=True)
        for name, old in attributes.items()
        if vars(owner)[name] is not old
    ]

    def use(swapped: bool) -> None:
        for owner, name, versions in changes:
            setattr(owner, name, versions[swapped])

    return use


def torch_terms(report: Report, env: Any, use: Any) -> None:
    """The env's own term objects, on its command's tensors repeated to 8192 envs."""
    from unilab.tasks.motion_tracking.common import manager_terms as terms

    command = env.command_manager.get_term("motion")
    five = [
        cfg
        for manager in (env.reward_manager, env.termination_manager)
        for cfg in map(manager.get_term_cfg, manager.active_terms)
        if isinstance(cfg.func, terms.BadAnchorPosZOnly) or type(cfg.func).__name__.endswith("ErrorExp")
    ]
    assert len(five) == 5
    rows = torch.arange(8192) % env.num_envs
    for owner in (command, command._motion_data, command.metrics):
        fields = owner if isinstance(owner, dict) else vars(owner)
        fields.update(
            {
                name: value[rows]
                for name, value in fields.items()
                if torch.is_tensor(value) and value.shape[:1] == (env.num_envs,)
            }
        )
    command._tensor_all_rows = torch.arange(8192)
    torch.set_num_threads(1)
    for title, work in {
        "five terms": lambda: [cfg.func(env, **cfg.params) for cfg in five],
        "relative state": command._refresh_relative_state,
        "metrics": command._update_torch_error_metrics_mask,
    }.items():
        sides = {
            name: lambda swapped=swapped, work=work: (use(swapped), work())
            for name, swapped in (("ours", True), ("UniLab (torch)", False))
        }
        report.add(f"{title}, 8192 envs", race(sides))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=4096)
    envs = parser.parse_args().envs
    version = importlib.metadata.version("unilab")
    report = Report(f"unilab-{version}", torch=torch.__version__, numpy=np.__version__)
    with tempfile.TemporaryDirectory() as folder:
        before, after = make_env(folder, envs), make_env(folder, envs)
        use = switch()
        phases.compare(
            report,
            f"UniLab {version}",
            envs,
            {"before": stepper(before, False, use), "after": stepper(after, True, use)},
        )
        if not IS_NUMBA:
            torch_terms(report, after, use)
