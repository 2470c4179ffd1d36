"""What a file may cost to decode, judged from its header. docs/photos.md lists the limits.

A small file can describe a great deal of work: many pixels, many passes over them, or millions of
empty parts. Effort is counted in nanoseconds of one server core, as measured for each decoder. It
is an estimate from the header and no clock is read, so every machine accepts the same files.
"""

import io
import math
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from core.errors import ImageTooLargeError
from core.images.jpeg import Jpeg

T = TypeVar("T")

DEFAULT_MAX_PIXELS = 120_000_000
MAX_SIDE = 65_535
MAX_EFFORT = 1.5e9
"""About 30 times all the work on a 12-megapixel JPEG. It grows with a raised limit on pixels."""
PHONE_PIXELS, PHONE_BYTES = 56_000_000, 14_000_000
"""A HEIC within both is read whatever its effort: phones' 50 megapixels, in whole tiles."""
MAX_READS = 60_000
"""Pillow reads a file two or three times for each chunk, tag or block, and each time in Python."""
MAX_PARTS = 10_000
"""The most parts of one kind in a file, such as the boxes of a HEIC or the chunks of a WebP."""
MAX_COMPRESSED_TEXTS = 100
"""The most compressed chunks of text in a PNG. Each may unpack to a megabyte."""
MAX_TIFF_VALUES = 100_000

# The effort for each pixel and for each byte of the file.
_EFFORT = {
    "HEIF": (17, 80),
    "AVIF": (12, 65),
    "WEBP": (12, 90),
    "lossless WEBP": (12, 15),
    "BMP": (4, 10),
    "GIF": (6, 10),
    "PPM": (4, 25),
}
_LOSSY_CHUNKS = {b"VP8 ", b"ANMF"}  # the second holds a frame of an animation, of either kind
# The most bytes that decoding holds for each pixel.
_MEMORY = {"HEIF": 11, "AVIF": 13, "WEBP": 9, "TIFF": 9, "GIF": 2}


@dataclass(frozen=True)
class Coded:
    """The pixels and bytes that are decoded, where the header's size does not tell."""

    pixels: int
    size: int


class MeteredFile(io.BytesIO):
    """A file that refuses to be read in endless small pieces, and calls `checkpoint` at each."""

    def __init__(self, data: bytes, checkpoint: Callable[[], None]) -> None:
        super().__init__(data)
        self._checkpoint = checkpoint
        self._reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += 1
        if self._reads > MAX_READS:
            raise too_many("chunks, tags or comments")
        self._checkpoint()
        return super().read(size)


def check_structure(data: bytes, format: str) -> None:
    """Refuse a file whose very header would be costly to open.

    For JPEG that is `read_jpeg`'s job, and for HEIC and AVIF `read_heif`'s.
    """
    if format == "PNG" and sum(map(data.count, (b"zTXt", b"iTXt", b"iCCP"))) > MAX_COMPRESSED_TEXTS:
        raise too_many("compressed texts")
    if format == "TIFF" and _tiff_values(data) > MAX_TIFF_VALUES:
        raise too_many("strips, tiles or tags")
    if format == "WEBP":
        at_most(_webp_chunks(data), "chunks")


def at_most(parts: Iterable[T], what: str, limit: int = MAX_PARTS) -> list[T]:
    """All the parts of a file, which is refused as soon as they pass the limit."""
    if len(found := list(islice(parts, limit + 1))) > limit:
        raise too_many(what)
    return found


def check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise ImageTooLargeError(
            f"The photo has {width * height / 1e6:.1f} megapixels and the limit is "
            f"{max_pixels / 1e6:g}. Send a smaller copy."
        )
    if max(width, height) > MAX_SIDE:
        raise ImageTooLargeError(
            f"The photo is {width:,} by {height:,} pixels and the limit for a side is "
            f"{MAX_SIDE:,}. Send a smaller copy."
        )


