"""Which spellings are one name, and what a search finds."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.gallery.names import canonical, folded, tidy

INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u202a\u2060\u3164\ufe0f\ufeff\U000e0041"
SPACES = " \u00a0\u2003\u3000"
letters = st.text(
    st.characters(categories=["L", "Nd"], exclude_characters="\u3164\uffa0\u115f\u1160")
)


@given(
    letters, letters, st.text(INVISIBLE), st.text(INVISIBLE + SPACES), st.text(SPACES, min_size=1)
)
def test_what_cannot_be_seen_makes_no_new_name(first, last, hidden, margin, gap):
    written = f"{margin}{first[:1]}{hidden}{first[1:]}{gap}{last}{margin}"
    assert canonical(written) == canonical(tidy(written)) == canonical(f"{first} {last}")


@pytest.mark.parametrize(
    "name",
    [
        "نیک\u200cنژد",
        "രാമന്\u200d",
        "山田\u3000太郎",
        "葛\U000e0100城",
        "👩\u200d🔬 ❤\ufe0f",
    ],
)
def test_characters_that_shape_a_name_are_stored(name):
    assert tidy(f"\ufeff {name}\u200b\u00a0") == name


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("YILMAZ", "Y\u0131lmaz"),
        ("ibrahim", "İbrahim"),
        ("garcia", "García"),
        ("o'brien", "O\u2019Brien"),
        ("o'brien", "O\u00b4Brien"),
        ("ΟΔΥΣΣΕΑΣ", "Οδυσσέας"),
        ("lukasz soren", "Łukasz Søren"),
        ("dang nguyen", "Đặng Nguyễn"),
        ("STRAUSS", "Strauß"),
        ("e42", "\uff25\uff14\uff12"),
        ("محمد", "مُحَمَّد"),
    ],
)
def test_search_ignores_case_and_accents(typed, name):
    assert folded(typed) == folded(name)


@pytest.mark.parametrize(("one", "other"), [("राम", "रमा"), ("かな", "がな"), ("007", "7")])
def test_search_keeps_marks_that_spell(one, other):
    assert folded(one) != folded(other)
