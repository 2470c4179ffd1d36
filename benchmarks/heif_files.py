"""HEIC and AVIF files put together item by item, as no encoder would write them."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    kind: bytes
    data: bytes
    """Items with equal data share it in the file."""
    side: int = 0
    """As stated, for an image. All are square."""
    config: bytes = b""
    """The box that sets up the decoder, for a coded image."""
    profile: bytes = b""
    reference: bytes = b"dimg"
    targets: Sequence[int] = ()
    """The numbers of the items that it refers to. The first item, number 1, is the primary one."""


def box(kind: bytes, *parts: bytes) -> bytes:
    return (8 + sum(map(len, parts))).to_bytes(4) + kind + b"".join(parts)


def coded_image(file: bytes, side: int) -> Item:
    """The one image of a file that an encoder wrote."""
    kind, config = (b"av01", b"av1C") if b"avif" in file[:16] else (b"hvc1", b"hvcC")
    start = file.index(config) - 4
    end = start + int.from_bytes(file[start : start + 4])
    return Item(kind, file[file.index(b"mdat") + 4 :], side, file[start:end])


def grid(side: int, across: int, tiles: Sequence[int]) -> Item:
    layout = struct.pack(">2x2B2H", across - 1, across - 1, side, side)
    return Item(b"grid", layout, side, targets=tiles)


def heif_file(items: Sequence[Item], more_meta: bytes = b"") -> bytes:
    brand = b"avif" if any(item.kind == b"av01" for item in items) else b"heic"
    head = box(b"ftyp", brand, bytes(4), b"mif1", brand)
    stored = list(dict.fromkeys(item.data for item in items))
    offsets, position = {}, len(head) + 8
    for data in stored:
        offsets[data], position = position, position + len(data)

    infos, places, references, associations = [], [], [], []
    properties: dict[bytes, int] = {}
    for number, item in enumerate(items, 1):
        infos.append(box(b"infe", struct.pack(">B3xH2x4sx", 2, number, item.kind)))
        places.append(struct.pack(">H2xHII", number, 1, offsets[item.data], len(item.data)))
        if count := len(item.targets):
            numbers = struct.pack(f">{2 + count}H", number, count, *item.targets)
            references.append(box(item.reference, numbers))
        sides = box(b"ispe", struct.pack(">4x2I", item.side, item.side)) if item.side else b""
        boxes = filter(None, (item.config, sides, item.profile))
        own = [properties.setdefault(one, len(properties) + 1) for one in boxes]
        associations.append(struct.pack(">HB", number, len(own)) + bytes(own))
    count_16, count_32 = len(items).to_bytes(2), len(items).to_bytes(4)
    meta = (
        box(b"hdlr", bytes(8), b"pict", bytes(13)),
        box(b"pitm", bytes(4), b"\0\1"),
        box(b"iloc", bytes(4), b"\x44\0", count_16, *places),
        box(b"iinf", bytes(4), count_16, *infos),
        box(b"iref", bytes(4), *references),
        box(b"iprp", box(b"ipco", *properties), box(b"ipma", bytes(4), count_32, *associations)),
    )
    return head + box(b"mdat", *stored) + box(b"meta", bytes(4), *meta, more_meta)
