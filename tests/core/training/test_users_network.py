"""A user's ONNX file as the embedder. SFace in other guises stands in for it."""

import pytest
from onnx.helper import make_node

from core.data.reader import Reader
from core.data.samples import Sample
from core.embedding.onnx_network import Convention, OnnxNetwork
from core.embedding.sface import SFace
from core.errors import DataError, WeightsError
from core.images.decode import open_photo
from core.images.view import View
from core.networks.runtime import Runtime
from core.networks.weights import YUNET
from core.training.recipe import DEFAULTS
from core.training.users_network import with_network
from tests.support.networks import write_graph, write_sface_stand_in

IMAGE = ["batch", 3, 112, 112]


@pytest.fixture(scope="module")
def unscaled(weights_dir, tmp_path_factory):
    """Takes pixels of 0 to 255 with the colours last, and gives an odd number of values."""
    path = tmp_path_factory.mktemp("network") / "unscaled.onnx"
    return write_sface_stand_in(weights_dir, path, width=301, mean=0, std=1, nhwc=True)


@pytest.fixture
def recipe_for(orl_dir, runtime):
    samples = [Sample(orl_dir / f"s{p}" / f"{n}.pgm", str(p)) for p in range(1, 7) for n in (1, 2)]
    return lambda path, **options: with_network(
        DEFAULTS["neural"], path, Convention(**options), samples, runtime, Reader()
    )


def test_the_general_path_gives_the_similarities_of_the_network(unscaled, engine, orl, runtime):
    photos = [open_photo(orl(person, 1)) for person in (1, 2, 3)]
    views = [View(photo, engine.detect(photo)[0].landmarks) for photo in photos]
    own = OnnxNetwork.open(Runtime(), Convention(mean=0, std=1).part(unscaled))(views)["embedding"]
    expected = SFace.open(runtime)(views)["embedding"]
    assert own.shape == (3, 301)
    assert own @ own.T == pytest.approx(expected @ expected.T, abs=0.01)


def test_a_wrong_convention_is_refused_with_the_right_one(recipe_for, unscaled):
    with pytest.raises(DataError, match=r"wrong form.*--input-mean 0 --input-std 1"):
        recipe_for(unscaled)
    assert recipe_for(unscaled, mean=0, std=1).dimension == 301
    with pytest.raises(DataError, match="takes 112x112 pixels, not 160"):
        recipe_for(unscaled, size=160)


def test_a_file_that_is_no_embedding_network_is_refused(recipe_for, weights_dir, tmp_path):
    def graph(name, operator, shape=IMAGE, **attributes):
        node = make_node(operator, ["input.1"], ["out"], **attributes)
        return write_graph(tmp_path / name, [node], shape, ["out"])

    (tmp_path / "text.onnx").write_text("not a network")
    noise = [
        make_node("Flatten", ["input.1"], ["flat"]),
        make_node("RandomNormalLike", ["flat"], ["out"]),
    ]
    reasons = {
        tmp_path / "absent.onnx": "Cannot read",
        tmp_path / "text.onnx": "no ONNX network",
        weights_dir / YUNET.name: "no (ONNX|face embedding) network",
        graph("image.onnx", "Relu"): "should give one vector",
        graph("table.onnx", "Relu", [1, 128]): "should take one image",
        write_graph(tmp_path / "noise.onnx", noise, IMAGE, ["out"]): "no face embedding network",
    }
    for path, reason in reasons.items():
        with pytest.raises(DataError, match=reason):
            recipe_for(path)


def test_the_network_is_looked_for_in_the_weights_folder_and_checked(unscaled, tmp_path):
    (tmp_path / "old").mkdir()
    (path := tmp_path / "old" / "own.onnx").write_bytes(unscaled.read_bytes())
    part = Convention().part(path)
    path = path.rename(tmp_path / path.name)
    with pytest.raises(WeightsError, match=r"own\.onnx"):
        OnnxNetwork.open(Runtime(), part)
    assert OnnxNetwork.open(Runtime(tmp_path), part).frame.width == 112
    path.write_bytes(b"another network")
    with pytest.raises(WeightsError, match="another file"):
        OnnxNetwork.open(Runtime(tmp_path), part)
