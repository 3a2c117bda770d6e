import pytest

from motrix_env_core.native.hosts import unilab

from .task import IS_NUMBA

# `make test-unilab` runs this folder once for each release
collect_ignore = ["test_torch_release.py"] if IS_NUMBA else ["test_numba_release.py"]


@pytest.fixture(autouse=True)
def clean_host():
    yield
    unilab.uninstall()
