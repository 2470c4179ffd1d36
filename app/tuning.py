"""Settings of native libraries, for a process that works on photos for a long time."""

import ctypes
import platform

import cv2


def tune_for_photos() -> None:
    cv2.setNumThreads(1)  # each core has a photo of its own
    _return_large_blocks()


def _return_large_blocks() -> None:
    """Left alone, glibc lets every thread keep the memory of the largest photo that it has seen."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(m_mmap_threshold, 15 << 20)  # Pillow holds a large photo in blocks of 16 MiB
        mallopt(m_trim_threshold, 32 << 20)
