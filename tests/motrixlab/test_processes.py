"""Caches, the environment variable and spawned workers, across processes."""

import json
import shutil
import sys
from pathlib import Path

import motrix_env_core.native as native
from tests.process import python, run

STEP = """
import json, numpy as np
from motrix_env_core.manager import ManagerEnv
from motrix_envs import configs
cfg = configs.walk(delay=(0, 0))
cfg.rewards = {"pose": cfg.rewards["pose"]}
env = ManagerEnv(cfg, num_envs=4)
reward = env.step(np.ones((4, 29), np.float32)).reward
print(json.dumps([
    env._reward_terms["pose"].dispatch.__module__,
    len(env._task_program.evaluate_kernel.stats.cache_hits),
    reward.tolist(),
]))
"""
USER = """
import numba, numpy as np
from motrix_env_core.native.hosts.lanes import squared_distance

@numba.njit(cache=True)
def term(a, b):
    return squared_distance(a, b)

print(term(np.ones(9, np.float32), np.zeros(9, np.float32)), len(term.stats.cache_hits))
"""
# Makes the import system take our package from another folder, as an upgrade would.
UPGRADED = "import motrix_env_core; motrix_env_core.__path__.insert(0, {!r})\n"


def edited_release(folder, file, old, new):
    shutil.copytree(Path(native.__file__).parent, folder / "native")
    path = folder / "native/hosts" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return UPGRADED.format(str(folder))


def test_the_hosts_cache_is_reused_and_never_stale(tmp_path):
    def step(prefix="", **variables):
        return json.loads(
            python(prefix + STEP, NUMBA_CACHE_DIR=tmp_path / "cache", **variables).stdout.splitlines()[-1]
        )

    module, hits, reward = step(MOTRIX_NATIVE_HOST="motrixlab")
    assert module.startswith("motrix_env_core.native") and hits == 0
    assert step(MOTRIX_NATIVE_HOST="motrixlab") == [module, 1, reward]

    install = "import motrix_env_core.native as native; native.hosts.motrixlab.install()\n"
    signature = edited_release(tmp_path / "a", "_lane_calls.py", "name: signature for", "name: signature + ' ' for")
    assert step(signature + install) == [module, 0, reward]
    term = edited_release(tmp_path / "b", "motrixlab/_terms.py", "(joint_pos, defaults,", "(defaults, joint_pos,")
    assert step(term + install) == [module, 0, reward]
    assert step()[:2] == ["motrix_envs.locomotion.humanoid.walk_manager_mdp.rewards", 0]


def test_a_users_cached_function_is_reused_and_refuses_to_run_stale(tmp_path):
    (tmp_path / "user.py").write_text(USER)
    assert python("import user", cwd=tmp_path).stdout.split() == ["9.0", "0"]
    assert python("import user", cwd=tmp_path).stdout.split() == ["9.0", "1"]
    upgrade = edited_release(tmp_path / "next", "lanes.py", "the action rate", "a changed lane")
    stale = python(upgrade + "import user", cwd=tmp_path, ok=False)
    assert stale.returncode == 1
    assert "cached with another release" in stale.stderr


def test_install_reaches_a_spawned_worker(tmp_path):
    (tmp_path / "train.py").write_text("""
import multiprocessing

def worker():
    from motrix_env_core.manager import ManagerEnv
    from motrix_envs import configs
    print(type(ManagerEnv(configs.walk(), num_envs=2).action_terms["joint_position"]).__name__)

if __name__ == "__main__":
    import motrix_env_core.native as native
    for switch in (native.hosts.motrixlab.install, native.hosts.motrixlab.uninstall):
        switch()
        child = multiprocessing.get_context("spawn").Process(target=worker)
        child.start()
        child.join()
""")
    assert run(sys.executable, tmp_path / "train.py").stdout.split() == [
        "NativeJointPositionActionTerm",
        "JointPositionActionTerm",
    ]
