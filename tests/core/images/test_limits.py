"""What a file may cost, and stopping the work on one."""

import struct

import pytest
from PIL import Image

from benchmarks.costly_files import REFUSED, chunk, inserted, jpeg_scans, png_header, small
from core.errors import ImageTooLargeError
from core.images import formats
from core.images.decode import open_photo
from core.images.geometry import resize
from tests.support.photos import saved


@pytest.mark.parametrize("name", REFUSED)
def test_a_costly_file_is_refused_with_advice(name):
    with pytest.raises(ImageTooLargeError, match=r"Send a smaller|Save it again"):
        open_photo(REFUSED[name](1_000_000)).load()


@pytest.mark.parametrize(
    "data",
    [
        inserted(small("JPEG"), 2, b"\xff\xe2\xff\xff" + bytes(65_533), 10_000_000),
        inserted(small("JPEG"), 20, b"\0", 100),
        inserted(small("PNG"), 33, chunk(b"IDAT"), 12 * 10_000),
        small("JPEG") + b"\xff\xda" * 1000,
    ],
    ids=["a depth map", "stray bytes", "many data chunks", "a video after the photo"],
)
def test_what_cameras_add_is_read(data):
    assert open_photo(data).pixels()[-1].min() > 240


@pytest.mark.parametrize("data", [jpeg_scans(7000, 0), png_header(8000, 6000)], ids=["JPEG", "PNG"])
def test_48_megapixels_are_allowed(data):
    assert 0.3 < open_photo(data).effort <= 1


def heic_header(width, height, size):
    """A file of `size` bytes that states these sides."""
    data = saved(Image.new("RGB", (64, 64)), "HEIF")
    sides = data.index(b"ispe") + 8
    data = data[:sides] + struct.pack(">II", width, height) + data[sides + 8 :]
    return (data + struct.pack(">I4s", size - len(data), b"free")).ljust(size, b"\0")


def test_a_phones_heic_is_allowed_up_to_the_upload_limit():
    for sides in ((8064, 6048), (6144, 8192)):
        assert open_photo(heic_header(*sides, 30 * 2**20)).width == sides[0]
    with pytest.raises(ImageTooLargeError, match=r"HEIF file of 108\.0 megapixels"):
        open_photo(heic_header(12_000, 9000, 10**6))


def test_a_raised_limit_on_pixels_allows_more_effort():
    data = png_header(10_000, 10_000)
    with pytest.raises(ImageTooLargeError, match=r"PNG file of 100\.0 megapixels"):
        open_photo(data)
    assert open_photo(data, max_pixels=240_000_000).width == 10_000


@pytest.mark.parametrize(("effort", "widths"), [(0.01, [256, 512, 1024, 2048]), (0.3, [256, 2048])])
def test_a_costly_jpeg_is_not_decoded_at_every_size(monkeypatch, effort, widths):
    decoded, decode = [], formats.ImageSource.decode

    def recorded(source, least):
        image = decode(source, least)
        decoded.append(image.width)
        return image

    monkeypatch.setattr(formats.ImageSource, "decode", recorded)
    photo = open_photo(saved(Image.new("L", (2048, 64)), "JPEG"))
    photo.effort = effort
    for scale in (1 / 8, 1 / 4, 1 / 2, 1):
        photo.warp(resize(scale), 8, 8)
    assert decoded == widths


def test_the_checkpoint_stops_a_decoder_and_any_view():
    abandoned = False

    def checkpoint():
        if abandoned:
            raise TimeoutError

    fresh, loaded = (open_photo(small("PNG"), checkpoint=checkpoint) for _ in range(2))
    loaded.load()
    abandoned = True
    for work in (fresh.load, loaded.pixels):
        with pytest.raises(TimeoutError):
            work()
