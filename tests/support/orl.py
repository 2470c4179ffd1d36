"""The end-to-end check: photo 1 of 30 ORL people is enrolled, and 10 others are strangers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.support.api import ok

ENROLLED = range(1, 31)
MATED = [(person, photo) for person in ENROLLED for photo in range(2, 11)]
STRANGERS = [(person, photo) for person in range(31, 41) for photo in range(1, 11)]


@dataclass(frozen=True)
class Tally:
    ranked_first: int
    """Of the 270 other photos of the enrolled, those whose first candidate is right."""
    named_rightly: int
    named_wrongly: int
    strangers_named: int
    """Of 100."""


def enrol_orl(api, orl):
    for person in ENROLLED:
        ok(api.enroll(orl(person, 1), f"s{person}"))


def identify_orl(api, orl, photos=(*MATED, *STRANGERS), threads=1):
    """The answer to each (person, photo)."""
    with ThreadPoolExecutor(threads) as pool:
        answers = pool.map(lambda which: ok(api.identify(orl(*which))), photos)
        return dict(zip(photos, answers, strict=True))


def tally(answers):
    def first(which):
        faces = answers[which]["faces"]
        return faces[0]["candidates"][0]["subject"] if faces else None

    def named(which):
        return [face["match"]["subject"] for face in answers[which]["faces"] if face["match"]]

    return Tally(
        ranked_first=sum(first(which) == f"s{which[0]}" for which in MATED),
        named_rightly=sum(named(which) == [f"s{which[0]}"] for which in MATED),
        named_wrongly=sum(bool(set(named(which)) - {f"s{which[0]}"}) for which in MATED),
        strangers_named=sum(bool(named(which)) for which in STRANGERS),
    )


def run_orl(server, orl, every=13):
    """The tally on a server with an empty gallery, once its answers are seen to be stable.

    All photos are sent in parallel. After a restart, a share of them is sent again one by one.
    """
    enrol_orl(server.api, orl)
    parallel = identify_orl(server.api, orl, threads=6)
    server.restart()
    serial = identify_orl(server.api, orl, list(parallel)[::every])
    assert serial == {which: parallel[which] for which in serial}
    return tally(parallel)
