"""A copy of a photo with each face's box and decision drawn on it."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from app.client.decisions import Decision
from core.errors import KedfaceError
from core.images.decode import open_photo

PASSED, REFUSED = "#0b7a53", "#a8480b"
LEAST_SIDE = 480
"""A photo whose longer side has fewer pixels is enlarged, so that its labels fit."""

_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


def save_annotated(data: bytes, decisions: Sequence[Decision], target: Path) -> None:
    """Saves the copy upright and without metadata, in the format of the target's suffix."""
    image = Image.fromarray(open_photo(data).pixels())
    zoom = max(1, LEAST_SIDE / max(image.size))
    image = image.resize((round(image.width * zoom), round(image.height * zoom)))
    canvas = ImageDraw.Draw(image)
    for decision in reversed(decisions):  # the largest face's label ends up on top
        x, y, width, height = (zoom * decision.box[k] for k in ("x", "y", "width", "height"))
        colour = PASSED if decision.passed else REFUSED
        size = round(max(12, min(width / 7, max(image.size) / 36)))
        pad = size // 4
        canvas.rectangle((x, y, x + width, y + height), outline=colour, width=max(2, size // 6))
        font, label = ImageFont.truetype(_FONT, size), decision.label
        *_, right, bottom = canvas.multiline_textbbox((0, 0), label, font)
        wide, tall = right + 2 * pad, bottom + 2 * pad
        left = max(0, min(x, image.width - wide))
        top = y - tall if y >= tall else min(y + height, image.height - tall)
        canvas.rectangle((left, top, left + wide, top + tall), fill=colour)
        canvas.multiline_text((left + pad, top + pad), label, "white", font)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        image.save(target, quality=90)
    except (OSError, ValueError) as error:
        raise KedfaceError(f"Cannot save {target}: {error}") from None
