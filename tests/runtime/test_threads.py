"""The thread policy, forks, and Python threads."""

import os
import sys
import threading

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._process import cpus, settings
from tests.kernels.calls import all_calls
from tests.process import ROOT, python, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
SCORE = """
import os, numpy as np

def score(envs=8192, threads=None, ids=None):
    import motrix_env_core.native as native
    if threads:
        native.set_num_threads(threads)
    rows = np.broadcast_to(np.random.default_rng(0).random((2, 1, 14, 4), np.float32), (2, envs, 14, 4))
    out = np.empty(envs, np.float32)
    before = len(os.listdir("/proc/self/task"))
    if ids is None:
        native.kernels.reward_motion_body_ori_kernel(*rows, np.arange(14), 1.0, out)
    else:
        native.kernels.reset_action_queue_kernel(rows[0].copy(), ids)
    return 1 + len(os.listdir("/proc/self/task")) - before, float(out.sum()) if ids is None else 0
"""
CPUS = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
HUGE = 1_000_000
LAYERS = ["helpers", "openmp"] if native.info()["openmp"] else ["helpers"]


@pytest.mark.parametrize(
    ("call", "variables", "threads"),
    [
        ("score(1024)", {"OMP_NUM_THREADS": 4, "NUMBA_NUM_THREADS": 4}, 1),
        ("score()", {"OMP_NUM_THREADS": 2}, min(2, CPUS)),
        (f"score({HUGE})", {"OMP_NUM_THREADS": 2}, min(2, CPUS)),
        (f"score({HUGE})", {"OMP_NUM_THREADS": 1}, 1),
        (f"score({HUGE})", {"NUMBA_NUM_THREADS": 1}, 1),
        (
            f"os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]) or score({HUGE})",
            {"OMP_NUM_THREADS": 4},
            1,
        ),
        ("score(threads=3)", {"OMP_NUM_THREADS": 1}, 3),
        ("score()", {"MOTRIX_NATIVE_THREADS": 3}, 3),
        ("score(8, threads=3)", {}, 1),
        ("score(threads=3, ids=np.arange(8192))", {}, 3),
        ("score(threads=3, ids=np.r_[np.arange(8192), -1])", {}, 1),
    ],
)
@pytest.mark.parametrize("layer", LAYERS)
def test_how_many_threads_a_call_starts(call, variables, threads, layer):
    variables = {**variables, "MOTRIX_NATIVE_THREADING_LAYER": layer}
    assert int(python(f"{SCORE}\nprint(({call})[0])", **variables).stdout) == threads


def test_bad_settings():
    default = native.get_num_threads()
    for value in (0, -1, 10**6, 1.5, True):
        with pytest.raises((TypeError, ValueError), match="n: expected"):
            native.set_num_threads(value)
    assert native.info()["threads"] == default
    for variable in ("MOTRIX_NATIVE_THREADS", "MOTRIX_NATIVE_ISA", "MOTRIX_NATIVE_THREADING_LAYER"):
        assert f"{variable}: expected" in python("import motrix_env_core.native", ok=False, **{variable: "many"}).stderr


def test_the_instruction_set_can_be_chosen(isa):
    assert (
        python("import motrix_env_core.native as n; print(n.info()['isa'])", MOTRIX_NATIVE_ISA=isa).stdout.strip()
        == isa
    )


# Another library's parallel region, before we are even imported.
FOREIGN_POOL = """import ctypes; gomp = ctypes.CDLL("libgomp.so.1")
    gomp.GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("parent", ["score(threads=2)", FOREIGN_POOL], ids=["our pool", "foreign pool"])
@pytest.mark.parametrize("layer", LAYERS)
def test_workers_use_threads_and_give_the_same_bits(method, parent, layer, tmp_path):
    (tmp_path / "main.py").write_text(f"""{SCORE}
if __name__ == "__main__":
    import multiprocessing
    {parent}
    with multiprocessing.get_context("{method}").Pool(1) as pool:
        threads, total = pool.apply_async(score, (8192, 2)).get(timeout=60)
        assert threads == 2 and total == score(threads=2)[1] > 0
