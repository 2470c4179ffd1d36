"""One client never stops the others."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.http.byte_budget import MOST_EXEMPT, ByteBudget
from app.http.limits import JSON_BODIES_PER_KEY
from app.service.abandonment import abandoned
from core.images.decode import Photo
from tests.support.api import ok, refusal
from tests.support.listening import listening
from tests.support.processes import wait_for
from tests.support.server import KEDFACE, Server
from tests.support.slow_sender import SlowSender, form

PLACES = 21


@pytest.fixture
def small(tmp_path, shared_engines):
    with listening(tmp_path, threads=1, queue_size=PLACES - 1, upload_memory_mb=2) as api:
        yield api


def queue_holds(api, count):
    return f"kedface_queue_requests {count}.0" in api.get("/metrics").text


def test_stalled_uploads_hold_up_no_other_key(small, orl):
    hog, other = small.new_key("match"), small.new_key("match")
    part = form(image=bytes(200_000))[:-20]
    for length, sent in [
        ("Transfer-Encoding: chunked", b"1\r\n-\r\n"),
        ("Content-Length: 30000000", b"-"),
        ("Content-Length: 30000000", part),  # twice the budget in all
    ]:
        senders = [SlowSender(hog, "/v1/identify", b"", length=length) for _ in range(PLACES)]
        with ThreadPoolExecutor(PLACES) as pool:
            for sender in senders:
                pool.submit(sender.admitted().send, sent)
            assert refusal(hog.identify(orl(1, 1))) == (503, "overloaded")
            ok(other.identify(orl(1, 1)))
            for sender in senders:
                sender.socket.close()
        wait_for(lambda: queue_holds(small, 0))


@pytest.mark.parametrize("path", ["/v1/subjects", "/api/v1/recognition/subjects"])
def test_stalled_json_bodies_are_few_and_hold_up_no_other_key(small, orl, path):
    hog, other = small.new_key("enroll"), small.new_key("enroll")
    stalled = [
        SlowSender(hog, path, {"name": "Ada"}).admitted() for _ in range(JSON_BODIES_PER_KEY)
    ]
    assert {SlowSender(hog, path, {"name": "Ada"}).status() for _ in range(100)} == {503}
    ok(other.post("/v1/subjects", name="Grace"))
    ok(other.identify(orl(1, 1)))
    ok(hog.identify(orl(1, 1)))
    for sender in stalled:
        sender.socket.close()
    wait_for(lambda: hog.post("/v1/subjects", name="Ada").is_success)


@pytest.mark.slow
def test_more_stalled_bodies_than_a_shell_allows_files_hold_up_no_other_key(tmp_path, orl):
    command = ["sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh", *KEDFACE, "serve"]
    with Server(tmp_path, command=command) as server:
        hog, other = server.api.new_key("admin"), server.api.new_key("enroll")
        bodies = {"/v1/subjects": {}, "/v1/identify": b"--x", "/v1/enroll": b"--x"}
        stalled = [SlowSender(hog, *request) for request in bodies.items() for _ in range(300)]
        photo = form(image=orl(1, 1), subject=b"Ada")
        assert SlowSender(other, "/v1/enroll", photo).finish() == 201
        assert SlowSender(other, "/v1/subjects", {"name": "Grace"}).finish() == 201
        assert other.name_of(orl(1, 3)) == "Ada"
        for sender in stalled:
            sender.socket.close()


def test_requests_stop_when_their_client_goes(small, orl, monkeypatch):
    begun, open_photo = [], Photo.from_source

    def open_once_abandoned(*arguments, **options):
        begun.append(True)
        assert abandoned.get().wait(60)
        return open_photo(*arguments, **options)

    monkeypatch.setattr(Photo, "from_source", open_once_abandoned)
    body = form(image=orl(1, 1))
    running = SlowSender(small, "/v1/identify", body).send(body)
    wait_for(lambda: begun)
    queued = [SlowSender(small, "/v1/identify", body).send(body) for _ in range(10)]
    wait_for(lambda: queue_holds(small, 11))
    for sender in queued:
        sender.socket.close()
    wait_for(lambda: queue_holds(small, 1))
    running.socket.close()
    wait_for(lambda: queue_holds(small, 0))
    metrics = small.get("/metrics").text
    assert begun == [True]
    assert 'kedface_stage_seconds_count{stage="detect"} 0.0' in metrics
    assert 'route="/v1/identify",status="499"} 11.0' in metrics


@given(st.lists(st.tuples(st.integers(0, 5), st.lists(st.integers(0, 60), max_size=6)), min_size=1))
def test_every_upload_ends_and_memory_stays_within_its_bound(uploads):
    memory, held = ByteBudget(100), {}
    bound = 100 + MOST_EXEMPT * max(sum(chunks) for _, chunks in uploads)

    async def send(client, chunks):
        with memory.open(client) as upload:
            for chunk in chunks:
                await memory.take(upload, chunk)
                held[upload] = held.get(upload, 0) + chunk
                assert sum(held.values()) <= bound
                await asyncio.sleep(0)
            held.pop(upload, None)

    async def send_all():
        await asyncio.wait_for(asyncio.gather(*(send(*upload) for upload in uploads)), 60)

    asyncio.run(send_all())
