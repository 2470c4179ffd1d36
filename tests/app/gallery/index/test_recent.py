"""A replica that keeps shortlisted rows still honours every change that another has made."""

from contextlib import closing
from datetime import timedelta

from app.gallery.index import recent
from app.gallery.queries import templates
from app.gallery.records import Role, now
from app.service.access.callers import OPERATOR
from app.service.people import enrolment, subjects
from app.service.runtime import upkeep
from app.service.runtime.opening import open_service
from app.service.search import open_gallery, rank
from core.images.decode import open_photo


def test_no_change_is_missed_and_no_erased_name_is_kept(service, orl, engine, monkeypatch):
    photo = open_photo(orl(1, 3))
    probes = engine.describe(photo, engine.detect(photo))

    def candidates():
        gallery = open_gallery(service, OPERATOR, Role.MATCH, "default")
        return [match.subject for match in rank(service, gallery, probes)[0]]

    with closing(open_service(service.settings)) as other:
        first = enrolment.enroll(other, OPERATOR, orl(1, 1), "first").subject_id
        second = enrolment.enroll(other, OPERATOR, orl(2, 1), "second").subject_id
        assert candidates() == ["first", "second"]
        with monkeypatch.context() as patched:
            patched.delattr(templates, "of_faces")
            assert candidates() == ["first", "second"]

        subjects.update_subject(other, OPERATOR, first, name="renamed")
        assert candidates() == ["renamed", "second"]

        subjects.update_subject(other, OPERATOR, second, expires_at=now() + timedelta(hours=1))
        assert candidates() == ["renamed", "second"]
        with monkeypatch.context() as patched:
            patched.setattr(recent, "now", lambda: now() + timedelta(hours=2))
            assert candidates() == ["renamed"]

        subjects.merge_subjects(other, OPERATOR, first, second, keep="target")
        assert candidates() == ["second"]

        subjects.delete_subject(other, OPERATOR, second)
        upkeep.follow(service)
        assert service.recent._kept == {}
