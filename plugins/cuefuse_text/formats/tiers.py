"""Which tiers of an annotation hold speech, and whose."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuefuse.errors import InputError, listing
from cuefuse.sheets.intervals import is_a_role
from cuefuse_text.phrases import MAX_NAME_LENGTH, Phrase, Transcript, are_names, spoken, with_names

# What tiers are called by forced aligners (Montreal, MAUS, FAVE, SPPAS) and by people.
_KINDS = {
    "words": "words?|ort|tokens?|tokensalign|wort|mots?",
    "phrases": "utterances?|utt|phrases?|sentences?|text|transcript|transcription|speech|orthography|ortho|ipus?|tx|trn"
    "|default|turns?",
    "speakers": "speakers?|who|diari[sz]ation|silences",
    "other": "phone?s?|phonemes?|phonalign|segments?|mau|kan|mas|syll|syllables?|tones?|breaks|pos|gloss|ft|notes?"
    "|comments?|translation|noises?|events?|gestures?|gaze|misc|labels?|veracity|conditions?|questions?",
}
_SEPARATORS = " -_@:."
_ANY_KIND = "|".join(f"(?P<{kind}>{names})" for kind, names in _KINDS.items())
_KIND_LAST = re.compile(rf"(?:^|[ _@:.-])(?:{_ANY_KIND})$", re.IGNORECASE)
_KIND_FIRST = re.compile(rf"(?:{_ANY_KIND})[ _@:.-]", re.IGNORECASE)
# What aligners and Praat write where nobody speaks.
_SILENCE = re.compile(r"sil|sp|spn|silent|silence|<(?:sil|eps|p:?|s|/s)>|\{(?:SL|NS)\}|[#_]?")


class Tier(NamedTuple):
    """A tier's name, its intervals, and its `participant` if the file has a place for that."""

    name: str
    intervals: Sequence[Phrase]
    participant: str = ""


def from_tiers(tiers: Sequence[Tier], path: Path) -> Transcript:
    """The speech in `tiers`, from one tier for each speaker. `path` is for messages.

    A tier of words has the finer times, and so gives the text. One of phrases gives the turns.
    """
    filled = [tier._replace(intervals=_filled(tier.intervals)) for tier in tiers]
    filled = [tier for tier in filled if tier.intervals]
    by_speaker: dict[str, dict[str, Tier]] = {}
    who: list[Phrase] = []
    for tier in filled:
        kind, speaker = _kind_and_speaker(tier.name)
        labels = [each.text for each in tier.intervals]
        # A subject's own tier may well hold only "yes" and "no", so few labels alone do not make them names.
        lists_names = kind != "words" and are_names(labels) and any(map(is_a_role, set(labels)))
        if kind == "speakers" or lists_names:
            who = who or [Phrase("", each.start, each.stop, each.text) for each in tier.intervals]
        elif kind != "other":
            own = by_speaker.setdefault(tier.participant or speaker, {})
            if own.setdefault(kind, tier) is not tier:
                # It may be a second person or a second version, so the user must name the one to use.
                by_speaker[f"{tier.name} ({len(by_speaker) + 1})"] = {kind: tier}
    if filled and not (by_speaker or who):
        names = listing(tier.name for tier in filled)
        raise InputError(f"{path} has no tier of speech among {names}. Name one after its speaker, or call it words.")
    words: list[Phrase] = []
    turns: list[Phrase] = []
    for speaker, own in by_speaker.items():
        for found, tier in ((words, own.get("words") or own["phrases"]), (turns, own.get("phrases") or own["words"])):
            name = speaker or (tier.name if len(by_speaker) > 1 else None)
            phrases = [each._replace(speaker=name) for each in tier.intervals]
            if len(by_speaker) == 1:
                named = _attributed(phrases, who) if who else with_names(phrases)
                phrases = named if any(each.speaker for each in named) else phrases
            found += (each._replace(text=spoken(each.text)) for each in phrases)
    return Transcript(words or who, who if len(by_speaker) < 2 and who else turns)


def _filled(intervals: Sequence[Phrase]) -> list[Phrase]:
    tidy = (each._replace(text=" ".join(each.text.split())) for each in intervals)
    return [each for each in tidy if not _SILENCE.fullmatch(each.text)]


def _kind_and_speaker(name: str) -> tuple[str, str]:
    """What a tier such as `Ann - words` or `words@Ann` holds, and whose. One called `Ann` holds her phrases."""
    name = name.strip()[:MAX_NAME_LENGTH]
    first, last = _KIND_FIRST.match(name), _KIND_LAST.search(name)
    if first and first.lastgroup != "speakers":
        # As in ORT-MAU, the rest may be no name.
        rest = "" if last and last.start() < first.end() else name[first.end() :]
        return str(first.lastgroup), rest.strip(_SEPARATORS)
    if last and (last.lastgroup != "speakers" or last.start() == 0):
        return str(last.lastgroup), name[: last.start()].strip(_SEPARATORS)
    return "phrases", name


def _attributed(phrases: Sequence[Phrase], who: Sequence[Phrase]) -> list[Phrase]:
    """Each phrase with the speaker of the turn in which its middle lies."""
    who = sorted(who, key=lambda turn: turn.start)
    starts = [turn.start for turn in who]
    found = []
    for phrase in phrases:
        middle = (phrase.start + phrase.stop) / 2
        turn = who[bisect_right(starts, middle) - 1]
        found.append(phrase._replace(speaker=turn.speaker if turn.start <= middle <= turn.stop else None))
    return found
