import pytest

from motrix_env_core.native._compiler import kernel


@pytest.fixture
def traces(monkeypatch):
    """A list that gets an item for each trace."""
    made, variant = [], kernel.Variant
    monkeypatch.setattr(kernel, "Variant", lambda *a, **k: made.append(1) or variant(*a, **k))
    return made
