"""`kedface collections set --visitor-days`."""

import io

from tests.support.api import ok


def test_visitors_are_turned_on_at_once_and_off_only_on_a_yes(kedface, served, monkeypatch):
    def after(*options):
        kedface("collections", "set", "default", "--visitor-days", *options)
        return ok(served.get("/v1/collections/default"))["visitor_days"]

    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert [after(7), after(0), after(0, "--yes")] == [7, 7, None]
