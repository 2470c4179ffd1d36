"""From a user's ONNX file to a gallery that is carried over to it, on both indexes."""

import shutil

import pytest

from core.model.file import load_model
from tests.support.api import ok
from tests.support.networks import write_sface_stand_in
from tests.support.server import Server, run_kedface, settings_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model(tmp_path_factory, weights_dir, orl_dir):
    folder = tmp_path_factory.mktemp("own")
    for person in range(11, 41):
        (folder / "people" / str(person)).mkdir(parents=True)
        for number in (1, 2):
            shutil.copy(orl_dir / f"s{person}" / f"{number}.pgm", folder / "people" / str(person))
    network = write_sface_stand_in(weights_dir, folder / "wide.onnx")
    arguments = "train", folder / "people", "--network", network, "--out", folder / "wide.kedface"
    done = run_kedface(settings_for(folder), *arguments)
    assert done.returncode == 0, done.stderr
    assert "packaged" in done.stdout
    return folder / "wide.kedface"


def test_a_gallery_is_carried_over_to_a_wider_network(model, database_url, tmp_path, orl):
    def name(person):
        (face,) = ok(server.api.identify(orl(person, 3)))["faces"]
        return face["match"] and face["match"]["subject"]

    assert load_model(model).dimension == 512
    index = "pgvector" if database_url else "memory"
    with Server(tmp_path, database_url=database_url, index=index) as server:
        for person in range(1, 6):
            ok(server.api.enroll(orl(person, 1), f"s{person}"))
        assert name(1) == "s1"
        done = server.run("model", "switch", model)
        assert done.returncode == 0, done.stderr
        assert ok(server.api.get("/v1/status"))["model"] == load_model(model).id
        ok(server.api.enroll(orl(6, 1), "s6"))
        assert [name(person) for person in range(1, 9)] == [
            *(f"s{p}" for p in range(1, 7)),
            None,
            None,
        ]
