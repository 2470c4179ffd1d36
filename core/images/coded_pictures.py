"""How many pictures the HEVC or AV1 data of one image holds. It may be more than its box says."""

from collections.abc import Iterator

from core.images.limits import at_most

MAX_UNITS = 200
"""The most coded units in an image or tile. Encoders write a few, or one for each row of blocks."""
_SEQUENCE_HEADER, _FRAME_HEADER, _FRAME = 1, 3, 6
_SHOWN_KEY_FRAME = 0x10


def hevc_pictures(data: bytes, config: bytes) -> int:
    """A picture begins at each slice whose first bit is set (ITU-T H.265, section 7.3.6.1)."""
    starts = at_most(_nal_units(data, length_size=config[21] % 4 + 1), "slices", MAX_UNITS)
    return max(sum(data[start] >> 1 < 32 and data[start + 2] >= 0x80 for start in starts), 1)


def av1_pixels(data: bytes) -> int:
    """The most pixels that all frames hold. libavif decodes any size, whatever the box states."""
    units = at_most(_obus(data), "frames", MAX_UNITS)
    [header] = {start for kind, start in units if kind == _SEQUENCE_HEADER}
    return sum(
        _frame_pixels(header, start) for kind, start in units if kind in (_FRAME_HEADER, _FRAME)
    )


def _nal_units(data: bytes, length_size: int) -> Iterator[int]:
    position = 0
    while (start := position + length_size) + 2 < len(data):
        yield start
        position = start + int.from_bytes(data[position:start])


def _obus(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The kind and the first bytes of each unit (AV1 specification, section 5.3)."""
    position = 0
    while position < len(data):
        header = data[position]
        position += 2 if header & 4 else 1
        size = len(data) - position
        if header & 2:
            size = 0
            for shift in range(0, 56, 7):
                size, position = size | (data[position] & 0x7F) << shift, position + 1
                if data[position - 1] < 0x80:
                    break
        yield header >> 3 & 15, data[position : position + min(size, 512)]
        position += size


def _frame_pixels(sequence_header: bytes, frame_header: bytes) -> int:
    """The most pixels that this frame may hold (AV1 specification, sections 5.5 and 5.9.2)."""
    bits, unread = int.from_bytes(sequence_header), 8 * len(sequence_header)

    def take(count: int) -> int:
        nonlocal unread
        unread -= count
        return bits >> unread & (1 << count) - 1

    is_reduced = take(5) & 1  # the short header of a still picture
    delay_bits = 0
    if is_reduced:
        take(5)
    else:
        if take(1):  # timing
            take(64)
            if take(1):  # a number of as many bits as there are zeros before it
                take(next(zeros for zeros in range(512) if take(1)))
            if take(1):  # a decoder model
                delay_bits = take(5) + 1
                take(42)
        has_display_delays = take(1)
        for _ in range(take(5) + 1):  # operating points
            if take(17) & 31 > 7:
                take(1)
            if delay_bits and take(1):
                take(2 * delay_bits + 1)
            if has_display_delays and take(1):
                take(4)
    width_bits, height_bits = take(4) + 1, take(4) + 1
    usual = (take(width_bits) + 1) * (take(height_bits) + 1)
    # Without a decoder model and frame ids, the flag by which a frame states a size of its own is
    # one of the last three bits of its first byte.
    if is_reduced or (
        not delay_bits and not take(1) and frame_header[0] & 0xF7 == _SHOWN_KEY_FRAME
    ):
        return usual
    return 1 << width_bits + height_bits
