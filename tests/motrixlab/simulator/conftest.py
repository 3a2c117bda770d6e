import pytest

from tests.motrixlab.simulator.scenes import SIMULATORS


@pytest.fixture(params=SIMULATORS)
def simulator(request):
    return request.param


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """MuJoCo logs its warnings to a file in the working directory."""
    monkeypatch.chdir(tmp_path)
