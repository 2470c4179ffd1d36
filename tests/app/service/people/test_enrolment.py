"""Enrolment is one transaction, whatever fails and whoever else enrols."""

import gc
import itertools
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import Engine, event

from app.errors import Code, ServiceError
from app.service.access.callers import OPERATOR
from app.service.people import collections, enrolment
from app.service.people.subjects import list_subjects
from core.images.decode import Photo
from tests.support.gallery import PERSONAL, contents, half_enrolments
from tests.support.pictures import faceless
from tests.support.server import service_in


class PowerCutError(Exception):
    pass


def test_a_failure_at_any_write_leaves_nothing(service, orl):
    def cut_off(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "COMMIT")) and next(writes) == last:
            raise PowerCutError

    event.listen(Engine, "before_cursor_execute", cut_off)
    try:
        for last in itertools.count():  # noqa: B007
            writes = itertools.count()
            try:
                enrolment.enroll(service, OPERATOR, orl(1, 1), "Ada", idempotency_key="once")
                break
            except PowerCutError:
                with service.database.read() as connection:
                    assert half_enrolments(connection) == []
                    assert not any(contents(connection, PERSONAL).values())
    finally:
        event.remove(Engine, "before_cursor_execute", cut_off)
    assert last > 5


def test_rivals_for_one_name_make_one_subject(service, orl):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: enrolment.enroll(service, OPERATOR, orl(1, n), "Ada"), range(1, 5)))
    assert [(s.name, s.face_count) for s in list_subjects(service, OPERATOR).items] == [("Ada", 4)]


def test_rivals_with_one_idempotency_key_make_one_face(service, orl):
    def enrol(collection):
        try:
            order = {"collection": collection, "idempotency_key": "once"}
            return enrolment.enroll(service, OPERATOR, orl(1, 1), "Ada", **order).face_id
        except ServiceError as error:
            return error.code

    collections.create_collection(service, OPERATOR, "door")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(enrol, ["default", "door"] * 2))
    assert (len(set(answers)), answers.count(Code.IDEMPOTENCY_KEY_REUSED)) == (2, 2)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_refusal_holds_on_to_no_pixels(service, monkeypatch):
    def watched(*arguments):
        opened.append(weakref.ref(photo := real(*arguments)))
        return photo

    opened, real = [], Photo.from_source
    monkeypatch.setattr(Photo, "from_source", watched)
    gc.disable()
    try:
        with pytest.raises(ServiceError, match="no face") as refusal:
            enrolment.enroll(service, OPERATOR, faceless(), "Ada")
        assert (refusal.value.code, [photo() for photo in opened]) == (Code.NO_FACE, [None])
    finally:
        gc.enable()


def test_screening_loses_none_of_the_subjects_that_identify_would_name(
    tmp_path, shared_engines, orl
):
    """Also where a person's own faces are as many as are screened."""
    with service_in(tmp_path) as service:
        for person in range(1, 6):
            enrolment.enroll(service, OPERATOR, orl(person, 1), f"double of {person}")
        for person, photo in [*((1, n) for n in range(2, 10)), *((n, 2) for n in range(2, 9))]:
            enrolled = enrolment.enroll(service, OPERATOR, orl(person, photo), str(person))
            doubles = [f"double of {person}"] if person < 6 else []
            assert [match.subject.name for match in enrolled.also_matches] == doubles
