"""Which of the speakers in a transcript, or in a list of turns, is the subject."""

from collections.abc import Iterable
from typing import NamedTuple

from cuefuse._study.spelling import folded
from cuefuse.errors import InputError, NoSignal, listing

SUBJECT = "subject"
# These names say that somebody is not the subject, even where nobody else speaks.
NOT_THE_SUBJECT = frozenset({"other", "interviewer", "investigator", "inv"})
# The codes by which transcripts in TalkBank's conventions call these roles.
CODES = {"participant": "PAR", "investigator": "INV", "mother": "MOT", "father": "FAT"}
CODES |= dict.fromkeys(["child", "target child", "target_child"], "CHI")


class SpeakerChoice(NamedTuple):
    """What is known of the subject's name in one input.

    Attributes:
        column: The input, for messages.
        name: What the user gave as `<column>.speaker`.
        subject: The row's own subject.
        complete: Whether all of the recording is at hand. In a stream, others may yet speak.
    """

    column: str
    name: str | None = None
    subject: str | None = None
    complete: bool = True

    def among(self, speakers: Iterable[str]) -> set[str]:
        """The subject's name, in each way that `speakers` spells it.

        That is the name given or its role's code, or else "subject", the row's own subject, or the only speaker.

        Raises:
            NoSignal: The subject does not speak.
            InputError: The user must say who the subject is.
        """
        spellings: dict[str, set[str]] = {}
        for speaker in set(speakers):
            spellings.setdefault(folded(speaker), set()).add(speaker)
        if not spellings:
            raise NoSignal("nobody speaks")
        for candidate in [self.name, CODES.get(self.name.casefold())] if self.name else [SUBJECT, self.subject]:
            if candidate and folded(candidate) in spellings:
                return spellings[folded(candidate)]
        known = listing(sorted(min(names) or "(no name)" for names in spellings.values()))
        if self.name and self.complete:
            raise InputError(f"{self.column}.speaker is '{self.name}', but the speakers are: {known}.")
        if self.name or spellings.keys() <= NOT_THE_SUBJECT:
            raise NoSignal(f"no segment has the speaker '{self.name or SUBJECT}' (there is only: {known})")
        if not self.complete:
            raise NoSignal(f"no speaker is called '{SUBJECT}' (there is: {known}); name one in the stream's `speakers`")
        if len(spellings) > 1:
            raise InputError(
                f"'{self.column}' has several speakers: {known}. Name the subject in {self.column}.speaker."
            )
        return next(iter(spellings.values()))
