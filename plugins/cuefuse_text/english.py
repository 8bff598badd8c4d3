"""English brought to one spelling, so that how a text was written down does not move what is counted in it."""

import re
from collections.abc import Sequence

from cuefuse_text.word_lists import CATEGORIES, COMMON_ENGLISH, COMMON_FOREIGN, NUMBER, NUMBER_WORDS, listed

# The listed words make up most of any English speech, and those that another language shares far less than this.
MIN_ENGLISH_SHARE = 0.25
# An answer this short, such as "No" or "I disagree", may hold only listed words that other languages share.
MAX_TIED_WORDS = 3

_ENGLISH = COMMON_ENGLISH.union(NUMBER_WORDS, *CATEGORIES.values())
_FILLER = re.compile("u+h+m*|u+m+|e+r+m*|e+h+m*|a+h+m*|amm+|h+m+|mm+|m+h+m+|huh")
_ENDINGS = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would"}
# After any other word, 's may well be a possessive.
_BEFORE_IS = listed("he she it that there here what who where when why how everyone everything someone something")
_PARTICIPLES = listed("been got gotten had done gone seen taken given known told said made left heard come better")
_ADVERBS = listed("not never ever always already just really also only actually probably")
_SHORT_FORMS = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "shan't": "shall not",
    "ain't": "is not",
    "let's": "let us",
    "y'all": "you all",
    "gonna": "going to",
    "wanna": "want to",
    "gotta": "got to",
    "kinda": "kind of",
    "sorta": "sort of",
    "dunno": "do not know",
    "lemme": "let me",
    "gimme": "give me",
    "alright": "all right",
    "cuz": "because",
    "ok": "okay",
}
# Contractions that are no other word when typed without their apostrophe.
_UNMARKED = {
    word.replace("'", ""): word
    for word in listed(
        """don't doesn't didn't isn't aren't wasn't weren't haven't hasn't hadn't can't couldn't won't wouldn't
        shouldn't mustn't ain't i'm i've you're you've you'll you'd we've they're they've they'll they'd he's she's
        that's there's what's would've could've should've"""
    )
}


def is_english(words: Sequence[str]) -> bool:
    """Whether enough of `words`, which `spelt_out` gave, are everyday English, and fewer are plainly foreign."""
    words = [word for word in words if word != NUMBER]
    english = sum(word in _ENGLISH for word in words)
    foreign = sum(word in COMMON_FOREIGN for word in words)
    if english < MIN_ENGLISH_SHARE * len(words):
        return False
    return english > foreign or (english == foreign and len(words) <= MAX_TIED_WORDS)


def is_filler(token: str) -> bool:
    """Whether a case-folded `token` is a sound of hesitation in English, such as "um"."""
    return _FILLER.fullmatch(token) is not None


def spelt_out(tokens: Sequence[str]) -> list[str]:
    """The words of case-folded `tokens`: without fillers, with contractions in full, and `NUMBER` for each number."""
    spoken = [token for token in tokens if not is_filler(token)]
    words: list[str] = []
    for position, token in enumerate(spoken, start=1):
        if token == "one" and words[-1:] == ["no"]:
            words[-1] = "nobody"
        elif token not in NUMBER_WORDS and not token[0].isdigit():
            following = next((word for word in spoken[position : position + 3] if word not in _ADVERBS), "")
            words += _expanded(_UNMARKED.get(token, token), following)
        elif words[-1:] != [NUMBER]:  # "Twenty five", "25" and "2,500" are each one number.
            words.append(NUMBER)
    return words


def _expanded(token: str, following: str) -> list[str]:
    """The words that a token stands for. The `following` verb tells "had" from "would", and "has" from "is"."""
    if token in _SHORT_FORMS:
        return _SHORT_FORMS[token].split()
    if "'" not in token:
        return [token]
    if token.endswith("'s") and token[:-2] in _BEFORE_IS:
        return [token[:-2], "has" if following in ("been", "got", "had") else "is"]
    if token.endswith("'d") and (following in _PARTICIPLES or re.search("[^e]ed$", following)):
        return [token[:-2], "had"]
    for ending, word in _ENDINGS.items():
        if token.endswith(ending):
            stem = token.removesuffix(ending)
            return [*_expanded(stem, word), word] if stem else [word]
    return [token]
