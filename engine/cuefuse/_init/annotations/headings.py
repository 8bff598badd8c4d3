"""What a column or tier tells, by its heading and, where that leaves doubt, by what is written in it."""

import re
from collections.abc import Collection, Iterable
from statistics import mean

from cuefuse._study.speakers import NOT_THE_SUBJECT, SUBJECT
from cuefuse._study.spelling import folded

# A column or tier with more values than this holds words or codes, and is taken for the labels only when it is named.
MAX_CLASSES = 10
# Cells with this many words on average are sentences. Names and categories have fewer.
MIN_WORDS = 4
# What people and transcription tools write for the person who is studied, and for the others.
SUBJECT_ROLES = (SUBJECT, "participant", "interviewee", "respondent", "par")
OTHER_ROLES = (*sorted(NOT_THE_SUBJECT), "experimenter", "researcher", "moderator", "examiner")
# A diariser's names, which mean another person in each file.
_NUMBERED_SPEAKER = re.compile(r"speaker[ _-]?(\d{1,2}|[a-z])")
# A diariser finds up to this many in an interview. A corpus that numbers its speakers has more.
MAX_VOICES = 3

# These are matched against a heading's letters and digits alone.
_NUMBER = "(id|no|nr|num|number|code|name)?"
_SUBJECT = re.compile(f"(subject|participant|person){_NUMBER}")
_PERSON = re.compile(f"(subj|pid|speaker|spk|talker|actor|interviewee|respondent|patient|user|sender|author){_NUMBER}")
_VERACITY = re.compile(
    r"(class|true|gold|veracity)label|(ground)?truth|(is)?(veracity|truthful(ness)?|decepti(on|ve)|lie|lying|honesty?)"
    r"|(truth|true)(or)?(lie|false)|lie(or)?truth"
)
_CATEGORY = re.compile(r"(emotion|condition|category|sentiment|diagnosis|target|outcome|rating|meanrating)(label)?")
_FILE = re.compile(
    r"(?=.)(video|audio|sound|wav|media|clip|recording|interview|utterance|stimulus)?(file)?(id|name|path)?"
)
_TEXT = re.compile(r"text|transcript(ion)?|message|statement|utterance|sentence|review")


def _fits(name: str, form: re.Pattern[str]) -> bool:
    return bool(form.fullmatch(re.sub(r"[\W_]", "", folded(name))))


def heading(name: str) -> str:
    """Give `subject` or `label` for a column or tier that surely tells one of those, and otherwise its own name."""
    if _fits(name, _SUBJECT):
        return "subject"
    return "label" if folded(name) in ("label", "class") else name


def names_files(name: str) -> bool:
    """Tell whether a heading is a usual one for recordings, as `File name`, `VideoID` and `id` are."""
    return _fits(name, _FILE)


def names_people(name: str) -> bool:
    """Tell whether a heading may be that of the subjects. `Speaker` may also mark turns."""
    return _fits(name, _SUBJECT) or _fits(name, _PERSON)


def names_labels(name: str, given: str | None = None) -> bool:
    """Tell whether a heading is the one `given` by the user, `label`, `class`, or a word for whether somebody lies."""
    if given and folded(name) == folded(given):
        return True
    return heading(name) == "label" or _fits(name, _VERACITY)


def names_categories(name: str) -> bool:
    """Tell whether a heading, such as `condition`, may serve for the labels where nothing else does."""
    return _fits(name, _CATEGORY)


def names_texts(name: str) -> bool:
    """Tell whether a heading is a usual one for what was said or written."""
    return _fits(name, _TEXT)


def is_role(name: str, among: int = 1) -> bool:
    """Tell whether a name, `among` so many, is only a part in a conversation and tells nothing of who the person is."""
    is_numbered = among <= MAX_VOICES and bool(_NUMBERED_SPEAKER.fullmatch(folded(name)))
    return is_numbered or folded(name) in (*SUBJECT_ROLES, *OTHER_ROLES, "speaker", "unknown", "unspecified")


def tells_turns(name: str, cells: Collection[str]) -> bool:
    """Tell whether a column or tier of spans says who speaks: by its name, or by roles among its values."""
    if re.search("speaker|turn", folded(name)):
        return True
    # These two are as often classes.
    values = {cell for cell in cells if folded(cell) not in ("other", "unknown")}
    return any(map(is_role, values)) and heading(name) != "subject"


def are_people(cells: Collection[str]) -> bool:
    """Tell whether most of the names in a column of speakers are those of persons."""
    names = set(map(folded, cells)) - {""}
    return 2 * sum(is_role(name, len(names)) for name in names) < len(names)


def are_classes(cells: Iterable[str]) -> bool:
    """Tell whether there are as few different values as classes have."""
    return 2 <= len(set(map(folded, cells)) - {""}) <= MAX_CLASSES


def are_sentences(cells: Iterable[str]) -> bool:
    """Tell whether the filled cells hold running text."""
    return mean([len(cell.split()) for cell in cells if cell] or [0]) >= MIN_WORDS
