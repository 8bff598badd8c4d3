import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse import NoSignal, Text
from cuefuse_text.words import Words, tokens


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I DIDN’T… 'didn't', 2_b", ["i", "didn't", "didn't", "2", "b"]),
        ("Straße STRASSE cafe\u0301 ca\xadfé", ["strasse", "strasse", "café", "café"]),
        ("मुझे नहीं पता।", ["मुझे", "नहीं", "पता"]),
        ("ok不知道。", ["ok", "不", "知", "道", "不知", "知道"]),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected


@given(st.text(max_size=30))
def test_counts_have_unit_length_whatever_the_length_or_normal_form(text):
    text = f"word {text} "
    counts = Words().extract(Text(text)).counts
    assert np.linalg.norm(list(counts.values())) == pytest.approx(1)
    assert Words().extract(Text(unicodedata.normalize("NFD", text) * 3)).counts == pytest.approx(counts)


@pytest.mark.parametrize("text", ["", " … '' \n"])
def test_no_words_is_no_signal(text):
    with pytest.raises(NoSignal):
        Words().extract(Text(text))


@given(st.text(st.characters(codec="ascii"), max_size=30))
def test_plain_text_is_split_as_it_is_beside_an_accent(text):
    assert [*tokens(text), "é"] == tokens(f"{text} é")