def checked_effort(
    header: Image.Image, data: bytes, jpeg: Jpeg | None, coded: Coded | None, max_pixels: int
) -> float:
    """The share of the allowed effort that one decoding at full size takes."""
    pixels, size = header.width * header.height, len(data)
    if coded:
        pixels, size = max(pixels, coded.pixels), coded.size
    if jpeg:
        effort = _jpeg_effort(header, jpeg)
    elif isinstance(header, TiffImagePlugin.TiffImageFile):
        effort = _tiff_effort(header, data)
    elif header.format == "PNG":
        effort = 8 * pixels * len(header.getbands()) * (1 + is_deep(header)) + 5 * len(data)
    else:
        is_lossless = header.format == "WEBP" and not _LOSSY_CHUNKS & set(_webp_chunks(data))
        per_pixel, per_byte = _EFFORT["lossless WEBP" if is_lossless else header.format or ""]
        if header.info.get("bit_depth", 8) > 8:
            per_pixel *= 2
        effort = per_pixel * pixels + per_byte * size
    if _needs_conversion(header):
        effort += 10 * header.width * header.height
    share = effort / MAX_EFFORT / max(1, max_pixels / DEFAULT_MAX_PIXELS)
    from_a_phone = header.format == "HEIF" and pixels <= PHONE_PIXELS and size <= PHONE_BYTES
    if share > 1 and not from_a_phone:
        scans = f" in {jpeg.scans} scans" if jpeg and jpeg.scans > 1 else ""
        raise ImageTooLargeError(
            f"This {header.format} file of {pixels / 1e6:.1f} megapixels and {size / 1e6:.1f} MB"
            f"{scans} takes {math.ceil(10 * share) / 10:g} times as long to decode as is allowed. "
            "Send a smaller copy, or an ordinary JPEG."
        )
    return share


def memory_needed(header: Image.Image) -> int:
    """The most bytes that working on the photo holds at a time."""
    per_pixel = _MEMORY.get(header.format or "", 5)
    if _needs_conversion(header):
        per_pixel += 9
    if header.info.get("progressive"):
        per_pixel += 6
    return header.width * header.height * per_pixel


def is_deep(header: Image.Image) -> bool:
    """Whether the file has 16 bits for each sample."""
    return any(";16" in str(tile.args) for tile in getattr(header, "tile", ())[:1]) and (
        header.format in ("PNG", "TIFF")
    )


def _needs_conversion(header: Image.Image) -> bool:
    return header.mode not in ("RGB", "L") or header.has_transparency_data or is_deep(header)


def _jpeg_effort(header: Image.Image, jpeg: Jpeg) -> float:
    # Colour is mostly stored at a lower resolution, so a pixel has 1 to 4 samples.
    blocks = [across * down for _, across, down, _ in getattr(header, "layer", ())]
    per_pixel, per_byte = 1 + 1.5 * sum(blocks) / max(*blocks, 1), 8
    if jpeg.scans > 1:
        per_pixel, per_byte = per_pixel + 0.6 * jpeg.scans, 42
    if not jpeg.is_common:
        per_pixel, per_byte = per_pixel + 60 * jpeg.scans * len(blocks), 200
    once = per_pixel * header.width * header.height + per_byte * len(jpeg.data)
    return float(once * (2 if jpeg.needs_end else 1))


def _tiff_effort(header: TiffImagePlugin.TiffImageFile, data: bytes) -> float:
    """Counts whole tiles, which may reach far past the picture and may all share their bytes."""
    tags, compression = header.tag_v2, header.info["compression"]
    across, down = (int(tags.get(tag, 1)) for tag in (Tag.TileWidth, Tag.TileLength))
    pixels = (header.width + across - 1) * (header.height + down - 1)
    samples = tags.get(Tag.SamplesPerPixel, 1)
    per_pixel = samples * max(8, *tags.get(Tag.BitsPerSample, (8,))) / 8 * 5
    if "jpeg" in compression and b"\xff\xc2\x00" in data:
        per_pixel += 100  # progressive, of which libtiff reads up to 100 scans
    stored = sum(tags.get(Tag.TileByteCounts, ())) + sum(tags.get(Tag.StripByteCounts, ()))
    return float(per_pixel * pixels + (80 if compression == "lzma" else 10) * stored)


def _tiff_values(data: bytes) -> int:
    """The numbers in a TIFF's first directory. Texts and blobs do not count: they stay bytes."""
    order, is_big = "<" if data.startswith(b"II") else ">", 43 in data[2:4]
    pointer, counter, entry = ("8xQ", "Q", "HHQ8x") if is_big else ("4xL", "H", "HHL4x")
    (start,) = struct.unpack_from(order + pointer, data)
    (entries,) = struct.unpack_from(order + counter, data, start)
    start, size = start + struct.calcsize(order + counter), struct.calcsize(order + entry)
    table = data[start : start + size * min(entries, MAX_READS)]
    return sum(
        count
        for tag, kind, count in struct.iter_unpack(order + entry, table)
        if kind not in (1, 2, 7) or tag in (Tag.StripOffsets, Tag.TileOffsets)
    )


def _webp_chunks(data: bytes) -> Iterator[bytes]:
    position = 12
    while position + 8 <= len(data):
        yield data[position : position + 4]
        size = int.from_bytes(data[position + 4 : position + 8], "little")
        position += 8 + size + size % 2


def too_many(parts: str) -> ImageTooLargeError:
    return ImageTooLargeError(
        f"The file has far more {parts} than a photo needs. Save it again without its metadata."
    )
