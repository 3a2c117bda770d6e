import gc
import os

import pytest
from hypothesis import settings

import motrix_env_core.native as native
from motrix_env_core.native import _core
from tests import g1

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
# As pyproject.toml has it, for the processes that tests start.
os.environ["PYTHONWARNINGS"] = "error:motrix-native has a bug"


@pytest.fixture(params=native.info()["isas"])
def isa(request):
    before = _core.isa()
    assert _core.select_isa(request.param)
    yield request.param
    _core.select_isa(before)


@pytest.fixture(autouse=True)
def default_threads():
    yield
    native.set_num_threads(None)


@pytest.fixture(scope="session")
def data():
    return g1.require()


@pytest.fixture(scope="session")
def g1_model(data):
    import mujoco

    return mujoco.MjModel.from_xml_path(str(g1.MODEL))


@pytest.fixture(scope="session")
def humanoid():
    model = native.sim.humanoid_model()
    return model, native.sim.humanoid_clip(model, fps=50, seconds=2)


def pytest_collection_finish():
    """The thousands of collected tests last to the end, so the garbage collector need not visit them again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_sessionfinish(session, exitstatus):
    """A run in which every test skips has checked nothing."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if exitstatus == 0 and reporter and reporter.stats.get("skipped") and not reporter.stats.get("passed"):
        reporter.write_line("every test was skipped", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
