"""The rules of KEDFACE_MODEL, and the first admin key."""

import pytest
from sqlalchemy import Engine, event

from app.errors import ServiceError
from app.service.access.callers import OPERATOR, authenticate
from app.service.models import choosing
from app.service.models.engines import read_model
from app.service.models.switching import active_model, begin_change, switch_model
from app.service.people import collections, enrolment
from app.service.recognition import matching
from app.service.runtime.monitoring import status
from core.errors import KedfaceError, ModelFileError, WeightsError
from core.networks.weights import SFACE, YUNET
from tests.support.server import service_in

pytestmark = pytest.mark.usefixtures("shared_engines")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a service on the same data each time, by default with the weights."""
    monkeypatch.setattr("app.service.models.choosing.PATIENCE_SECONDS", 60)

    def started(weights=True, **settings):
        return service_in(tmp_path, **settings | ({} if weights else {"weights_dir": tmp_path}))

    return started


def name_of(service, photo):
    [face] = matching.identify(service, OPERATOR, photo).faces
    return face.decision.match and face.decision.match.subject.name


def test_auto_moves_up_from_classic_to_embedded_and_on_to_neural(start, database_url, orl):
    def names(service):
        return [name_of(service, orl(person, 3)) for person in (1, 2, 3)]

    with start(weights=False, database_url=database_url, model="classic") as service:
        for person in (1, 2):
            enrolment.enroll(service, OPERATOR, orl(person, 1), f"s{person}")
    with start(weights=False, database_url=database_url) as service:
        state = status(service, OPERATOR)
        assert (state["pipeline"], "KEDFACE_WEIGHTS_DIR" in state["notice"]) == ("embedded", True)
        assert names(service) == ["s1", "s2", None]
    with start(database_url=database_url) as service:
        state = status(service, OPERATOR)
        assert (state["pipeline"], state["notice"]) == ("neural", None)
        assert names(service) == ["s1", "s2", None]


def test_auto_leaves_a_gallery_with_no_crops_on_its_pipeline(start, orl):
    with start(weights=False) as service:
        collections.update_collection(service, OPERATOR, "default", keep_crops=False)
        enrolment.enroll(service, OPERATOR, orl(2, 1), "Ada")
    with start() as service:
        state = status(service, OPERATOR)
        assert (state["pipeline"], state["model_change"]) == ("embedded", None)
        assert "no crop" in state["notice"]
        assert name_of(service, orl(2, 3)) == "Ada"


def test_a_gallery_on_neural_never_drops_unasked_nor_to_classic(start, orl):
    with start() as service:
        enrolment.enroll(service, OPERATOR, orl(1, 1), "Ada")
    with pytest.raises(WeightsError, match=f"(?s)never drops.*{SFACE.name}"), start(weights=False):
        pass
    with pytest.raises(KedfaceError, match="on the neural pipeline"), start(model="classic"):
        pass
    with start() as service:
        with pytest.raises(KedfaceError, match="never drops"):
            switch_model(service, "classic")
        assert name_of(service, orl(1, 3)) == "Ada"


def test_a_replica_with_no_weights_does_not_undo_anothers_move_up(start, orl, monkeypatch):
    with start(weights=False) as service:
        enrolment.enroll(service, OPERATOR, orl(2, 1), "Ada")
        with service.database.write() as connection:
            assert begin_change(connection, read_model("neural"))
    with start(weights=False) as service:
        assert status(service, OPERATOR)["model_change"].pipeline == "neural"

    def overtaken(service):
        """The other replica finishes between this one's choice and its lock."""
        monkeypatch.setattr(choosing, "_choose", choose)
        chosen = choose(service)
        with start():
            return chosen

    choose = choosing._choose
    monkeypatch.setattr(choosing, "_choose", overtaken)
    with pytest.raises(WeightsError, match="never drops"), start(weights=False):
        pass


def test_status_reads_no_faces(start):
    statements = []
    with start(weights=False) as service:
        event.listen(Engine, "before_cursor_execute", note := lambda *a: statements.append(a[2]))
        try:
            assert status(service, OPERATOR)["notice"]
        finally:
            event.remove(Engine, "before_cursor_execute", note)
    assert statements
    assert not [statement for statement in statements if "FROM faces" in statement]


def test_a_setting_that_has_not_changed_does_not_undo_a_switch(start, other_model, orl):
    with start(model="neural") as service:
        enrolment.enroll(service, OPERATOR, orl(1, 1), "Ada")
        chosen, _ = switch_model(service, other_model)
    for _ in range(2):
        with start(model="neural") as service:
            assert active_model(service) == chosen
    with start(model="embedded") as service:
        assert active_model(service).pipeline == "embedded"


def test_a_gallery_whose_network_is_gone_can_start_on_another_model(start, orl, monkeypatch):
    monkeypatch.setattr("app.service.models.choosing.PATIENCE_SECONDS", 0)
    with start() as service:
        enrolment.enroll(service, OPERATOR, orl(2, 1), "Ada")
    with start(weights=False, model="embedded") as service:
        assert name_of(service, orl(2, 3)) == "Ada"


def test_what_is_asked_for_by_name_is_what_runs(start, tmp_path, other_model):
    names_both_files = f"(?s)KEDFACE_WEIGHTS_DIR.*{YUNET.name}.*{SFACE.name}"
    for model in ("neural", other_model):
        with pytest.raises(WeightsError, match=names_both_files), start(False, model=model):
            pass
    with pytest.raises(ModelFileError, match="nerual"), start(model="nerual"):
        pass
    with start(model="classic") as service:
        state = status(service, OPERATOR)
        assert (state["pipeline"], state["notice"]) == ("classic", None)


def test_auto_keeps_a_model_of_ones_own(start, other_model, orl):
    with start() as service:
        packaged = active_model(service)
        enrolment.enroll(service, OPERATOR, orl(1, 1), "Ada")
    with start(model=other_model) as service:
        own = active_model(service)
    with start() as service:
        assert active_model(service) == own != packaged
        assert name_of(service, orl(1, 3)) == "Ada"


def test_a_new_admin_key_in_the_settings_replaces_the_old(start):
    with start(admin_key="the-first-long-admin-key"):
        pass
    with start(admin_key="the-second-long-admin-key") as service:
        assert authenticate(service, "the-second-long-admin-key").role == "admin"
        with pytest.raises(ServiceError, match="unknown or revoked"):
            authenticate(service, "the-first-long-admin-key")
