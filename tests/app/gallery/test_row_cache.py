"""A replica that keeps a key's or a collection's row still sees each change at once."""

from contextlib import closing

from app.gallery.queries import collections
from app.service.runtime.opening import open_service


def test_every_commit_of_another_replica_shows_in_the_next_read(service):
    with closing(open_service(service.settings)) as other:
        for step in range(1, 200):
            known = service.rows.find(collections.find, "default")
            with other.database.write() as connection:
                collections.change(connection, known.id, false_name_rate=step / 1000)
            assert service.rows.find_kept(collections.find, "default") is None
            assert service.rows.find(collections.find, "default").false_name_rate == step / 1000


def test_only_sqlite_keeps_rows_and_only_those_that_exist(service):
    asked = []

    def find(connection, name):
        asked.append(name)
        return collections.find(connection, name)

    for name in ("default", "absent") * 3:
        service.rows.find(find, name)
    assert asked.count("absent") == 3
    assert asked.count("default") == (1 if service.database.sqlite_file else 3)
