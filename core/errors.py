"""Failures that a user can put right. Each message says what happened and what to do."""


class KedfaceError(Exception):
    """Base of every error whose message is meant for the user."""


class ImageError(KedfaceError):
    """The bytes cannot be used as a photo."""


class UnsupportedImageError(ImageError):
    """The bytes are in no supported image format."""


class CorruptImageError(ImageError):
    """The format is known, but the file is empty, cut short or damaged."""


class ImageTooLargeError(ImageError):
    """The photo has more pixels than allowed."""


class WeightsError(KedfaceError):
    """The network weights are missing or damaged."""


class ModelFileError(KedfaceError):
    """A model file is missing, damaged or from a newer release."""


class DataError(KedfaceError):
    """The photos or labels given for training or evaluation cannot serve."""
