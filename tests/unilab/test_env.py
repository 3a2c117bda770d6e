"""What holds in both releases."""

import importlib.util
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from motrix_env_core.native import hosts
from tests.process import ROOT, python, run

from .task import IS_NUMBA

TERMS = "unilab.tasks.motion_tracking.common.manager_terms"
IS_OURS = (
    f"__import__('{TERMS}', fromlist=['_'])."
    + ("reward_motion_body_pos_kernel" if IS_NUMBA else "_bind_compiled_motion_metrics")
    + ".__module__.startswith('motrix_env_core.native')"
)


@pytest.mark.parametrize("backend", ["mujoco", "motrix"])
def test_the_real_env_gives_the_same_rewards_and_terminations(data, tmp_path, backend):
    for name, host in (("original", ""), ("swapped", "unilab")):
        run(
            sys.executable,
            "-m",
            "tests.unilab.rollout",
            tmp_path,
            backend,
            name,
            cwd=ROOT,
            MOTRIX_NATIVE_HOST=host,
            timeout=900,
        )
    original, swapped = (dict(np.load(tmp_path / f"{name}.npz")) for name in ("original", "swapped"))

    assert not original.pop("calls").size
    assert set(swapped.pop("calls")) >= {
        "reward_motion_body_pos_kernel",
        "reward_motion_body_ori_kernel",
        "termination_anchor_pos_kernel",
        "update_motion_relative_state_kernel",
        "update_motion_metrics_kernel",
        *(["copy_selected_body_state"] if backend == "mujoco" else []),
    }
    assert (original.pop("pool_started"), swapped.pop("pool_started")) == (IS_NUMBA, False)
    assert original["terminated"].sum() > 8
    np.testing.assert_array_equal(swapped.pop("terminated"), original.pop("terminated"))
    for key, expected in original.items():
        np.testing.assert_allclose(swapped[key], expected, rtol=3e-6, atol=1e-5, err_msg=key)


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


def test_an_unknown_version_is_refused(monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "9.0.0")
    with pytest.raises(hosts.UnsupportedHostError, match=r"9\.0\.0.*Nothing was swapped"):
        hosts.unilab.install()
    assert not eval(IS_OURS)


def test_an_edited_kernel_is_refused(tmp_path):
    shutil.copytree(Path(importlib.util.find_spec("unilab").origin).parent, tmp_path / "unilab")
    path = tmp_path / "unilab/tasks/motion_tracking/common" / ("kernels.py" if IS_NUMBA else "manager_terms.py")
    path.write_text(path.read_text().replace("angle = 2.0 *", "angle = 1.0 *"))
    assert (
        "differs from that of UniLab"
        in python("import unilab", cwd=tmp_path, ok=False, MOTRIX_NATIVE_HOST="unilab").stderr
    )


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
