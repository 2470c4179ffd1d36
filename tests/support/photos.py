"""Photos as people really save them, made from the test photos."""

import io

import numpy as np
from PIL import ExifTags, Image

from core.images.decode import open_photo

# How a camera stores a scene that each EXIF orientation then shows upright.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def opened(data):
    return Image.open(io.BytesIO(data))


def saved(image, format, **options):
    buffer = io.BytesIO()
    if format == "HEIF":
        import pillow_heif

        heif = pillow_heif.from_pillow(image)
        heif.save(buffer, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(buffer, format, **options)
    return buffer.getvalue()


def tagged(image, orientation, format="JPEG"):
    """A file that stores `image` turned or mirrored, with the tag that shows it upright."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = image.transpose(STORED_AS[orientation]) if orientation in STORED_AS else image
    return saved(stored, format, exif=exif.tobytes())


def sixteen_bit(image, white=65535):
    return Image.fromarray((np.asarray(image.convert("L")) / 255 * white).astype(np.uint16))


def placed(size, tiles):
    """A grey photo with each (image, x, y) of `tiles` on it."""
    canvas = Image.new("RGB", size, (110, 110, 110))
    for image, x, y in tiles:
        canvas.paste(image, (x, y))
    return canvas


def enrolled(engine, data):
    photo = open_photo(data)
    return engine.enrol(photo, engine.detect(photo)[0])


def probes(engine, data):
    photo = open_photo(data)
    return engine.describe(photo, engine.detect(photo))


def score(engine, probe, template):
    """Of two photos, with no gallery."""
    return engine.matcher.identify(probe.template, [template], [None], 1)[0].score
