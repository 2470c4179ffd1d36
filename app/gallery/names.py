"""Normalises names and external ids for storing, comparing and searching."""

import re
import unicodedata

# Unicode's default-ignorable characters, and the blank Braille cell. Joiners, variation selectors
# and tags shape their neighbours in Persian, Indic scripts and emoji, so they are kept for display.
_STRAY = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f"
    "\u2800\u3164\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a]"
)
_SHAPING = re.compile("[\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0000-\U000e0fff]")
# A joiner at the end means something after a Malayalam letter, and nothing after a Latin one.
_ENDS = re.compile(r"^[\s\u200c\u200d]+|(?<=[\x00-\u024f])[\s\u200c\u200d]+$")

# Accents, and the optional vowel marks of Hebrew and Arabic. Other scripts' marks are not optional.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u064b-\u065f\u0670]")
# Plain spellings of the characters that Unicode does not decompose, as people would type them.
_TYPED_AS = {
    "i": "\N{LATIN SMALL LETTER DOTLESS I}",
    "o": "ø",
    "l": "ł",
    "d": "đð",
    "h": "ħ",
    "t": "ŧ",
    "ae": "æ",
    "oe": "œ",
    "th": "þ",
    "'": "`\u00b4\u02bb\u02bc\u2018\u2019\u2032",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2212",
}
_PLAIN = {ord(letter): plain for plain, letters in _TYPED_AS.items() for letter in letters}


def tidy(text: str) -> str:
    """The text as it is stored: composed, with no stray invisible characters or outer spaces."""
    return unicodedata.normalize("NFC", _ENDS.sub("", _STRAY.sub("", text)).strip())


def canonical(text: str) -> str:
    """Returns the form in which names are compared: no invisible characters, single spaces."""
    visible = _SHAPING.sub("", _STRAY.sub("", text))
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def folded(text: str) -> str:
    """The text as search compares it: without letter case, accents or typographic punctuation."""
    decomposed = unicodedata.normalize("NFKD", canonical(text).translate(_PLAIN)).casefold()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed).translate(_PLAIN))
