"""A machine with no weights and no way to the hub."""

from tests.support.api import ok
from tests.support.orl import enrol_orl, identify_orl, tally
from tests.support.server import Server


def test_orl_on_the_embedded_pipeline(tmp_path, orl):
    with Server(tmp_path, weights_dir=None, env={"HF_HOME": str(tmp_path / "hub")}) as server:
        status = ok(server.api.get("/v1/status"))
        assert status["pipeline"] == "embedded"
        assert "KEDFACE_WEIGHTS_DIR" in status["notice"]
        assert "The embedded pipeline is in use" in server.output
        enrol_orl(server.api, orl)
        found = tally(identify_orl(server.api, orl, threads=2))
    print(found)
    assert found.named_rightly >= 0.85 * 270
    assert found.strangers_named <= 1
