import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow

from core.detection.yunet import YuNet  # noqa: E402
from core.images.align import FACE, grey  # noqa: E402
from core.networks.runtime import Runtime  # noqa: E402
from core.training.distillation.detector_student import anchor_targets  # noqa: E402
from core.training.distillation.embedder_student import EmbedderStudent  # noqa: E402
from core.training.distillation.export import export_embedder  # noqa: E402
from core.training.distillation.scenes import PlacedFace  # noqa: E402
from core.training.distillation.training_crops import LEFT, SIDE, TOP  # noqa: E402


def perfect_detector(targets):
    """One that answers with the training targets."""
    chances = targets[:, :1].clip(1e-6)
    logits = np.log(chances / (1 - chances))
    return YuNet(lambda _: np.hstack([logits, logits, targets[:, 1:15]])[None])


@pytest.mark.parametrize("width", np.geomspace(11, 300, 25))
def test_targets_decode_to_the_face_at_any_size_and_place(width):
    centre = np.random.default_rng(round(width)).uniform(60, 196, 2)
    landmarks = centre + (FACE.landmarks - 60) * width / 80
    placed = PlacedFace(centre, np.array([1, 1.3]) * width, landmarks, 0.95, 1)
    network = perfect_detector(anchor_targets([placed], 256))
    (face,) = network(np.zeros((256, 256, 3), np.uint8), 0.6)
    assert face.confidence == pytest.approx(0.95, abs=1e-3)
    assert face.box.width == pytest.approx(width, abs=1 / 16)  # coordinates are snapped
    assert face.box.centre == pytest.approx(centre, abs=1 / 16)
    assert face.landmarks == pytest.approx(landmarks, abs=1 / 16)


def test_exported_bands_sum_to_the_embedding_that_is_trained(tmp_path):
    torch.manual_seed(0)
    network = EmbedderStudent().eval()
    export_embedder(network, tmp_path / "embedder.onnx")
    crop = np.random.default_rng(0).integers(256, size=(112, 112, 3), dtype=np.uint8)
    image = crop.transpose(2, 0, 1)[None].astype(np.float32)
    bands, logits = Runtime().session(tmp_path / "embedder.onnx").run(None, {"image": image})

    seen = torch.from_numpy(grey(crop)[None, TOP : TOP + SIDE, LEFT : LEFT + SIDE]).float()
    with torch.no_grad():
        embedding, conditions = (output[0].numpy() for output in network.batch(seen))
    assert np.linalg.norm(bands.sum(axis=0) - embedding) < 0.02 * np.linalg.norm(embedding)
    assert logits == pytest.approx(conditions, abs=0.01)
