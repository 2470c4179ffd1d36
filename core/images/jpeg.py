"""The segments of a JPEG file, read before a decoder sees them."""

import re
from dataclasses import dataclass

from core.errors import ImageTooLargeError

MAX_SEGMENTS = 2000
"""Cameras write a few dozen, and 30 MB of metadata fit in 500."""
MAX_SCANS = 100
"""Encoders write about ten. A decoder goes over the whole picture for each."""

END = b"\xff\xd9"
_SCAN = b"\xff\xda"
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_MAX_GAP = 4096
"""Some writers leave stray bytes between segments."""
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_BASELINE, _PROGRESSIVE = (0xC0, 0xC1), 0xC2
_SHOWN_BY = (b"JFIF", b"Exif", b"http://ns.adobe.com/xap", b"Adobe")
"""The prefixes of the metadata segments that give the colour space or the orientation."""


@dataclass(frozen=True)
class Jpeg:
    data: bytes
    """The file with only the metadata that says how to show it."""
    scans: int
    is_common: bool
    """Whether it is Huffman-coded, as cameras' files are. The other codings are far slower."""
    needs_end: bool
    """Whether it has several scans and no end marker, without which a decoder waits for more."""


def read_jpeg(data: bytes) -> Jpeg:
    """Raises `ValueError` or `IndexError` if the file has no frame and scan."""
    kept, wanted, position, frame = [data[:2]], list(_SHOWN_BY), 2, b""
    for _ in range(MAX_SEGMENTS):
        marker = _MARKER.search(data, position, position + _MAX_GAP)
        if marker is None:
            raise ValueError
        start = marker.start()
        if marker[0] == _SCAN:
            break
        position = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        segment = data[start:position]
        if segment[1] in _FRAMES:
            frame = segment
        if segment[1] < 0xE0:
            kept.append(segment)
        elif kind := next((kind for kind in wanted if segment.startswith(kind, 4)), None):
            wanted.remove(kind)
            kept.append(segment)
    else:
        raise ImageTooLargeError(
            f"The JPEG has more than {MAX_SEGMENTS:,} segments, which is the limit. "
            "Save it again without its metadata."
        )

    # A baseline scan of all the colour components is the only one that a decoder reads.
    is_single = frame[1] in _BASELINE and data[start + 4] == frame[9]
    scans = 1 if is_single else data.count(_SCAN, start)
    if scans > MAX_SCANS:
        raise ImageTooLargeError(
            f"The JPEG has {scans:,} scans and the limit is {MAX_SCANS}. Save it again."
        )
    # The decoder reads up to eight bytes ahead, and so stalls on the last pixels of a file that
    # ends with them. This padding lets it finish those, but not a file that lacks pixels.
    whole = b"".join([*kept, memoryview(data)[start:], bytes(8) if is_single else b""])
    needs_end = not is_single and data.rfind(END, start) < 0
    return Jpeg(whole, scans, frame[1] in (*_BASELINE, _PROGRESSIVE), needs_end)