""")
    run(sys.executable, tmp_path / "main.py", cwd=ROOT, MOTRIX_NATIVE_THREADING_LAYER=layer)


def test_python_threads_run_during_a_kernel():
    """With the GIL held through a call, no other thread could see its output half written."""
    rows, out = np.broadcast_to(np.float32(0.5), (1, 64, 4)).copy(), np.zeros(300_000, np.float32)
    rows = np.broadcast_to(rows, (len(out), 64, 4))
    outputs = [out, out.copy()]
    overlapped = False
    for _ in range(20):
        workers = [
            threading.Thread(
                target=native.kernels.reward_motion_body_ori_kernel, args=(rows, rows, np.arange(64), 1, each)
            )
            for each in outputs
        ]
        for each in outputs:
            each[:] = 0
        for worker in workers:
            worker.start()
        while any(worker.is_alive() for worker in workers):
            overlapped |= all(each[0] for each in outputs) and not any(each[-1] for each in outputs)
        assert all((each == 1).all() for each in outputs)
        if overlapped:
            break
    assert overlapped


@pytest.fixture(params=LAYERS)
def layer(request):
    native._core.prefer_openmp(request.param == "openmp")
    assert native.info()["threading_layer"] == request.param
    yield request.param
    native._core.prefer_openmp(False)


def test_every_layer_and_count_gives_the_same_bits(layer):
    results = []
    for threads in (1, 2, 5):
        native.set_num_threads(threads)
        results.append([call.run() for call in all_calls(700).values()])
    np.testing.assert_equal(results[1:], [results[0]] * 2)


@pytest.mark.skipif(CPUS < 2, reason="needs two CPUs")
@pytest.mark.parametrize("layer", LAYERS)
def test_importing_us_does_not_pin_the_process(layer):
    code = f"""{SCORE}
before = os.sched_getaffinity(0)
assert score({HUGE})[0] > 1 and os.sched_getaffinity(0) == before
from motrix_env_core.native._process import cpus
assert cpus.usable_cpus() == {CPUS}
"""
    python(code, OMP_PROC_BIND="true", MOTRIX_NATIVE_THREADING_LAYER=layer)


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/job", {"pod/job/cpu.max": "max 100000", "pod/cpu.max": "250000 100000"}, 3),
        ("0::/pod/job", {"pod/job/cpu.max": "50000 100000", "pod/cpu.max": "800000 100000"}, 1),
        (
            "3:cpu,cpuacct:/docker/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            2,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("3:memory:/", {}, None),
    ],
)
def test_a_containers_quota_caps_the_default(tmp_path, monkeypatch, membership, files, quota):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    unlimited = native.get_num_threads()
    with monkeypatch.context() as patch:
        patch.setattr(cpus, "_MEMBERSHIPS", tmp_path / "membership")
        patch.setattr(cpus, "_CGROUPS", tmp_path)
        settings._read_environment()
        found = cpus.cpu_quota(), cpus.usable_cpus(), native.get_num_threads()
    settings._read_environment()
    assert found == (quota, min(CPUS, quota or CPUS), min(unlimited, quota or unlimited))


def test_calls_from_several_threads_are_correct(layer):
    from concurrent.futures import ThreadPoolExecutor

    native.set_num_threads(2)
    with ThreadPoolExecutor(4) as pool:
        calls = [call for seed in range(4) for call in all_calls(500, seed=seed).values()]
        assert len(list(pool.map(lambda call: call.check(), calls))) == len(calls)


def test_helpers_sleep_between_calls():
    code = f"""{SCORE}
import time
score(threads=3)
time.sleep(0.001)
tasks = os.listdir("/proc/self/task")
states = [open(f"/proc/self/task/{{task}}/stat").read().rpartition(")")[2].split() for task in tasks]
print(sorted(fields[0] for fields in states))
"""
    # A helper that a busy machine has not yet run may still be on its way to sleep. One that spins always is.
    expected = str(["R", "S", "S"])
    assert any(python(code, OPENBLAS_NUM_THREADS=1).stdout.strip() == expected for _ in range(10))


def test_many_short_calls_on_more_threads_than_cores(layer):
    native.set_num_threads(7)
    rows = np.random.default_rng(0).random((2, 700, 14, 3), np.float32)
    outputs = np.zeros((3000, 700), np.float32)
    for out in outputs:
        native.kernels.reward_motion_body_pos_kernel(*rows, np.arange(14), 1.0, out)
    assert outputs[0].all() and (outputs == outputs[0]).all()
