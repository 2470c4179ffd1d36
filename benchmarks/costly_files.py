"""Small files that describe a great deal of work, for `costly_photos` and for the tests."""

import io
import struct
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from PIL import Image

import core.images.formats  # noqa: F401  (registers HEIF with Pillow)
from benchmarks.heif_files import Item, box, coded_image, grid, heif_file


def saved(image: Image.Image, format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def small(format: str, **options: object) -> bytes:
    return saved(Image.linear_gradient("L").resize((64, 64)).convert("RGB"), format, **options)


def inserted(data: bytes, position: int, part: bytes, size: int) -> bytes:
    """`data` with `size` bytes of `part`, over and over, put in at `position`."""
    return data[:position] + part * (size // len(part)) + data[position:]


def chunk(kind: bytes, content: bytes = b"") -> bytes:
    checked = kind + content
    return len(content).to_bytes(4) + checked + zlib.crc32(checked).to_bytes(4)


def png_header(width: int, height: int, bits: int = 8, colour: int = 2) -> bytes:
    """A PNG that claims this size. Its pixels are those of a small one."""
    data = small("PNG")
    fields = struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, 0)
    return data[:8] + chunk(b"IHDR", fields) + data[33:]


def jpeg_scans(side: int, repeats: int) -> bytes:
    """A progressive JPEG that claims this side, and has its last scan `repeats` times more."""
    data = small("JPEG", progressive=True)
    size = data.index(b"\xff\xc2") + 5
    data = data[:size] + 2 * side.to_bytes(2) + data[size + 4 : -2]
    return data + repeats * data[data.rindex(b"\xff\xda") :] + b"\xff\xd9"


def tiff(tags: dict[int, tuple[int, int]], size: int) -> bytes:
    """A grey TIFF of `size` zero bytes. Each tag has a count and a value, or an offset."""
    tags = {256: (1, 16), 257: (1, 16), 258: (1, 8), 262: (1, 1)} | tags
    entries = b"".join(struct.pack("<HHLL", tag, 4, *tags[tag]) for tag in sorted(tags))
    return b"II*\0" + struct.pack("<LH", 8, len(tags)) + entries + bytes(size)


def webp_chunks(size: int) -> bytes:
    content = small("WEBP", exif=b"Exif\0\0II")[8:] + b"JUNK\0\0\0\0" * (size // 8)
    return b"RIFF" + len(content).to_bytes(4, "little") + content


def empty_blocks(size: int) -> bytes:
    """A PNG whose pixels follow `size` bytes of deflate blocks that hold a code table alone."""
    eight_blocks = bytes.fromhex(
        "04c081000000000010ffd524000e040000000080f8af260170200000000000c47f3509800301000000"
        "0020feab49001c080000000000f15f4d02e040000000000088ff6a120007020000000040fc57930038"
        "100000000000e2bf9a"
    )
    stream = inserted(zlib.compress(bytes(64 * (1 + 64 * 3))), 2, eight_blocks, size)
    return png_header(64, 64)[:33] + chunk(b"IDAT", stream) + chunk(b"IEND")


@cache
def tile(format: str, side: int = 64) -> Item:
    options = {"enc_params": {"preset": "ultrafast"}} if format == "HEIF" else {"speed": 10}
    return coded_image(saved(Image.new("RGB", (side, side), "white"), format, **options), side)


def tiled(one: Item, side: int, across: int) -> bytes:
    """A picture of this side, made of `across` by `across` tiles that are stored once."""
    return heif_file([grid(side, across, range(2, 2 + across**2)), *[one] * across**2])


def padded_tile(format: str) -> Item:
    """With a megabyte of filler data."""
    start = b"\0\x10\0\2\x4c\1" if format == "HEIF" else b"\x7a\x80\x80\x40"
    return replace(tile(format), data=tile(format).data + start + b"\xff" * 2**20)


def refused_heifs(format: str) -> dict[str, Callable[[int], bytes]]:
    def exif(size: int, images: int) -> Item:
        return Item(b"Exif", bytes(size), reference=b"cdsc", targets=range(1, images + 1))

    def nested(_: int) -> bytes:
        return heif_file([tile(format)], box(b"dinf", box(b"dinf", box(b"free") * 99) * 99) * 50)

    def with_profile(size: int) -> Item:
        return replace(tile(format), profile=box(b"colr", b"prof", bytes(size)))

    def pictures(count: int) -> bytes:
        return heif_file([replace(one := tile(format, 1024), data=one.data * count)])

    files: dict[str, Callable[[int], bytes]] = {
        "endless boxes": lambda size: small(format) + box(b"free") * (size // 8),
        "nested boxes": nested,
        "endless items": lambda _: heif_file([tile(format)] * 9000),
        "an EXIF for each of 900 images": lambda size: heif_file(
            [*[tile(format)] * 900, exif(size, 900)]
        ),
        "a profile for each of 900 images": lambda _: heif_file([with_profile(10**6)] * 900),
        "tiles that share their bytes": lambda _: tiled(padded_tile(format), 640, 10),
        "tiles far past the picture": lambda _: tiled(tile(format, 1024), 64, 20),
        "endless pictures in one image": lambda _: pictures(1000),
    }
    name = "HEIC" if format == "HEIF" else format
    return {f"{name}, {kind}": make for kind, make in files.items()}


_TEXT = chunk(b"zTXt", b"k\0\0" + zlib.compress(bytes(1_000_000)))
_GIF = b"GIF89a\1\0\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
_ANIMATED = chunk(b"acTL", struct.pack(">II", 2, 0))
_FRAME = chunk(b"fcTL", struct.pack(">5I2H2B", 0, 60_000, 60_000, 0, 0, 1, 1, 1, 0))

REFUSED: dict[str, Callable[[int], bytes]] = {
    "JPEG, 119 megapixels in 100 scans": lambda _: jpeg_scans(10_900, 90),
    "JPEG, endless scans": lambda size: jpeg_scans(64, size // 100),
    "JPEG, endless comments": lambda size: inserted(small("JPEG"), 2, b"\xff\xfe\0\2", size),
    "PNG, 1 x 119,000,000": lambda _: png_header(1, 119_000_000),
    "PNG, 119 megapixels of 16 bits": lambda _: png_header(10_900, 10_900, 16, 6),
    "PNG, endless chunks first": lambda size: inserted(small("PNG"), 33, chunk(b"abCd"), size),
    "PNG, endless chunks last": lambda size: inserted(small("PNG"), -12, chunk(b"abCd"), size),
    "PNG, endless empty data": lambda size: inserted(small("PNG"), 33, chunk(b"IDAT"), size),
    "PNG, compressed texts": lambda size: inserted(small("PNG"), 33, _TEXT, size),
    "PNG, a vast animation": lambda _: inserted(
        png_header(60_000, 60_000), 33, _ANIMATED + _FRAME, len(_ANIMATED + _FRAME)
    ),
    "GIF, endless comments": lambda size: inserted(_GIF, 13, b"!\xfe\1a\0", size),
    "GIF, a vast frame": lambda _: (
        _GIF[:13] + b"!\xf9\4\x08\0\0\0\0,\0\0\0\0" + 4 * b"\xff" + _GIF[22:]
    ),
    "PGM, an endless comment": lambda size: b"P5 #" + bytes(size) + b"\n1 1 255 a",
    "PGM, 119,000,000 x 1": lambda _: b"P5 119000000 1 255 a",
    "TIFF, endless strips": lambda size: tiff({273: (size // 4, 8), 278: (1, 1)}, size),
    "TIFF, a vast tile": lambda _: tiff(
        {259: (1, 8), 322: (1, 32_768), 323: (1, 32_768), 324: (1, 8), 325: (1, 99)}, 99
    ),
    "WebP, endless chunks": webp_chunks,
    **refused_heifs("HEIF"),
    "HEIC, a grid of grids of one tile": lambda _: heif_file(
        [grid(640, 10, [2] * 100), grid(64, 1, [3]), padded_tile("HEIF")]
    ),
    **refused_heifs("AVIF"),
    "AVIF, tiles larger than stated": lambda _: tiled(
        replace(tile("AVIF", 1024), side=64), 1280, 20
    ),
}
"""Each makes a file past some limit, of about the given size where its kind takes any."""
