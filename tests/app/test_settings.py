import re

import pytest

from app.gallery.database import database_url
from app.settings import Settings, load_settings
from core.errors import KedfaceError
from tests.support.data import ROOT


def test_a_bad_value_is_named_and_never_repeated(monkeypatch):
    monkeypatch.setenv("KEDFACE_ADMIN_KEY", "top secret")
    monkeypatch.setenv("KEDFACE_THREADS", "many")
    with pytest.raises(KedfaceError, match=r"KEDFACE_ADMIN_KEY: .*KEDFACE_THREADS: ") as raised:
        load_settings()
    assert "secret" not in str(raised.value)


def test_an_empty_value_is_unset(monkeypatch):
    monkeypatch.setenv("KEDFACE_ADMIN_KEY", "")
    assert load_settings().admin_key is None


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_each_spelling_of_postgres_is_taken(scheme):
    url = database_url(Settings(database_url=f"{scheme}://me:p%40ss@db/faces?sslmode=require"))
    assert (url.drivername, url.password) == ("postgresql+psycopg", "p@ss")
    assert url.query["sslmode"] == "require"


@pytest.mark.parametrize("url", ["mysql://me:secret@db/faces", "sqlite://", "secret"])
def test_other_databases_are_refused(url):
    with pytest.raises(KedfaceError, match="must look like postgresql://") as raised:
        database_url(Settings(database_url=url))
    assert "secret" not in str(raised.value)


def test_the_manual_lists_every_setting():
    listed = re.findall(r"^\| `KEDFACE_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.M)
    assert set(listed) == {name.upper() for name in Settings.model_fields}
