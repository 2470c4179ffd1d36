"""What a HEIC or AVIF file asks of its decoder, read before the decoder sees it.

Such a file is a list of items: coded images, grids of them, and metadata. The size of the picture
says little of the work. Tiles may reach far past it, share their bytes, or hold many pictures.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from core.errors import UnsupportedImageError
from core.images.coded_pictures import av1_pixels, hevc_pictures
from core.images.limits import Coded, at_most, too_many

Boxes = list[tuple[bytes, memoryview]]
"""The kind and the content of each box."""

MAX_HEADER_BYTES = 2_000_000
"""The limit on the boxes that describe items and tracks, however they are nested."""
MAX_ITEMS = 1000
"""The same limit as libheif's. A phone's 200 megapixels are 768 tiles."""
MAX_REUSED_BYTES = 30_000_000
"""How far the items and their properties, counted at each use, may exceed the file's size."""
_LEAST_PIXELS = 256 * 256
"""Setting up the decoder for an image costs about as much as decoding this many pixels."""
_ALPHA = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")


@dataclass
class _Item:
    kind: bytes = b""
    extents: list[memoryview] = field(default_factory=list)
    properties: list[tuple[bytes, bytes]] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    """The images that it is made from, such as a grid's tiles."""
    auxiliaries: list[int] = field(default_factory=list)
    described: int = 0
    """How many images it is metadata of. It is copied for each."""

    @property
    def size(self) -> int:
        return sum(map(len, self.extents))

    @property
    def copied_bytes(self) -> int:
        properties = sum(len(content) for _, content in self.properties)
        return self.size * max(self.described, 1) + properties

    def having(self, kind: bytes) -> list[bytes]:
        return [content for name, content in self.properties if name == kind]


class _Fields(io.BytesIO):
    """The content of a box that begins with a version and flags."""

    def __init__(self, content: memoryview) -> None:
        super().__init__(content)
        self.version, self.flags = self.number(1), self.number(3)

    def number(self, size: int) -> int:
        if len(digits := self.read(size)) < size:
            raise ValueError
        return int.from_bytes(digits)

    def count(self, size: int) -> range:
        if (count := self.number(size)) > MAX_ITEMS:
            raise too_many("tiles or other items")
        return range(count)


def read_heif(data: bytes) -> Coded:
    """The pixels and bytes that are decoded for the primary image.

    Raises `ValueError`, `IndexError` or `RecursionError` if the file is damaged.
    """
    file = _boxes(memoryview(data))
    if sum(len(box) for kind, box in file if kind in (b"meta", b"moov")) > MAX_HEADER_BYTES:
        raise too_many("boxes")
    meta = _boxes(_only(file, b"meta")[4:])
    items = _items(meta, memoryview(data))
    if sum(item.copied_bytes for item in items.values()) > len(data) + MAX_REUSED_BYTES:
        raise too_many("uses of the same bytes")
    primary = _Fields(_only(meta, b"pitm"))
    return _coded(primary.number(4 if primary.version else 2), items, {})


def as_still_image(data: bytes) -> bytes:
    """An animated AVIF, branded so that libavif decodes its primary image and not its track."""
    brands = data[8 : int.from_bytes(data[:4])]
    return data[:8] + b"avif" + data[12:] if b"avis" in brands else data


def _coded(number: int, items: dict[int, _Item], known: dict[int, Coded]) -> Coded:
    """What is decoded for an item: itself, and each image that it is made from, once per use."""
    if number not in known:
        item = items[number]
        alpha = [other for other in item.auxiliaries if _is_alpha(items[other])]
        parts = [Coded(_pixels(item), item.size)]
        parts += [_coded(other, items, known) for other in item.inputs + alpha]
        known[number] = Coded(sum(part.pixels for part in parts), sum(part.size for part in parts))
    return known[number]


