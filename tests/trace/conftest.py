import pytest

from motrix_env_core.native._compiler import kernel


@pytest.fixture
def traces(monkeypatch):
    """A list that gets an item for each trace."""
    made, traced = [], kernel.traced
    monkeypatch.setattr(kernel, "traced", lambda *given: made.append(1) or traced(*given))
    return made
