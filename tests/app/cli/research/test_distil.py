import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.research.distil import commands
from core.data.lfw import is_train_person
from core.errors import DataError
from core.networks.runtime import Runtime

pytest.importorskip("torch")
pytestmark = pytest.mark.slow

LEARNED_FROM, HELD_OUT, TEST_PEOPLE = ["s1", "s2", "s3"], ["s22", "s35"], ["s4", "s5"]
FILES = ["detector.onnx", "embedder.onnx"]


def copy_people(people, orl_dir, folder):
    for person in people:
        (folder / person).mkdir(parents=True)
        for number in (1, 2):
            shutil.copy(orl_dir / person / f"{number}.pgm", folder / person)
    return folder


@pytest.fixture(scope="module")
def photos(orl_dir, tmp_path_factory):
    people = LEARNED_FROM + HELD_OUT + TEST_PEOPLE
    return copy_people(people, orl_dir, tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="module")
def distil(weights_dir):
    def run(photos, folder):
        options = ["--composites=12", "--detector-steps=3", "--embedder-steps=3"]
        places = [f"--out={folder / 'out'}", f"--work={folder / 'work'}"]
        return CliRunner().invoke(
            commands,
            [str(photos), *options, *places],
            env={"KEDFACE_WEIGHTS_DIR": str(weights_dir)},
            catch_exceptions=False,
        )

    return run


@pytest.fixture(scope="module")
def unbroken(distil, photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return folder, distil(photos, folder)


def test_writes_both_networks_and_measures_them(unbroken):
    folder, result = unbroken
    assert result.exit_code == 0
    assert "Held-out people, sunglasses" in result.stdout
    assert sum((folder / "out" / name).stat().st_size for name in FILES) <= 5_000_000

    detector, embedder = (Runtime().session(folder / "out" / name) for name in FILES)
    (rows,) = detector.run(None, {"image": np.zeros((1, 3, 96, 160), np.float32)})
    assert rows.shape == (12 * 20 + 6 * 10 + 3 * 5, 16)
    bands, conditions = embedder.run(None, {"image": np.zeros((1, 3, 112, 112), np.float32)})
    assert (bands.shape, conditions.shape) == ((6, 128), (4,))
    assert np.isfinite(bands).all()


def test_reads_train_people_alone(unbroken):
    assert not any(map(is_train_person, TEST_PEOPLE))
    (portraits,) = unbroken[0].glob("work/*/portraits.npz")
    with np.load(portraits) as arrays:
        assert set(arrays["people"]) == {*LEARNED_FROM, *HELD_OUT}


def test_a_stopped_run_resumes_to_the_same_files(distil, photos, unbroken, tmp_path, monkeypatch):
    from core.training.distillation import optimisation, stages

    batches, loss = [], stages.embedder_loss

    def stopping_once(*arguments):
        batches.append(None)
        if len(batches) == 3:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(optimisation, "STEPS_PER_CHECKPOINT", 2)
    monkeypatch.setattr(stages, "embedder_loss", stopping_once)
    assert distil(photos, tmp_path).exit_code != 0
    assert not (tmp_path / "out" / "embedder.onnx").exists()

    assert distil(photos, tmp_path).exit_code == 0
    assert len(batches) == 4  # only the step that was stopped ran twice
    for name in FILES:
        assert (tmp_path / "out" / name).read_bytes() == (unbroken[0] / "out" / name).read_bytes()


def test_refuses_a_folder_with_no_train_person(distil, orl_dir, tmp_path):
    with pytest.raises(DataError, match="No face of a train person"):
        distil(copy_people(TEST_PEOPLE, orl_dir, tmp_path / "photos"), tmp_path)
