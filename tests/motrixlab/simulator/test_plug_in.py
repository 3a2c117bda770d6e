"""How MotrixLab finds the simulator, and what it says where it cannot run."""

from tests.process import python

BUILD = """
from examples.motrixlab_task import registry
def build(**options):
    return registry.make("pendulum", num_envs=2, **options).sim.name
"""


def test_it_is_never_the_default_and_costs_nothing_until_it_is_chosen():
    code = """
import sys
print(build(), [name for name in ("mujoco", "motrix_env_core.native") if name in sys.modules])
print(build(sim="mujoco-batch"))
"""
    assert python(BUILD + code).stdout.splitlines()[-2:] == ["motrixsim []", "mujoco-batch"]


def test_without_mujoco_the_host_runs_and_the_choice_says_what_to_install():
    code = "import sys\nsys.modules['mujoco'] = None\nprint(build())\nbuild(sim='mujoco-batch')"
    done = python(BUILD + code, ok=False)
    assert done.stdout.splitlines()[-1] == "motrixsim"
    assert done.stderr.splitlines()[-1].endswith("needs MuJoCo: pip install 'motrix-native[mujoco]'")


def test_an_old_mujoco_is_refused_with_the_pin_that_holds_it(tmp_path):
    (tmp_path / "mujoco").mkdir()
    (tmp_path / "mujoco/__init__.py").write_text("__version__ = '3.9.0'")
    (tmp_path / "motrix_env_mujoco-0.4.0.dist-info").mkdir()
    (tmp_path / "motrix_env_mujoco-0.4.0.dist-info/METADATA").write_text(
        "Name: motrix-env-mujoco\nVersion: 0.4.0\nRequires-Dist: mujoco==3.9.0\nRequires-Dist: mujoco-warp<1\n"
    )
    done = python(f"{BUILD}import sys\nsys.path.insert(0, {str(tmp_path)!r})\nbuild(sim='mujoco-batch')", ok=False)
    assert done.stderr.splitlines()[-1].endswith(
        "3.9.0 is installed: lift the pin mujoco==3.9.0 of motrix-env-mujoco, then pip install 'mujoco>=3.17'"
    )
