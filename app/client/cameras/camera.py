"""Reads frames from a camera or file. Messages omit the address, which may hold a password."""

import re
import sys
import threading
import time
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, Full, Queue

import av
from av.container import InputContainer

from app.client.terminal import note
from core.errors import KedfaceError
from core.video.decoding import (
    ANY_METADATA,
    VideoFrame,
    decoded,
    pixel_aspect_of,
    shown_frame,
    timed_frames,
)

FRESH_SECONDS = 0.3
"""A frame that has waited longer is decoded, since later ones build on it, but not examined."""
STALE_SECONDS = 1.5
"""When a packet has waited this long, all are dropped up to the next fresh key frame."""
SILENT_SECONDS = 10
"""A camera that sends nothing for this long is opened again."""

_LONGEST_PAUSE = 5
_MOST_PACKETS = 600
_LIVE_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
_WEBCAMS = {"linux": ("v4l2", "/dev/video{}"), "darwin": ("avfoundation", "{}")}
_DEVICE_OPTIONS: dict[str | None, dict[str, str]] = {
    "avfoundation": {"framerate": "30", "video_size": "1280x720"}
}
"""A Mac's cameras refuse FFmpeg's default of 29.97 frames a second."""
_POLL_SECONDS = 0.005

# Every live stream gets the same options, and each kind of stream uses only some of them.
warnings.filterwarnings("ignore", "The demuxer did not use these options")


@dataclass(frozen=True)
class Gap:
    """Marks that time has passed with no frame to examine."""

    time: float
    is_break: bool = False
    """True if the connection to the camera was lost."""


Frames = Generator[VideoFrame | Gap, None, None]


class Camera:
    """A source of video: a stream, a webcam or a file.

    A live frame's time is `time.monotonic()` at its arrival. A recorded frame's time is its
    position in the recording.
    """

    def __init__(self, stream: str, stop: threading.Event) -> None:
        self._stop = stop
        self._address, self._format = _address_and_format(stream)
        self._is_file = self._format is None and "://" not in stream
        self.is_live = not self._is_file
        if self._is_file and not Path(stream).exists():
            raise KedfaceError("The stream is no URL, no webcam and no file that exists.")

    def frames(self) -> Frames:
        """Yields frames until a recording ends or `stop` is set. Live streams are reopened."""
        failures, has_worked = 0, False
        while not self._stop.is_set():
            cause = "it ended the stream"
            try:
                with self._open() as container:
                    stream = container.streams.best("video")
                    if not isinstance(stream, av.VideoStream):
                        raise KedfaceError("The stream has no video in it.")
                    # A file on a web server has a length, and a camera's stream has none.
                    self.is_live &= (container.duration or 0) < av.time_base
                    if not self.is_live:
                        yield from timed_frames(container, stream)
                        return
                    has_worked = True
                    with closing(self._live(container, stream)) as frames:
                        for frame in frames:
                            if failures and isinstance(frame, VideoFrame):
                                note("The camera is back.")
                                failures = 0
                            yield frame
            except (av.FFmpegError, OSError) as error:
                cause = "no answer" if isinstance(error, av.ExitError) else str(error.strerror)
                # Cameras lock an account that is tried again and again with a wrong password.
                refused = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError)
                if not self.is_live or (refused and not has_worked):
                    raise KedfaceError(f"Cannot read the stream: {cause}.") from None
            if not failures and not self._stop.is_set():
                note(f"Cannot read the camera ({cause}). Trying again until it answers.")
            failures += 1
            yield Gap(time.monotonic(), is_break=True)
            self._stop.wait(min(failures / 2, _LONGEST_PAUSE))

    def _open(self) -> InputContainer:
        options = {} if self._is_file else _LIVE_OPTIONS | _DEVICE_OPTIONS.get(self._format, {})
        container: InputContainer = av.open(
            self._address,
            "r",
            self._format,
            container_options=options,
            timeout=SILENT_SECONDS,
            **ANY_METADATA,
        )
        return container

    def _live(self, container: InputContainer, stream: av.VideoStream) -> Frames:
        """Yields live frames. A second thread receives packets, so their waits can be timed."""
        packets: Queue[tuple[float, av.Packet[av.VideoStream]]] = Queue(_MOST_PACKETS)
        done, errors = threading.Event(), list[Exception]()

        def receive() -> None:
            try:
                for packet in _packets(container, stream):
                    if done.is_set():
                        return
                    with suppress(Full):  # if the queue is full, its packets are stale anyway
                        packets.put_nowait((time.monotonic(), packet))
            except (av.FFmpegError, OSError) as error:
                errors.append(error)

        stream.codec_context.thread_count = 1
        aspect, dropping = pixel_aspect_of(stream), False
        (receiver := threading.Thread(target=receive, daemon=True)).start()
        try:
            while not self._stop.is_set() and (receiver.is_alive() or not packets.empty()):
                try:
                    arrived, packet = packets.get(timeout=0.25)
                except Empty:
                    yield Gap(time.monotonic())
                    continue
                waited = time.monotonic() - arrived
                can_resume = packet.is_keyframe and waited < FRESH_SECONDS
                dropping = waited > STALE_SECONDS or (dropping and not can_resume)
                for frame in () if dropping else decoded(packet):
                    # A key frame is always examined, or a slow machine might examine none.
                    if waited < FRESH_SECONDS or frame.key_frame:
                        yield shown_frame(frame, arrived, aspect)
        finally:
            done.set()
            receiver.join()  # the container must outlive it
        if errors:
            raise errors[0]


def _packets(
    container: InputContainer, stream: av.VideoStream
) -> Iterator["av.Packet[av.VideoStream]"]:
    """Yields the stream's packets. A Mac's webcam is polled, since it does not block."""
    received_at = time.monotonic()
    while True:
        try:
            for packet in container.demux(stream):
                received_at = time.monotonic()
                yield packet
            return
        except BlockingIOError:
            if time.monotonic() - received_at > SILENT_SECONDS:
                raise
            time.sleep(_POLL_SECONDS)


def _address_and_format(stream: str) -> tuple[str, str | None]:
    if stream.isdecimal() and sys.platform == "win32":
        raise KedfaceError('On Windows, give a webcam by its name: "video=Integrated Camera".')
    if stream.isdecimal() and sys.platform in _WEBCAMS:
        format, address = _WEBCAMS[sys.platform]
        return address.format(stream), format
    if re.match(r"/dev/(video|v4l/)", stream):
        return stream, "v4l2"
    if stream.startswith("video=") and sys.platform == "win32":
        return stream, "dshow"
    return (stream if "://" in stream else f"file:{stream}"), None
