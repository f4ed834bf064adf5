import pytest

from peerveil.provider.api.guards import RateLimit


@pytest.fixture
def unthrottled(monkeypatch):
    monkeypatch.setattr(RateLimit, "spend", lambda self, pseudonym: None)