def _pixels(item: _Item) -> int:
    """The number of pixels that are coded in the item itself."""
    if item.kind in (b"grid", b"iden"):
        return _LEAST_PIXELS
    if item.kind == b"av01":
        return max(av1_pixels(b"".join(item.extents)), _LEAST_PIXELS)
    if item.kind == b"hvc1":  # libheif refuses a picture that is much larger than stated
        stated = max(int.from_bytes(s[4:8]) * int.from_bytes(s[8:12]) for s in item.having(b"ispe"))
        [config] = item.having(b"hvcC")
        return max(stated, _LEAST_PIXELS) * hevc_pictures(b"".join(item.extents), config)
    raise UnsupportedImageError(
        "This HEIF file is an overlay, or is not coded as HEIC or AVIF. Save it as a JPEG."
    )


def _is_alpha(item: _Item) -> bool:
    """Whether it is an alpha plane. Other auxiliary images, such as depth maps, are not decoded."""
    return any(role.startswith(_ALPHA, 4) for role in item.having(b"auxC"))


def _items(meta: Boxes, file: memoryview) -> dict[int, _Item]:
    items: dict[int, _Item] = defaultdict(_Item)
    infos = _only(meta, b"iinf")
    for _, content in _boxes(infos[8 if infos[0] else 6 :]):
        info = _Fields(content)
        number = info.number(4 if info.version == 3 else 2)
        items[number].kind = info.read(6)[2:]
    for number, extent in at_most(_extents(meta, file), "pieces of items"):
        items[number].extents.append(extent)
    for number, found in at_most(_properties(_boxes(_only(meta, b"iprp"))), "properties"):
        items[number].properties.append(found)
    for kind, source, target in at_most(_references(meta), "references between items"):
        if kind == b"dimg":
            items[source].inputs.append(target)
        elif kind == b"auxl":
            items[target].auxiliaries.append(source)
        elif kind == b"cdsc":
            items[source].described += 1
    return items


def _extents(meta: Boxes, file: memoryview) -> Iterator[tuple[int, memoryview]]:
    places = _Fields(_only(meta, b"iloc"))
    offset_size, length_size = divmod(places.number(1), 16)
    base_size, index_size = divmod(places.number(1), 16)
    number_size = 4 if places.version == 2 else 2
    for _ in places.count(number_size):
        number = places.number(number_size)
        is_inline = places.version > 0 and places.number(2) == 1
        source = _only(meta, b"idat") if is_inline else file
        places.read(2)
        base = places.number(base_size)
        for _ in places.count(2):
            places.read(index_size if places.version else 0)
            start, length = base + places.number(offset_size), places.number(length_size)
            yield number, source[start : start + length if length else None]


def _properties(iprp: Boxes) -> Iterator[tuple[int, tuple[bytes, bytes]]]:
    known = [(b"none", b"")]
    known += [(kind, bytes(content)) for kind, content in _boxes(_only(iprp, b"ipco"))]
    tables = [_Fields(content) for kind, content in iprp if kind == b"ipma"]
    if len(tables) > 4:  # the standard allows one for each version and size of index
        raise ValueError
    for table in tables:
        size = 2 if table.flags & 1 else 1
        for _ in table.count(4):
            number = table.number(4 if table.version else 2)
            for _ in range(table.number(1)):
                # The top bit marks an essential property.
                yield number, known[table.number(size) % 2 ** (8 * size - 1)]


def _references(meta: Boxes) -> Iterator[tuple[bytes, int, int]]:
    if any(kind == b"iref" for kind, _ in meta):
        table = _only(meta, b"iref")
        size = 4 if table[0] else 2
        for kind, content in _boxes(table[4:]):
            source = int.from_bytes(content[:size])
            for start in range(size + 2, len(content), size):
                yield kind, source, int.from_bytes(content[start : start + size])


def _boxes(data: memoryview) -> Boxes:
    return at_most(_each_box(data), "boxes")


def _each_box(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    position = 0
    while position + 8 <= len(data):
        size, start = int.from_bytes(data[position : position + 4]), position + 8
        if size == 1:
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        end = position + size if size else len(data)
        yield bytes(data[position + 4 : position + 8]), data[start:end]
        position = end


def _only(boxes: Boxes, kind: bytes) -> memoryview:
    """The one box of this kind. Two raise `ValueError`, since the decoder might read the other."""
    [content] = [content for name, content in boxes if name == kind]
    return content
