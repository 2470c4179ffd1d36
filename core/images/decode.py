"""Photos as people save them, read by content and shown as a viewer would."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from core.arrays import Floats, Pixels
from core.errors import CorruptImageError, ImageTooLargeError, UnsupportedImageError
from core.images.geometry import corners, resize, scale_of, shift, transform

Size = tuple[int, int]

DEFAULT_MAX_PIXELS = 120_000_000
WORKING_SIDE = 640
"""A JPEG is first decoded at the smallest size whose longer side is at least this."""
_SMALL_SIDE = 1280
"""A decoded image up to this size is also kept as an array. Of larger ones, parts are copied."""

# The formats read, and the most bytes per pixel that decoding each one holds at a time.
_BYTES_PER_PIXEL = {
    "JPEG": 5,
    "PNG": 5,
    "HEIF": 11,
    "AVIF": 13,
    "WEBP": 9,
    "TIFF": 9,
    "BMP": 5,
    "GIF": 2,
    "PPM": 5,
}
_FORMAT_NAMES = "JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF or PGM"

# For each EXIF orientation, the linear part of the map from stored to shown coordinates.
_ORIENTATIONS = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, -1), (1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, 1), (-1, 0)),
}

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.init()
Image.MAX_IMAGE_PIXELS = None  # open_photo applies the caller's limit instead
warnings.filterwarnings("ignore", module=r"PIL\.")  # remarks on odd metadata are no use in a log


class Photo:
    """A photo whose pixels are decoded when asked for, and no finer than asked for.

    `width`, `height` and all coordinates are those that a viewer shows. One thread at a time.
    """

    def __init__(self, decode: Callable[[Size], Image.Image], header: Image.Image) -> None:
        """`decode` gives the stored pixels, at no less than the size it is asked for."""
        self._decode = decode
        self._stored_size = header.size
        self._decoded: Image.Image | None = None
        self._array: Pixels | None = None
        self._to_shown = np.eye(3)
        self._to_shown[:2, :2] = _ORIENTATIONS[_orientation(header)]
        outline = transform(self._to_shown, corners(*header.size))
        self._to_shown[:2, 2] = -0.5 - outline.min(axis=0)
        self.width, self.height = (round(side) for side in np.ptp(outline, axis=0))
        self.memory_needed = _memory_needed(header)
        """The most bytes that working on this photo holds at a time."""

    @classmethod
    def from_pixels(cls, pixels: Pixels) -> "Photo":
        image = Image.fromarray(pixels)
        return cls(lambda _: image, image)

    def with_pixels(self, pixels: Pixels, to_photo: Floats) -> "Photo":
        """A photo in the same coordinates that shows only `pixels`, placed by `to_photo`."""
        part = Photo.from_pixels(pixels)
        part.width, part.height, part._to_shown = self.width, self.height, to_photo
        return part

    def load(self) -> None:
        """Decode what detection starts from, so that a damaged file shows now."""
        self._at_least(WORKING_SIDE / max(self.width, self.height))

    def pixels(self) -> Pixels:
        """The whole photo at full size, as RGB."""
        return self.warp(np.eye(3), self.width, self.height)

    def warp(self, matrix: Floats, width: int, height: int) -> Pixels:
        """The RGB image that the similarity transform `matrix` makes; black beyond the photo."""
        # A fifth less resolution than the output is not worth decoding a JPEG again.
        image = self._at_least(0.8 * scale_of(matrix @ self._to_shown))
        reduction = 2 ** round(math.log2(max(self._stored_size) / max(image.size)))
        matrix = matrix @ self._to_shown @ resize(reduction)

        # Bilinear sampling skips pixels once it shrinks by more than two: average first.
        factor = max(1, math.ceil(0.5 / scale_of(matrix)), int(0.9 / scale_of(matrix)))
        if factor == 1 and self._array is not None:
            return _warped(self._array, matrix, width, height)

        needed = transform(np.linalg.inv(matrix), corners(width, height))
        left, top = np.maximum(np.floor(needed.min(axis=0)) - 1, 0).astype(int).tolist()
        right, bottom = np.minimum(np.ceil(needed.max(axis=0)) + 2, image.size).astype(int).tolist()
        if right <= left or bottom <= top:
            return np.zeros((height, width, 3), np.uint8)
        part = np.asarray(image.reduce(factor, (left, top, right, bottom)))
        return _warped(part, matrix @ shift(left, top) @ resize(factor), width, height)

    def _at_least(self, scale: float) -> Image.Image:
        width, height = (max(1, int(side * min(scale, 1))) for side in self._stored_size)
        if self._decoded is None or self._decoded.width < width:
            self._decoded = self._array = None  # free the coarser copy first
            with _damage_reported():
                self._decoded = _eight_bit_opaque(self._decode((width, height)))
            if max(self._decoded.size) <= _SMALL_SIDE:
                self._array = np.asarray(self._decoded)
        return self._decoded


def open_photo(data: bytes, max_pixels: int = DEFAULT_MAX_PIXELS) -> Photo:
    """Read a photo's header and check its size. No pixel is decoded yet."""

    def reopen() -> Image.Image:
        return Image.open(io.BytesIO(data), formats=list(_BYTES_PER_PIXEL))

    def decode(least: Size) -> Image.Image:
        if header.format == "WEBP":
            return _decode_webp(data)
        image = reopen()
        image.draft(None, least)
        image.load()
        return image

    if not data:
        raise CorruptImageError("The file is empty. Send the photo's bytes.")
    if not _has_known_signature(data):
        raise UnsupportedImageError(f"This is not an image in {_FORMAT_NAMES} format.")
    with _damage_reported():
        header = reopen()
    if header.width * header.height > max_pixels:
        raise ImageTooLargeError(
            f"The photo has {header.width * header.height / 1e6:.1f} megapixels and the limit is "
            f"{max_pixels / 1e6:g}. Send a smaller copy."
        )
    return Photo(decode, header)


