"""Fixtures for tests of the service. Those that take `database_url` run on both databases."""

import os

import pytest

from tests.support.postgres import Postgres, find_postgres
from tests.support.processes import needed
from tests.support.server import api_of, service_in

for name in [name for name in os.environ if name.startswith("KEDFACE_")]:
    del os.environ[name]  # a developer's own gallery is no place for tests


@pytest.fixture(scope="session")
def postgres():
    with Postgres(needed(find_postgres(), "Postgres")) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """For KEDFACE_DATABASE_URL: None for SQLite, or an empty database on Postgres."""
    return request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None


@pytest.fixture
def shared_engines(engine, monkeypatch):
    """Services in this process load each model's networks once, and not for every test."""
    from core.engine import Engine

    real = Engine.open
    loaded = engine.__dict__.setdefault("_for_other_tests", {})

    def open_once(model, runtime):
        key = (model.id, runtime.weights_dir)
        if key not in loaded:
            loaded[key] = real(model, runtime)
        return loaded[key]

    monkeypatch.setattr(Engine, "open", open_once)


@pytest.fixture
def service(tmp_path, database_url, shared_engines):
    """A service with an empty gallery, on each database."""
    with service_in(tmp_path, database_url=database_url) as opened:
        yield opened


@pytest.fixture
def api(service):
    """The API with an admin key, on each database."""
    with api_of(service) as calls:
        yield calls


@pytest.fixture
def lite(tmp_path, shared_engines):
    """The API with an admin key, on SQLite alone: for what no database has a part in."""
    with service_in(tmp_path) as opened, api_of(opened) as calls:
        yield calls
