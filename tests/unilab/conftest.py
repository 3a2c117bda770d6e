import os

import pytest

# Compiled, the stock env takes a minute to build, and the last bits of its resets depend on the compiler.
os.environ["TORCHDYNAMO_DISABLE"] = "1"

from motrix_env_core.native.hosts import unilab

from .task import IS_NUMBA

# `make test-unilab` runs this folder once for each release
collect_ignore = ["test_torch_release.py"] if IS_NUMBA else ["test_numba_release.py", "test_numba_env.py"]


@pytest.fixture(autouse=True)
def clean_host():
    yield
    unilab.uninstall()


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("task")
