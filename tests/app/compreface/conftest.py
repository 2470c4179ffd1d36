from tests.support.listening import live  # noqa: F401
