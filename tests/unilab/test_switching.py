"""Turning the swap on and off, and checkouts that differ from a release."""

import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

from tests.process import ROOT, python, run

from .task import IS_NUMBA

TERMS = "unilab.tasks.motion_tracking.common.manager_terms"
IS_OURS = (
    f"__import__('{TERMS}', fromlist=['_'])."
    + ("reward_motion_body_pos_kernel" if IS_NUMBA else "_bind_compiled_motion_metrics")
    + ".__class__.__module__.startswith('motrix_env_core.native')"
)


@pytest.mark.parametrize("before", ["pass", f"import {TERMS}"])
def test_install_before_or_after_the_import_and_uninstall(before):
    python(f"""
        {before}
        from motrix_env_core.native.hosts import unilab
        for _ in range(2):
            unilab.install()
            unilab.install()
            assert {IS_OURS}
            unilab.uninstall()
            assert not {IS_OURS}
    """)


def test_uninstall_leaves_every_module_and_class_of_the_host_as_it_was(folder):
    python(f"""
        import inspect, sys
        from tests.unilab.rollout import *

        def members():
            packages = "unilab", "unisim", "mjbatch"
            modules = [module for name, module in sys.modules.items() if name.partition(".")[0] in packages]
            classes = [each for module in modules for each in vars(module).values() if inspect.isclass(each)]
            return {{
                (owner, name): value for owner in modules + classes for name, value in vars(owner).items()
                if callable(value) or "motrix_native" in name
            }}

        step(make_env({str(folder)!r}, 4), np.zeros((4, 29)))
        before = members()
        env = swapped_env({str(folder)!r}, 4)
        step(env, np.zeros((4, 29)))
        assert members() != before
        hosts.unilab.uninstall()
        assert members() == before, members().items() ^ before.items()
        step(env, np.zeros((4, 29)))
        left = left_to_the_host(env)
        assert "state.kinematics" in left and all(name.startswith(("kernels.", "state.kin")) for name in left), left
    """)


def test_nothing_is_compiled_and_one_line_is_printed(folder):
    code = f"""
        import sys, numpy as np, torch
        torch.compile = lambda *args, **options: sys.exit("torch.compile")
        from tests.unilab.rollout import make_env, step
        env = make_env({str(folder)!r}, 8)
        assert sum(step(env, np.ones((8, 29)) * 3).terminated.sum() for _ in range(40))
        assert "numba" not in sys.modules or not sys.modules["numba"].np.ufunc.parallel._is_initialized
    """
    assert python(code, MOTRIX_NATIVE_HOST="unilab").stderr.count("motrix-native: UniLab:") == 1


def test_a_spawned_child_runs_our_kernels(tmp_path):
    (tmp_path / "train.py").write_text(f"""
import multiprocessing

def collector():
    print({IS_OURS})

if __name__ == "__main__":
    from motrix_env_core.native.hosts import unilab
    for switch in (unilab.install, unilab.uninstall):
        switch()
        child = multiprocessing.get_context("spawn").Process(target=collector)
        child.start()
        child.join()
""")
    assert run(sys.executable, tmp_path / "train.py").stdout.split() == ["True", "False"]


def test_an_unknown_layout_warns_under_the_variable_and_raises_in_code(tmp_path):
    (tmp_path / "unilab").mkdir()
    (tmp_path / "unilab/__init__.py").touch()
    assert python("import unilab", cwd=tmp_path, MOTRIX_NATIVE_HOST="unilab").stderr.count("runs as stock") == 1
    code = "from motrix_env_core.native.hosts import unilab; unilab.install()"
    assert "UnsupportedHostError" in python(code, cwd=tmp_path, ok=False).stderr


COMMON = "tasks/motion_tracking/common"
EDITS = [
    (
        "envs/mdp/rewards.py",
        "env.action_manager.action - env.action_manager.prev_action",
        "({}).clip(-50, 50)",
        "rewards.action_rate_l2",
    ),
    (f"{COMMON}/manager_terms.py", "error > threshold", "{} * 1.01", "terminations.ee_body_pos"),
    (
        f"{COMMON}/manager_terms.py",
        '_positive_std(std, term_name="motion anchor position")',
        "{} + env.common_step_counter / 100",
        "rewards.motion_global_root_pos",
    ),
    (
        f"{COMMON}/manager_terms.py",
        "np.abs(motion_z - robot_z) > threshold" if IS_NUMBA else "(motion_z - robot_z).abs() > threshold",
        "({}) | (command.time_steps >= 100)",
        "terminations.anchor_ori",
    ),
    (
        f"{COMMON}/manager_terms.py",
        '_positive_std(std, term_name="motion anchor orientation")',
        "{} * (0.1 if env.reward_manager.get_term_cfg('motion_body_pos').weight < 1 else 1)",
        "rewards.motion_global_root_ori",
    ),
    ("managers/observation_manager.py", "fresh = False", "{}; obs = obs * 2", "observations.actor observations.critic"),
    (
        f"{COMMON}/kernels.py",
        "angle = 2.0 *",
        "{} 0.5 *",
        "kernels.reward_motion_body_ori_kernel kernels.update_motion_metrics_kernel rewards.motion_body_ori",
    )
    if IS_NUMBA
    else (f"{COMMON}/manager_terms.py", "return angle.square()", "{} / 2", "kernels.metrics"),
]


def test_each_edit_in_a_checkout_costs_only_its_own_part(folder, tmp_path):
    shutil.copytree(Path(importlib.util.find_spec("unilab").origin).parent, tmp_path / "unilab")
    for file, old, new, _ in EDITS:
        path = tmp_path / "unilab" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new.format(old)))
    code = f"""
        from tests.unilab.rollout import compare, left_to_the_host
        print(*left_to_the_host(compare({str(folder)!r}, steps=60, envs=160)))
    """
    left = python(code, cwd=tmp_path, PYTHONPATH=ROOT).stdout.splitlines()[-1].split()
    assert set(left) == set(" ".join(edit[-1] for edit in EDITS).split())


@pytest.mark.parametrize("imports", ["torch, motrix_env_core.native", "motrix_env_core.native, torch"])
def test_we_do_not_fight_torchs_threads(imports):
    python(f"""
        import {imports}
        native = motrix_env_core.native
        torch.set_num_threads(1)
        assert native.get_num_threads() == 1
        native.set_num_threads(2)
        rows, out = torch.ones(9000, 14, 3), torch.zeros(9000)
        native.kernels.reward_motion_body_pos_kernel(rows, rows, torch.arange(14), 0.3, out)
        assert out.min() == 1 and (torch.get_num_threads(), native.get_num_threads()) == (1, 2)
        assert len({{line.split()[-1] for line in open("/proc/self/maps") if "libgomp" in line}}) == 1
    """)
