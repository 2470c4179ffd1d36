"""What /v1/status says of the model."""

from datetime import timedelta

from app.service.models.engines import read_model
from app.service.models.switching import begin_change
from tests.support.api import ok
from tests.support.server import api_of, service_in


def test_a_change_of_model_that_has_stopped_is_not_reported_as_running(
    tmp_path, shared_engines, orl, other_model, monkeypatch
):
    with service_in(tmp_path) as service, api_of(service) as api:
        ok(api.enroll(orl(1, 1), "Ada"))
        assert ok(api.get("/v1/status"))["calibration"].startswith("training")
        with service.database.write() as connection:
            begin_change(connection, read_model(other_model))
        for patience, running in [(timedelta(hours=1), True), (timedelta(0), False)]:
            monkeypatch.setattr("app.service.models.switching.STALLED", patience)
            status = ok(api.get("/v1/status"))
            assert status["model_change"]["running"] == running
            assert ("interrupted" in status["notice"]) != running
