"""TalkBank's CHAT, as in MacWhinney, "Tools for Analyzing Talk, Part 1: The CHAT Transcription Format"."""

import math
import re
from pathlib import Path

from cuefuse.errors import InputError, UnreadableFile
from cuefuse_text.formats.languages import language_code
from cuefuse_text.phrases import Phrase, Transcript, split_lines

_UTTERANCE = re.compile(r"\*[^\s:]+:")
# Milliseconds between two control characters. Older files name the sound there too, and editors show a bullet.
_BULLET = re.compile(r"[\x15•](?:%[^\x15•\n]{0,200}?_)?(\d{1,12})_(\d{1,12})-?[\x15•]")
_REPEATED = re.compile(r"(?<!\S)([\w']{1,30}) \[x ([2-9])\]")
# Codes in brackets, their scopes, pauses, events such as &=laughs, a word that somebody else puts in, and a part of
# speech after $.
_CODE = re.compile(r"\[[^\[\]]*\]|\+<|[<>\[\]]|\([\d.:]+\)|&[=*{}]\S*|(?<=\w)\$[a-z:]+")
_UNTRANSCRIBED = {"xxx", "yyy", "www", "xx", "yy"}
_NOT_IN_A_WORD = re.compile(r"[:ˈˌ^↑↓↗↘→⇗⇘°◉▁▔☺∆∇≈≋∙⁎⁇§∬Ϋ∮⌈⌉⌊⌋“”]")  # noqa: RUF001


def parse(content: str, path: Path) -> Transcript:
    """The utterances in a CHAT file's `content`, under the participants' codes. `path` is for messages.

    Words are as they were said: fillers, repetitions and false starts count, and corrections in brackets do not.
    """
    import pylangacq

    lines = _main_lines(content, path)
    # The library expands nested codes without limit, so it gets none.
    plain = (_CODE.sub(" ", _REPEATED.sub(_repeated, _BULLET.sub(" ", line))) for line in lines)
    text = re.sub("[()]", "", "\n".join(plain))  # A shortened word such as (be)cause is spelt in full.
    chat = pylangacq.CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None)
    utterances = chat.utterances()
    if len(utterances) != len(lines):
        raise UnreadableFile(f"{path} has an utterance that cannot be read as CHAT. CLAN's CHECK shows which.")
    phrases = []
    for line, utterance in zip(lines, utterances, strict=True):
        # The library gives only the first of an utterance's times.
        times = [int(time) / 1000 for bullet in _BULLET.findall(line) for time in bullet] or [math.nan]
        phrases.append(Phrase(_words(utterance.audible or ""), times[0], times[-1], utterance.participant))
    language = re.search(r"^@Languages:\s+(\w+)", content, re.MULTILINE)
    return Transcript(phrases, language=language_code(language and language[1]))


def _main_lines(content: str, path: Path) -> list[str]:
    """Each utterance on one line, without headers and dependent tiers. The library takes a stray line for words."""
    utterances: list[list[str]] = []
    current: list[str] = []
    for row, line in enumerate(split_lines(content, path), 1):
        if line.startswith(("@", "%")):
            current = []
        elif _UTTERANCE.match(line):
            current = [line]
            utterances.append(current)
        elif line[:1] in " \t":
            current.append(line)
        else:
            raise InputError(f"{path}, line {row} is not CHAT. A line begins with @, *CODE:, % or a tab.")
    return [" ".join(" ".join(parts).split()) for parts in utterances]


def _repeated(match: re.Match[str]) -> str:
    return " ".join([match[1]] * int(match[2]))


def _words(audible: str) -> str:
    """The words, with the punctuation that CHAT sets apart joined to them."""
    words: list[str] = []
    for token in _NOT_IN_A_WORD.sub("", audible).split():
        if any(map(str.isalnum, token)):
            words += [] if token in _UNTRANSCRIBED else re.sub("[+_]", " ", token).split()
        elif words and token[-1] in ".?!," and words[-1][-1] not in ".?!,":
            words[-1] += token[-1]
    return " ".join(words)
