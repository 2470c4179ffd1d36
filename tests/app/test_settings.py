import re

import pytest

from app.gallery.database import database_url
from app.machine import usable_cores, usable_memory
from app.settings import Settings, load_settings
from app.workers import worker_count
from core.errors import KedfaceError
from tests.support.data import ROOT


def test_a_bad_value_is_named_and_never_repeated(monkeypatch):
    monkeypatch.setenv("KEDFACE_ADMIN_KEY", "top secret")
    monkeypatch.setenv("KEDFACE_THREADS", "many")
    with pytest.raises(KedfaceError, match=r"KEDFACE_ADMIN_KEY: .*KEDFACE_THREADS: ") as raised:
        load_settings()
    assert "secret" not in str(raised.value)


def test_an_empty_value_is_unset(monkeypatch):
    monkeypatch.setenv("KEDFACE_ADMIN_KEY", "")
    assert load_settings().admin_key is None


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_each_spelling_of_postgres_is_taken(scheme):
    url = database_url(Settings(database_url=f"{scheme}://me:p%40ss@db/faces?sslmode=require"))
    assert (url.drivername, url.password) == ("postgresql+psycopg", "p@ss")
    assert url.query["sslmode"] == "require"


@pytest.mark.parametrize("url", ["mysql://me:secret@db/faces", "sqlite://", "secret"])
def test_other_databases_are_refused(url):
    with pytest.raises(KedfaceError, match="must look like postgresql://") as raised:
        database_url(Settings(database_url=url))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "12800000 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("2:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "400000"}, 4),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1"}, 64),
    ],
)
def test_threads_follow_a_cpu_quota(tmp_path, monkeypatch, membership, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cores(tmp_path) == 64
    write_control_group(tmp_path, membership, {"cpu/cpu.cfs_period_us": "100000"} | files)
    assert usable_cores(tmp_path) == cores


def write_control_group(root, membership, files):
    for name, text in (files | {"../../../proc/self/cgroup": membership}).items():
        path = (root / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        ("0::/", {"memory.max": "max"}, None),
        ("0::/pod/app", {"pod/memory.max": "536870912", "pod/app/memory.max": "max"}, 2**29),
        ("4:memory:/docker/1", {"memory/memory.limit_in_bytes": "268435456"}, 2**28),
        ("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, None),
    ],
)
def test_a_containers_memory_limit_is_seen(tmp_path, membership, files, limit):
    installed = usable_memory(tmp_path)
    write_control_group(tmp_path, membership, files)
    assert usable_memory(tmp_path) == (limit or installed)


@pytest.mark.parametrize(
    ("cores", "gigabytes", "faces", "given", "count"),
    [
        (2, 4, 0, {}, 2),
        (64, 64, 10**6, {}, 2),
        (1, 64, 0, {}, 1),
        (4, 2, 0, {}, 1),
        (4, 24, 10**7, {}, 1),
        (4, 64, 0, {"provider": "cuda"}, 1),
        (4, 64, 0, {"photo_memory_mb": 500}, 1),
        (4, 1, 0, {"workers": 3, "photo_memory_mb": 500}, 3),
    ],
)
def test_workers_fit_the_cores_and_the_memory(monkeypatch, cores, gigabytes, faces, given, count):
    monkeypatch.setattr("app.workers.usable_memory", lambda: gigabytes * 10**9)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr("app.machine._limits", lambda *_: [])
    assert worker_count(Settings(**given), faces) == count


def test_the_manual_lists_every_setting():
    listed = re.findall(r"^\| `KEDFACE_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.M)
    assert set(listed) == {name.upper() for name in Settings.model_fields}
