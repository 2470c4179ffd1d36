"""What one replica has answered, the other honours on its very next request."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import ok

WRITERS = 4


def write_then_read(apis, orl, rounds=1000):
    """Each writer has a person of its own, in the collection that all of them change."""

    def stale_answers(person):
        steps = _steps(apis, orl(person, 1), person)
        return [step for step, fresh in itertools.islice(steps, rounds // WRITERS) if not fresh]

    with ThreadPoolExecutor(WRITERS) as pool:
        stale = list(itertools.chain(*pool.map(stale_answers, range(11, 11 + WRITERS))))
    assert stale == []
    return f"{rounds} write-then-read rounds by {WRITERS} concurrent writers, no stale answer"


def _steps(apis, photo, person):
    """Yields the kind of each write, and whether the other replica showed it."""
    chance = random.Random(person)
    for number in itertools.count():
        name = f"person {person}, visit {number}"
        one, other = chance.sample(apis, 2)
        path = "/v1/subjects/" + ok(one.enroll(photo, name))["subject_id"]
        yield "enrolment", other.name_of(photo) == name

        if number % 2 == 0:
            ok(one.patch(path, name=f"{name}, renamed"))
            yield "renaming", other.name_of(photo) == f"{name}, renamed"

        one, other = chance.sample(apis, 2)
        ok(one.delete(path))
        yield "deletion", f"person {person}," not in other.identify(photo, top_k=WRITERS).text

        if number % 2 == 0:
            key = ok(one.post("/v1/keys", role="match"))
            yield "new key", other.using(key["key"]).get("/v1/status").status_code == 200
            ok(one.delete(f"/v1/keys/{key['id']}"))
            yield "revocation", other.using(key["key"]).get("/v1/status").status_code == 401
