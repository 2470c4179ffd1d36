"""Short videos, decoded in memory and shown as a player would."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import av
import numpy as np
from av.container import InputContainer
from PIL import Image, ImageSequence

from core.arrays import Pixels
from core.errors import CorruptImageError, ImageTooLargeError, UnsupportedImageError

MAX_SECONDS = 180
MAX_FRAMES = 5400
MAX_FRAME_PIXELS = 4096 * 2304
MAX_TOTAL_PIXELS = 1920 * 1080 * 1800
"""The limit on all frames together, which bounds the cost: a minute of 1080p at 30 a second."""

_FORMAT_NAMES = "MP4, MOV, MKV, WebM, AVI, MJPEG, GIF or WebP"
_DECODERS = ("h264", "hevc", "vp8", "vp9", "libdav1d", "mpeg4", "mjpeg", "prores", "ffv1", "gif")
_DECODER_OPTIONS = {
    "codec_whitelist": ",".join(_DECODERS),
    "max_pixels": str(MAX_FRAME_PIXELS * 11 // 10),  # decoders pad their frames
}
_PHOTO_BRANDS = (b"heic", b"heix", b"mif1", b"avif")
_UNTIMED_RATE = 25
"""The frames a second of a video that states no times, such as bare MJPEG."""

ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
"""Options for `av.open`, so that a title that is not in UTF-8 does not stop a video from opening.

PyAV 18, the last release for Python 3.11, needs this option. Later releases have removed it.
"""


@dataclass(frozen=True, eq=False)
class VideoFrame:
    time: float
    """Seconds from the first frame."""
    width: int
    height: int
    _render: Callable[[int, int], Pixels]

    def pixels(self, longer_side: float = math.inf) -> Pixels:
        """Upright RGB, reduced to `longer_side` if it is larger. Only this converts the frame."""
        scale = min(1, longer_side / max(self.width, self.height))
        return self._render(max(round(self.width * scale), 1), max(round(self.height * scale), 1))


@dataclass(frozen=True)
class Video:
    """A file whose headers are within the limits."""

    frame_count: int
    seconds: float
    frame_pixels: int
    frames: Callable[[], Iterator[VideoFrame]]


def open_video(data: bytes) -> Video:
    """Reads the headers and checks them against the limits, which decoding checks again."""
    if not data:
        raise CorruptImageError("The file is empty. Send the video's bytes.")
    with _damage_reported():
        if data[:4] == b"RIFF" and data[8:12] == b"WEBP":  # FFmpeg decodes no animated WebP
            count, seconds, pixels = _measure_webp(data)
            frames = partial(_webp_frames, data)
        else:
            count, seconds, pixels = _measure(data)
            frames = partial(_frames, data)
    _check(count, seconds, pixels, count * pixels)
    return Video(count, seconds, pixels, lambda: _checked(frames()))


def timed_frames(container: InputContainer, stream: av.VideoStream) -> Iterator[VideoFrame]:
    aspect, first, time = pixel_aspect_of(stream), None, 0.0
    frames = (frame for packet in container.demux(stream) for frame in decoded(packet))
    for index, frame in enumerate(frames):
        stated = index / _UNTIMED_RATE if frame.time is None else frame.time
        first = stated if first is None else first
        time = max(time, stated - first)
        yield shown_frame(frame, time, aspect)


def decoded(packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
    """A packet's frames, or none if it is damaged, as those at a recording's start often are."""
    try:
        return packet.decode()
    except av.InvalidDataError:
        return []


def shown_frame(frame: av.VideoFrame, time: float, pixel_aspect: float = 1) -> VideoFrame:
    """The frame with square pixels, and turned as its container says."""
    turns = round(frame.rotation / 90) % 4
    order = -1 if turns % 2 else 1

    def render(*shown_size: int) -> Pixels:
        width, height = shown_size[::order]
        rgb = frame.reformat(width, height, "rgb24", interpolation="AREA", threads=1)
        return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), turns), np.uint8)

    width, height = (max(round(frame.width * pixel_aspect), 1), frame.height)[::order]
    return VideoFrame(time, width, height, render)


def pixel_aspect_of(stream: av.VideoStream) -> float:
    """A pixel's width over its height. Some recorders use 2; a ratio beyond 3 is ignored."""
    ratio = float(stream.sample_aspect_ratio or 1)
    return ratio if 1 / 3 <= ratio <= 3 else 1