def encode_jpeg(pixels: Pixels) -> bytes:
    """A JPEG with no metadata, fine enough to make a template from."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=93)
    return buffer.getvalue()


def _decode_webp(data: bytes) -> Image.Image:
    """By OpenCV, since Pillow holds four copies of the pixels at once."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError
    height, width, channels = pixels.shape
    mode, order = "RGBA"[:channels], "BGRA"[:channels]
    return Image.frombytes(mode, (width, height), pixels.data, "raw", order)


def _warped(pixels: Pixels, matrix: Floats, width: int, height: int) -> Pixels:
    scale = float(matrix[0, 0])
    whole = (round(pixels.shape[0] * scale), round(pixels.shape[1] * scale)) == (height, width)
    if whole and scale <= 1 and abs(matrix - resize(scale)).max() < 1e-6:
        warped = cv2.resize(pixels, None, fx=scale, fy=scale)  # the same, in half the time
    else:
        warped = cv2.warpAffine(pixels, matrix[:2], (width, height))
    return np.asarray(warped if pixels.ndim == 3 else cv2.cvtColor(warped, cv2.COLOR_GRAY2RGB))


def _has_known_signature(data: bytes) -> bool:
    checks = (Image.OPEN[name][1] for name in _BYTES_PER_PIXEL)
    return any(check is not None and check(data[:16]) is True for check in checks)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except UnidentifiedImageError as error:
        raise CorruptImageError(
            f"The file's header is damaged or cut short. Save the photo again as {_FORMAT_NAMES}."
        ) from error
    except Exception as error:  # decoders raise a dozen types on damaged input
        raise CorruptImageError(
            "The photo is damaged or cut short. Check that it opens in a viewer and send it again."
        ) from error


def _orientation(header: Image.Image) -> int:
    if header.format == "TIFF":
        return 1  # Pillow turns a TIFF itself
    try:
        # The base class's method, because PNG's own decodes the pixels in search of a late tag.
        value = Image.Image.getexif(header).get(ExifTags.Base.Orientation)
    except Exception:  # a viewer shows a photo with broken metadata as it is stored
        return 1
    return int(value) if value in _ORIENTATIONS else 1


def _memory_needed(header: Image.Image) -> int:
    per_pixel = _BYTES_PER_PIXEL.get(header.format or "", _BYTES_PER_PIXEL["JPEG"])
    if header.mode not in ("RGB", "L") or header.has_transparency_data:
        per_pixel += 9
    if header.info.get("progressive"):
        per_pixel += 6
    return header.width * header.height * per_pixel


def _eight_bit_opaque(image: Image.Image) -> Image.Image:
    """The image as RGB or grey, over white where it is transparent."""
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        brightest = float(np.nanmax(values))
        # Cameras store 10 or 12 bits in 16-bit files, so white is the next power of two.
        white = 1.0 if brightest <= 1 else max(255, 2 ** int(brightest).bit_length() - 1)
        native = values.astype(values.dtype.newbyteorder("="), copy=False)
        return Image.fromarray(cv2.convertScaleAbs(native, alpha=255 / white))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        opaque = Image.new("RGB", image.size, "white")
        opaque.paste(layer, mask=layer)
        return opaque
    return image if image.mode in ("RGB", "L") else image.convert("RGB")
