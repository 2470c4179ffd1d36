import logging

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from tests.support.server import environment, settings_for


@pytest.fixture
def kedface(tmp_path, monkeypatch):
    """Runs a command on the `lite` fixture's database, or on the one that the settings name."""
    monkeypatch.setattr(logging.root, "handlers", [])  # the commands set up their own

    def run(*arguments, input=None, **settings):
        env = environment(settings_for(tmp_path, **settings))
        return CliRunner().invoke(cli, list(map(str, arguments)), input=input, env=env)

    return run
