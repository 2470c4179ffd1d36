"""Photos in child processes: the same answers as without, whatever becomes of a child."""

import multiprocessing
import os
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace

import psutil
import pytest

from app.service.abandonment import AbandonedError, abandoned
from app.service.photos import photo_process, photo_processes
from app.service.photos.examining import SMALL_PIXELS
from app.service.photos.photo_job import PhotoJob
from app.service.photos.photo_process import PhotoProcess, PhotoProcessError
from app.service.photos.photo_processes import CONTENDED, PhotoProcesses
from app.service.photos.photo_tasks import AssessFaces, DescribeFaces, FaceFilter
from app.settings import PHOTO_PROCESS_BYTES
from core.images.formats import ImageSource
from tests.support.api import ADMIN_KEY, ok
from tests.support.photos import opened, placed, saved
from tests.support.pictures import faceless, side_by_side
from tests.support.processes import wait_for
from tests.support.server import Server, api_of, service_in

STARTED = "a photo process has started"
PHOTOS = 15
"""How many `answers` sends."""


def job_of(photo, task=None):
    return PhotoJob(ImageSource.open(photo, 10**8, lambda: None), task or AssessFaces(FaceFilter()))


def endless(_engine, photo, _faces):
    while True:
        photo.pixels()


def faulty(*_):
    raise ValueError("Ada Lovelace")


def stuck(*_):
    os.kill(os.getpid(), signal.SIGSTOP)


def fatal(*_):
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def child(engine, runtime):
    with closing(PhotoProcess(engine)) as process:
        process.load(runtime)
        yield process


@pytest.fixture
def processes(runtime):
    with closing(PhotoProcesses(2, runtime)) as pool:
        yield pool


def two_at_once(processes, engine):
    with processes.borrow(engine) as first, processes.borrow(engine) as second:
        return first, second


def both_started(processes, engine):
    return wait_for(lambda: all(both := two_at_once(processes, engine)) and both)