def _demuxer(data: bytes) -> str:
    """The demuxer for the file's signature. FFmpeg's own guess would also accept playlists."""
    if data[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip"):
        if data[8:12] in _PHOTO_BRANDS:
            raise UnsupportedImageError("This is a photo, not a video. Send it as `image`.")
        return "mov"
    if data[:4] == b"RIFF" and data[8:12] == b"AVI ":
        return "avi"
    starts = {b"\x1aE\xdf\xa3": "matroska", b"GIF8": "gif", b"\xff\xd8": "mjpeg", b"--": "mjpeg"}
    for start, name in starts.items():
        if data[:16].lstrip().startswith(start):
            return name
    raise UnsupportedImageError(f"This is not a video in {_FORMAT_NAMES} format.")


def _open_nothing(*_: object) -> NoReturn:
    raise UnsupportedImageError("The video refers to another file. Send one that is complete.")


@contextmanager
def _opened(data: bytes) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with av.open(
        io.BytesIO(data),
        "r",
        _demuxer(data),
        options=dict(_DECODER_OPTIONS),
        container_options={"protocol_whitelist": "none", "max_streams": "32"},
        io_open=_open_nothing,
        **ANY_METADATA,
    ) as container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream):
            raise UnsupportedImageError("The file has no video in it.")
        if not stream.codec_context or stream.codec_context.name not in _DECODERS:
            raise UnsupportedImageError("The video's codec is not supported. Send H.264.")
        stream.codec_context.options = dict(_DECODER_OPTIONS)
        stream.codec_context.thread_count = 1
        yield container, stream


def _measure(data: bytes) -> tuple[int, float, int]:
    """Frames, seconds and a frame's pixels. Packets are counted, since headers may not say."""
    with _opened(data) as (container, stream):
        count, first, last = 0, math.inf, -math.inf
        for packet in container.demux(stream):
            count += packet.size > 0
            if packet.pts is not None and packet.time_base:
                time = float(packet.pts * packet.time_base)
                first, last = min(first, time), max(last, time)
            if count > MAX_FRAMES:
                break
        seconds = last - first if first <= last else count / _UNTIMED_RATE
        if not (pixels := stream.codec_context.width * stream.codec_context.height):
            raise CorruptImageError(
                "No frame can be read: the video is damaged, or larger than 4096x2304."
            )
        return count, seconds, pixels


def _frames(data: bytes) -> Iterator[VideoFrame]:
    with _opened(data) as (container, stream):
        yield from timed_frames(container, stream)


def _measure_webp(data: bytes) -> tuple[int, float, int]:
    """As `_measure`, from the chunks' headers: the decoder allocates a whole frame on opening."""
    count, milliseconds, pixels, at = 0, 0, 0, 12
    while at + 8 <= len(data) and count <= MAX_FRAMES:
        kind, head = data[at : at + 4], data[at + 8 : at + 24]
        if kind == b"VP8X":
            pixels = max(pixels, (_number(head[4:7]) + 1) * (_number(head[7:10]) + 1))
        elif kind == b"ANMF":
            milliseconds += _number(head[12:15])
        count += at > 12 and kind not in (b"ANIM", b"ICCP", b"EXIF", b"XMP ")
        at += 8 + (_number(data[at + 4 : at + 8]) + 1) // 2 * 2
    if not milliseconds and b"ANMF" not in data:
        raise UnsupportedImageError("This is a photo, not a video. Send it as `image`.")
    return count, milliseconds / 1000, pixels


def _number(digits: bytes) -> int:
    return int.from_bytes(digits, "little")


def _webp_frames(data: bytes) -> Iterator[VideoFrame]:
    time = 0.0
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data), formats=["WEBP"])):
        yield VideoFrame(time, *frame.size, partial(_resized, frame.convert("RGB")))
        time += frame.info.get("duration", 0) / 1000 or 1 / _UNTIMED_RATE


def _resized(image: Image.Image, width: int, height: int) -> Pixels:
    return np.asarray(image.resize((width, height), Image.Resampling.BOX))


def _checked(frames: Iterator[VideoFrame]) -> Iterator[VideoFrame]:
    """Checks the limits while decoding: frames may change size, and a packet may hold several."""
    count = total = 0
    with _damage_reported():
        for count, frame in enumerate(frames, 1):
            total += frame.width * frame.height
            _check(count, frame.time, frame.width * frame.height, total)
            yield frame
        if not count:
            raise EOFError


def _check(count: int, seconds: float, frame_pixels: int, total_pixels: int) -> None:
    if frame_pixels > MAX_FRAME_PIXELS:
        raise ImageTooLargeError("A video may be at most 4096x2304. Send a smaller copy.")
    if count > MAX_FRAMES or seconds > MAX_SECONDS:
        raise ImageTooLargeError(
            f"A video may have at most {MAX_SECONDS} seconds and {MAX_FRAMES} frames. "
            "Cut it into parts, or read it with `kedface watch`."
        )
    if total_pixels > MAX_TOTAL_PIXELS:
        raise ImageTooLargeError(
            f"A video of this size may have at most {MAX_TOTAL_PIXELS // frame_pixels} frames. "
            "Send a shorter or smaller copy, or read it with `kedface watch`."
        )


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError, EOFError, ValueError, SyntaxError) as error:
        raise CorruptImageError(
            "The video is damaged or cut short. Check that it plays, and send it again."
        ) from error
