import pytest

from .command import train


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert train(folder, 4, "--envs=8") == 0
    return folder
