import struct
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from core.errors import CorruptImageError, ImageError, ImageTooLargeError, UnsupportedImageError
from core.images.decode import open_photo
from core.images.geometry import resize, rotation, shift, similarity, transform
from tests.support.photos import STORED_AS, opened, saved, sixteen_bit, tagged

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")

FORMATS = ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM"]


@pytest.fixture(scope="module")
def image(portrait):
    return opened(portrait).resize((128, 150))


@pytest.fixture(scope="module")
def files(image):
    return {format: saved(image, format) for format in FORMATS}


def difference(data, expected):
    return np.abs(open_photo(data).pixels() - np.asarray(expected.convert("RGB"), float)).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_shows_every_orientation_upright(image, format, orientation):
    data = tagged(image, orientation, format)
    photo = open_photo(data)
    assert (photo.width, photo.height) == image.size
    assert difference(data, image) < 7


@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_scales_deep_grey_instead_of_clipping_it(image, format, white):
    assert difference(saved(sixteen_bit(image, white), format), image.convert("L")) < 1


@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("suffix", [".png", ".tiff", ".ppm"])
def test_scales_deep_colour_too(image, suffix, white):
    values = (np.asarray(image)[..., ::-1] / 255 * white).astype(np.uint16)
    assert difference(cv2.imencode(suffix, values)[1].tobytes(), image) < 1


@pytest.mark.parametrize("opaque", [4095, 65535])
def test_scales_deep_alpha_apart_from_its_colour(image, opaque):
    colour = np.asarray(image, np.uint16)[..., ::-1] * 16
    values = np.dstack([colour, np.full_like(colour[..., 0], opaque)])
    assert difference(cv2.imencode(".png", values)[1].tobytes(), image) < 1


@pytest.mark.parametrize("orientation", [3, 6])
def test_shows_a_deep_colour_tiff_upright(image, orientation):
    values = np.asarray(image.transpose(STORED_AS[orientation]), np.uint16)[..., ::-1] * 257
    data = cv2.imencode(".tiff", values)[1].tobytes()
    planar = struct.pack("<HHLL", 284, 3, 1, 1)  # a tag that only states the default
    assert difference(data.replace(planar, struct.pack("<HHLL", 274, 3, 1, orientation)), image) < 1


@pytest.mark.parametrize(
    "data",
    [
        b"P5 2 1 15 \x00\x0f",
        b"P2 2 1 15 0 15\n",
        b"P2\n# remark\n2 1 255 0 255",
        b"P1 2 1 1 0\n",
        b"BM"
        + struct.pack("<L4xLL2l2H2L8x2L", 68, 62, 40, 2, 1, 1, 8, 1, 6, 2, 0)
        + b"\0\0\0\0\xff\xff\xff\0\1\0\1\1\0\1",
    ],
    ids=["4 bits", "text", "text with a remark", "1 bit", "run-length BMP"],
)
def test_reads_rare_codings(data):
    assert open_photo(data).pixels().tolist() == [[[0, 0, 0], [255, 255, 255]]]


@pytest.mark.parametrize(
    "options", [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_rows": 1}]
)
def test_a_jpeg_with_no_end_marker_is_read_only_if_its_pixels_are_whole(image, options):
    data = saved(image, "JPEG", **options)
    for missing in (1, 2):
        np.testing.assert_array_equal(open_photo(data[:-missing]).pixels(), opened(data))
    for missing in (40, 200, 1000, 2000):
        with pytest.raises(CorruptImageError):
            open_photo(data[:-missing]).load()


def test_hides_what_lies_under_transparent_pixels(image):
    hidden = image.convert("RGBA")
    hidden.putalpha(0)
    assert difference(saved(hidden, "PNG"), Image.new("RGB", image.size, "white")) == 0


def test_ignores_broken_metadata(image):
    assert difference(saved(image, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\xff"), image) < 7


def test_a_reduced_jpeg_puts_pixels_where_the_full_one_does(portrait):
    large = opened(portrait).resize((2051, 2403))
    view = shift(40, -10) @ rotation(20) @ resize(0.11)
    reduced = open_photo(tagged(large, 6)).warp(view, 150, 150)
    exact = open_photo(saved(large, "BMP")).warp(view, 150, 150)
    assert np.abs(reduced.astype(int) - exact).mean() < 2


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
def test_a_file_cut_short_is_corrupt(files, format, kept):
    with pytest.raises(CorruptImageError):
        open_photo(files[format][: int(len(files[format]) * kept)]).load()


def test_an_empty_file_is_corrupt():
    with pytest.raises(CorruptImageError, match="empty"):
        open_photo(b"")


@pytest.mark.parametrize(
    "data", [b"hello", b"%PDF-1.7\n", b"<svg/>", b"%!PS-Adobe-3.0", b"\0\0\0\x18ftypmp42\0\0\0\0"]
)
def test_other_files_are_unsupported(data):
    with pytest.raises(UnsupportedImageError, match="JPEG, PNG"):
        open_photo(data)


def test_refuses_too_many_pixels_from_the_header_alone(files):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    png = files["PNG"]
    with pytest.raises(ImageTooLargeError, match=r"3600.0 megapixels"):
        open_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize("format", FORMATS)
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_gives_pixels_or_an_image_error(files, format, changes):
    data = bytearray(files[format])
    for position, value in changes:
        data[position] = value
    with suppress(ImageError):
        photo = open_photo(bytes(data), max_pixels=1_000_000)
        assert photo.warp(np.eye(3), 20, 10).shape == (10, 20, 3)


@given(st.floats(-180, 180), st.floats(0.05, 20), st.floats(-500, 500), st.integers(0, 999))
def test_similarity_recovers_a_transform(angle, scale, offset, seed):
    points = np.random.default_rng(seed).uniform(0, 100, (5, 2))
    matrix = shift(offset, -offset) @ rotation(angle) @ resize(scale)
    np.testing.assert_allclose(similarity(points, transform(matrix, points)), matrix, atol=1e-8)
