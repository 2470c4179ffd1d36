"""Logs on standard error: JSON lines, or plain text on a terminal. They hold no names or keys."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

log = logging.getLogger("kedface")
_to_json = json.JSONEncoder(default=str).encode


def fields(**values: object) -> dict[str, object]:
    """For a logging call's `extra`: values that become members of the line."""
    return {"fields": values}


def _members(record: logging.LogRecord) -> dict[str, Any]:
    members = dict(getattr(record, "fields", {}))
    if record.exc_info and (error := record.exc_info[1]):
        # An exception's own message may quote a name, so only its type and place are kept.
        members["error"] = type(error).__qualname__
        members["traceback"] = [
            f"{frame.filename}:{frame.lineno} in {frame.name}"
            for frame in traceback.extract_tb(error.__traceback__)
        ]
    return members


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        return _to_json(line | _members(record))


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        members = (f"{k}={v}" for k, v in _members(record).items() if v is not None)
        time = self.formatTime(record, "%H:%M:%S")
        return " ".join([time, f"{record.levelname.lower():7}", record.getMessage(), *members])


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(TextFormatter() if sys.stderr.isatty() else JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(level.upper())
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes the body
