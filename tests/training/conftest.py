import signal

import pytest

from .command import train


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert train(folder, 4, "--envs=8") == 0
    return folder


@pytest.fixture(autouse=True)
def signals_of_a_terminal():
    """A job in the background or under nohup ignores these, and so would the runs that the tests start."""
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGHUP: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)
