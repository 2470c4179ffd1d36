"""What a file may cost, and stopping the work on one."""

from dataclasses import replace

import pytest
from PIL import Image

from benchmarks.costly_files import (
    REFUSED,
    chunk,
    inserted,
    jpeg_scans,
    png_header,
    small,
    tile,
    tiled,
)
from benchmarks.heif_files import grid, heif_file
from core.errors import ImageTooLargeError
from core.images import formats
from core.images.coded_pictures import _obus
from core.images.decode import open_photo
from core.images.geometry import resize
from core.images.heif import read_heif
from tests.support.photos import opened, saved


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
    assert 0.25 < open_photo(data).effort <= 1


def test_a_phones_heic_is_allowed_past_the_usual_effort_up_to_14_mb():
    def heic(across, size):
        """Each tile ends in filler data of its own."""
        one, count = tile("HEIF", 512), across**2
        filler = [
            (size // count).to_bytes(4) + b"\x4c\1" + bytes([n % 256, n // 256])
            for n in range(count)
        ]
        tiles = [replace(one, data=one.data + part + bytes(size // count - 4)) for part in filler]
        return heif_file([grid(512 * across, across, range(2, 2 + count)), *tiles])

    photo = open_photo(heic(14, 13_900_000))
    assert (photo.width, photo.effort > 1.2) == (7168, True)
    with pytest.raises(ImageTooLargeError, match=r"51\.4 megapixels and 29\.0 MB"):
        open_photo(large := heic(14, 29_000_000))
    assert open_photo(large, 260_000_000).width == 7168
    with pytest.raises(ImageTooLargeError, match=r"HEIF file of 104\.9 megapixels"):
        open_photo(heic(20, 10**6))


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
def test_tiles_are_read_and_counted(format):
    data = tiled(tile(format, 512), 1000, 2)
    assert open_photo(data).pixels().min() > 250
    assert read_heif(data).pixels == pytest.approx(4 * 512**2, rel=0.1)


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
def test_an_alpha_plane_counts_too(format):
    plain, clear = (
        read_heif(saved(Image.new(mode, (400, 300)), format)) for mode in ("RGB", "RGBA")
    )
    assert (plain.pixels, clear.pixels) == (120_000, 240_000)


def test_of_an_animated_avif_the_image_that_was_checked_is_decoded():
    first, second = (Image.new("RGB", (500, 250), colour) for colour in ("white", "black"))
    data = saved(first, "AVIF", save_all=True, append_images=[second], speed=10)
    assert read_heif(data).pixels == 500 * 250
    assert not opened(formats.ImageSource.open(data, 10**6, lambda: None).data).is_animated
    assert open_photo(data).pixels().min() > 250


def test_an_av1_frame_that_may_state_its_own_size_counts_as_the_largest_possible():
    frames = [Image.new("RGB", (500, 250), colour) for colour in ("white", "black")]
    data = saved(frames[0], "AVIF", save_all=True, append_images=frames[1:], speed=10)
    [start] = {
        start
        for kind, start in _obus(data[data.index(b"mdat") + 4 :])
        if kind == 6 and start[0] < 32
    }
    assert read_heif(data).pixels == 500 * 250
    assert read_heif(data.replace(start, bytes([start[0] | 2]) + start[1:])).pixels == 512 * 256


def test_a_raised_limit_on_pixels_allows_more_effort():
    data = png_header(10_000, 10_000)
    with pytest.raises(ImageTooLargeError, match=r"PNG file of 100\.0 megapixels"):
        open_photo(data)
    assert open_photo(data, max_pixels=240_000_000).width == 10_000


@pytest.mark.parametrize(("effort", "widths"), [(0.01, [256, 512, 1024, 2048]), (0.3, [256, 2048])])
def test_a_costly_jpeg_is_not_decoded_at_every_size(monkeypatch, effort, widths):
    decoded, decode = [], formats.ImageSource.decode

    def recorded(source, least, checkpoint):
        image = decode(source, least, checkpoint)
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