def answers(api, orl, portrait):
    """Of every call that takes one photo, with refusals, less what differs between galleries."""
    pair = side_by_side(orl(1, 2), orl(2, 2))
    key = {"x-api-key": ADMIN_KEY}
    ok(api.patch("/v1/collections/default", visitor_days=1))
    responses = [
        api.enroll(orl(1, 1), "Ada"),
        api.enroll(portrait, "Grace", dry_run=True),
        api.enroll(pair, "Ada"),
        api.enroll(pair, "Alan"),
        api.enroll(pair, "Alan", face_index=5),
        api.enroll(faceless(), "Nobody"),
        api.identify(pair, top_k=3, source="door"),
        api.identify(pair, max_faces=1),
        api.identify(portrait[: len(portrait) // 2]),
        api.verify(orl(1, 3), subject="Ada"),
        api.verify(orl(1, 3), reference=orl(1, 4)),
        api.send("detect", pair),
        api.http.post("/api/v1/recognition/recognize", files={"file": pair}, headers=key),
    ]
    preview = api.request("POST", "/console/preview", files={"image": portrait})
    statuses = [one.status_code for one in (*responses, preview)]
    assert statuses == [201] * 3 + [422] * 3 + [200, 200, 422] + [200] * 5
    counts = re.findall(r'stage_seconds_count{stage="de.*} (\d+)', api.get("/metrics").text)
    assert counts == [str(PHOTOS), str(PHOTOS - 1), str(PHOTOS - 1)]  # one cannot be decoded
    return [without_ids(one.json()) for one in responses], preview.content


def without_ids(value):
    if isinstance(value, dict):
        return {name: without_ids(one) for name, one in value.items() if not name.endswith("id")}
    return list(map(without_ids, value)) if isinstance(value, list) else value


def test_every_call_is_answered_as_without_a_child(tmp_path, lite, child, orl, portrait):
    expected = answers(lite, orl, portrait)
    with service_in(tmp_path / "other") as service, api_of(service) as api:
        lent = []
        service.photos.processes.borrow = lambda _: lent.append(child) or nullcontext(child)
        assert answers(api, orl, portrait) == expected
        assert len(lent) == PHOTOS
        ok(api.identify(saved(placed((1920, 1080), [(opened(portrait), 0, 0)]), "JPEG")))
        assert len(lent) == PHOTOS


def test_an_abandoned_job_stops_and_leaves_the_child_ready(child, orl):
    def run_abandoned():
        abandoned.set(stop := threading.Event())
        stop.set()
        child.run(job_of(orl(1, 1), endless), {})

    with ThreadPoolExecutor(1) as thread, pytest.raises(AbandonedError):
        thread.submit(run_abandoned).result(60)
    assert len(child.run(job_of(orl(1, 1)), {})) == 1


def test_a_fault_is_logged_without_its_text_and_a_crash_fails_one_job(engine, runtime, orl, capfd):
    with closing(PhotoProcess(engine)) as process:
        process.load(runtime)
        for task, survives in ((faulty, True), (fatal, False)):
            with pytest.raises(PhotoProcessError):
                process.run(job_of(orl(1, 1), task), {})
            assert (process.exit_code is None) == survives
    logged = capfd.readouterr().err
    assert "in faulty" in logged
    assert "Lovelace" not in logged


def test_photos_that_come_one_at_a_time_start_no_process(processes, engine):
    before = multiprocessing.active_children()
    for _ in range(10 * CONTENDED):
        with processes.borrow(engine) as process:
            assert process is None
    assert multiprocessing.active_children() == before


def test_processes_start_under_load_are_replaced_and_end(processes, engine, monkeypatch):
    first, second = both_started(processes, engine)
    with processes.borrow(engine), processes.borrow(engine):
        for _ in range(10 * CONTENDED):
            assert two_at_once(processes, engine) == (None, None)
    time.sleep(photo_processes.LOADED_SECONDS)
    with processes.borrow(engine) as process:
        assert process is None

    first.kill()
    assert first not in two_at_once(processes, engine)
    processes.tidy()
    survivors = both_started(processes, engine)
    assert second in survivors

    monkeypatch.setattr(photo_processes, "IDLE_SECONDS", 0)
    processes.tidy()
    assert all(process.exit_code for process in survivors)


def test_a_stuck_process_is_killed_and_its_death_is_logged(
    processes, engine, orl, monkeypatch, caplog
):
    both_started(processes, engine)
    with ThreadPoolExecutor(1) as thread, processes.borrow(engine) as process:
        waiting = thread.submit(process.run, job_of(orl(1, 1), stuck), {})
        processes.tidy()
        assert process.exit_code is None
        monkeypatch.setattr(photo_processes, "STUCK_SECONDS", 0)
        processes.tidy()
        assert isinstance(waiting.exception(60), PhotoProcessError)
    processes.tidy()
    assert caplog.records[-1].fields == {"exit_code": -signal.SIGKILL}


@pytest.mark.slow
def test_a_child_stays_within_its_share_of_memory(engine, runtime, orl):
    faces = [opened(orl(person, 1)).reduce(3) for person in range(1, 41)]
    before = set(psutil.Process().children())
    with closing(PhotoProcess(engine)) as process:
        process.load(runtime)
        for width in (700, 850, 1000, 1280, 1920) * 3:
            tiles = [(face, 80 * (n % 8), 90 * (n // 8)) for n, face in enumerate(faces)]
            photo = saved(placed((width, SMALL_PIXELS // width), tiles), "PNG")
            assert len(process.run(job_of(photo, DescribeFaces(FaceFilter(), True)), {})) > 30
        own = max(one.memory_full_info().uss for one in set(psutil.Process().children()) - before)
    assert own < PHOTO_PROCESS_BYTES


def test_no_photo_goes_to_a_process_with_another_model(processes, engine):
    outdated, other = both_started(processes, engine), replace(engine)
    assert two_at_once(processes, other) == (None, None)
    processes.tidy()
    assert all(process.exit_code for process in outdated)


@pytest.mark.parametrize("cause", ["no weights", "an upgrade"])
def test_after_a_failed_start_none_is_tried_for_a_while(
    engine, runtime, caplog, monkeypatch, cause
):
    if cause == "an upgrade":
        monkeypatch.setattr(photo_process, "_RELEASE", "0.0.1")
    else:
        runtime = replace(runtime, weights_dir=None)
    with closing(PhotoProcesses(1, runtime)) as processes:
        wait_for(lambda: not any(two_at_once(processes, engine)) and caplog.records)
        before = multiprocessing.active_children()
        for _ in range(10 * CONTENDED):
            processes.tidy()
            assert two_at_once(processes, engine) == (None, None)
        assert multiprocessing.active_children() == before
    assert caplog.text.count("could not start") == 1


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["its group", "kill -9"])
def test_children_finish_their_photos_and_never_outlive_the_server(tmp_path, orl, stop):
    with Server(tmp_path, threads=2, photo_processes=2) as server, ThreadPoolExecutor(6) as pool:
        ok(server.api.enroll(orl(1, 1), "Ada"))
        photos = [orl(1, 3), orl(2, 3)] * 20
        while server.output.count(STARTED) < 2:
            assert list(pool.map(server.api.name_of, photos)) == ["Ada", None] * 20
        children = psutil.Process(server.process.pid).children()
        crowd = side_by_side(*(orl(person, 2) for person in range(1, 21)))
        under_way = [pool.submit(server.api.identify, crowd) for _ in range(6)]
        wait_for(lambda: any(answer.done() for answer in under_way))
        if stop == "its group":
            os.killpg(server.process.pid, signal.SIGTERM)
            assert {len(ok(answer.result())["faces"]) for answer in under_way} == {20}
            assert server.process.wait(30) == 0
        else:
            server.process.kill()
        wait_for(lambda: not any(map(is_running, children)))
        assert "Traceback" not in server.output
        assert '"level": "error"' not in server.output


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
