import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ModelFileError
from core.model.file import load_model, model_bytes, packaged_model, parse_model

NEURAL = packaged_model("neural").read_bytes()


def rewritten(member, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(NEURAL)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return buffer.getvalue()


@pytest.mark.parametrize(("pipeline", "megabytes"), [("neural", 5), ("classic", 10)])
def test_packaged_models_are_small_and_hold_no_samples(pipeline, megabytes):
    model = load_model(packaged_model(pipeline))
    assert model.pipeline == pipeline
    assert packaged_model(pipeline).stat().st_size < megabytes * 1e6
    assert all(term.basis is None for term in model.projection.maps)
    assert len(model.projection.maps) > 1


def test_a_model_is_written_again_without_loss():
    model = parse_model(NEURAL)
    again = parse_model(model_bytes(model))
    assert again.id == model.id
    assert model_bytes(again) == model_bytes(model)


@given(st.integers(0, len(NEURAL) - 1))
def test_a_file_cut_short_is_refused(length):
    with pytest.raises(ModelFileError, match="damaged"):
        parse_model(NEURAL[:length])


def test_a_newer_format_is_refused():
    newer = rewritten("model.json", lambda text: json.dumps(json.loads(text) | {"version": 3}))
    with pytest.raises(ModelFileError, match="newer release"):
        parse_model(newer)


def test_a_pickle_is_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").mkdir, ()

    buffer = io.BytesIO()
    np.save(buffer, np.array([Trap()], object))
    for content in (buffer.getvalue(), pickle.dumps(Trap())):
        with pytest.raises(ModelFileError):
            parse_model(rewritten("background.npy", lambda _, content=content: content))
    assert not (tmp_path / "sprung").exists()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelFileError, match=r"absent\.kedface"):
        load_model(tmp_path / "absent.kedface")
