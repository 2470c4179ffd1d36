"""The rewritten graphs against OpenCV, which runs the published files as they are."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from core.arrays import unit
from core.detection.yunet import YuNet
from core.embedding.sface import SFace
from core.errors import KedfaceError
from core.images.align import align
from core.images.decode import Photo, open_photo
from core.networks.quantisation import Scale, round_filters, round_rows
from core.networks.runtime import Runtime
from core.networks.weights import SFACE, YUNET
from core.spare_threads import SpareThreads
from tests.support.photos import opened


def test_yunet_and_sface_agree_with_opencv(weights_dir, portrait):
    runtime, photo = Runtime(weights_dir), Photo.from_pixels(np.asarray(opened(portrait).reduce(2)))
    bgr = photo.pixels()[..., ::-1].copy()
    detector = cv2.FaceDetectorYN.create(str(weights_dir / YUNET.name), "", (256, 300), 0.7)
    (expected,) = detector.detect(bgr)[1]
    (face,) = YuNet.open(runtime)(photo.pixels(), 0.7)
    found = [*vars(face.box).values(), *face.landmarks.ravel(), face.confidence]
    np.testing.assert_allclose(found, expected, atol=0.04)

    recogniser = cv2.FaceRecognizerSF.create(str(weights_dir / SFACE.name), "")
    crop = align(photo, face.landmarks)
    assert np.abs(crop[..., ::-1].astype(int) - recogniser.alignCrop(bgr, expected)).mean() < 0.7
    embedding = recogniser.feature(crop[..., ::-1].copy())
    in_floats = SFace.in_floats(runtime).bands([crop])
    np.testing.assert_allclose(in_floats.sum(axis=1), embedding, atol=1e-4)
    _, in_integers = SFace.open(runtime).bands([255 - crop, crop])
    assert unit(in_integers.sum(axis=0)) @ unit(embedding[0]) > 0.994


def test_a_batch_gives_each_image_the_faces_that_it_has_alone(runtime, orl):
    images = [open_photo(orl(person, 1)).pixels() for person in (1, 2)]
    images.insert(1, np.zeros_like(images[0]))
    for network in (YuNet.open(runtime), YuNet.student(runtime)):
        together, alone = network.each(images, 0.6), [network(image, 0.6) for image in images]
        assert list(map(len, together)) == list(map(len, alone)) == [1, 0, 1]
        for [one], [other] in zip(together[::2], alone[::2], strict=True):
            np.testing.assert_array_equal(one.landmarks, other.landmarks)


def test_sface_gives_the_same_embedding_on_every_processor(runtime):
    """One byte that differed in any layer would change the rounding in all that follow."""
    noise = np.random.default_rng(0).integers(0, 256, (14, 14, 3), np.uint8)
    (bands,) = SFace.open(runtime).bands([noise.repeat(8, axis=0).repeat(8, axis=1)])
    assert bands.ravel() @ np.cos(np.arange(bands.size) ** 2.0) == pytest.approx(-1.54390, abs=1e-4)


def test_the_rounding_is_small_on_dark_flat_and_harsh_faces_too(engine, runtime, orl, portrait):
    photos = [open_photo(data) for data in (portrait, orl(2, 1), orl(22, 1))]
    crops = [align(photo, engine.detect(photo)[0].landmarks) for photo in photos]
    gains_and_levels = (1, 0), (0.15, 0), (0.3, 150), (2.5, -150)
    crops = [
        np.uint8(np.clip(crop * float(a) + b, 0, 255))
        for crop in crops
        for a, b in gains_and_levels
    ]
    ours, exact = (
        unit(network(runtime).bands(crops).sum(axis=1)) for network in (SFace.open, SFace.in_floats)
    )
    assert np.vecdot(ours, exact).min() > 0.98


def test_a_scale_holds_each_channel_and_cuts_off_what_a_relu_drops():
    values = np.random.default_rng(0).normal(size=(2, 5000)).astype(np.float32) * [[1], [4]]
    rectified, linear = (Scale.fit(values, np.full(2, slope)) for slope in (0, 1))
    assert (rectified.zero, linear.zero) == (64, 128)
    for scale in (rectified, linear):
        assert (255 - scale.zero) * scale.steps == pytest.approx([4, 16], rel=0.3)


def test_spare_threads_share_the_views_and_are_never_waited_for():
    both_running = threading.Barrier(2, timeout=30)

    def meet(item):
        both_running.wait()
        return -item

    with ThreadPoolExecutor(1) as spare:
        threads = SpareThreads(spare)
        assert threads.each(meet, [1, 2]) == [-1, -2]
        spare.submit(both_running.wait)
        assert threads.each(abs, range(-9, 0)) == list(range(9, 0, -1))
        both_running.wait()


def test_no_two_neighbouring_products_overflow_sixteen_bits():
    weights = np.random.default_rng(0).normal(0.5, 1, (64, 512))
    levels, steps = round_rows(weights)
    assert 255 * np.abs(levels[:, 0::2].astype(int) + levels[:, 1::2]).max() < 2**15
    assert np.abs(levels - weights / steps[:, None]).max() <= 0.5


def test_a_rounded_edge_filter_still_gives_nothing_on_a_flat_image():
    filters = np.random.default_rng(0).normal(size=(200, 9))
    filters -= filters.mean(axis=1, keepdims=True)
    levels, steps = round_filters(filters, 0.99 + 0.01 * np.eye(9), limit=64)
    assert not levels.sum(axis=1).any()
    assert np.abs(levels).max() == 64
    assert np.abs(levels - filters / steps[:, None]).max() < 1


def test_a_damaged_graph_cache_is_made_again(weights_dir, portrait, tmp_path):
    runtime = Runtime(weights_dir, cache_dir=tmp_path)
    YuNet.open(runtime)
    (cached,) = tmp_path.iterdir()
    sound = cached.read_bytes()
    cached.write_bytes(sound[:1000])
    assert len(YuNet.open(runtime)(open_photo(portrait).pixels(), 0.7)) == 1
    assert cached.read_bytes() == sound


def test_cuda_is_refused_clearly_where_it_is_missing(weights_dir):
    with pytest.raises(KedfaceError, match="onnxruntime-gpu"):
        YuNet.open(Runtime(weights_dir, provider="cuda"))


def test_the_runtime_is_imported_with_its_telemetry_off(weights_dir):
    program = f"""
import os, sys
from pathlib import Path
import core.pipeline.engine
from core.networks.runtime import Runtime
from core.detection.yunet import YuNet
assert "onnxruntime" not in sys.modules
YuNet.open(Runtime(Path({str(weights_dir)!r})))
print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"1\n"
