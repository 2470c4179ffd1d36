"""Checks on what callers ask us to store."""

import json
import unicodedata
from datetime import UTC, datetime
from typing import Any

from app.errors import invalid
from app.gallery import names
from app.gallery.records import now

NAME_LENGTH = 255
METADATA_BYTES = 16_384
METADATA_DEPTH = 16
LOWEST_RATE = 1e-9
HIGHEST_RATES = {"false_match_rate": 0.1, "false_name_rate": 0.5}


def check_name(text: str, field: str = "subject") -> str:
    """Validates a name to look up or restore, and returns it unchanged but for NFC form."""
    name = unicodedata.normalize("NFC", text)
    if not name.strip() or len(name) > NAME_LENGTH:
        raise invalid(field, f"give 1 to {NAME_LENGTH} characters, not only spaces.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise invalid(field, "remove control characters such as line breaks and tabs.")
    return name


def tidy_name(text: str, field: str = "subject") -> str:
    """Validates a name to store, and removes outer spaces and stray invisible characters."""
    name = names.tidy(check_name(text, field))
    if not names.canonical(name):
        raise invalid(field, "give at least one character that can be seen.")
    return name


def clean_external_id(text: str | None) -> str | None:
    return None if text is None else tidy_name(text, "external_id")


def clean_origin(text: str | None) -> str | None:
    return None if text is None else tidy_name(text, "origin")


def clean_source(text: str | None) -> str | None:
    return None if text is None else tidy_name(text, "source")


def same_json(first: object, second: object) -> bool:
    """Whether two values are equal as JSON. Python's `==` would treat 1 and true as equal."""
    return json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def clean_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    if _deeper_than(metadata, METADATA_DEPTH):
        raise invalid("metadata", f"nest it at most {METADATA_DEPTH} levels deep.")
    try:
        size = len(json.dumps(metadata, ensure_ascii=False, allow_nan=False).encode())
    except ValueError:
        raise invalid("metadata", "use only finite numbers and valid Unicode.") from None
    if size > METADATA_BYTES:
        raise invalid("metadata", f"keep it within {METADATA_BYTES} bytes of JSON.")
    return metadata


def _deeper_than(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(item, levels - 1) for item in inner)


def clean_expiry(moment: datetime | None) -> datetime | None:
    if moment is None:
        return None
    if moment.tzinfo is None or not now() < moment < datetime(9999, 1, 1, tzinfo=UTC):
        raise invalid("expires_at", "give a time in the future, with its offset from UTC.")
    return moment


def clean_rate(kind: str, rate: float, field: str | None = None) -> float:
    if not LOWEST_RATE <= rate <= HIGHEST_RATES[kind]:
        raise invalid(field or kind, f"give a rate from {LOWEST_RATE:g} to {HIGHEST_RATES[kind]}.")
    return rate
