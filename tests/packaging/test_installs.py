"""Real installs into new virtual environments, outside the checkout."""

import json
import os
import shlex
import shutil
import sys
import zipfile

import pytest
import tomllib

from tests import g1
from tests.docs.pages import examples
from tests.process import ROOT, run

HOST = "motrix-env-core==0.4.0"
BOTH = (
    "import motrix_env_core as host, motrix_env_core.native as native;"
    "print(host.EnvCfg.__name__, native.info()['version'])"
)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The files that git would take, as a repository of their own."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "all"],
    ):
        run("git", *words, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def built(checkout):
    run(sys.executable, "-m", "build", cwd=checkout)
    return {kind: next(checkout.glob(f"dist/*.{suffix}")) for kind, suffix in (("wheel", "whl"), ("sdist", "tar.gz"))}


class Environment:
    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        run(python, "-m", "venv", folder / "venv")

    def __call__(self, program, *words, cwd=None, **options):
        return run(self.folder / "venv/bin" / program, *words, cwd=cwd or self.folder, **options)


@pytest.fixture
def env(tmp_path):
    return Environment(tmp_path)


def test_the_wheel_is_abi3_and_stays_in_its_own_folder(built):
    assert "-cp310-abi3-" in built["wheel"].name
    inside = [name for name in zipfile.ZipFile(built["wheel"]).namelist() if name.startswith("motrix_env_core/")]
    assert inside and all(name.startswith("motrix_env_core/native/") for name in inside)
    run(sys.executable, "-m", "abi3audit", "--strict", built["wheel"])


def test_a_wheel_an_sdist_and_a_git_url_each_run_the_main_job(built, checkout, env):
    env("pip", "install", built["wheel"])
    assert "[mujoco] extra" in env("motrix-native", "run", ok=False).stderr
    for source in (built["wheel"].as_uri(), built["sdist"].as_uri(), f"git+file://localhost{checkout}"):
        env("pip", "uninstall", "-y", "motrix-native")
        env("pip", "install", f"motrix-native[mujoco] @ {source}")
        assert (
            json.loads(env("motrix-native", "run", "--envs=2", "--steps=5", "--json").stdout)["rewards"][
                "motion_body_pos"
            ]
            > 0.9
        )


def test_the_wheel_jobs_tests_pass_with_its_extras_alone(built, checkout, tmp_path):
    job = tomllib.loads((checkout / "pyproject.toml").read_text())["tool"]["cibuildwheel"]
    env = Environment(tmp_path, os.environ.get("OLDEST_PYTHON", sys.executable))
    env("pip", "install", f"{built['wheel']}[{','.join(job['test-extras'])}]")
    for name in job["test-sources"]:
        (shutil.copytree if (checkout / name).is_dir() else shutil.copy)(checkout / name, tmp_path / name)
    assert " passed" in env(*shlex.split(job["test-command"]), MOTRIX_NATIVE_G1_DATA=g1.FOLDER).stdout


def test_the_readme_from_the_clones_root(checkout, env):
    clone = env.folder / "clone"
    run("git", "clone", checkout, clone)
    env("pip", "install", ".[mujoco]", "mypy", "-c", "constraints.txt", cwd=clone)
    assert examples(clone / "README.md", "python")
    example = "\n".join([*examples(clone / "README.md", "python"), "import motrix_env_core.native as native"])
    assert "site-packages" in env("python", "-c", f"{example}\nprint(native.__file__)", cwd=clone).stdout

    failed = env("motrix-native", "info", cwd=clone, ok=False, MOTRIX_NATIVE_ISA="sse")
    assert (failed.returncode, failed.stdout, failed.stderr.count("\n")) == (2, "", 1)
    assert failed.stderr.startswith("motrix-native: error: MOTRIX_NATIVE_ISA: expected")

    # the installed package carries its types
    env("mypy", "-c", example)
    assert "[arg-type]" in env("mypy", "-c", f"{example}\nnative.set_num_threads('two')", ok=False).stdout


@pytest.mark.skipif("NEWEST_PYTHON" not in os.environ, reason="set NEWEST_PYTHON to Python 3.15 or later")
def test_the_start_file_loads_the_hook_on_the_newest_python(built, tmp_path):
    env = Environment(tmp_path, os.environ["NEWEST_PYTHON"])
    env("pip", "install", "--no-deps", built["wheel"])
    code = "import sys; print([type(finder).__module__ for finder in sys.meta_path].count('_motrix_native_startup'))"
    beside_the_pth = env("python", "-W", "error", "-c", code)
    next(tmp_path.glob("venv/lib/*/site-packages/motrix_native.pth")).unlink()
    for done in (beside_the_pth, env("python", "-W", "error", "-c", code)):
        assert (done.stdout, done.stderr) == ("1\n", "")


def test_beside_the_hosts_wheel_and_uninstalled_again(built, env):
    env("pip", "install", HOST)
    host_files = sorted(env.folder.glob("venv/lib/*/site-packages/motrix_env_core/**/*.py"))
    versions = set(env("pip", "freeze").stdout.splitlines())
    env("pip", "install", built["wheel"])
    assert versions < set(env("pip", "freeze").stdout.splitlines())
    assert env("python", "-c", BOTH).stdout.startswith("EnvCfg")
    env("pip", "uninstall", "-y", "motrix-native")
    assert sorted(env.folder.glob("venv/lib/*/site-packages/motrix_env_core/**/*.py")) == host_files
    assert not env("python", "-c", "from motrix_env_core import EnvCfg").stderr


@pytest.mark.parametrize("layout", ["src", "."], ids=["by path", "by finder"])
def test_beside_an_editable_host(built, env, layout):
    host = env.folder / "host"
    env("pip", "install", "--no-deps", "--target", host / layout, HOST)
    shutil.rmtree(next((host / layout).glob("*.dist-info")))
    (host / "pyproject.toml").write_text(
        f'[project]\nname = "motrix-env-core"\nversion = "0.4.0"\n'
        f'[tool.setuptools.packages.find]\nwhere = ["{layout}"]\n'
    )
    env("pip", "install", built["wheel"], "omegaconf", "array-api-compat", "-e", host)
    assert env("python", "-c", BOTH).stdout.startswith("EnvCfg")


def test_editable_from_the_checkouts_root_and_elsewhere(checkout, env):
    env("pip", "install", "-e", checkout)
    for folder in (checkout, env.folder):
        assert (
            str(checkout)
            in env("python", "-c", "import motrix_env_core.native as n; print(n.__file__)", cwd=folder).stdout
        )
    env("pip", "install", HOST)
    for folder in (checkout, env.folder):
        assert env("python", "-c", BOTH, cwd=folder).stdout.startswith("EnvCfg")


def test_a_compiler_without_openmp_builds_a_package_with_threads(built, env):
    compiler = env.folder / "cc"
    compiler.write_text('#!/bin/sh\ncase "$*" in *-fopenmp*) exit 1;; esac\nexec cc "$@"\n')
    compiler.chmod(0o755)
    env("pip", "install", "--no-cache-dir", built["sdist"], "pytest", "hypothesis", CC=compiler)
    info = json.loads(env("motrix-native", "info", MOTRIX_NATIVE_THREADS=4).stdout)
    assert (info["openmp"], info["threads"]) == (False, 4)
    shutil.copytree(ROOT / "tests", env.folder / "tests")
    env(
        "python",
        "-m",
        "pytest",
        "--import-mode=importlib",
        "tests/kernels/test_parity.py",
        "-k",
        "bits_do_not_depend",
    )
